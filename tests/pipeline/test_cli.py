import json
import shlex

import pandas as pd
import pytest
from support.command import roadclock
from support.maps import ascii_osm
from support.town import trained_town

from roadclock.data.errors import TripsError
from roadclock.pipeline import load
from roadclock.pipeline.cli.messages import in_options

ENDS = "--from 41.16,-8.62 --to 41.1546,-8.6128"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    ways = {way: {"name": f"{way} Road"} for way in ("abc", "def", "ghi", "adg", "beh", "cfi")}
    (folder / "map.osm").write_text(ascii_osm("abc\ndef\nghi", ways, metres_per_char=300))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("simulate --map map.osm --trips 300 --out records.csv")
        run("simulate --map map.osm --trips 100 --kind traces --out traces.parquet")
        run("train records.csv traces.parquet --map map.osm --out model --jobs 1")
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def run(line):
    outcome = roadclock(*shlex.split(line))
    assert outcome.code == 0, outcome.err
    return outcome.out


def test_info_tells_what_was_learned_from():
    facts = json.loads(run("info model --json"))
    assert [source["kind"] for source in facts["trips"]["sources"]] == ["records", "fixes"]
    assert facts["coverage"]["driven"] > 0.9
    assert "Europe/Lisbon" in run("info model")


def test_route_prints_what_python_returns():
    printed = json.loads(run(f"route model {ENDS} --depart '2027-03-02 08:30' --json"))
    route = load("model").route((41.16, -8.62), (41.1546, -8.6128), depart="2027-03-02 08:30")
    assert printed == json.loads(json.dumps(route.to_dict()))
    assert printed["depart"] == "2027-03-02T08:30:00+00:00"


def test_route_with_everything(folder):
    text = run(
        f"route model {ENDS} --arrive 'tue 9:00' --confidence 0.9 --alternatives 2 --explain --avoid tolls "
        "--close-way 5 --geojson r.geojson --gpx r.gpx --picture r.png"
    )
    assert text.startswith("ETA") and "Alternative 1" in text and "States settled" in text
    assert "beh Road" not in text
    assert len(json.loads((folder / "r.geojson").read_text())["features"]) > 1
    assert (folder / "r.png").read_bytes().startswith(b"\x89PNG") and "<trkpt" in (
        folder / "r.gpx"
    ).read_text()


def test_route_waits_at_a_via_point():
    route = json.loads(run(f"route model {ENDS} --via 41.16,-8.6128,30 --shortest --json"))
    assert 1800 < route["eta_s"] < 2600


def test_predict_keeps_bad_rows_and_text(folder):
    (folder / "q.csv").write_text(
        "id,origin_lat,origin_lon,dest_lat,dest_lon,depart\n"
        "007,41.16,-8.62,41.1546,-8.6128,2027-03-02 08:30\n008,,,41.1546,-8.6128,2027-03-02 08:30\n"
    )
    assert "2 rows" in run("predict model q.csv --out answers.csv")
    answers = pd.read_csv("answers.csv", dtype={"id": str})
    assert answers["id"].tolist() == ["007", "008"] and (answers["status"] == "ok").tolist() == [True, False]


def test_departures_matrix_and_isochrone(folder):
    rows = json.loads(
        run(f"departures model {ENDS} --start 'tue 7:00' --end 9:00 --every 30 --picture d.svg --json")
    )
    assert len(rows) == 5 and sum(row["best"] for row in rows) == 1
    assert "Best: leave" in run(f"departures model {ENDS} --out d.csv")

    (folder / "stops.csv").write_text("Name;Latitude;Longitude\nDepot;41,16;-8,62\nShop;41,1546;-8,6128\n")
    cells = json.loads(run("matrix model --from stops.csv --depart 'tue 8:00' --json"))
    assert cells["eta_s"][0] == [
        0,
        json.loads(run(f"route model {ENDS} --depart 'tue 8:00' --json"))["eta_s"],
    ]
    assert "minutes" in run("matrix model --from 41.16,-8.62 --to stops.csv")

    bands = json.loads(run("isochrone model --to 41.16,-8.62 --minutes 2,4 --picture i.png --json"))[
        "features"
    ]
    assert [band["properties"]["minutes"] for band in bands] == [4, 2]
    assert bands[0]["properties"]["area_km2"] > bands[1]["properties"]["area_km2"] > 0


