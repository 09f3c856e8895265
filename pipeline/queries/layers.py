"""Working out a layer of a matrix: the trips from some sources to some targets, at one departure."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...data.clock import Instant
from ...data.threads import map_threads
from ...models.eta.matrix import Pairs, estimate_pairs, reads_paths
from ...models.eta.predict import Adjustment
from ...routing.matrix import Cells, are_few, best_cells
from ...routing.paths import join_paths
from ...routing.router import Router
from ...routing.towards import FEWEST_ORIGINS, plan_towards
from ..engine.batches import Planned, answer_planned, clear_ends
from ..engine.engine import Engine
from ..engine.request import Request

_CELLS_A_TASK = 500
_HELD_AT_ONCE = 500_000


class Side(NamedTuple):
    """The sources or the targets."""

    lat_lon: np.ndarray
    heading: np.ndarray
    position: np.ndarray  # POSITION

    def take(self, chosen: np.ndarray) -> "Side":
        return Side._make(field[chosen] for field in self)


class Layer:
    """Its arrays are source by target, and every end is on the map. `drive_s` and `eta_s` are ready."""

    def __init__(
        self, engine: Engine, sources: Side, targets: Side, depart: Instant, adjustment: Adjustment, jobs: int
    ) -> None:
        self._engine, self._sources, self._targets = engine, sources, targets
        self._depart, self._adjustment, self._jobs = depart, adjustment, jobs
        self._shape = height, width = len(sources.position), len(targets.position)
        self.offsets_m = sources.position["offset_m"].copy(), targets.position["offset_m"].copy()
        is_few = are_few(engine.router, height * width, sources.position, targets.position)
        calibrations = map(engine.calibrations.of, set(sources.position["moving"].tolist()))
        self._timed = self._by_paths(is_few) if is_few or any(map(reads_paths, calibrations)) else None
        if self._timed is None:
            self._cells = self._costs(with_distances=False)
            self.drive_s, self.eta_s = (
                self._cells.drive_s,
                self._estimated(np.empty(self._shape), is_spread=False),
            )
        else:
            self.drive_s, self.eta_s = self._timed["drive_s"], self._timed["eta_s"]

    def spread(self) -> np.ndarray:
        return self._timed["spread"] if self._timed else self._estimated(self.eta_s.copy(), is_spread=True)

    def distance_m(self) -> np.ndarray:
        return self._timed["distance_m"] if self._timed else self._costs(with_distances=True).distance_m

    def _costs(self, *, with_distances: bool) -> Cells:
        """As with routes, a trip that closures hold up at one of its ends is planned again."""
        engine, search = self._engine, partial(best_cells, with_distances=with_distances, jobs=self._jobs)
        cells = search(engine.router, self._sources.position, self._targets.position, self._depart)
        if not len(engine.router.costs.overlay.rules):
            return cells
        names = [name for name, field in cells._asdict().items() if field.size]

        def again(router: Router, origins: np.ndarray, targets: np.ndarray, depart: Instant) -> np.ndarray:
            (starts, row), (ends, column) = _distinct(origins), _distinct(targets)
            if are_few(router, len(origins), starts, ends):
                return router.summarise(origins, targets, depart)[names]
            return _records(search(router, starts, ends, self._depart), names, (row, column))

        held = np.flatnonzero((cells.closed_s > 0) | np.isnan(cells.drive_s))
        for start in range(0, len(held), _HELD_AT_ONCE):
            at = np.divmod(held[start : start + _HELD_AT_ONCE], self._shape[1])
            summaries = _records(cells, names, at)
            self._note_moves(at, clear_ends(summaries, engine.closures, *self._trips(*at), again).T)
            for name in names:
                getattr(cells, name)[at] = summaries[name]
        return cells

    def _estimated(self, found: np.ndarray, *, is_spread: bool) -> np.ndarray:
        engine = self._engine
        origins, targets = (
            engine.graph.snap(*side.lat_lon.T, heading=side.heading)
            if engine.sees_open_map
            else side.position
            for side in (self._sources, self._targets)
        )
        for moving in set(origins["moving"].tolist()):
            calibration, rows = engine.calibrations.of(moving), np.flatnonzero(origins["moving"] == moving)
            pairs = Pairs(
                calibration, engine.viewpoint(calibration), self._adjustment, rows, origins[rows], targets
            )
            estimate_pairs(found, self._cells, pairs, self._depart, is_spread=is_spread, jobs=self._jobs)
        return found

    def _by_paths(self, is_few: bool) -> dict[str, np.ndarray]:
        """Every figure at once: for a few cells, or for the trees of format 1, which read each path."""
        router, (height, width) = self._engine.router, self._shape
        found = {name: np.empty(self._shape) for name in ("drive_s", "eta_s", "distance_m", "spread")}

        def work(task: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
            rows, columns = (each.ravel() for each in np.meshgrid(*task, indexing="ij"))
            request, origins, targets = self._trips(rows, columns)
            if by_target:
                paths = plan_towards(router, origins, targets[0], self._depart)
            elif is_few:
                paths = router.plan(origins, targets, request.depart)
            else:
                paths = join_paths(
                    [router.plan_from(each, targets[:width], self._depart) for each in origins[::width]]
                )
            timed, remarks = answer_planned(self._engine, Planned(request, origins, targets, paths))
            for name, figure in found.items():
                figure[rows, columns] = timed[name]
            by_cell = remarks.reshape(len(task[0]), len(task[1]))
            return np.fmax.reduce(by_cell["origin_offset_m"], 1), np.fmax.reduce(by_cell["dest_offset_m"], 0)

        if by_target := is_few and height >= FEWEST_ORIGINS:
            tasks = [(np.arange(height), np.array([column])) for column in range(width)]
        else:
            parts = np.array_split(np.arange(height), 1 + height * width // _CELLS_A_TASK)
            tasks = [(rows, np.arange(width)) for rows in parts if len(rows) and width]
        for task, offsets_m in zip(tasks, map_threads(work, tasks, self._jobs), strict=True):
            self._note_moves(task, offsets_m)
        return found

    def _note_moves(self, at: Iterable[np.ndarray], offsets_m: Iterable[np.ndarray]) -> None:
        """Of some sources and some targets. Closures may move a point for some of its cells only."""
        for farthest_m, points, moved_m in zip(self.offsets_m, at, offsets_m, strict=True):
            np.fmax.at(farthest_m, points, moved_m)

    def _trips(self, rows: np.ndarray, columns: np.ndarray) -> tuple[Request, np.ndarray, np.ndarray]:
        """The request and the two ends of each of some cells."""
        sources, targets = self._sources.take(rows), self._targets.take(columns)
        depart = Instant._make(np.full(len(rows), value) for value in self._depart)
        request = Request._make(
            (*sources.lat_lon.T, *targets.lat_lon.T, depart, sources.heading, self._adjustment)
        )
        return request, sources.position, targets.position


def _records(cells: Cells, names: list[str], at: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    return np.column_stack([getattr(cells, name)[at] for name in names]).view(
        [(name, "f8") for name in names]
    )[:, 0]


def _distinct(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct positions, and where each of those given is among them."""
    keys = 2 * positions["edge"] + positions["moving"] + 1j * positions["fraction"]
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return positions[first], index
