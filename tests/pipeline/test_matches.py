import pandas as pd
import pytest
from support.maps import ascii_map, letters, osmnx_graph
from support.traces import NOON_S, along, moved

from roadclock.data.errors import InputError, TripsError
from roadclock.data.trips.reasons import UNMATCHED
from roadclock.pipeline.queries.match import match

ART, WAYS = "A---B---C---D", ["ABC", "CD"]


@pytest.fixture(scope="module")
def roads():
    return ascii_map(ART, WAYS)


def fixes(track, trip_id="007", interval_s=10):
    time = pd.to_datetime([NOON_S + interval_s * i for i in range(len(track))], unit="s", utc=True)
    return pd.DataFrame({"trip_id": trip_id, "time": time, "lat": track[:, 0], "lon": track[:, 1]})


def test_one_row_for_each_osm_segment_with_the_ends_as_far_as_driven(roads):
    table = match(roads, fixes(along(roads, "AD", every_m=50)[1:-2], interval_s=5))
    assert list(table) == ["trip_id", "from_node", "to_node", "length_m", "enter", "seconds", "piece"]
    assert table["trip_id"].tolist() == ["007"] * 3
    assert (letters(table["from_node"]), letters(table["to_node"])) == ("ABC", "BCD")
    assert table["length_m"].tolist() == pytest.approx([150, 200, 100], abs=0.1)
    assert table["seconds"].tolist() == pytest.approx([15, 20, 10], abs=0.01)
    assert table["enter"][0] == pd.Timestamp("2027-03-02 12:00", tz="Europe/Lisbon")
    assert table["enter"].diff().dt.total_seconds()[1:].tolist() == table["seconds"][:2].tolist()


def test_waiting_counts_on_the_segment_where_it_happened(roads):
    track = along(roads, "AD", every_m=100)[[0, 0, 1, 2, 3, 3, 3, 3, 4, 5, 6]]
    assert match(roads, fixes(track))["seconds"].tolist() == pytest.approx([30, 50, 20], abs=0.01)


def test_simplified_graph_gives_rows_between_the_nodes_that_it_kept(roads):
    table = match(osmnx_graph(ART, ["ABCD"], simplify=True), fixes(along(roads, "AD", every_m=100)))
    assert (letters(table["from_node"]), letters(table["to_node"])) == ("A", "D")


def test_file_holds_the_same_rows_and_the_summary_counts_what_did_not_match(roads, tmp_path):
    track = along(roads, "AD", every_m=100)
    trips = pd.concat([fixes(track), fixes(moved(track, north_m=150), "field")])
    streamed = match(roads, trips, out=tmp_path / "out.parquet", rejects=tmp_path / "rejects.csv")
    assert streamed.empty
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "out.parquet"), match(roads, trips), check_dtype=False
    )
    summary = streamed.attrs["summary"]
    assert (summary["trips_kept"], summary["whole_trips"], summary["segments"]) == (1, 1, 3)
    assert pd.read_csv(tmp_path / "rejects.csv")["reason"].tolist() == [UNMATCHED]


def test_records_are_refused_and_leave_an_earlier_file_intact(roads, tmp_path):
    (a_lat, a_lon), (d_lat, d_lon) = along(roads, "AD", every_m=600)
    ends = {"origin_lat": a_lat, "origin_lon": a_lon, "dest_lat": d_lat, "dest_lon": d_lon}
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(TripsError, match="needs GPS traces"):
        match(
            roads,
            pd.DataFrame([ends | {"depart": "2027-03-02 12:00", "duration_s": 90}]),
            out=tmp_path / "out.csv",
        )
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_output_may_not_replace_the_trips(roads, tmp_path):
    fixes(along(roads, "AD", every_m=100)).to_csv(tmp_path / "trips.csv", index=False)
    with pytest.raises(InputError, match="also an input"):
        match(roads, tmp_path / "trips.csv", out=tmp_path / "trips.csv")


def test_pandas_reads_the_times_of_a_csv_file(roads, tmp_path):
    match(roads, fixes(along(roads, "AD", every_m=85)), out=tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv", parse_dates=["enter"])["enter"].dtype.kind == "M"


def test_rows_name_their_piece_and_each_fix_its_segment(roads):
    track = along(roads, "AD", every_m=50)[1:]
    trips = pd.concat([fixes(track[:5]), fixes(track[6:])], ignore_index=True)
    trips.loc[5:, "time"] += pd.Timedelta("20min")
    segments, tied = match(roads, trips), match(roads, trips, per_fix=True)
    assert (letters(segments["from_node"]), segments["piece"].tolist()) == ("ABBC", [0, 0, 1, 1])
    assert (letters(tied["from_node"]), tied["piece"].sum()) == ("AAAABBBCCCC", 6)
    assert (tied["time"] == trips["time"]).all()
    assert (tied["time"] - tied["enter"]).dt.total_seconds().between(0, tied["seconds"] + 0.01).all()