def test_traffic_options_stack(folder):
    def drive_s(options=""):
        return json.loads(run(f"route model {ENDS} --depart '2027-03-02 09:00' --json {options}"))["drive_s"]

    usual_s = drive_s()
    assert drive_s("--slow 2,start=2027-03-02T08:00,until=10:00") == pytest.approx(2 * usual_s, rel=0.03)
    assert drive_s("--slow '2,start=2027-03-02 10:00'") == usual_s
    everywhere = "area=41.17,-8.63;41.17,-8.60;41.14,-8.60;41.14,-8.63"
    assert drive_s(f"--slow '3,{everywhere}' --slow 0.5") == pytest.approx(1.5 * usual_s, rel=0.03)
    assert drive_s(f"--slow 'closed,{everywhere},until=2027-03-02 09:30'") > 1800

    run("export model --osrm feed --depart '2027-03-02 09:00' --slow 2")
    assert 1.7 < drive_s("--speeds feed/speeds.csv") / usual_s <= 2

    ways = ",".join(f"way={way}" for way in set(load("model").network.edges.way_id))
    run(
        "simulate --map map.osm --trips 200 --start '2027-03-02 06:00' --days 0.2 --incident "
        f"0.5,{ways} --out jam.csv"
    )
    assert drive_s("--recent jam.csv") > 1.3 * usual_s
    assert drive_s("--recent jam.csv --now '2027-03-02 05:00'") == usual_s
    assert "Nowcasts cut the MAE by" in run("evaluate model jam.csv --live --feed-share 0.5")

    pd.read_csv("jam.csv").assign(depart="03/02/2027 08:00").to_csv("odd.csv", index=False)
    assert "--recent-as date-order=dmy" in roadclock(*shlex.split(f"route model {ENDS} --recent odd.csv")).err


def test_match_writes_segments():
    assert "segments" in run("match traces.parquet --map map.osm --out driven.csv")
    assert list(pd.read_csv("driven.csv")) == [
        "trip_id",
        "from_node",
        "to_node",
        "length_m",
        "enter",
        "seconds",
        "piece",
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"route model {ENDS} --slow fast", "Write a number"),
        (f"route model {ENDS} --slow closed", "which roads"),
        (f"route model {ENDS} --slow 2,road=1", "no part 'road'"),
        (f"route model {ENDS} --now 08:00", "--recent"),
        ("evaluate model records.csv --feed-share 0.1", "Pass --live"),
        ("route model --from -8.62,41.16 --to 41.16,-8.62", "Swapping lat and lon"),
        ("route model --from here --to 41.16,-8.62", "LAT,LON"),
        (f"route model {ENDS} --depart someday", "Cannot read the time"),
        (f"route model {ENDS} --gpx model", "also an input"),
        (f"route model {ENDS} --picture r.doc", ".png"),
        (f"route model {ENDS} --close-area nowhere.json", "nowhere.json"),
        (f"route records.csv {ENDS}", "not a roadclock model"),
        ("train records.csv --out other", "--map FILE or --place NAME"),
        ("train records.csv --map map.osm --out records.csv", "also an input"),
        ("train records.csv --map map.osm --out same.csv --rejects same.csv", "same name"),
        ("train missing.csv --map map.osm --out other", "missing.csv"),
        ("train records.csv --map map.osm --out other --column depart", "ROLE=NAME"),
        ("predict model records.csv --out nowhere/out.csv", "does not exist"),
        ("isochrone model --from 41.16,-8.62 --minutes soon", "5,10,15"),
    ],
)
def test_an_error_is_one_or_two_lines_that_name_the_cause(line, cause):
    code, out, err = roadclock(*shlex.split(line))
    assert (code, out) == (1, "") and err.startswith("Error: ") and cause in err and err.count("\n") < 2


