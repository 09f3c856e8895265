"""Reading a traffic feed in OSRM's segment-speed format: from node, to node, km/h."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .errors import InputError
from .tables.containers import Sources, open_tables
from .tables.table import Batch, Table, as_text, matches, pc
from .trips.parse.numbers import parse_numbers
from .trips.reasons import MAX_SPEED_KPH

_FORMAT = "Write each row as from_osm_node,to_osm_node,km/h."


class SegmentSpeeds(NamedTuple):
    from_node: np.ndarray  # int64 OSM ids
    to_node: np.ndarray
    kph: np.ndarray  # 0 closes the segment


def read_speeds(feed: Sources) -> SegmentSpeeds:
    """The rows of a feed, in order. A bad one is an error: the file is cut short, or of another kind."""
    parts = [SegmentSpeeds(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
    for table in open_tables(feed, lambda _: False):
        if not table.columns:
            continue
        if len(table.columns) < 3:
            raise InputError(f"{table.name} has fewer than three columns. {_FORMAT}")
        if "mph" in table.columns[2].lower():
            raise InputError(f"{table.name} has speeds in {table.columns[2]!r}. {_FORMAT}")
        parts += [_speeds_in(table, batch) for batch in table.read([0, 1, 2])]
    return SegmentSpeeds._make(map(np.concatenate, zip(*parts, strict=True)))


def _speeds_in(table: Table, batch: Batch) -> SegmentSpeeds:
    nodes, kph = [_as_id_text(batch.cells[column]) for column in (0, 1)], parse_numbers(batch.cells[2])
    faults = {
        "has no two OSM node ids": ~np.all([matches(ids, r"^-?\d{1,18}$") for ids in nodes], axis=0),
        f"has no speed from 0 to {MAX_SPEED_KPH} km/h": ~((kph >= 0) & (kph <= MAX_SPEED_KPH)),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{table.name}: row {batch.rows[rows.argmax()]} {fault}. {_FORMAT}")
    from_node, to_node = (ids.cast(pa.int64()).to_numpy() for ids in nodes)
    return SegmentSpeeds(from_node, to_node, kph)


def _as_id_text(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):  # as text, a float of eleven digits has an exponent
        column = pa.array(np.char.mod("%.1f", parse_numbers(column)))
    return pc.replace_substring_regex(as_text(column), r"\.0*$", "")
