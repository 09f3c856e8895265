"""Drawing an isochrone's bands."""

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from ...data.geometry import Point, plane_at
from ...data.network import RoadNetwork
from .canvas import draw_roads, mark


def draw_bands(
    axes: Axes | None,
    areas: dict[float, list[list[np.ndarray]]],
    centre: Point,
    label: str,
    network: RoadNetwork | None,
) -> Axes:
    """`areas` is as in an Isochrone. With no axes, it makes a figure that a notebook shows."""
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.figure(layout="constrained").add_subplot(aspect=1 / plane_at(*centre).squeeze)
    colours = mpl.colormaps["YlGnBu"](np.linspace(0.2, 0.7, len(areas)))
    for band, colour in zip(reversed(areas), colours, strict=True):
        rings = [Path(ring, closed=True) for polygon in areas[band] for ring in polygon]
        outline = Path.make_compound_path(*rings)
        axes.add_artist(PathPatch(outline, facecolor=colour, linewidth=0, zorder=0, label=f"{band:g} min"))
        axes.update_datalim(np.vstack([centre[::-1], outline.vertices]))
    axes.autoscale_view()
    if network is not None:
        draw_roads(axes, network, colors="#00000040")
    mark(axes, *centre, label)
    axes.legend(loc="upper right", reverse=True)
    return axes
