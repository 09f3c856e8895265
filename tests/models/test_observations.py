import numpy as np
import pytest
from support import planted

from roadclock.data import spool
from roadclock.models.observations import Observations
from roadclock.models.rows import join_rows


def test_batches_hold_every_leg_once_however_the_legs_came():
    legs = planted.legs(500)
    whole = Observations(planted.town(), [legs], batch_count=4)
    halves = Observations(
        planted.town(), [legs.take(np.arange(250, 500)), legs.take(np.arange(250))], batch_count=4
    )
    assert (len(whole), whole.batch_count) == (500, 4)
    assert sorted(join_rows(list(whole)).duration_s) == sorted(legs.duration_s)
    assert (join_rows(list(whole)).paths.edges == join_rows(list(halves)).paths.edges).all()


def test_batches_are_the_same_from_disk(monkeypatch):
    in_memory = join_rows(list(planted.observations(300, batch_count=3)))
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 100)
    on_disk = join_rows(list(planted.observations(300, batch_count=3)))
    assert (on_disk.paths.edges == in_memory.paths.edges).all()


def test_a_view_leaves_the_whole_as_it_was():
    observations = planted.observations(300)
    view = observations.where(lambda legs: legs.draw < 0.5).where(lambda legs: legs.draw > 0.25)
    assert 50 < len(view) < 100 and len(observations) == 300
    assert not observations.where(lambda legs: legs.draw > 1)


def test_a_trip_counts_once_on_an_edge_that_two_of_its_legs_share():
    leg = planted.legs(1)
    counts = Observations(planted.town(), [leg, leg, leg._replace(draw=leg.draw / 2)]).trips_by_edge()
    assert set(counts[leg.paths.edges]) == {2} and counts.sum() == 2 * len(leg.paths.edges)


def test_traversals_add_up_to_the_legs_times():
    observations = planted.observations(300)
    table = observations.traversals()
    assert (table.seconds * table.weight).sum() == pytest.approx(
        next(iter(observations)).duration_s.sum(), rel=1e-3
    )
    assert len(observations.traversals(max_rows=400)) == pytest.approx(400, rel=0.25)
