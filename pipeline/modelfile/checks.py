"""Proof that a file's arrays are safe for kernels, which do not check bounds.

The checksum catches accidents. These checks hold for a file that was altered and given a new checksum.
"""

from collections.abc import Iterable
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from ...data.network import ROAD_CLASSES
from ...data.vehicle import Vehicle
from ...models.costs.sightings import PERIODS
from ...models.eta.covariates import Covariate
from ...models.eta.predict import Calibration, is_sound
from ...routing.costs.overlay import RULE, STEP
from ...routing.costs.profiles import KNOTS
from ...routing.search.bounds import WINDOW_HOURS
from ...routing.search.hierarchy import FAR_MS, ROOT
from ...routing.search.regimes import MAX_REGIMES
from ...routing.turns import TURN_CLASSES

_ANY = None
_LARGE = 1e30
Expected = tuple[str, tuple[int, ...], tuple[float, float] | None]  # dtype, shape, least and greatest value


def first_fault(
    header: dict[str, Any], arrays: dict[str, np.ndarray], calibrations: Iterable[Calibration]
) -> str:
    """What is wrong with a model's contents, or "" if nothing is."""
    ZoneInfo(header["zone"])
    Vehicle(**header["vehicle"])
    if not (header["facts"].keys() >= {"regressor", "fifo"} and isinstance(header["has_osm_nodes"], bool)):
        return "its header is malformed"
    if not all(isinstance(count, int) for count in header["unread"].values()):
        return "its header is malformed"
    if not 0 <= header.get("day_correlation", 0) <= 1:
        return "its header is malformed"
    if not (isinstance(header["names"], list) and set(map(type, header["names"])) == {str}):
        return "its street names are malformed"
    for name, (dtype, shape, span) in _expected(arrays, len(header["names"])).items():
        array = arrays[name]
        if array.dtype != np.dtype(dtype) or array.shape != shape:
            return f"{name} has the wrong type or size"
        if span and array.size and not span[0] <= array.min() <= array.max() <= span[1]:
            return f"{name} has values out of range"
        if name.endswith(".first") and np.diff(array).min(initial=2) < (2 if name == "shapes.first" else 0):
            return f"{name} is out of order"
    if np.diff(arrays["edges.tail"]).min(initial=0) < 0 or arrays["grid.frame"][2:].min() <= 0:
        return "its edges are out of order"
    if arrays["timed.first"][[0, -1]].tolist() != [0, len(arrays["timed.change_min"])]:
        return "its timed rules are malformed"
    if not _is_overlay(arrays["overlay.rules"], arrays["overlay.steps"]):
        return "its overlay is malformed"
    if not all(map(_is_covariate, header["covariates"])):
        return "its features are malformed"
    if len(arrays["survey.trips"]) and not _is_metric(arrays):
        return "its typical times do not fit its roads"
    if not _is_hierarchy(arrays):
        return "its hierarchy does not fit its roads"
    return "" if all(map(is_sound, calibrations)) else "its calibration is malformed"


