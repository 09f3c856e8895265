from datetime import date

import pytest
from support.maps import ascii_map, ascii_osm

from roadclock.data import InputError, MapError, read_roads
from roadclock.data.calendars import map_calendar, named_calendar


def street_at(lat, lon, art="A-B", **options):
    return ascii_map(art, ["AB"], origin=(lat, lon), **options)


@pytest.mark.parametrize(
    ("place", "code", "weekend"),
    [
        ((21.03, 105.85), "VN", (5, 6)),  # Hanoi, whose zone is Bangkok's
        ((51.5, -0.12), "GB-ENG", (5, 6)),
        ((48.14, 11.58), "DE-BY", (5, 6)),
        ((38.9, -77.03), "US-DC", (5, 6)),
        ((30.05, 31.24), "EG", (4, 5)),
    ],
)
def test_the_calendar_comes_from_the_position(place, code, weekend):
    calendar = map_calendar(street_at(*place))
    assert (calendar.code, calendar.weekend) == (code, weekend)


def test_a_region_has_its_own_holidays():
    easter_monday = date(2027, 3, 29)
    assert easter_monday in named_calendar("gb-eng").holidays([2027])
    assert easter_monday not in named_calendar("GB-SCT").holidays([2027])
    assert not named_calendar("none").holidays([2027])


@pytest.mark.parametrize(("code", "cure"), [("Britain", "ISO code"), ("GB-LON", "ENG, NIR, SCT, WLS")])
def test_an_unknown_calendar_is_refused(code, cure):
    with pytest.raises(InputError, match=cure):
        named_calendar(code)


def test_a_map_with_two_clocks_must_be_told_which_it_keeps():
    across_the_minho = {"lat": 42.055, "lon": -8.645, "art": "A\nB", "metres_per_char": 3500}
    with pytest.raises(MapError, match=r"50% in Europe/Lisbon.*`zone="):
        street_at(**across_the_minho)
    assert street_at(**across_the_minho, reading={"zone": "Europe/Madrid"}).zone == "Europe/Madrid"
    with pytest.raises(InputError, match="Unknown time zone"):
        street_at(**across_the_minho, reading={"zone": "Galicia"})


def test_two_zones_with_one_clock_need_no_choice():
    assert street_at(48.57, 7.75, metres_per_char=3000).zone in ("Europe/Paris", "Europe/Berlin")


def test_a_map_across_the_antimeridian_is_refused(tmp_path):
    xml = ascii_osm("A-B", ["AB"], origin=(-16.8, 179.9995))
    (tmp_path / "map.osm").write_text(xml.replace('lon="180.0', 'lon="-179.9'))
    with pytest.raises(MapError, match="both sides of longitude 180"):
        read_roads(tmp_path / "map.osm")
