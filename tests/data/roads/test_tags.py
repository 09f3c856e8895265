import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadclock.data.network import ENDS_ONLY, POSTED_LIMIT, ROAD_CLASSES, ROUNDABOUT, TOLL
from roadclock.data.roads.quantities import parse_count, parse_duration_s, parse_speed_kph
from roadclock.data.roads.tags import WAY_KEY, node_rules, restriction_kind, way_rules


def tags_of(text):
    return dict(pair.split("=") for pair in text.split())


def street(text):
    return way_rules({"highway": "residential"} | tags_of(text))


def arrows(rules):
    """Forward then backward: > and < are open, e serves ends only, and . is closed."""
    sides = zip((rules.forward, rules.backward) if rules else (None, None), "><", strict=True)
    return "".join("." if not side else "e" if side.flags & ENDS_ONLY else arrow for side, arrow in sides)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("", "><"),
        ("oneway=yes", ">."),
        ("oneway=1", ">."),
        ("oneway=Yes", ">."),
        ("oneway=-1", ".<"),
        ("oneway=reversible", ".."),
        ("oneway=alternating", "><"),
        ("oneway=yes oneway:bicycle=no", ">."),
        ("oneway=no oneway:motor_vehicle=yes", ">."),
        ("junction=roundabout", ">."),
        ("junction=circular oneway=no", "><"),
        ("highway=motorway", ">."),
        ("highway=motorway oneway=no", "><"),
        ("highway=motorway_link", "><"),
        ("access=no", ".."),
        ("access=no motor_vehicle=yes", "><"),
        ("vehicle=no motorcar=designated", "><"),
        ("access=yes motorcar=no", ".."),
        ("access=no psv=yes", ".."),
        ("motor_vehicle=agricultural;forestry", ".."),
        ("motor_vehicle=agricultural;destination", "ee"),
        ("access=no motorcar=unknown", ".."),
        ("access=private", "ee"),
        ("motor_vehicle:backward=no", ">."),
        ("vehicle:forward=destination", "e<"),
        ("access:forward=no motorcar=yes", "><"),
        ("highway=service service=driveway", "ee"),
        ("highway=service service=alley", "><"),
        ("highway=service service=emergency_access", ".."),
        ("area=yes", ".."),
        ("highway=footway", ".."),
        ("highway=construction motorcar=yes", ".."),
        ("highway=track", ".."),
        ("highway=track motor_vehicle=yes", "><"),
        ("highway=pedestrian motor_vehicle=destination", "ee"),
        ("highway=pedestrian access=yes", ".."),
        ("motor_vehicle:conditional=no@(07:00-09:00)", "><"),
        ("motor_vehicle=no motor_vehicle:conditional=yes@(20:00-06:00)", ".."),
        ("oneway:conditional=yes@(Mo-Fr)", "><"),
    ],
)
def test_where_cars_may_drive(tags, expected):
    assert arrows(street(tags)) == expected


def test_a_ferry_must_say_that_it_takes_cars():
    assert way_rules({"route": "ferry", "foot": "yes"}) is None
    rules = way_rules({"route": "ferry", "motor_vehicle": "yes", "duration": "0:20"})
    assert (ROAD_CLASSES[rules.road_class], rules.duration_s) == ("ferry", 1200)


@pytest.mark.parametrize(
    ("tags", "flags"),
    [
        ("toll=yes", TOLL),
        ("toll:hgv=yes", 0),
        ("toll=yes toll:motorcar=no", 0),
        ("junction=roundabout", ROUNDABOUT),
        ("maxspeed=30", POSTED_LIMIT),
        ("maxspeed=signals bridge=no", 0),
    ],
)
def test_flags(tags, flags):
    assert street(tags).forward.flags == flags


def test_each_direction_has_its_own_limit_and_lanes():
    rules = street("maxspeed=50 maxspeed:backward=70 lanes=3 lanes:forward=2")
    assert (rules.forward.speed_kph, rules.backward.speed_kph) == (50, 70)
    assert (rules.forward.lanes, rules.backward.lanes) == (2, 1)
    assert [street(tags).forward.lanes for tags in ("lanes=4", "lanes=4 oneway=yes", "")] == [2, 4, 0]


