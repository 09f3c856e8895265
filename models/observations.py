"""What a regressor learns from: stretches of road, each with the time that a vehicle took over it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data.clock import DAY_S, WEEK_S, Clock
from ..data.network import RoadNetwork
from ..data.spool import Spool
from ..routing.paths import Paths
from ..routing.turns import TURN_CLASSES, Corners, turn_classes
from .rows import join_rows, take_rows

if TYPE_CHECKING:
    import pandas as pd


class Legs(NamedTuple):
    """Timed paths. A record is one leg, on its likeliest route. A trace is that, and many from fix to fix."""

    paths: Paths
    duration_s: np.ndarray  # float64
    week_s: np.ndarray  # float64: when the leg began, in local seconds since Monday 00:00
    day: np.ndarray  # int32: its local date, in days since 1970
    turns: np.ndarray  # uint16, leg by TURN_CLASSES: how many of each it takes
    matched: np.ndarray  # bool: GPS shows the path, which for a record is only inferred
    weight: np.ndarray  # float32: how much the leg counts, at most 1
    draw: np.ndarray  # float64 in [0, 1): a seeded random number that the legs of one trip share
    entry_tenths: np.ndarray  # uint16, by entry of `paths.edges`: its whole time by the fixes, or 0

    def take(self, chosen: np.ndarray) -> Legs:
        """The legs at these indices, or under this mask."""
        return take_rows(self, chosen)

    def once_each(self) -> Legs:
        """Without the inferred routes of the trips whose real ones were seen."""
        return self.take(self.matched | ~np.isin(self.draw, self.draw[self.matched]))

    def trip_numbers(self) -> np.ndarray:
        """For each leg of a batch, the number of its trip within the batch."""
        return np.cumsum(np.diff(self.draw, prepend=-1.0) != 0) - 1


def make_legs(
    network: RoadNetwork,
    corners: Corners,
    paths: Paths,
    depart_s: np.ndarray,
    duration_s: np.ndarray,
    *,
    matched: bool,
    weight: np.ndarray,
    draw: np.ndarray,
    entry_s: np.ndarray | float = 0.0,
) -> Legs:
    """Legs from paths and their times in UTC. Those with no path are left out."""
    clock, count, owners = Clock(network.zone), len(paths.start), paths.owners()
    onward = np.flatnonzero(owners[1:] == owners[:-1])
    classes = turn_classes(corners, paths.edges[onward], paths.edges[onward + 1])
    turns = np.bincount(owners[onward] * len(TURN_CLASSES) + classes, minlength=count * len(TURN_CLASSES))
    legs = Legs(
        paths,
        duration_s.astype(np.float64),
        clock.week_s(depart_s).astype(np.float64),
        (clock.local_s(depart_s) // DAY_S).astype(np.int32),
        turns.reshape(count, len(TURN_CLASSES)).astype(np.uint16),
        np.full(count, matched),
        weight.astype(np.float32),
        draw,
        np.full(len(paths.edges), np.ceil(10 * entry_s).clip(0, 2**16 - 1), np.uint16),
    )
    return legs if paths.found.all() else legs.take(paths.found)


class Observations:
    """The legs of many trips on one `network`, on disk if need be.

    Iterating yields them as `Legs`, in batches that fit in memory, as often as one likes. Each batch is a
    random sample of the trips, in random order. `traversals` gives the same as one table, edge by edge.
    """

    def __init__(self, network: RoadNetwork, parts: Iterable[Legs], *, batch_count: int = 1) -> None:
        self.network = network
        self._conditions: tuple[Callable[[Legs], np.ndarray], ...] = ()
        pieces: Spool[Legs] = Spool()
        for legs in parts:
            # Batches go by the draw's low digits, since samples and folds go by its high ones.
            batch = (legs.draw * 2**40).astype(np.int64) % batch_count
            for each in np.unique(batch):
                pieces.add(legs.take(batch == each), int(each))
        self._batches: Spool[Legs] = Spool()
        for each in pieces.sizes():
            legs = join_rows(list(pieces.read(each)))
            self._batches.add(legs.take(np.argsort(legs.draw, kind="stable")))

    @property
    def batch_count(self) -> int:
        return len(self._batches)

    def __bool__(self) -> bool:
        return next(iter(self), None) is not None

    def __iter__(self) -> Iterator[Legs]:
        for legs in self._batches:
            if self._conditions:
                legs = legs.take(np.all([condition(legs) for condition in self._conditions], axis=0))
            if len(legs.draw):
                yield legs

    def __len__(self) -> int:
        """The number of legs."""
        return sum(len(legs.draw) for legs in self)

    def where(self, condition: Callable[[Legs], np.ndarray]) -> Observations:
        """A view of the legs for which `condition` gives True."""
        view = copy.copy(self)
        view._conditions = (*self._conditions, condition)
        return view

    def trips_by_edge(self) -> np.ndarray:
        """How many trips drove each edge."""
        counts = np.zeros(self.network.edge_count, np.int32)
        for legs in map(Legs.once_each, self):
            visits = np.sort(legs.trip_numbers()[legs.paths.owners()] << 32 | legs.paths.edges)
            counts += np.bincount(
                visits[np.diff(visits, prepend=-1) != 0] & 0xFFFFFFFF, minlength=len(counts)
            )
        return counts

    def sample(self, max_entries: int) -> Legs:
        """A random sample of the trips, which in all passes about this many edges at most."""
        share = max_entries / max(sum(len(legs.paths.edges) for legs in self), 1)
        return join_rows(
            [legs.take(np.arange(int(np.ceil(min(share, 1) * len(legs.draw))))) for legs in self]
        )

    def traversals(self, *, max_rows: int = 1_000_000) -> pd.DataFrame:
        """A row for each edge of each leg in a sample: `edge`, `week_s`, `seconds` and `weight`.

        `seconds` is for the whole edge, with a leg's time shared out in proportion to the speed limits.
        """
        legs = self.sample(max_rows)
        return share_out(legs, self.network.free_flow_s[legs.paths.edges])


def share_out(legs: Legs, expected_s: np.ndarray) -> pd.DataFrame:
    """Divide each leg's time among the entries of its path, in proportion to what each should take."""
    import pandas as pd

    owners, shares = legs.paths.owners(), legs.paths.shares()
    driven_s = shares * expected_s
    total_s = np.bincount(owners, driven_s, len(legs.draw))
    stretch = (legs.duration_s / np.where(total_s > 0, total_s, np.inf))[owners]
    before_s = np.cumsum(driven_s) - driven_s
    week_s = legs.week_s[owners] + stretch * (before_s - before_s[legs.paths.first[owners]])
    table = pd.DataFrame(
        {
            "edge": legs.paths.edges,
            "week_s": week_s % WEEK_S,
            "seconds": stretch * expected_s,
            "weight": shares * legs.weight[owners],
        }
    )
    return table.loc[driven_s > 0].reset_index(drop=True)
