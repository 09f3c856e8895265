import gzip
import io
import json
import zipfile
from datetime import datetime

import geopandas
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fleets import ENDS, HEADER, assert_same_trips, drive, read, records_frame, saved, town, utc

from roadclock.data.errors import LimitError, TripsError
from roadclock.data.tables import delimited
from roadclock.data.tables.containers import open_tables
from roadclock.data.tables.write import write_table
from roadclock.data.trips.options import ReadOptions
from roadclock.data.trips.queries import read_queries

CLEAN = records_frame().to_csv(index=False)
TOP, BODY = CLEAN.split("\n", 1)
GPX = '<gpx xmlns="http://www.topografix.com/GPX/1/1">{}</gpx>'


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook():
    packed = io.BytesIO()
    with pd.ExcelWriter(packed, engine="openpyxl") as excel:
        pd.DataFrame({"Notes": ["exported on Monday"]}).to_excel(excel, sheet_name="About")
        records_frame().to_excel(excel, sheet_name="Trips", index=False, startrow=2, startcol=1)
    return packed.getvalue()


def track(fixes):
    points = (
        f'<trkpt lat="{fix.lat}" lon="{fix.lon}"><time>{fix.time:%Y-%m-%dT%H:%M:%S}</time></trkpt>'
        for fix in fixes.itertuples()
    )
    return f"<trk><name>van</name><trkseg>{''.join(points)}</trkseg></trk>"


def cells(path):
    """Each row as (its number, its fields, whether it is broken)."""
    (table,) = open_tables(path, {"a", "b", "c"}.__contains__)
    return [
        (row, [column[i].as_py() for column in batch.cells.values()], batch.broken[i])
        for batch in table.read(range(len(table.columns)))
        for i, row in enumerate(batch.rows)
    ]


AS_SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": CLEAN.encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title rows": "Trips report\nFrom,2024-07-01,to,2024-07-31\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n") + ",,,,,,,\n  \n",
    "trailing empty fields": TOP + "\n" + BODY.replace("\n", ",,\n"),
    "trailing filled fields": TOP + "\n" + BODY.replace("\n", ",1,2\n"),
    "trailing fields in one row": TOP + "\n" + BODY.replace("\n", ",,\n", 1),
    "spaces": CLEAN.replace(",", " , "),
    "shouting": TOP.upper().replace("_", " ") + "\n" + BODY,
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"a/trips.csv": CLEAN, "README.txt": "Hello", "__MACOSX/._trips.csv": "\0"}),
    "Parquet": records_frame().to_parquet(),
    "workbook": workbook(),
}


@pytest.mark.parametrize("way", AS_SAVED)
def test_file_as_people_save_it_gives_the_clean_result(way, tmp_path):
    found, summary = read(saved(tmp_path, AS_SAVED[way]))
    assert_same_trips(found, read(records_frame())[0])
    assert found.trip_id[1] == "001"
    assert summary["set_aside"] == {}


