import pandas as pd
import pytest
from support import planted
from support.random_maps import grid_town

from roadclock.pipeline import train
from roadclock.pipeline.simulate.trips import simulate
from roadclock.pipeline.training import store


@pytest.fixture
def placed(monkeypatch):
    """The number of trips in each chunk that was really snapped and matched."""
    counts, place = [], store.place
    monkeypatch.setattr(
        store, "place", lambda graph, chunk: counts.append(len(chunk.row)) or place(graph, chunk)
    )
    return counts


def traces(trips, days, start="2027-02-01 00:00"):
    table = simulate(planted.town(), trips=trips, kind="traces", days=days, start=start)
    return table.assign(trip_id=start + table.trip_id.astype(str))


def test_a_new_day_is_all_that_is_matched_and_the_model_is_the_same(placed, tmp_path):
    week, day = [traces(200, 7), planted.records(100, days=7)], traces(30, 0.9, "2027-02-08 00:00")
    train(planted.town(), week, work_dir=tmp_path / "work")
    assert sum(placed) == 300
    placed.clear()
    longer = [pd.concat([week[0], day]), week[1]]
    cached = train(planted.town(), longer, work_dir=tmp_path / "work", seed=3)
    assert placed == [30]
    assert planted.saved_bytes(cached, tmp_path) == planted.saved_bytes(
        train(planted.town(), longer, seed=3), tmp_path
    )


def test_lost_and_damaged_parts_are_done_again(placed, tmp_path):
    table = traces(100, 5)
    first = train(planted.town(), table, work_dir=tmp_path)
    lost, cut, altered, *_ = sorted(tmp_path.glob("*/*.npz"))
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:500])
    altered.write_bytes(altered.read_bytes()[:400] + b"12345678" + altered.read_bytes()[408:])
    placed.clear()
    assert (
        train(planted.town(), table, work_dir=tmp_path).edge_seconds("08:00") == first.edge_seconds("08:00")
    ).all()
    assert len(placed) == 3


def test_another_map_shares_nothing(placed, tmp_path):
    table = planted.records(50)
    for roads in (planted.town(), grid_town(side=6)):
        placed.clear()
        train(roads, table, work_dir=tmp_path)
        assert sum(placed) > 40


def test_what_is_superseded_is_dropped_and_nothing_else(tmp_path):
    def kept():
        return set(tmp_path.glob("*/*.npz"))

    table, elsewhere = planted.records(60, days=3), tmp_path / f"{'a' * 8}-{'b' * 32}" / f"{'c' * 32}.npz"
    for path in (elsewhere, notes := tmp_path / ("d" * 32) / "notes.txt"):
        path.parent.mkdir()
        path.touch()
    train(planted.town(), table, work_dir=tmp_path)
    first = kept()
    train(planted.town(), table.sort_values("depart").iloc[-10:], work_dir=tmp_path)
    assert len(kept()) == len(first) == 4 and len(kept() - first) == 1
    train(grid_town(side=6), table, work_dir=tmp_path)
    assert len(kept()) == 4 and kept() & first == {elsewhere} and notes.exists()
