"""Times and distances between many points."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.clock import Moment, instant_of
from ...data.errors import InputError, LimitError, OffMap
from ...data.network import NO_EDGE
from ...data.snap import FAR_OFFSET_M, far_remark
from ...data.threads import check_jobs
from ...models.eta.predict import Adjustment, check_probability, check_seconds, probability_within, quantile_s
from ..engine.batches import FIGURES
from ..engine.engine import Engine
from ..engine.leg import INTERVAL
from .layers import Layer, Side
from .points import Places, Points, as_places

if TYPE_CHECKING:
    import pandas as pd

MAX_CELLS = 25_000_000
OFF_MAP = ("error", "nan")


class Matrix:
    """Arrays with a row for each source and a column for each target; NaN where there is no route.

    Several departures give each array a first axis for them. `drive_s` and `eta_s` are ready. Intervals and
    `distance_m` are worked out when they are first read.
    """

    drive_s: np.ndarray
    eta_s: np.ndarray
    depart: datetime | list[datetime]
    source_ids: list[Any]  # a point with no id has its position, from 0
    target_ids: list[Any]
    source_offset_m: np.ndarray  # for each source, the farthest that it was moved to reach a road
    target_offset_m: np.ndarray

    def __init__(
        self,
        layers: list[Layer],
        depart: datetime | list[datetime],
        sources: Places,
        targets: Places,
        on_map: tuple[np.ndarray, np.ndarray],
        quantiles: list[np.ndarray],
    ) -> None:
        self.depart, self.departs = depart, depart if isinstance(depart, list) else [depart]
        self.source_ids, self.target_ids = sources.id_list(), targets.id_list()
        self._layers, self._on_map, self._quantiles = layers, on_map, quantiles  # of each row's calibration
        self.drive_s = self._whole([layer.drive_s for layer in layers])
        self.eta_s = self._whole([layer.eta_s for layer in layers])
        self.source_offset_m, self.target_offset_m = (np.full(len(each), np.nan) for each in on_map)
        for side, offset_m in enumerate((self.source_offset_m, self.target_offset_m)):
            offset_m[on_map[side]] = np.max([layer.offsets_m[side] for layer in layers], axis=0)

    def __repr__(self) -> str:
        shape = " × ".join(f"{size:,}" for size in self.eta_s.shape)
        return "\n  ".join([f"Matrix({shape} cells)", *self.remarks])

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds every figure, and not the model."""
        figures = {"spread": self.spread, "distance_m": self.distance_m}
        return vars(self) | figures | {"_layers": []}

    @property
    def remarks(self) -> list[str]:
        """For the sources and for the targets: the one that was moved farthest, if that is far."""
        remarks = []
        for role, ids, offset_m in (
            ("source", self.source_ids, self.source_offset_m),
            ("target", self.target_ids, self.target_offset_m),
        ):
            if far := np.count_nonzero(offset_m > FAR_OFFSET_M):
                worst = np.nanargmax(offset_m)
                others = f" In all, {far:,} {role}s were moved over {FAR_OFFSET_M:.0f} m." * int(far > 1)
                remarks.append(far_remark(f"{role} {ids[worst]}", offset_m[worst]) + others)
        return remarks

    @cached_property
    def distance_m(self) -> np.ndarray:
        return self._whole([layer.distance_m() for layer in self._layers])

    @cached_property
    def spread(self) -> np.ndarray:
        """Of each ETA's error, as the calibration measures it."""
        return self._whole([layer.spread() for layer in self._layers])

    @cached_property
    def eta_low_s(self) -> np.ndarray:
        return self.within_s(INTERVAL[0])

    @cached_property
    def eta_high_s(self) -> np.ndarray:
        return self.within_s(INTERVAL[1])

    def probability_within(self, seconds: float) -> np.ndarray:
        """For each cell, the probability that its trip ends within so many seconds."""
        check_seconds(seconds)
        return self._by_row(probability_within, seconds)

    def within_s(self, probability: float) -> np.ndarray:
        """For each cell, the time within which its trip ends with this probability, from 0.01 to 0.99."""
        check_probability(probability)
        return self._by_row(quantile_s, probability)

    def to_dict(self) -> dict[str, Any]:
        """Nested lists with None for NaN, ready for JSON."""
        arrays = {name: getattr(self, name) for name in (*FIGURES, "source_offset_m", "target_offset_m")}
        lists = {name: np.where(np.isnan(array), None, array).tolist() for name, array in arrays.items()}  # pyright: ignore
        times = [each.isoformat() for each in self.departs]
        ids = {
            name: [each if isinstance(each, int | str) else str(each) for each in own]
            for name, own in (("sources", self.source_ids), ("targets", self.target_ids))
        }
        return (
            {"depart": times if self.eta_s.ndim == 3 else times[0]} | ids | lists | {"remarks": self.remarks}
        )

    def to_frame(self) -> pd.DataFrame:
        """One row for each cell. `source` and `target` are the points' ids, or else count from zero."""
        import pandas as pd

        axes = {"depart": self.departs, "source": self.source_ids, "target": self.target_ids}
        names, places = list(axes)[-self.eta_s.ndim :], np.indices(self.eta_s.shape, sparse=True)
        labels = {
            name: pd.Index(axes[name], tupleize_cols=False).take(
                np.broadcast_to(place, self.eta_s.shape).ravel()
            )
            for name, place in zip(names, places, strict=True)
        }
        figures = {name: getattr(self, name) for name in FIGURES}
        figures |= {"source_offset_m": self.source_offset_m[:, None], "target_offset_m": self.target_offset_m}
        return pd.DataFrame(
            labels | {name: np.broadcast_to(each, self.eta_s.shape).ravel() for name, each in figures.items()}
        )

    def _whole(self, layers: list[np.ndarray]) -> np.ndarray:
        """A new array, with NaN for the points that are off the map. Changing it leaves the layers alone."""
        rows, columns = self._on_map
        whole = np.full((len(layers), len(rows), len(columns)), np.nan)
        for own, layer in zip(whole, layers, strict=True):
            own[rows if columns.all() else np.ix_(rows, columns)] = layer
        return whole if isinstance(self.depart, list) else whole[0]

    def _by_row(self, function: Callable[..., np.ndarray], argument: float) -> np.ndarray:
        found = np.empty(self.eta_s.shape)
        for row, quantiles in enumerate(self._quantiles):
            found[..., row, :] = function(
                quantiles, self.eta_s[..., row, :], self.spread[..., row, :], argument
            )
        return found