def _expected(arrays: dict[str, np.ndarray], names: int) -> dict[str, Expected]:
    junctions, edges, points, states, arcs, entries, links, banned = (
        len(arrays[name])
        for name in (
            *("junctions.lat", "edges.tail", "shapes.lat", "turns.edge", "turns.next_state"),
            *("grid.edge", "hierarchy.above", "bans.edges"),
        )
    )
    rows, columns = arrays["grid.frame"][4:].clip(1, 2**31).astype(int)
    a_junction, an_edge, a_cost = (0, junctions - 1), (0, edges - 1), (0, _LARGE)
    surveyed, ranked = (edges, junctions) if len(arrays["survey.trips"]) else (0, 0)
    rules, schedules, changes = (len(arrays[f"timed.{name}"]) for name in ("edge", "weekly", "change_min"))
    weighed, streets = len(arrays["survey.metric.links"]), len(arrays["sightings.precision"])
    return {
        "junctions.osm_id": ("i8", (junctions,), _ANY),
        "junctions.lat": ("f8", (junctions,), (-90, 90)),
        "junctions.lon": ("f8", (junctions,), (-180, 180)),
        "junctions.signal": ("?", (junctions,), _ANY),
        "junctions.barrier": ("?", (junctions,), _ANY),
        "edges.tail": ("i4", (max(edges, 1),), a_junction),
        "edges.head": ("i4", (edges,), a_junction),
        "edges.twin": ("i4", (edges,), (-1, edges - 1)),
        "edges.length_m": ("f8", (edges,), (1e-9, _LARGE)),
        "edges.speed_limit_kph": ("f4", (edges,), (1e-9, _LARGE)),
        "edges.road_class": ("u1", (edges,), (0, len(ROAD_CLASSES) - 1)),
        "edges.flags": ("u1", (edges,), _ANY),
        "edges.lanes": ("u1", (edges,), _ANY),
        "edges.signals": ("u1", (edges,), _ANY),
        "edges.way_id": ("i8", (edges,), _ANY),
        "edges.name": ("i4", (edges,), (0, names - 1)),
        "shapes.first": ("i4", (edges + 1,), (0, points)),
        "shapes.lat": ("f8", (points,), (-90, 90)),
        "shapes.lon": ("f8", (points,), (-180, 180)),
        "shapes.osm_id": ("i8", (points,), _ANY),
        "shapes.fraction": ("f4", (points,), (0, 1)),
        "bans.first": ("i4", (len(arrays["bans.first"]),), (0, banned)),
        "bans.edges": ("i4", (banned,), an_edge),
        "timed.edge": ("i4", (rules,), an_edge),
        "timed.after": ("i4", (rules,), (-1, edges - 1)),
        "timed.through_only": ("?", (rules,), _ANY),
        "timed.schedule": ("i4", (rules,), (0, schedules - 1)),
        "timed.weekly": ("?", (schedules,), _ANY),
        "timed.first": ("i4", (schedules + 1,), (0, changes)),
        "timed.change_min": ("i4", (changes,), (0, _LARGE)),
        "grid.frame": ("f8", (6,), (-180, 2**31)),
        "grid.first": ("i4", (rows * columns + 1,), (0, entries)),
        "grid.edge": ("i4", (entries,), an_edge),
        "grid.point": ("i4", (entries,), (0, points - 2)),
        "corners.start_deg": ("f4", (edges,), (-181, 181)),
        "corners.end_deg": ("f4", (edges,), (-181, 181)),
        "corners.crossing": ("u1", (edges,), (0, 2)),
        "corners.circling": ("?", (edges,), _ANY),
        "turns.edge": ("i4", (max(states, edges),), an_edge),
        "turns.junction": ("i4", (states,), a_junction),
        "turns.first": ("i4", (states + 1,), (0, arcs)),
        "turns.next_state": ("i4", (arcs,), (0, states - 1)),
        "turns.turn_class": ("u1", (arcs,), (0, len(TURN_CLASSES) - 1)),
        "connected": ("?", (edges,), _ANY),
        "hierarchy.rank": ("i4", (junctions,), a_junction),
        "hierarchy.parent": ("i4", (junctions,), (ROOT, junctions - 1)),
        "hierarchy.first": ("i4", (junctions + 1,), (0, links)),
        "hierarchy.above": ("i4", (links,), a_junction),
        "costs.low_s": ("f4", (edges,), a_cost),
        "costs.step_s": ("f4", (edges,), (0, 10)),
        "costs.levels": ("u2", (KNOTS, edges), _ANY),
        "costs.turn_s": ("f8", (len(TURN_CLASSES),), a_cost),
        "overlay.first": ("i4", (edges + 1,), (0, len(arrays["overlay.rules"]))),
        "bounds.tempo": ("f8", (KNOTS,), (0, 1)),
        "bounds.regime": ("i8", (len(WINDOW_HOURS), KNOTS), (0, MAX_REGIMES)),
        "survey.metric.seconds": ("f4", (surveyed,), a_cost),
        "survey.metric.rank": ("i4", (ranked,), _ANY),
        "survey.metric.parent": ("i4", (ranked,), _ANY),
        "survey.metric.depth": ("i4", (ranked,), a_junction),
        "survey.metric.first": ("i4", (2, ranked + 1), (0, weighed)),
        "survey.metric.links": ("i4", (weighed, 2), (0, FAR_MS)),
        "survey.trips": ("f4", (surveyed,), a_cost),
        "survey.road_variance": ("f4", (surveyed,), a_cost),
        "survey.hour_variance": ("f8", (KNOTS,), a_cost),
        "sightings.trips": ("i4", (edges,), (0, _LARGE)),
        "sightings.street": ("i4", (edges if streets else 0,), (0, streets - 1)),
        "sightings.precision": ("f4", (streets,), a_cost),
        "sightings.by_period": ("f2", (streets, PERIODS), (0, 1)),
        "sightings.an_hour": ("f8", (KNOTS if streets else 0,), a_cost),
        "sightings.passages.timed": ("f4", (edges if streets else 0,), a_cost),
        "sightings.passages.lag": ("f4", (edges if streets else 0,), (-100, 100)),
        "sightings.passages.variance": ("f4", (streets,), a_cost),
    }