def test_a_limit_may_be_given_by_its_source():
    assert street("maxspeed:type=IT:urban").forward.speed_kph == 50


@pytest.mark.parametrize(
    ("text", "kph"),
    [
        *[(text, 50) for text in ("50", " 50 ", "50 km/h", "50kmh", "50 KPH", "50,0", "DE:urban", "40;60")],
        *[(text, 30) for text in ("DE:zone30", "DE:zone:30", "FR:30", "30|30|", "30;signals")],
        *[(text, 32.187) for text in ("20 mph", "20mph", "GB:zone20")],
        ("5 knots", 9.26),
        ("BE-VLG:rural", 90),
        ("GB:nsl_single", 97),
        ("walk", 7),
        ("none", 130),
    ],
)
def test_spellings_of_a_speed(text, kph):
    assert parse_speed_kph(text) == pytest.approx(kph, abs=0.001)


@pytest.mark.parametrize(
    "text", ["", "signals", "0", "-30", "999", "nan", "inf", "1e2", "²", "de:" + "9" * 5000]
)
def test_an_unreadable_speed_is_unknown(text):
    assert parse_speed_kph(text) is None


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("20", 1200),
        ("1:30", 5400),
        ("00:05:30", 330),
        ("PT1H5M", 3900),
        ("0:00", None),
        ("P", None),
        ("x", None),
    ],
)
def test_durations(text, seconds):
    assert parse_duration_s(text) == seconds


def test_lane_counts():
    assert [parse_count(text) for text in ("2", "2;3", "1.5", "", "-1", "99", "300")] == [2, 2, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("tags", "barrier", "flags"),
    [
        ("barrier=bollard", True, 0),
        ("barrier=bollard motorcar=yes", False, 0),
        ("barrier=bollard bollard=rising", False, ENDS_ONLY),
        ("barrier=gate", False, 0),
        ("barrier=gate access=no", True, 0),
        ("barrier=gate locked=yes", False, ENDS_ONLY),
        ("barrier=lift_gate access=private", False, ENDS_ONLY),
        ("barrier=cattle_grid", False, 0),
        ("barrier=kerb", False, 0),
        ("barrier=toll_booth", False, TOLL),
    ],
)
def test_barriers(tags, barrier, flags):
    rules = node_rules(tags_of(tags))
    assert (rules.barrier, rules.flags) == (barrier, flags)


@pytest.mark.parametrize(
    ("tags", "binds"),
    [
        ("restriction=no_left_turn", True),
        ("restriction=no_left_turn except=psv;bicycle", True),
        ("restriction=no_left_turn except=psv;motorcar", False),
        ("restriction:motorcar=no_left_turn", True),
        ("type=restriction:motorcar restriction=no_left_turn", True),
        ("restriction:hgv=no_left_turn", False),
        ("type=restriction:bus restriction=no_left_turn", False),
        ("restriction:conditional=no_left_turn@(07:00-09:00)", False),
        ("restriction=no_left_turn hour_on=7 hour_off=9", False),
        ("restriction=no_right_turn_on_red", False),
        ("restriction=give_way", False),
    ],
)
def test_which_restrictions_bind_cars(tags, binds):
    assert bool(restriction_kind({"type": "restriction"} | tags_of(tags))) == binds


WORDS = ["yes", "no", "-1", "private", "ferry", "300", "mph", "DE", "zone", *"07:;|., PTHM٣²İ"]
VALUES = st.text() | st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map("".join)


class WatchedTags(dict):
    """Fails if a key is read that the OSM reader would have filtered out."""

    def __contains__(self, key):
        assert WAY_KEY.fullmatch(key)
        return super().__contains__(key)

    def get(self, key, default=None):
        return self[key] if key in self else default  # noqa: SIM401


@given(st.dictionaries(st.from_regex(WAY_KEY, fullmatch=True), VALUES), st.sampled_from(ROAD_CLASSES))
def test_any_tags_give_usable_rules(tags, highway):
    rules = way_rules(WatchedTags(tags, highway=highway))
    for side in filter(None, rules[1:3] if rules else ()):
        assert 1 <= side.speed_kph <= 200
        assert 0 <= side.lanes <= 20
