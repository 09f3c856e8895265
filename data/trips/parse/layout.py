"""Deciding what kind of trips a table holds, and in which columns."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...errors import TripsError
from ...tables.table import Batch, Table, as_text, matches, pc
from ..options import ReadOptions
from .columns import Roles, list_columns, zone_id_column
from .flags import unknown_words
from .shapes import parse_points
from .times import CLOCK_ONLY, DAY_ONLY

RECORDS, FIXES, POLYLINES, PATHS = "records", "fixes", "polylines", "paths"

_PLACES = {  # the sets of columns that can say where, from the most wanted
    ("polyline",): POLYLINES,
    ("origin_lat", "origin_lon", "dest_lat", "dest_lon"): RECORDS,
    ("origin", "dest"): RECORDS,
    ("lat", "lon"): FIXES,
    ("path",): PATHS,
    ("point",): FIXES,
}
_HEADED = {RECORDS: ("heading",), POLYLINES: (), PATHS: ()}  # a line shows its own direction
_FLAGS = ("valid", "occupied", "north_south", "east_west")
_SAMPLE_ROWS = 200


class Layout(NamedTuple):
    kind: str
    columns: dict[str, int]  # role -> position. The first time of a row is always "time".


def trips_layout(table: Table, roles: Roles, sample: Batch, options: ReadOptions) -> Layout:
    roles = _borne_out(roles, sample, options)
    places = _possible_places(table, roles, options)
    if "arrive" not in roles and "duration" not in roles:  # a log may repeat its trip's ends in each row
        places.sort(key=lambda place: _PLACES[place] in (RECORDS, PATHS))
    kind = _PLACES[places[0]]
    columns = pick(table, roles, places[0]) | _start_columns(table, roles, sample, options, kind)
    if kind == FIXES:
        columns |= pick(table, roles, ("trip_id", "vehicle_id", *_FLAGS))
        if "id" in roles and not {"trip_id", "vehicle_id"} & {*columns, *options.columns}:
            ids = sample.cells[roles["id"][0]]
            if pc.count_distinct(ids).as_py() < len(ids) * 0.75:  # otherwise it numbers the rows
                columns["vehicle_id"] = roles["id"][0]
        return Layout(kind, columns)
    columns |= {"trip_id": roles["id"][0]} if "id" in roles and "trip_id" not in options.columns else {}
    columns |= pick(table, roles, ("trip_id", "missing_data", "occupied", "duration", *_HEADED[kind]))
    columns |= _time_columns(table, roles, sample, "arrive", "arrive_date", columns.get("date"))
    if kind != POLYLINES and "arrive" not in columns and "duration" not in columns:
        raise TripsError(
            f"{table.name} has no end time and no duration, so there is nothing to learn or score. "
            f"{list_columns(table)}\nName one with ReadOptions(columns={{'arrive': NAME}}) or "
            f"ReadOptions(columns={{'duration': NAME}})."
        )
    return Layout(kind, columns)


def queries_layout(table: Table, roles: Roles, sample: Batch, options: ReadOptions) -> Layout:
    roles = _borne_out(roles, sample, options)
    places = [place for place in _possible_places(table, roles, options) if _PLACES[place] != FIXES]
    if not places:
        raise TripsError(
            f"{table.name} has one point in a row, and a query needs two or a path.\n"
            "Give origin_lat, origin_lon, dest_lat and dest_lon, or name them with "
            "ReadOptions(columns={ROLE: NAME})."
        )
    if ("path",) in places and "path" in table.columns[roles["path"][0]].lower():
        places = [("path",)]  # unlike a mere geometry, it says which way to drive
    kind = _PLACES[places[0]]
    return Layout(
        kind,
        pick(table, roles, (*places[0], *_HEADED[kind]))
        | _start_columns(table, roles, sample, options, kind),
    )


def _borne_out(roles: Roles, sample: Batch, options: ReadOptions) -> Roles:
    """Names such as origin or geometry promise little, so look at what those columns hold."""
    roles = dict(roles)
    for role in ({"vehicle_id", "occupied"} & roles.keys()) - options.columns.keys():
        if fits := [at for at in roles.pop(role) if _can_be(role, sample.cells[at])]:
            roles[role] = fits
    for role in ("origin", "dest", "point", "path"):
        if role not in roles or role in options.columns:
            continue
        if role in ("origin", "dest") and f"{role}_lat" in roles:
            del roles[role]
            continue
        text = _glance(sample, roles[role][0])
        if role == "path":
            rivals = {"point", "origin", "origin_lat"} & roles.keys()
            if rivals and not matches(text, r"(?i)LINESTRING|^\[ *\[").any():
                del roles[role]
        elif np.isnan(parse_points(text)[0]).all():
            del roles[role]
        else:  # a column called start or end that holds places does not hold times
            roles = {
                r: fits for r, fits in roles.items() if r not in ("depart", "arrive") or fits != roles[role]
            }
    return roles


def _can_be(role: str, column: pa.Array) -> bool:
    """Exports have columns that nobody filled in, and "loaded" may as well be a time."""
    return (
        not unknown_words(column, role) if role == "occupied" else bool(matches(as_text(column), ".").any())
    )


def _glance(sample: Batch, position: int) -> pa.Array:
    return as_text(sample.cells[position][:_SAMPLE_ROWS])


def _possible_places(table: Table, roles: Roles, options: ReadOptions) -> list[tuple[str, ...]]:
    named = [place for place in _PLACES if any(options.columns.get(role) for role in place)]
    wanted = named or list(_PLACES)
    if complete := [place for place in wanted if all(role in roles for role in place)]:
        return complete
    if zone_ids := zone_id_column(table):
        raise TripsError(
            f"{table.name} has zone ids ({zone_ids!r}) in place of coordinates, and a zone does not show "
            "which roads were driven.\nUse an export with latitudes and longitudes."
        )
    nearest = max(wanted, key=lambda place: (sum(role in roles for role in place), len(place)))
    missing = [role for role in nearest if role not in roles]
    if len(missing) == len(nearest):
        value = "POSITION" if table.columns[:1] == ["1"] else "NAME"
        raise TripsError(
            f"{table.name} has no coordinates under any usual name. {list_columns(table)}\n"
            f"Pass ReadOptions(columns={{ROLE: {value}}}) for origin_lat, origin_lon, dest_lat, "
            "dest_lon, depart and arrive, "
            "or for lat, lon, time and vehicle_id."
        )
    raise TripsError(
        f"{table.name} has no column for {' or '.join(missing)}. {list_columns(table)}\n"
        f"Name it with ReadOptions(columns={{'{missing[0]}': NAME}})."
    )


def _start_columns(
    table: Table, roles: Roles, sample: Batch, options: ReadOptions, kind: str
) -> dict[str, int]:
    preferred = ["time", "date", "depart"] if kind == FIXES else ["depart", "time", "date"]
    found = [role for role in ("depart", "time") if options.columns.get(role)] + [
        r for r in preferred if r in roles
    ]
    if not found:
        raise TripsError(
            f"{table.name} has no times under any usual name. {list_columns(table)}\n"
            f"Name the column with ReadOptions(columns={{'{preferred[0]}': NAME}})."
        )
    zone = {} if options.timezone else pick(table, roles, ("timezone",))
    if matches(_glance(sample, day := roles[found[0]][0]), DAY_ONLY).all():
        clocks = (at for role in ("depart", "time", "clock") for at in roles.get(role, ()))
        if clock := [at for at in clocks if matches(_glance(sample, at), CLOCK_ONLY).any()]:
            return {"time": clock[0], "date": day} | zone
    columns = _time_columns(table, roles, sample, found[0], "date", None)
    return {"time": columns.pop(found[0])} | columns | zone


def _time_columns(
    table: Table, roles: Roles, sample: Batch, role: str, date_role: str, other_date: int | None
) -> dict[str, int]:
    """A time's column, with a column of dates if it shows only the clock."""
    if role not in roles:  # a column that is named for the date may hold the time as well
        timed = date_role in roles and matches(_glance(sample, roles[date_role][0]), ":").any()
        return {role: roles[date_role][0]} if timed else {}
    columns = pick(table, roles, (role,))
    clock_only = matches(_glance(sample, columns[role]), CLOCK_ONLY)
    if not clock_only.any():
        return columns
    if date_role in roles and date_role != role:
        return columns | pick(table, roles, (date_role,))
    if other_date is None and clock_only.mean() > 0.5:
        raise TripsError(
            f"{table.name}: {table.columns[columns[role]]!r} has times of day with no date.\n"
            f"Add the dates, or name their column with ReadOptions(columns={{'{date_role}': NAME}})."
        )
    return columns


def pick(table: Table, roles: Roles, wanted: tuple[str, ...]) -> dict[str, int]:
    """The column for each wanted role that has one. Two equal claims to a place or time are an error."""
    for role in wanted:
        if len(roles.get(role, ())) > 1 and role not in ("trip_id", "vehicle_id", "timezone", *_FLAGS):
            one, other = (f"{table.columns[p]!r} (column {p + 1})" for p in roles[role][:2])
            raise TripsError(
                f"{table.name}: both {one} and {other} could be the {role}.\n"
                f"Choose with ReadOptions(columns={{'{role}': NAME}}) or "
                f"ReadOptions(columns={{'{role}': POSITION}})."
            )
    return {role: roles[role][0] for role in wanted if role in roles}