def matrix(
    engine: Engine,
    sources: Points,
    targets: Points | None,
    depart: Moment | Sequence[Moment],
    headings: Iterable[float | str | None] | None,
    adjustment: Adjustment,
    off_map: str,
    jobs: int,
) -> Matrix:
    check_jobs(jobs)
    if off_map not in OFF_MAP:
        raise InputError(f"Unknown `off_map={off_map!r}`. Choose one of {', '.join(OFF_MAP)}.")
    starts = as_places(sources, "source")
    ends = starts if targets is None else as_places(targets, "target")
    if headings is not None:
        given = np.fromiter(headings, object)
        if len(given) != len(starts.ids):
            raise InputError(
                f"There are {len(given)} headings for {len(starts.ids)} sources. Give one for each."
            )
        starts = starts._replace(heading=given)
    when = _departures(engine, depart)
    sizes = [*([len(when)] if isinstance(when, list) else []), len(starts.ids), len(ends.ids)]
    if math.prod(sizes) > MAX_CELLS:
        shape = " × ".join(f"{size:,}" for size in sizes)
        raise LimitError(f"{shape} is past the limit of {MAX_CELLS:,} cells. Ask in blocks.")

    origins = _place(engine, starts, "source", starts.degrees(), off_map)
    goals = _place(engine, ends, "target", np.full(len(ends.ids), np.nan), off_map)
    rows, columns = (side.position["edge"] != NO_EDGE for side in (origins, goals))
    layers = [
        Layer(engine, origins.take(rows), goals.take(columns), instant_of(each), adjustment, jobs)
        for each in (when if isinstance(when, list) else [when])
    ]
    quantiles = [engine.calibrations.of(moving).quantiles for moving in origins.position["moving"]]
    return Matrix(layers, when, starts, ends, (rows, columns), quantiles)


def _departures(engine: Engine, depart: Any) -> datetime | list[datetime]:
    if isinstance(depart, str) or not isinstance(depart, Iterable):
        return engine.clock.resolve(depart)
    if not (several := [engine.clock.resolve(each) for each in depart]):
        raise InputError("The list of departures is empty. Give at least one time.")
    return several


def _place(engine: Engine, places: Places, role: str, heading: np.ndarray, off_map: str) -> Side:
    side = Side(places.lat_lon, heading, engine.snap(*places.lat_lon.T, heading=heading))
    lost = np.flatnonzero(side.position["edge"] == NO_EDGE)
    if len(lost) and off_map == "error":
        try:
            engine.place(places.lat_lon[lost[:1]], role)
        except OffMap as error:
            cause = (
                f"The {role} has no readable lat and lon."
                if np.isnan(places.lat_lon[lost[0]]).any()
                else error
            )
            others = (
                f" Of the {len(heading):,} {role}s, {len(lost):,} are off the map." if len(lost) > 1 else ""
            )
            cure = " To answer the rest, pass `off_map='nan'`." if len(lost) < len(heading) else ""
            raise OffMap(f"{places.name(lost[0])}: {cause}{others}{cure}") from None
    return side
