"""Figures in the report's style, and turning them into images that live inside the page."""

import base64
import io
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_MUTED, _RULE = "#5b626b", "#e6e8eb"


def new_axes(x_label: str, y_label: str) -> Axes:
    axes = Figure((5.6, 3.9), layout="constrained").add_subplot()
    axes.set_xlabel(x_label, color=_MUTED)
    axes.set_ylabel(y_label, color=_MUTED)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, pad=5, labelcolor=_MUTED, labelsize=9)
    axes.grid(axis="y", color=_RULE)
    axes.set_axisbelow(True)
    return axes


def chart_uri(axes: Axes) -> str:
    with mpl.rc_context({"svg.hashsalt": "roadclock"}):  # the same trips give the same page
        return _uri(axes.figure, "svg+xml", format="svg", dpi=200, metadata={"Date": None})


def map_uri(axes: Axes) -> str:
    """As pixels, so that the page's size does not grow with the map's."""
    return _uri(axes.figure, "webp", format="webp", dpi=150, pil_kwargs={"quality": 85, "method": 2})


def _uri(figure: Any, media: str, **saving: Any) -> str:
    image = io.BytesIO()
    figure.savefig(image, facecolor="white", **saving)
    return f"data:image/{media};base64,{base64.b64encode(image.getvalue()).decode()}"
