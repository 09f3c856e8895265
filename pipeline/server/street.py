"""The `street` service: the speed of one street, hour by hour, as `Model.profile` gives it."""

from datetime import timedelta
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...data.streets import COMPASS, compass_points
from ...routing.costs.profiles import KNOTS
from ..model import Model
from ..streets.week import StreetWeek
from .directions import geometry
from .ends import place
from .queries import Query
from .refusals import Refusal

_SPEEDS = ("speed_kph", "speed_low_kph", "speed_high_kph")
_weeks: WeakKeyDictionary[Model, StreetWeek] = WeakKeyDictionary()


def street(model: Model, query: Query) -> dict[str, Any]:
    network, clock, hours = model.network, model.clock, query.options["hours"]
    if not 1 <= hours <= KNOTS:
        raise Refusal("TooBig" if hours else "InvalidOptions", f"Ask for 1 to {KNOTS} hours.")
    edge, start = place(model, query, any_road=True)[0].position.edge, clock.resolve(query.departure(clock))
    if model not in _weeks:
        _weeks[model] = StreetWeek(model.engine, model.sightings, model.facts)
    week, times = _weeks[model], [clock.resolve(start + timedelta(hours=hour)) for hour in range(hours)]
    towards, names = _directions(week, edge), _SPEEDS[: 3 if week.is_sighted else 1]
    by_hour = map(week.only(np.array(list(towards))).figures, times)
    speeds = [[figures[name] for name in names] for figures in by_hour]
    directions = [
        {"towards": towards[number], "length_m": week.length_m[number].round(1)}
        | dict(zip(names, kph, strict=True))
        for number, kph in zip(towards, np.transpose(speeds).round(1).tolist(), strict=True)
    ]
    edges, shapes = np.flatnonzero(np.isin(week.street, list(towards))), network.shapes
    points = [slice(*shapes.first[edge : edge + 2]) for edge in edges[network.edges.twin[edges] < edges]]
    lines = [geometry(shapes.lat[each], shapes.lon[each], "geojson")["coordinates"] for each in points]
    return {
        "name": network.names[network.edges.name[edge]],
        "times": times,
        "directions": directions,
        "geometry": {"type": "MultiLineString", "coordinates": lines},
    }


def _directions(week: StreetWeek, edge: int) -> dict[int, str]:
    """By number, the way that an edge's street runs, and its other direction, whose number is next to it."""
    edges, own = week.network.edges, int(week.street[edge])
    labels, compass = (
        edges.name if edges.name[edge] else edges.way_id,
        compass_points(week.network, week.street),
    )
    alike = np.unique(week.street[labels == labels[edge]])
    others = alike[(abs(alike - own) == 1) & (abs((compass[alike] - compass[own]) % 8 - 4) <= 1)]
    return {number: COMPASS[compass[number]] for number in sorted([own, *others[:1].tolist()])}
