"""The vehicle for which a map is read."""

from __future__ import annotations

from dataclasses import dataclass

from .errors import InputError

_CAR_MODES = ("motorcar", "motor_vehicle", "vehicle")
_MODES_OF = {"car": _CAR_MODES, "van": ("goods", *_CAR_MODES), "taxi": ("taxi", "psv", *_CAR_MODES)}
MODES = ("hgv", "goods", *_MODES_OF["taxi"])  # all of OSM's transport modes that any vehicle here has

_HGV_T = 3.5  # a heavier vehicle is bound by the signs for lorries
_MAX_HEIGHT_M, _MAX_WEIGHT_T = 6.0, 100.0


@dataclass(frozen=True)
class Vehicle:
    """With no height or weight, it fits every road."""

    kind: str = "car"
    height_m: float | None = None
    weight_t: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in _MODES_OF:
            raise InputError(f"Unknown vehicle {self.kind!r}. Choose one of {', '.join(_MODES_OF)}.")
        for name, value, most, unit in (
            ("height", self.height_m, _MAX_HEIGHT_M, "metres"),
            ("weight", self.weight_t, _MAX_WEIGHT_T, "tonnes"),
        ):
            if value is not None and not 0 < value <= most:
                raise InputError(f"The vehicle's {name} is {value:g}. Give it in {unit}, up to {most:g}.")

    @property
    def modes(self) -> tuple[str, ...]:
        """The keys of the access tags that bind it, the most specific first."""
        is_lorry = self.kind != "taxi" and (self.weight_t or 0) > _HGV_T
        return ("hgv",) * is_lorry + _MODES_OF[self.kind]


CAR = Vehicle()
