import json

import numpy as np
import pandas as pd
import pytest
from support.fleets import ENDS, HEADER, drive, read, records_frame, saved, town
from support.maps import ascii_map

from roadclock.data.errors import LimitError, TripsError
from roadclock.data.roads.read import read_roads
from roadclock.data.tables import delimited
from roadclock.data.trips import chunks
from roadclock.data.trips.kinds import Records, Traces
from roadclock.data.trips.parse import shapes
from roadclock.data.trips.reader import TripReader

WHEN = "2024-07-15 08:30"
LINE = "[[-8.61,41.155],[-8.61,41.154],[-8.611,41.153]]"


def rejects(reader, tmp_path):
    reader.write_rejects(tmp_path / "rejects.csv")
    return pd.read_csv(tmp_path / "rejects.csv")[["row", "reason"]].values.tolist()


def polylines(*lines):
    return pd.DataFrame(
        {"TRIP_ID": 1372636853620000380 + np.arange(len(lines)), "TIMESTAMP": 1372636853, "POLYLINE": lines}
    )


def test_every_bad_row_is_listed_with_its_line_and_reason(tmp_path):
    rows = {
        f"{ENDS},{WHEN},600": "no road nearby",
        f"{ENDS}, {WHEN},600": "duplicate",
        f"{ENDS},never,600": "missing or unreadable time",
        f"0,0,41.145,-8.605,{WHEN},600": "missing or zero coordinates",
        f"41.155,-8.615,40.1,-8.605,{WHEN},600": "outside the map",
        f"{ENDS},{WHEN},": "missing or unreadable duration or end time",
        f"{ENDS},{WHEN},-5": "duration of zero or less",
        f"{ENDS},{WHEN},86000": "duration over 12 hours",
        f"{ENDS},{WHEN},5": "faster than 250 km/h",
        f"{ENDS},{WHEN},1,200": "fields do not match the header",
    }
    reader = TripReader(
        saved(tmp_path, "\n".join(["Report", HEADER, "", *rows, f"{ENDS},{WHEN},700"])), town()
    )
    (trips,) = reader
    reader.set_aside(trips.row[:1], "no road nearby")
    assert rejects(reader, tmp_path) == [[line, reason] for line, reason in enumerate(rows.values(), 4)]
    summary = json.loads(json.dumps(reader.summary))
    assert (summary["rows_read"], summary["trips_kept"], sum(summary["set_aside"].values())) == (11, 1, 10)


def test_kinds_mix_and_a_second_pass_starts_afresh():
    reader = TripReader([records_frame(), polylines(LINE), drive(trip_id="a")], town())
    for _ in range(2):
        assert [type(chunk) for chunk in reader] == [Records, Traces, Traces]
        assert [source["trips_kept"] for source in reader.summary["sources"]] == [5, 1, 1]


def test_overlapping_exports_count_each_trip_once():
    frame = records_frame(40)
    trips, summary = read([frame[start : start + 10] for start in range(0, 35, 5)])
    assert trips.trip_id.tolist() == frame.trip_id.tolist()
    assert summary["set_aside"] == {"duplicate": 30}