@pytest.mark.parametrize(("encoding", "word"), [("cp1252", "Zoë’s"), ("utf-8", "Москва"), ("utf-8", "−é")])
def test_letters_survive_when_they_first_appear_late(encoding, word, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_SAMPLE_BYTES", 4096)
    text = f"{HEADER},note\n" + "".join(
        f"{ENDS},2024-07-15 08:30,600,{n}\n" for n in ["x"] * 300 + [word] * 9
    )
    (queries,) = read_queries(saved(tmp_path, text.encode(encoding)), town())
    assert queries.table["note"].iloc[-1] == word


def test_folder_is_read_in_order_without_its_leavings(tmp_path):
    (tmp_path / "day=2").mkdir()
    records_frame()[2:].to_parquet(tmp_path / "day=2" / "part-0.parquet")
    records_frame()[:2].to_csv(tmp_path / "a.csv.gz", index=False)
    for name in ("_SUCCESS", ".hidden.csv", "~$open.xlsx", "map.png"):
        saved(tmp_path, "junk", name)
    assert_same_trips(read(tmp_path)[0], read(records_frame())[0])


def test_rows_keep_their_line_numbers_and_a_stray_quote_spoils_only_its_own(tmp_path):
    path = saved(tmp_path, 'Title\na,b,c\n1,"two\nlines",3\n\n4,5,"6\n7,8,9\n1,2,3,4\n1,2,3\n1,2')
    assert cells(path) == [
        (3, ["1", "two\nlines", "3"], False),
        (6, ["4", "5", '"6'], True),
        (7, ["7", "8", "9"], False),
        (8, ["1", "2", "3,4"], True),
        (9, ["1", "2", "3"], False),
        (10, ["1", "2", ""], True),
    ]


@settings(max_examples=60)
@given(
    rows=st.lists(st.lists(st.text('x1,;"\né', min_size=0, max_size=5), min_size=2, max_size=2), max_size=20),
    delimiter=st.sampled_from(",;\t"),
    block_chars=st.integers(1, 200),
)
def test_any_fields_come_back_wherever_blocks_end(rows, delimiter, block_chars, tmp_path_factory):
    rows = [["k", *row] for row in rows]
    text = pd.DataFrame(rows, columns=["a", "b", "c"]).to_csv(index=False, sep=delimiter)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK_CHARS", block_chars)
        found = cells(saved(tmp_path_factory.mktemp("rows"), text))
    assert [(fields, broken) for _, fields, broken in found] == [(row, False) for row in rows]


def test_workbook_with_dates_times_and_durations_in_cells_of_their_own(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([*HEADER.split(",")[:4], "Date", "Start time", "Duration"])
    start = pd.Timestamp("2024-07-03 08:30")
    book.active.append([*map(float, ENDS.split(",")), start.date(), start.time(), pd.Timedelta("12min")])
    book.save(tmp_path / "trips.xlsx")
    trips, _ = read(tmp_path / "trips.xlsx")
    assert (trips.depart_s[0], trips.duration_s[0]) == (utc("2024-07-03 07:30"), 720)


def test_gpx_tracks_are_in_utc_and_apart(tmp_path):
    waypoint = '<wpt lat="41.15" lon="-8.6"><time>2020-01-01T00:00:00Z</time></wpt>'
    saved(tmp_path, GPX.format(waypoint + track(drive()) + track(drive(lat=41.15))), "a.gpx")
    saved(tmp_path, GPX.format(track(drive(lat=41.145))), "b.gpx")
    traces, _ = read(tmp_path)
    assert sorted(traces.ends().origin_lat) == [41.145, 41.15, 41.155]
    assert set(traces.ends().depart_s) == {utc("2024-07-15 08:00")}


def test_projected_geodataframe_with_times_in_its_index(tmp_path):
    fixes = drive(trajectory_id=1)
    points = geopandas.points_from_xy(fixes.pop("lon"), fixes.pop("lat"), crs=4326)
    frame = geopandas.GeoDataFrame(fixes, geometry=points).set_index("time").to_crs(3763)
    frame.to_parquet(tmp_path / "fixes.parquet")
    for source in (frame, tmp_path / "fixes.parquet"):
        traces, _ = read(source)
        assert traces.lat == pytest.approx(drive().lat, abs=1e-7)
        assert traces.time_s[0] == utc("2024-07-15 08:00")


@pytest.mark.parametrize("way", ["gzip", "zip", "Parquet", "workbook"])
def test_cut_off_file_is_named_as_such(way, tmp_path):
    with pytest.raises(TripsError, match="is cut off or damaged"):
        read(saved(tmp_path, AS_SAVED[way][:-30]))


def test_last_line_cut_within_its_last_number_is_set_aside(tmp_path):
    text = records_frame(30).drop(columns="note").to_csv(index=False)
    assert read(saved(tmp_path, text[:-1]))[1]["set_aside"] == {}
    assert read(saved(tmp_path, text[:-2]))[1]["set_aside"] == {"fields do not match the header": 1}


def test_workbook_with_damaged_styles_is_named_as_damaged(tmp_path):
    with zipfile.ZipFile(io.BytesIO(AS_SAVED["workbook"])) as archive:
        parts = {name: archive.read(name).replace(b"defaultPivot", b"x") for name in archive.namelist()}
    with pytest.raises(TripsError, match="is cut off or damaged"):
        read(saved(tmp_path, zipped(parts)))


REFUSED = {
    "is empty": b"",
    "has no rows": TOP,
    "is not a table": bytes(range(256)),
    "old or locked Excel": b"\xd0\xcf\x11\xe0" + bytes(100),
    "an NMEA log": "$GNGGA,080000,4109.3,N,00836.6,W,1,8,1.0,90,M,,,,*47\n",
    "GeoLife PLT file, whose times are in UTC": "Geolife trajectory\nWGS 84\n",
    "TCX": "<?xml version='1.0'?><TrainingCenterDatabase/>",
    "Google location history": '{"locations": [{"latitudeE7": 411550000}]}',
    "is JSON, but not": '{\n"fleet": 1\n}',
    "holds no file": zipped({"photo.png": "x"}),
    "planned route": GPX.format('<rte><rtept lat="41.15" lon="-8.61"/></rte>'),
}
PAST_A_LIMIT = {
    "nests XML": lambda: GPX.format("<a>" * 100_000),
    "entities": lambda: '<!DOCTYPE gpx [<!ENTITY a "aa">]>' + GPX.format("&a;"),
    "has a line past": lambda: CLEAN + "x" * (21 << 20),
    "columns": lambda: ",".join(f"c{i}" for i in range(3000)),
    "nests archives": lambda: gzip.compress(gzip.compress(gzip.compress(AS_SAVED["gzip"]))),
    "unpacks to": lambda: gzip.compress(CLEAN.encode("ascii", "ignore") + b"\n" * (40 << 20)),
    "times its size": lambda: zipped({"a.csv": b"\n" * (40 << 20)}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_file_without_trips_is_explained(message, tmp_path):
    with pytest.raises(TripsError, match=message):
        read(saved(tmp_path, REFUSED[message]))


@pytest.mark.parametrize("message", PAST_A_LIMIT)
def test_limit_is_enforced(message, tmp_path):
    with pytest.raises(LimitError, match=message):
        read(saved(tmp_path, PAST_A_LIMIT[message]()))


def test_missing_file_and_wrong_type_are_explained(tmp_path):
    with pytest.raises(TripsError, match="does not exist"):
        read(tmp_path / "nowhere.csv")
    with pytest.raises(TripsError, match="Pass a path or a DataFrame"):
        read({"lat": [1]})


def as_points(fixes):
    places = geopandas.points_from_xy(fixes.lon, fixes.lat, crs=4326)
    return geopandas.GeoDataFrame(fixes.drop(columns=["lat", "lon"]), geometry=places)


def save_geopackage(fixes, path):
    as_points(fixes[:1])[["geometry"]].to_file(path, layer="depots")
    as_points(fixes).to_crs(3763).to_file(path, layer="fixes")


def save_kml(fixes, path):
    times = "".join(f"<when>{time.isoformat()}</when>" for time in fixes.time)
    places = "".join(f"<gx:coord>{fix.lon} {fix.lat} 0</gx:coord>" for fix in fixes.itertuples())
    path.write_text(f'<kml xmlns:gx="gx"><Placemark><gx:Track>{times}{places}</gx:Track></Placemark></kml>')


def save_nested_lines(fixes, path):
    rows = ({"time": str(fix.time), "gps": {"lat": fix.lat, "lon": fix.lon}} for fix in fixes.itertuples())
    path.write_text("\n".join(map(json.dumps, rows)))


DOCUMENTS = {
    "a.geojson": lambda fixes, path: as_points(fixes).to_file(path),
    "a.gpkg": save_geopackage,
    "a.kml": save_kml,
    "a.jsonl": save_nested_lines,
    "a.json": lambda fixes, path: fixes.to_json(path, orient="records", date_format="iso", indent=1),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_json_and_gis_files_are_read_but_not_beside_tables(name, tmp_path):
    DOCUMENTS[name](drive(), tmp_path / name)
    traces, _ = read(tmp_path)
    assert traces.lat == pytest.approx(drive().lat, abs=1e-7)
    assert traces.time_s[0] == utc("2024-07-15 08:00")
    saved(tmp_path, CLEAN)
    assert len(read(tmp_path)[1]["sources"]) == 1


@pytest.mark.parametrize("address", ["9 High Street, Ely, UK", "9 High Street,Ely,UK", "Flat 2, 14"])
def test_unquoted_commas_in_text_stay_in_their_field(address, tmp_path):
    path = saved(tmp_path, f"a,b,c\n1,,2\n1,,2\n1,{address},2\n")
    assert cells(path)[2] == (4, ["1", address, "2"], False)


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "Ольга"), ("shift-jis", "鈴木ソース")])
def test_other_code_pages_come_back_once_they_are_named(encoding, word, tmp_path, caplog):
    path = saved(tmp_path, f"{HEADER},note\n{ENDS},2024-07-15 08:30,600,{word}\n".encode(encoding))
    (queries,) = read_queries(path, town(), ReadOptions(encoding=encoding))
    assert (queries.table["note"][0], caplog.text) == (word, "")
    list(read_queries(path, town()))
    assert "encoding option" in caplog.text


def test_a_workbooks_cells_come_back_with_their_types(tmp_path):
    book, when = openpyxl.Workbook(), datetime(2024, 7, 15, 8, 30)
    book.active.append([*HEADER.split(",")[:5], "price", "code", "mixed"])
    for mixed in (3, "three"):
        book.active.append([*map(float, ENDS.split(",")), when, 9.5, 42, mixed])
        book.active.cell(book.active.max_row, 7).number_format = "0000"
    book.save(tmp_path / "in.xlsx")
    (queries,) = read_queries(tmp_path / "in.xlsx", town())
    for name in ("out.xlsx", "out.parquet"):
        write_table(queries.table, tmp_path / name)
    row = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [cell.value for cell in row[4:]] == [when, 9.5, "0042", 3]
    assert pd.read_parquet(tmp_path / "out.parquet")["mixed"].tolist() == ["3", "three"]


def test_parquet_that_repeats_a_huge_value_is_refused(tmp_path):
    table = pa.Table.from_pandas(records_frame(2000).drop(columns="note"))
    notes = pa.DictionaryArray.from_arrays([0] * 2000, ["x" * 100_000])
    pyarrow.parquet.write_table(table.append_column("note", notes), tmp_path / "a.pq", store_schema=False)
    with pytest.raises(LimitError, match="times its size"):
        list(read_queries(tmp_path / "a.pq", town()))
