"""Saying why no rows are left, or too few."""

from typing import Any

from ..errors import NoTrips, TripsError
from . import reasons

_HARMLESS = (reasons.DUPLICATE, reasons.PARKED, reasons.FROZEN)
_NO_LOSS = (*_HARMLESS, reasons.OTHER_PERIOD, reasons.NOT_YET, reasons.NOT_OCCUPIED)
_UNITS = "If the unit of the durations is wrong, pass ReadOptions(duration_unit=UNIT)."
_COLUMNS = "If those are the wrong columns, pass ReadOptions(columns={ROLE: NAME})."
# The faults that a misreading causes. The rows that escape them are then wrong too, or not typical.
_CURES = {
    reasons.NO_TIME: "Write each time with its date, like 2027-03-02 08:15:00, or as an epoch. Times that "
    "count from the start of a recording need that start added.",
    reasons.NO_DURATION: "Write durations like 750 or 0:12:30, and end times like the start's.",
    reasons.NO_LENGTH: "Name a column of exact durations with ReadOptions(columns={'duration': NAME}).",
    reasons.TOO_LONG: _UNITS,
    reasons.TOO_FAST: _UNITS,
    reasons.TANGLED: "Name the column that tells the vehicles apart with "
    "ReadOptions(columns={'vehicle_id': NAME}).",
    reasons.BROKEN: "Export it again, with quotes around any field that holds the delimiter.",
    reasons.NO_LINE: "Write lines like [[lon, lat], ...] or LINESTRING (lon lat, ...).",
}


def name_of_sources(summary: dict[str, Any]) -> str:
    names = [source["name"] for source in summary["sources"]] or ["The list of trips"]
    return names[0] + (f" (and {len(names) - 1} more)" if len(names) > 1 else "")


def nothing_usable(summary: dict[str, Any], first_row: str, elsewhere: TripsError | None) -> TripsError:
    name, set_aside = name_of_sources(summary), summary["set_aside"]
    if not summary["rows_read"]:
        return NoTrips(f"{name} has no rows. Give a table with trips in it.")
    if reasons.OTHER_PERIOD in set_aside or reasons.NOT_YET in set_aside:
        return NoTrips(f"No trip of {name} leaves in the period asked for. Change `since=` or `until=`.")
    if elsewhere and reasons.OUTSIDE in set_aside:
        return elsewhere
    cure = _CURES.get(next(iter(set_aside)), _COLUMNS)
    return TripsError(
        f"{name} has no usable rows: {commonest(set_aside)}.\nThe first has {first_row}. {cure}"
    )


def check_remnant(summary: dict[str, Any], *, allowed: bool) -> str | None:
    """Refuse a source of which most rows seem misread. Returns a warning of other large losses."""
    name, set_aside = name_of_sources(summary), summary["set_aside"]
    rows = summary["rows_read"] - sum(set_aside.get(reason, 0) for reason in _HARMLESS)
    lost = {reason: count for reason, count in set_aside.items() if reason not in _NO_LOSS}
    misread = {reason: count for reason, count in lost.items() if reason in _CURES}
    if sum(misread.values()) > rows / 2 and not allowed:
        raise TripsError(
            f"{name} has faults in {sum(misread.values()) / rows:.0%} of its rows, so the rest cannot be "
            f"trusted: {commonest(misread)}.\n{_CURES[next(iter(misread))]} To learn from the rest all the "
            "same, pass ReadOptions(allow_remnant=True)."
        )
    if sum(misread.values()) > rows / 10 or sum(lost.values()) > rows / 2:
        return f"{sum(lost.values()) / rows:.0%} of the rows of {name} are of no use: {commonest(lost)}."
    return None


def commonest(set_aside: dict[str, int]) -> str:
    return ", ".join(f"{reason} ({count:,})" for reason, count in list(set_aside.items())[:3])