def test_errors_speak_of_options(tmp_path):
    trained_town().save(tmp_path / "town")
    queries = tmp_path / "queries.csv"
    queries.write_text(
        "origin_lat,origin_lon,dest_lat,dest_lon,depart\n41.16,-8.62,41.15,-8.61,03/04/2027 08:00\n"
    )
    with pytest.raises(TripsError, match=r"Pass ReadOptions\(date_order='dmy'\)"):
        trained_town().predict(queries)
    outcome = roadclock("predict", tmp_path / "town", queries, "--out", tmp_path / "out.csv")
    assert "Pass --date-order dmy or --date-order mdy" in outcome.err
    assert in_options("with ReadOptions(columns={'time': NAME}).") == "with --column time=NAME."


@pytest.mark.parametrize(
    "arguments",
    [
        ["route", "missing", "--from", "1,1", "--to", "1,1", "--picture", "a.bmp"],
        ["matrix", "missing", "--from", "1,1", "--out", "a.doc"],
        ["train", "missing.csv", "--map", "missing.osm", "--out", "model", "--rejects", "a.doc"],
        ["export", "missing", "--out", "a.shp"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_an_outputs_name_is_checked_before_any_work(arguments):
    assert "End its name in" in roadclock(*arguments).err


def test_a_moving_vehicle_by_its_heading_and_by_its_fixes(folder):
    (folder / "fixes.csv").write_text(
        "lat,lon,time\n41.16,-8.6195,2027-03-02 08:29:50\n41.16,-8.6185,2027-03-02 08:30:00\n"
    )
    by_fixes = json.loads(run("remaining model fixes.csv --to 41.1546,-8.6128 --json"))
    by_heading = json.loads(
        run(
            "route model --from 41.16,-8.6185 --to 41.1546,-8.6128 --heading 90 --depart '2027-03-02 "
            "08:30' --json"
        )
    )
    assert by_fixes["eta_s"] == pytest.approx(by_heading["eta_s"], abs=0.2)
    assert by_fixes["start_s"] == 0


def test_features_and_periods(folder):
    table = pd.read_csv("records.csv")
    table.assign(vehicle=["van", "car"] * 150).to_csv("vehicles.csv", index=False)
    cut = sorted(table.depart)[200][:10]
    summary = run(f"train vehicles.csv --map map.osm --out vans --feature vehicle --until {cut} --jobs 1")
    assert "Held out" in summary and "vehicle" in summary
    assert json.loads(run("info vans --json"))["trips_used"] <= 200
    assert "ETA" in run(f"route vans {ENDS} --feature vehicle=van")
    assert "car, van" in roadclock(*shlex.split(f"route vans {ENDS} --feature vehicle=bus")).err
    scored = json.loads(run(f"evaluate vans vehicles.csv --since {cut} --json"))["trips_scored"]
    assert 50 < scored < 125


def test_the_summary_names_the_vehicle_the_calendar_and_what_was_not_read(tmp_path):
    ways = {way: {} for way in ("abc", "def", "ghi")}
    ways |= {"adg": {"maxheight": "2", "maxspeed": "quick"}, "beh": {"access": "no", "taxi": "yes"}}
    ways |= {"cfi": {"maxspeed": "quick", "access:conditional": "no @ (Su); no @ ice"}}
    (tmp_path / "map.osm").write_text(ascii_osm("abc\ndef\nghi", ways, metres_per_char=300))
    options = "--vehicle taxi --height 2.6 --weight 3 --holidays GB-SCT --jobs 1"
    said = run(f"train records.csv --map '{tmp_path / 'map.osm'}' --out taxi {options}")
    assert "for a taxi, 2.6 m high, 3 t; 4 timed closures, 0 timed turns" in said
    assert "holidays: GB-SCT; weekend: Saturday and Sunday" in said
    assert "1 speed limit" in said and "1 condition" in said
    assert set(load("taxi").network.edges.way_id) == {1, 2, 3, 5, 6}
    assert "on inferred routes" in said and "driven" not in said
    assert "75% of the trips have only two ends" in run("info model")
