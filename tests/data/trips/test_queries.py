import pandas as pd
import pytest
from support.fleets import ENDS, HEADER, records_frame, saved, town, utc

from roadclock.data.clock import Clock
from roadclock.data.errors import TripsError
from roadclock.data.tables import frames
from roadclock.data.tables.write import write_table
from roadclock.data.trips.queries import read_queries

WHEN = "2024-07-15 08:30"


def test_text_comes_back_as_it_went_in_and_bad_rows_keep_their_place(tmp_path):
    rows = [f"{ENDS},{WHEN},007,1372636853620000381", f"{ENDS},soon,1.50,NA", f",,,,{WHEN},,", ",,,,,,note"]
    text = "\n".join([f"{HEADER},id", *rows, ""])
    (queries,) = read_queries(saved(tmp_path, text), town())
    no_time, no_place = "missing or unreadable time", "missing or zero coordinates"
    assert queries.problem.tolist() == ["", no_time, no_place, no_time]
    assert (queries.ends.dest_lon[0], queries.depart_s[0]) == (-8.605, utc("2024-07-15 07:30"))
    write_table(queries.table, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == text


def test_dataframe_keeps_its_index_and_types_across_chunks(monkeypatch):
    monkeypatch.setattr(frames, "BATCH_ROWS", 2)
    frame = records_frame().astype({"note": "category", "dest_lat": "Float32"}).set_axis([9, 9, 3, 2, 1])
    pd.testing.assert_frame_equal(pd.concat(chunk.table for chunk in read_queries(frame, town())), frame)


def test_long_ids_beside_gaps_survive_parquet(tmp_path):
    records_frame(2).assign(n=pd.array([2**62 + 1, None])).to_parquet(tmp_path / "q.parquet")
    (queries,) = read_queries(tmp_path / "q.parquet", town())
    assert queries.table["n"][0] == 2**62 + 1


def test_ids_that_are_bytes_can_be_written_as_csv(tmp_path):
    records_frame(1).assign(trip_id=[b"\xff"]).to_parquet(tmp_path / "q.parquet")
    (queries,) = read_queries(tmp_path / "q.parquet", town())
    write_table(queries.table, tmp_path / "out.csv")
    assert "xff" in (tmp_path / "out.csv").read_text()


def test_paths_become_flat_arrays():
    paths = ["LINESTRING Z (-8.61 41.15 9,-8.6 41.14 9)", "LINESTRING (1", None, "linestring(-8.6 41.1)"]
    (queries,) = read_queries(pd.DataFrame({"path": paths, "depart": WHEN}), town())
    assert queries.ends is None
    assert [column.tolist() for column in queries.paths] == [
        [0, 2, 2, 2, 3],
        [41.15, 41.14, 41.1],
        [-8.61, -8.6, -8.6],
    ]
    assert queries.problem.tolist() == ["", "unreadable line", "unreadable line", "fewer than two points"]


def test_table_without_rows_gives_one_empty_chunk(tmp_path):
    for source in (saved(tmp_path, HEADER), records_frame(0), saved(tmp_path, "path,depart", "paths.csv")):
        (queries,) = read_queries(source, town())
        assert len(queries.table) == 0
        assert "depart" in queries.table


def test_swapped_table_is_refused_but_a_swapped_row_is_not():
    swapped = records_frame(20).rename(columns={"dest_lat": "dest_lon", "dest_lon": "dest_lat"})
    with pytest.raises(TripsError, match="swapped"):
        list(read_queries(swapped, town()))
    assert len(next(read_queries(swapped[:1], town())).table) == 1


def test_times_may_be_typed_as_for_a_route():
    (queries,) = read_queries(records_frame(3).assign(depart=["Tue 8:15", "blue 8:15", WHEN]), town())
    assert Clock(town().zone).at(queries.depart_s[0]).strftime("%w %H:%M") == "2 08:15"
    assert queries.problem.tolist() == ["", "missing or unreadable time", ""]


def test_dates_alone_are_not_taken_for_midnight():
    frame = records_frame(1).drop(columns="depart").assign(date=pd.Timestamp("2024-07-15"))
    with pytest.raises(TripsError, match="no time of day"):
        list(read_queries(frame, town()))
    (queries,) = read_queries(frame.rename(columns={"date": "depart"}), town())
    assert queries.depart_s[0] == utc("2024-07-14 23:00")
