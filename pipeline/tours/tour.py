"""A planned tour."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine.route import Route, minutes_in_words, remarks_on

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_NAMES = ("name", "stop", "stop_name", "customer", "id", "stop_id", "order", "order_id", "address")
_MOST_NAMED = 5


@dataclass(eq=False, repr=False)
class Tour:
    """One vehicle's round. Times are medians, and intervals hold 80% of days."""

    eta_s: float  # from the departure until the last stop is served, or the vehicle is back
    eta_low_s: float
    eta_high_s: float
    distance_m: float
    depart: datetime
    end: datetime
    stops: pd.DataFrame  # the table's rows and index in visiting order, with their times
    order: list[int]  # their positions in the table
    back: bool
    route: Route  # a leg for each stop after the start, and one for the way back
    rows: list[int]  # the numbers under which the user finds the stops
    columns: dict[str, str]  # the name of the column that was read for each role

    def __repr__(self) -> str:
        minutes = minutes_in_words(self.eta_s, self.eta_low_s, self.eta_high_s)
        stops = f"{len(self.order) - 1} stop{'s' * (len(self.order) > 2)}{' and back' * self.back}"
        late = [f"{name} by {late_s / 60:.1f} min" for name, late_s in self.lateness_s()]
        more = f", and {len(late) - _MOST_NAMED} more" if len(late) > _MOST_NAMED else ""
        lines = [
            f"Tour: {stops}, {minutes}, {self.distance_m / 1000:.1f} km",
            f"{self.depart:%a %Y-%m-%d %H:%M} to {self.end:%a %H:%M %Z}",
            f"late: {', '.join(late[:_MOST_NAMED]) or 'none'}{more}",
            *self.remarks[:_MOST_NAMED],
        ]
        return "\n  ".join(lines)

    @property
    def remarks(self) -> list[str]:
        """As for a route, with the stops under their own names."""
        return remarks_on(self.route, [f"the stop at {name}" for name in self.names])

    @property
    def late(self) -> pd.DataFrame:
        """The rows of `stops` that are likely to be reached after their window."""
        return self.stops.loc[self.stops["late_s"].to_numpy() > 0]

    @property
    def names(self) -> list[str]:
        """What to call each of `stops`: its name or id, or else its index or its row in the file."""
        columns = [str(column).lower().replace(" ", "_") for column in self.stops.columns]
        labels = [f"row {row}" for row in self.rows]
        if self.stops.index.name or self.stops.index.tolist() != self.order:
            labels = list(map(str, self.stops.index))
        if name := next((name for name in _NAMES if name in columns), None):
            given = self.stops.iloc[:, columns.index(name)].astype("string").fillna("")
            labels = [text or label for text, label in zip(given, labels, strict=True)]
        return labels

    def lateness_s(self) -> list[tuple[str, float]]:
        """The name of each late stop, and by how much it is late."""
        return [(name, s) for name, s in zip(self.names, self.stops["late_s"], strict=True) if s > 0]

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The line, and then a point on the road for each stop."""
        line = {"type": "LineString", "coordinates": np.c_[self.route.line[1::-1]].tolist()}
        places = [self.route.legs[0].origin, *(leg.target for leg in self.route.legs)]
        points = [{"type": "Point", "coordinates": [place.lon, place.lat]} for place in places]
        parts = [(line, self.figures()), *zip(points, self._records(), strict=False)]
        features = [{"type": "Feature", "properties": facts, "geometry": shape} for shape, facts in parts]
        return {"type": "FeatureCollection", "features": features}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the tour on its roads, with the stops numbered and the late ones in red.

        Args:
            ax: Where to draw; a new figure by default.
        """
        from ..export.canvas import shown_axes
        from ..export.route_maps import tour_map

        return tour_map(self.route, self.stops["late_s"].to_numpy() > 0, ax or shown_axes())

    def figures(self) -> dict[str, Any]:
        """The tour's times and length, ready for JSON."""
        figures = {name: getattr(self, name) for name in ("eta_s", "eta_low_s", "eta_high_s", "distance_m")}
        return figures | {
            "depart": self.depart.isoformat(),
            "end": self.end.isoformat(),
            "remarks": self.remarks,
        }

    def to_dict(self) -> dict[str, Any]:
        """The whole tour, ready for JSON."""
        whole = {"order": self.order, "stops": self._records(), "coordinates": self.route.coordinates}
        return self.figures() | whole

    def _records(self) -> list[dict[str, Any]]:
        cells = self.stops.astype(object).where(self.stops.notna(), None).to_numpy().tolist()
        shown = [(at, str(name)) for at, name in enumerate(self.stops.columns) if name != "geometry"]
        return [
            {"visit": visit, "label": label} | {name: _for_json(row[at]) for at, name in shown}
            for visit, (label, row) in enumerate(zip(self.names, cells, strict=True))
        ]


def _for_json(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and np.isfinite(value)):
        return value
    return value.isoformat() if isinstance(value, datetime) else str(value)
