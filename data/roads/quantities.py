"""Speeds, sizes, durations and counts as OSM spells them. What cannot be read is unknown, never an error."""

import functools
import re

MAX_SPEED_KPH = 200
MAX_LANES = 20

_KPH_PER_UNIT = {"mph": 1.609344, "knots": 1.852, "kn": 1.852}
_NUMBER = re.compile(r"(\d{1,3}(?:[.,]\d{1,20})?)\s*(mph|knots|kn|km/?h|kph|kmph)?", re.ASCII)
_ZONE = re.compile(r"([a-z]{2})(?:-[a-z]{2,3})?:(?:zone:?)?(\w+)(?::\w+)?", re.ASCII)
_CLOCK = re.compile(r"(\d{1,4})(?::(\d\d?))?(?::(\d\d?))?", re.ASCII)
_ISO_PERIOD = re.compile(r"P(?:(\d{1,2})D)?(?:T(?:(\d{1,3})H)?(?:(\d{1,4})M)?(?:(\d{1,6})S)?)?", re.ASCII)
_SIZE = re.compile(r"(\d{1,6}(?:\.\d{1,9})?)\s*([a-z]*)", re.ASCII)
_FEET = re.compile(r"(\d{1,2}(?:\.\d)?)\s*(?:'|ft)\s*(?:(\d{1,2}(?:\.\d)?)\s*(?:\"|''|in)?)?", re.ASCII)
_METRES_PER_UNIT = {"": 1.0, "m": 1.0, "mt": 1.0, "cm": 0.01}
_TONNES_PER_UNIT = {"": 1.0, "t": 1.0, "kg": 0.001, "st": 0.90718, "lbs": 0.00045359, "lb": 0.00045359}

_MPH_COUNTRIES = {"gb", "uk", "us"}
# Limits are only a prior, so one usual figure serves each kind of zone in all countries.
_ZONE_KPH = {
    "walk": 7, "none": 130, "living_street": 10, "bicycle_road": 30, "cyclestreet": 30, "urban": 50,
    "rural": 90, "trunk": 100, "motorroad": 100, "expressway": 110, "motorway": 120,
    "nsl_restricted": 48, "nsl_single": 97, "nsl_dual": 113, "national": 97,
}  # fmt: skip


@functools.lru_cache(maxsize=1024)
def parse_speed_kph(text: str) -> float | None:
    """Read `50`, `30 mph`, `DE:urban`, `FR:zone30`, `walk` or `none`. A list gives its mean."""
    speeds = [_one_speed_kph(part.strip()) for part in re.split(r"[;|]", text.lower())]
    known = [speed for speed in speeds if speed and 1 <= speed <= MAX_SPEED_KPH]
    return sum(known) / len(known) if known else None


def parse_duration_s(text: str) -> float | None:
    """Read `mm`, `hh:mm`, `hh:mm:ss` or an ISO 8601 period."""
    text = text.strip().upper()
    if clock := _CLOCK.fullmatch(text):
        parts, units_s = clock.groups(), (3600 if clock[2] else 60, 60, 1)
    elif period := _ISO_PERIOD.fullmatch(text):
        parts, units_s = period.groups(), (86400, 3600, 60, 1)
    else:
        return None
    return sum(int(part or 0) * unit_s for part, unit_s in zip(parts, units_s, strict=True)) or None


def parse_height_m(text: str) -> float | None:
    """Read `3.5`, `3,5 m` or `11'6"`."""
    if feet := _FEET.fullmatch(text.strip()):
        return 0.3048 * float(feet[1]) + 0.0254 * float(feet[2] or 0)
    return _size(text, _METRES_PER_UNIT)


def parse_weight_t(text: str) -> float | None:
    """Read `7.5`, `7,5 t`, `3500 kg`, `5 st` or `10,000 lbs`."""
    return _size(re.sub(r",(?=\d{3}\s*(?:lb|kg))", "", text), _TONNES_PER_UNIT)


def parse_count(text: str) -> int:
    """The first number of a lane count such as `2` or `2;3`, or 0."""
    number = re.match(r"\s*(\d{1,2})(?!\d)", text, re.ASCII)
    return int(number[1]) if number and int(number[1]) <= MAX_LANES else 0


def _size(text: str, per_unit: dict[str, float]) -> float | None:
    size = _SIZE.fullmatch(text.strip().lower().replace(",", "."))
    return float(size[1]) * per_unit[size[2]] or None if size and size[2] in per_unit else None


def _one_speed_kph(text: str) -> float | None:
    if number := _NUMBER.fullmatch(text):
        return float(number[1].replace(",", ".")) * _KPH_PER_UNIT.get(number[2], 1)
    if zone := _ZONE.fullmatch(text):
        country, kind = zone.groups()
        if kind.isdigit():
            return _one_speed_kph(f"{kind} mph" if country in _MPH_COUNTRIES else kind)
        return _ZONE_KPH.get(kind)
    return _ZONE_KPH.get(text)
