import openpyxl
import pandas as pd
import pytest

from roadclock.data.errors import InputError
from roadclock.data.tables.write import TableWriter, write_table

FRAME = pd.DataFrame({"id": ["007", 'a,"b"\nc', None], "n": [1, -2, 2**62 + 1], "x": [0.1, None, -8.5]})
RISKY = pd.DataFrame({"=name": ["=1+1", "@SUM(A1)", "+A1", "-2+3", "-8.61", "-8,61"]})


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.tsv", "a.parquet"])
def test_pieces_come_back_as_one_table(name, tmp_path):
    with TableWriter(tmp_path / name) as writer:
        for piece in (FRAME[:0], FRAME[:1], FRAME[1:]):
            writer.write(piece)
    if name.endswith("parquet"):
        back = pd.read_parquet(tmp_path / name)
    else:
        back = pd.read_csv(tmp_path / name, sep="\t" if "tsv" in name else ",")
    assert back.to_json() == FRAME.to_json()


def test_times_keep_their_offsets(tmp_path):
    times = pd.to_datetime(["2024-01-15 12:00", "2024-07-15 12:00", None], utc=True)
    write_table(pd.DataFrame({"t": times.tz_convert("America/St_Johns"), "n": 1}), tmp_path / "a.csv")
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert lines[1:] == ["2024-01-15 08:30:00-03:30,1", "2024-07-15 09:30:00-02:30,1", ",1"]


def test_formulas_stay_text_and_numbers_stay_numbers_in_csv(tmp_path):
    write_table(RISKY, tmp_path / "a.csv")
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert lines == ["'=name", "'=1+1", "'@SUM(A1)", "'+A1", "'-2+3", "-8.61", '"-8,61"']


def test_formulas_and_long_ids_stay_text_in_a_workbook(tmp_path):
    write_table(RISKY.assign(node=2**62 + 1, x=-1.5), tmp_path / "a.xlsx")
    row = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in row] == [
        ("=1+1", "s"),
        (str(2**62 + 1), "s"),
        (-1.5, "n"),
    ]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_interrupted_writing_leaves_the_earlier_file(name, tmp_path):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(KeyboardInterrupt), TableWriter(tmp_path / name) as writer:
        writer.write(FRAME)
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_unknown_ending_is_refused_before_any_work():
    with pytest.raises(InputError, match="End its name in"):
        TableWriter("a.json")


def test_no_formula_appears_where_a_spreadsheet_splits_at_semicolons(tmp_path):
    write_table(pd.DataFrame({"note": ["a;=1+1", "41.1;-8.6", "a\t@SUM(A1)"]}), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv").note.tolist() == ["a;'=1+1", "41.1;-8.6", "a\t'@SUM(A1)"]


def test_cell_that_a_workbook_would_cut_is_refused(tmp_path):
    with pytest.raises(InputError, match="too long for xlsx"):
        write_table(pd.DataFrame({"path": ["x" * 40_000]}), tmp_path / "a.xlsx")
