"""The model in service, with what is worked out once for it."""

from functools import cached_property
from typing import Any

import numpy as np

from ...data.geometry import Point
from ...routing.costs.overlay import Overlay
from ...routing.lines import points_on
from ..model import Model


class Served:
    def __init__(self, model: Model, version: str) -> None:
        self.model = self.usual = model
        self.version = version  # changes with each model and each state of traffic, alike in every worker
        self.model_version = version
        self.traffic: dict[str, Any] | None = None  # what today's traffic rests on, if a folder is watched
        self._avoiding: dict[frozenset[str], Model] = {}

    def under(self, overlay: Overlay, traffic: dict[str, Any], version: str) -> "Served":
        """With today's traffic."""
        model = self.model
        if len(overlay.rules):
            model = Model(model.engine.on(model.router.overlaid(overlay)), model.sightings, model.facts)
        served = Served(model, f"{self.version}-{version}")
        served.usual, served.model_version, served.traffic = self.model, self.version, traffic
        served.examples = self.examples
        return served

    def avoiding(self, kinds: tuple[str, ...]) -> Model:
        if not kinds:
            return self.model
        key = frozenset(kinds)
        if key not in self._avoiding:
            self._avoiding[key] = self.model.avoiding(*key)
        return self._avoiding[key]

    @cached_property
    def examples(self) -> list[Point]:
        """Two points on main roads, on either side of the map's middle."""
        network, edges = self.model.network, np.flatnonzero(self.model.engine.usable)
        classes = network.edges.road_class[edges]
        edges = edges[classes <= np.quantile(classes, 0.5)]
        lat, lon = points_on(network.shapes, edges, np.full(len(edges), 0.5))
        corners = zip(np.quantile(lat, [0.75, 0.25]), np.quantile(lon, [0.15, 0.85]), strict=True)
        chosen = [np.hypot(lat - y, lon - x).argmin() for y, x in corners]
        return [(round(float(lat[i]), 5), round(float(lon[i]), 5)) for i in chosen]
