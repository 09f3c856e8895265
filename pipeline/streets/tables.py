"""The tables of `Model.streets` and `Model.profile`."""

import difflib
import logging
import numbers
import unicodedata
from datetime import datetime

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from ...data.errors import InputError
from ...data.network import ROAD_CLASSES, speed_kph
from ...data.streets import COMPASS, compass_points
from ..export.graphs import edge_geometries
from .week import StreetWeek

_log = logging.getLogger(__name__)


def street_table(week: StreetWeek, time: datetime) -> gpd.GeoDataFrame:
    _warn_if_unsighted(week)
    order = np.argsort(week.street, kind="stable")
    lines = shapely.multilinestrings(edge_geometries(week.network.shapes)[order], indices=week.street[order])
    columns = week.figures(time) | {
        "weekly_lost_vehicle_h": sum(map(week.lost_vehicle_h, week.hours(time))),
        "best_kph": speed_kph(week.length_m, week.total(week.best_s)),
        "trips": week.trips.round().astype(int),
        "inferred": week.is_inferred,
    }
    table = gpd.GeoDataFrame(
        _named(week).assign(**columns), geometry=shapely.line_merge(lines, directed=True), crs="epsg:4326"
    )
    table.attrs["at"] = time.isoformat()
    return table.sort_values(["lost_vehicle_h", "trips", "length_m"], ascending=False, kind="stable")  # pyright: ignore[reportReturnType]


def profile_table(week: StreetWeek, street: str | int, within: datetime) -> pd.DataFrame:
    _warn_if_unsighted(week)
    named = _named(week)
    chosen = _find(named, street)
    chosen = chosen[np.argsort(-week.trips[chosen], kind="stable")]
    times = list(week.hours(within))
    by_hour = list(map(week.only(chosen).figures, times))
    hour = np.tile(np.arange(len(times)), len(chosen))
    table = named.iloc[np.repeat(chosen, len(times))].reset_index()
    table = table.assign(time=pd.DatetimeIndex(times)[hour], weekday=hour // 24, hour=hour % 24)
    figures = {name: np.transpose([each[name] for each in by_hour]).ravel() for name in by_hour[0]}
    return table.assign(**figures, inferred=week.is_inferred)


def _named(week: StreetWeek) -> pd.DataFrame:
    """What does not change with the clock. A street's class is that of its longest edge."""
    network, edges = week.network, week.network.edges
    by_length = np.argsort(-edges.length_m, kind="stable")
    longest = by_length[np.unique(week.street[by_length], return_index=True)[1]]
    columns = {
        "name": np.array(network.names, object)[edges.name[longest]],
        "towards": np.array(COMPASS, object)[compass_points(network, week.street)],
        "road_class": np.array(ROAD_CLASSES, object)[edges.road_class[longest]],
        "way_id": edges.way_id[longest],
        "length_m": week.length_m,
    }
    return pd.DataFrame(columns).rename_axis("street")


def _find(named: pd.DataFrame, street: str | int) -> np.ndarray:
    """The streets of a name, whatever its case and accents; or the one of a number."""
    if isinstance(street, numbers.Integral):
        if not 0 <= int(street) < len(named):
            raise InputError(f"There is no street number {street}. Take one from the index of `streets`.")
        return np.array([street])
    names = {name: _plain(name) for name in set(named["name"]) if name}
    wanted = _plain(str(street))
    found = [street] if street in names else [name for name, plain in names.items() if plain == wanted]
    if found:
        return np.flatnonzero(named["name"].isin(found))
    close = difflib.get_close_matches(wanted, set(names.values()), 5, 0.75)
    alike = sorted(name for name, plain in names.items() if plain in close or (wanted and wanted in plain))
    hint = (
        f"Did you mean {' or '.join(map(repr, alike[:5]))}?" if alike else "Write it as OpenStreetMap does."
    )
    raise InputError(f"No street of this map is called {street!r}. {hint}")


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", " ".join(name.split())).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _warn_if_unsighted(week: StreetWeek) -> None:
    if not week.is_sighted and week.trips.any():
        _log.warning(
            "Warning: This model does not know when each street was driven. Train again for "
            "intervals and time lost."
        )
