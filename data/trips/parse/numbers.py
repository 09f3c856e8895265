"""Numbers, coordinates and durations out of columns. Whatever cannot be read becomes NaN."""

import numpy as np
import pyarrow as pa

from ...tables.table import as_text, is_text, matches, pc

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"

_DEGREES = (
    r"(?i)^(?P<before>[NSEW]?)\s*(?P<degrees>\d+\.?\d*)\s*[°º]?\s*"
    r"""(?:(?P<minutes>\d+\.?\d*)\s*['′’]\s*(?:(?P<seconds>\d+\.?\d*)\s*(?:["″”]|''))?)?\s*(?P<after>[NSEW]?)$"""
)
_CLOCK_DURATION = r"^(?:(?P<days>\d+) days?,? )?(?P<h>\d+):(?P<min>[0-5]\d):(?P<s>[0-5]\d(?:[.,]\d+)?)$"
_WORDED_DURATION = (
    r"(?i)^(?:PT)?(?:(?P<h>[\d.,]+) ?h(?:ours?|rs?)?)? ?(?:(?P<min>[\d.,]+) ?m(?:in(?:ute)?s?)?)? ?"
    r"(?:(?P<s>[\d.,]+) ?s(?:ec(?:ond)?s?)?)?$"
)


def parse_numbers(column: pa.Array, *, grouping: str = "") -> np.ndarray:
    """Read either decimal mark. `grouping` is the mark that, in this table, separates thousands."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return _finite(column)
    if is_text(column) and grouping != ".":
        try:
            return _finite(column)
        except pa.ArrowInvalid:
            pass
    text = pc.utf8_ltrim(plain_text(column), "'")
    if grouping:
        mark = f"[{grouping} '’]"
        grouped = matches(text, rf"^[-+]?[1-9]\d{{0,2}}({mark}\d{{3}})+([^\d{grouping}]\d+)?$")
        text = pc.if_else(grouped, pc.replace_substring_regex(text, mark, ""), text)
    text = pc.replace_substring(text, ",", ".")
    return _finite(pc.if_else(matches(text, f"^{NUMBER}$"), text, None))


def parse_degrees(column: pa.Array) -> np.ndarray:
    """Signed degrees, also from 8.61° W or 41°09'36"N."""
    degrees = parse_numbers(column)
    unread = np.isnan(degrees)
    if is_text(column) and unread.any():
        parts = extract(pc.replace_substring(as_text(column.filter(unread)), ",", "."), _DEGREES)
        size = (
            parse_numbers(parts["degrees"])
            + or_zero(parts["minutes"]) / 60
            + or_zero(parts["seconds"]) / 3600
        )
        negative = matches(parts["before"], "(?i)[SW]") | matches(parts["after"], "(?i)[SW]")
        degrees[unread] = np.where(negative, -size, size)
    return degrees


def parse_spelled_durations(column: pa.Array) -> np.ndarray:
    """Seconds from durations that carry their unit: timedeltas, 0:12:30, 12 min 30 s or PT12M30S."""
    if pa.types.is_duration(column.type):
        return column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
    seconds = np.full(len(column), np.nan)
    text = as_text(column)
    for pattern in (_CLOCK_DURATION, _WORDED_DURATION):
        parts = extract(text, pattern)
        lengths_s = {"days": 86_400, "h": 3600, "min": 60, "s": 1}
        amounts = np.array([parse_numbers(part) * lengths_s[unit] for unit, part in parts.items()])
        seconds = np.where(np.isnan(amounts).all(axis=0), seconds, np.nansum(amounts, axis=0))
    return seconds


def plain_text(column: pa.Array) -> pa.Array:
    """A column as text, with typographic spaces, digits and minus signs made ordinary."""
    text = as_text(column)
    if pc.all(pc.string_is_ascii(text)).as_py():
        return text
    return pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")


def extract(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """The named groups of a pattern, with "" where a group or the whole pattern found nothing."""
    found = pc.extract_regex(text, pattern)
    return {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}


def or_zero(digits: pa.Array) -> np.ndarray:
    """An optional group of a pattern, as numbers."""
    return _finite(pc.if_else(pc.equal(digits, ""), "0", digits))


def _finite(column: pa.Array) -> np.ndarray:
    values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)