def test_chunks_depend_on_neither_storage_nor_other_files(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_RECORDS", 8)
    monkeypatch.setattr(delimited, "_BLOCK_CHARS", 300)
    frame = records_frame(30)
    sources = [saved(tmp_path, frame[:20].to_csv(index=False)), frame[20:]]
    assert [len(chunk.row) for chunk in TripReader(sources, town())] == [8, 8, 4, 8, 2]


def test_polylines_become_timed_traces():
    frame = polylines(
        LINE,
        "[]",
        "[[-8.61,41.15]]",
        LINE[:-9],
        "[[2,48],[2,48.1]]",
        LINE,
        LINE.replace("-8.611,41.153", "2,48"),
    )
    traces, summary = read(frame.assign(MISSING_DATA=frame.index == 5), fix_interval_s=60)
    assert traces.trip_id.tolist() == ["1372636853620000380", "1372636853620000386"]
    assert (traces.time_s[:3] - 1372636853).tolist() == [0, 60, 120]
    assert (traces.lat[2], traces.lon[2]) == (41.153, -8.611)
    assert summary["set_aside"] == {
        "fewer than two points": 2,
        "unreadable line": 1,
        "outside the map": 1,
        "marked as missing data": 1,
    }


def test_polylines_may_be_lists(tmp_path):
    frame = polylines(json.loads(LINE))
    frame.to_parquet(tmp_path / "lists.parquet")
    for source in (frame, tmp_path / "lists.parquet", pd.read_parquet(tmp_path / "lists.parquet")):
        assert read(source)[0].lat.tolist() == [41.155, 41.154, 41.153]


def test_overlong_trace_is_refused(monkeypatch):
    monkeypatch.setattr(shapes, "MAX_TRACE_FIXES", 2)
    for source in (polylines(LINE), drive(trip_id=1)):
        with pytest.raises(LimitError, match="the limit is 2"):
            read(source)


@pytest.mark.parametrize(
    ("move", "message"),
    [
        (lambda lat, lon: (lon, lat), "swapped"),
        (lambda lat, lon: (lat * 1e5, lon * 1e5), "projected"),
        (lambda lat, lon: (lat - 2.4, lon - 0.5), r"outside the map: around 38\.7\d+,-9\.1\d+, 2\d\d km"),
    ],
)
def test_coordinates_that_miss_the_map_are_explained(move, message):
    records, fixes = records_frame(), drive()
    for frame, prefix in ((records, "origin_"), (records, "dest_"), (fixes, "")):
        frame[f"{prefix}lat"], frame[f"{prefix}lon"] = move(frame[f"{prefix}lat"], frame[f"{prefix}lon"])
    for frame in (records, fixes):
        with pytest.raises(TripsError, match=message):
            read(frame)


def test_shift_off_the_roads_is_refused_but_noise_is_not():
    roads = ascii_map(
        "A-B--C\n| |  |\nD-E--F\n| |  |\n| |  |\nG-H--I",
        ["ABC", "DEF", "GHI", "ADG", "BEH", "CFI"],
        metres_per_char=400,
    )
    random = np.random.default_rng(0)
    edge, along = random.integers(roads.edge_count, size=(2, 200)), random.random((2, 200))
    lat, lon = (
        axis[roads.edges.tail[edge]] * along + axis[roads.edges.head[edge]] * (1 - along)
        for axis in (roads.junctions.lat, roads.junctions.lon)
    )

    def trips(north_deg, east_deg):
        ends = np.stack([lat + north_deg, lon + east_deg], axis=1).reshape(4, -1)
        return TripReader(
            records_frame(200).assign(**dict(zip(HEADER.split(","), ends, strict=False))), roads
        )

    assert len(next(iter(trips(*random.normal(0, 0.0005, (2, 2, 200))))).row) == 200
    with pytest.raises(TripsError, match=r"off the roads, by about 2[12]\d m south and 3[34]\d m east"):
        list(trips(-0.002, 0.004))


def test_real_trips_are_mostly_kept(real_data):
    for city, name, kept in (("manhattan", "train.parquet", 160_000), ("porto", "train.csv.gz", 24_500)):
        reader = TripReader(real_data / city / name, read_roads(real_data / city / "roads.osm.pbf"))
        assert sum(len(chunk.row) for chunk in reader) > kept
        assert (
            reader.summary["trips_kept"] + sum(reader.summary["set_aside"].values())
            == reader.summary["rows_read"]
        )


def test_real_trips_with_the_shift_of_a_chinese_datum_are_refused(real_data):
    trips = pd.read_csv(real_data / "manhattan" / "queries.csv")
    trips[["origin_lat", "dest_lat"]] += 0.0014
    trips[["origin_lon", "dest_lon"]] += 0.0062
    with pytest.raises(TripsError, match="systematically off the roads"):
        list(TripReader(trips, read_roads(real_data / "manhattan" / "roads.osm.pbf")))


def test_since_and_until_split_the_trips_without_gap_or_overlap():
    cut = "2024-07-15 10:33:20"  # when the third leaves
    early, late = (TripReader(records_frame(), town(), **{name: cut}) for name in ("until", "since"))
    assert [chunk.trip_id.tolist() for chunk in (*early, *late)] == [["000", "001"], ["002", "003", "004"]]
    with pytest.raises(TripsError, match="period asked for"):
        list(TripReader(records_frame(), town(), since="2030-01-01"))


def test_a_trips_features_are_found_by_its_row_in_any_table():
    tables = [records_frame(2).assign(Rain=[0.5, None]), records_frame(3)[2:], drive(vehicle="a", rain=7)]
    reader = TripReader(tables, town(), features=["rain", "snow"])
    found = reader.extras(np.concatenate([chunk.row for chunk in reader]))
    assert {name: text.tolist() for name, text in found.items()} == {"rain": ["0.5", "", "", "7"]}


def test_records_of_empty_runs_are_set_aside():
    trips, summary = read(records_frame(3).assign(hired=["yes", "no", "yes"]))
    assert (trips.trip_id.tolist(), summary["set_aside"]) == (["000", "002"], {"not occupied": 1})