def _is_overlay(rules: np.ndarray, steps: np.ndarray) -> bool:
    if (rules.dtype, steps.dtype, rules.ndim, steps.ndim) != (RULE, STEP, 1, 1):
        return False
    has_steps = (rules["begin"] >= 0) & (rules["begin"] < rules["end"]) & (rules["end"] <= len(steps))
    keeps_costs = (rules["scale"] >= 0) & (rules["scale"] < _LARGE) & (rules["fixed_s"] >= 0)
    is_weight = (steps["weight"] >= 0) & (steps["weight"] <= 1) & (steps["from_s"] < _LARGE)
    return bool((has_steps & keeps_costs).all() and is_weight.all())


def _is_covariate(fields: dict[str, Any]) -> bool:
    covariate = Covariate(**fields)
    effects = np.array([covariate.log_factor, covariate.log_spread], float)
    has_levels = set(map(type, covariate.levels)) in ({str}, {float}) and effects.shape == (
        2,
        len(covariate.levels),
    )
    return has_levels and bool(np.isfinite(effects).all()) and covariate.variance >= 0


def _is_metric(arrays: dict[str, np.ndarray]) -> bool:
    """It has the hierarchy's own tree, and no link leads deeper than any rank lies."""
    depth, parent = arrays["survey.metric.depth"], arrays["hierarchy.parent"]
    return (
        all(
            np.array_equal(arrays[f"survey.metric.{name}"], arrays[f"hierarchy.{name}"])
            for name in ("rank", "parent")
        )
        and np.array_equal(depth, np.where(parent == ROOT, 0, depth[parent] + 1))
        and arrays["survey.metric.links"][:, 0].max(initial=0) <= depth.max()
    )


def _is_hierarchy(arrays: dict[str, np.ndarray]) -> bool:
    """Links rise, each edge has a link, and a rank's parent inherits all its other links."""
    rank, parent, first, above = (
        arrays[f"hierarchy.{name}"] for name in ("rank", "parent", "first", "above")
    )
    degree = np.diff(first)
    if degree.sum() != len(above):
        return False
    low = np.repeat(np.arange(len(rank)), degree)
    links = np.r_[low << 32 | above, np.iinfo(np.int64).max]
    lowest = np.where(degree > 0, np.r_[above, ROOT][first[:-1]], ROOT)
    if (above <= low).any() or (np.diff(links) <= 0).any() or (parent != lowest).any():
        return False

    def are_linked(one: np.ndarray, other: np.ndarray) -> bool:
        wanted = (np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other))[one != other]
        return bool((links[np.searchsorted(links, wanted)] == wanted).all())

    return are_linked(parent[low], above) and are_linked(
        rank[arrays["edges.tail"]], rank[arrays["edges.head"]]
    )
