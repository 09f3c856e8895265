"""Columns that say yes or no, in the words that each has for it."""

import numpy as np
import pyarrow as pa

from ...tables.table import as_text, matches

_YES, _NO = r"true|t|yes|y|on|x|wahr|vrai|0*[1-9]\d*(\.0*)?", r"false|f|no|n|off|falsch|faux|0+(\.0*)?"
_WORDS = {  # for each role, what else means yes and no
    "occupied": (
        "occupied|hired|busy|engaged|loaded|laden|pob|on.?(job|trip|hire)",
        "|vacant|free|empty|available|idle|for.?hire|un(occupied|loaded|laden)|not.?(occupied|hired)",
    ),
    "valid": ("a", "v|void|invalid|none|no.?(fix|gps|signal)|estimated.*"),
    "missing_data": ("missing", "complete"),
    "north_south": ("n|north", "s|south"),
    "east_west": ("e|east", "w|west"),
}


def says(column: pa.Array, role: str, answer: bool) -> np.ndarray:
    """Where a column gives this answer. For a hemisphere, no is the negative one."""
    words = _WORDS[role][not answer]
    plain = "" if role in ("north_south", "east_west") else f"|{_YES if answer else _NO}"
    return matches(as_text(column), f"(?i)^({words}{plain})$")


def unknown_words(column: pa.Array, role: str) -> list[str]:
    """The values that say neither yes nor no."""
    values = as_text(column).unique()
    return values.filter(~says(values, role, True) & ~says(values, role, False)).to_pylist()
