"""Bringing the contents of an older file up to the current format."""

from typing import cast

import numpy as np

from ...data.arrays import flatten
from ...data.network import no_timed_rules
from ...models.costs.sightings import only_counts
from ...models.eta.features import FEATURES, no_survey
from ...models.eta.predict import no_calibration
from ...routing.costs.overlay import closing, no_overlay
from .container import Arrays, Metadata

_FORMAT_1_FEATURES = (
    "day_level", "place_effect", "drive_s", "distance_m", "straight_m", "detour", "detour_m", "pace",
    "straight_pace", "slowdown", "fast_share", "minor_share", "signals_a_metre", "crossings_a_metre",
    "lefts", "rights", "u_turns", "turns_a_metre", "first_m", "first_class", "last_m", "last_class",
    "start_x", "start_y", "end_x", "end_y", "direction_x", "direction_y", "start_radius_m",
    "end_radius_m", "origin_offset_m", "target_offset_m", "hour", "weekday", "tunnel_m",
)  # fmt: skip


def migrate(version: int, header: Metadata, arrays: Arrays) -> tuple[Metadata, Arrays]:
    """Apply each step from a file's version on, then number its trees' features as this release does."""
    for step in _STEPS[version - 1 :]:
        header, arrays = step(header, arrays)
    numbers = np.array([FEATURES.index(name) for name in header["features"]], np.uint8)
    renumbered = {name: numbers[array] for name, array in arrays.items() if name.endswith(".feature")}
    return header | {"features": FEATURES}, arrays | renumbered


def _from_format_1(header: Metadata, arrays: Arrays) -> tuple[Metadata, Arrays]:
    """It had no overlay and no timed rules, and marked a closed edge with an infinite cost.

    Its ETAs had no delays, and one forest that read the route, its cost and the clock as it was.
    """
    low_s = arrays["costs.low_s"]
    closed = np.isinf(low_s)
    free_flow_s = 3.6 * arrays["edges.length_m"] / arrays["edges.speed_limit_kph"]
    changes: Arrays = {"costs.low_s": np.where(closed, free_flow_s.astype(np.float32), low_s)}
    overlay = closing(len(closed), np.flatnonzero(closed)) if closed.any() else no_overlay(len(closed))
    changes |= flatten(overlay, "overlay.")
    changes |= flatten(no_survey(), "survey.") | flatten(no_timed_rules(), "timed.")
    changes |= flatten(only_counts(arrays["trips_by_edge"]), "sightings.")
    for kind in ("planned.", "driven."):
        for name, blank in flatten(no_calibration(), kind).items():
            stored = name.replace("clock_pace", "log_factor")
            changes[name] = cast(np.ndarray, arrays.get(stored, blank))
    facts = header["facts"] | {"trained_format": 1}
    return header | {
        "facts": facts,
        "features": _FORMAT_1_FEATURES,
        "covariates": [],
        "vehicle": {},
        "unread": {},
    }, arrays | changes


_STEPS = (_from_format_1,)
