"""The days off where a map lies: public holidays, and the weekend."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable
from datetime import date
from typing import Any, NamedTuple

import holidays
import tzfpy

from .errors import InputError
from .network import RoadNetwork

_SAMPLED = 200
_USUAL_WEEKEND = (5, 6)

# Regions that the gazetteer and the calendars know by different names.
_REGION_CODES = {
    "AR": {"Buenos Aires F.D.": "C"},
    "AT": {"Carinthia": "2", "Lower Austria": "3", "Upper Austria": "4", "Styria": "6", "Tyrol": "7",
           "Vienna": "9"},
    "BR": {"Federal District": "DF"},
    "CH": {"Basel-City": "BS", "Geneva": "GE", "Grisons": "GR", "Lucerne": "LU", "Saint Gallen": "SG"},
    "CL": {"Santiago Metropolitan": "RM"},
    "DE": {"Bavaria": "BY", "Hesse": "HE", "Lower Saxony": "NI", "North Rhine-Westphalia": "NW",
           "Saxony": "SN", "Saxony-Anhalt": "ST", "Thuringia": "TH"},
    "ES": {"Andalusia": "AN", "Balearic Islands": "IB", "Basque Country": "PV", "Canary Islands": "CN",
           "Castille and León": "CL", "Castille-La Mancha": "CM", "Catalonia": "CT", "Navarre": "NC",
           "Valencia": "VC"},
    "FR": {"Bas-Rhin": "6AE", "Haut-Rhin": "6AE"},
    "IT": {"Florence": "FI"},
    "MY": {"Kuala Lumpur": "14", "Penang": "07"},
    "PT": {"Lisbon": "11"},
}  # fmt: skip


class Calendar(NamedTuple):
    """With no country, it has no holidays."""

    country: str | None = None  # ISO 3166 codes
    region: str | None = None
    weekend: tuple[int, ...] = _USUAL_WEEKEND  # Monday is 0

    @property
    def code(self) -> str:
        """As `named_calendar` reads it."""
        return "-".join(filter(None, (self.country, self.region))) or "none"

    def holidays(self, years: Iterable[int]) -> dict[date, str]:
        return dict(_library(self.country, self.region, years)) if self.country else {}


def named_calendar(code: str) -> Calendar:
    """Read a code such as `VN`, `GB-SCT` or `none`."""
    country, _, region = str(code).strip().partition("-")
    if country.lower() == "none":
        return Calendar()
    country, known = country.upper(), holidays.list_supported_countries()
    if country not in known:
        raise InputError(
            f"There is no calendar for {code!r}. Give a country's ISO code, alone or with a region's, "
            "such as `holidays='GB-SCT'`; or `holidays='none'`."
        )
    regions = {each.upper(): each for each in known[country]}
    if region and region.upper() not in regions:
        choice = f"Choose one of {', '.join(known[country])}, or give" if regions else "Give"
        raise InputError(f"{country} has no calendar for the region {region!r}. {choice} the country alone.")
    return _calendar(country, regions.get(region.upper()))


def map_calendar(network: RoadNetwork) -> Calendar:
    """That of the towns that are nearest to most of the junctions."""
    import reverse_geocode

    lat, lon, step = network.junctions.lat, network.junctions.lon, network.junction_count // _SAMPLED + 1
    towns = reverse_geocode.search(list(zip(lat[::step], lon[::step], strict=True)))
    # Beside a border the nearest town may lie across it, and a zone's outline tells.
    towns = [t for t in towns if tzfpy.get_tz(t["longitude"], t["latitude"]) == network.zone] or towns
    country = Counter(town["country_code"] for town in towns).most_common(1)[0][0]
    if country not in holidays.list_supported_countries():
        return Calendar()
    names = {**_library(country).subdivisions_aliases, **_REGION_CODES.get(country, {})}
    codes = {_folded(name): code for name, code in names.items() if len(name) > 3}
    regions = Counter(_region(town, codes) for town in towns if town["country_code"] == country)
    return _calendar(country, regions.most_common(1)[0][0])


def _region(town: dict[str, Any], codes: dict[str, str]) -> str | None:
    """A town's state or else its county, which may have a title before or after its name."""
    for place in (_folded(town.get("state", "")), _folded(town.get("county", ""))):
        if named := [name for name in codes if f" {name} " in f" {place} "]:
            return codes[max(named, key=len)]
    return None


def _calendar(country: str, region: str | None) -> Calendar:
    weekend = _library(country, region, [2026]).weekend  # some countries have moved theirs
    return Calendar(country, region, tuple(sorted(weekend)))


def _library(country: str, region: str | None = None, years: Iterable[int] = ()) -> holidays.HolidayBase:
    with warnings.catch_warnings(action="ignore"):  # some calendars end sooner, and say so
        return holidays.country_holidays(country, subdiv=region, years=years)


def _folded(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return " ".join(re.findall(r"[a-z]+", plain.lower()))
