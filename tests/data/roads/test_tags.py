import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadclock.data.network import ENDS_ONLY, NO_STOPPING, POSTED_LIMIT, ROAD_CLASSES, ROUNDABOUT, TOLL
from roadclock.data.roads.quantities import (
    parse_count,
    parse_duration_s,
    parse_height_m,
    parse_speed_kph,
    parse_weight_t,
)
from roadclock.data.roads.tags import WAY_KEY, node_rules, restriction_kinds, unread_in, way_rules
from roadclock.data.vehicle import CAR, Vehicle


def tags_of(text):
    return dict(pair.split("=", 1) for pair in text.split())


def street(text, vehicle=CAR):
    return way_rules({"highway": "residential"} | tags_of(text), vehicle)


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
        ("highway=pedestrian motor_vehicle:forward=yes", ">."),
        ("highway=pedestrian motor_vehicle=no motorcar:backward=delivery", ".e"),
        ("access=unknown", "ee"),
        ("access=share_taxi", ".."),
        ("motor_vehicle=minibus", ".."),
        ("access=emergency_vehicle", ".."),
        ("construction=primary", ".."),
        ("construction=minor", "><"),
        ("highway=service service=bus", ".."),
        ("highway=service service=bus motorcar=yes", "><"),
        ("highway=motorway oneway=alternating", ">."),
        ("junction=roundabout oneway=alternating", ">."),
        ("oneway=yes oneway:psv=no psv:backward=yes", ">."),
        ("maxheight=1.8 maxweight=1 hgv=no goods=no", "><"),
    ],
)
def test_where_cars_may_drive(tags, expected):
    assert arrows(street(tags)) == expected


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("access=no psv=yes", "><"),
        ("motor_vehicle=private taxi=designated", "><"),
        ("access=no psv=yes taxi=no", ".."),
        ("access=no bus=yes", ".."),
        ("access=psv", "><"),
        ("motor_vehicle=share_taxi", ".."),
        ("highway=busway psv=designated", "><"),
        ("highway=pedestrian access=taxi", "><"),
        ("highway=service service=bus", ".."),
        ("oneway=yes psv=yes", ">."),
        ("oneway=yes oneway:psv=no", "><"),
        ("oneway=yes oneway:psv=no oneway:taxi=yes", ">."),
        ("oneway=yes oneway:bus=no", ">."),
        ("oneway=yes psv:backward=designated", "><"),
        ("oneway=yes psv:backward=yes taxi:backward=no", ">."),
        ("oneway=-1 psv=opposite_lane", "><"),
        ("oneway=yes lanes:psv:backward=1", "><"),
        ("oneway=yes lanes:psv=1", ">."),
        ("oneway=yes access=no psv:lanes=no|designated", ">."),
    ],
)
def test_where_taxis_may_drive(tags, expected):
    assert arrows(street(tags, Vehicle("taxi"))) == expected


@pytest.mark.parametrize(
    ("tags", "van", "lorry"),
    [
        ("maxheight=2.5", "..", ".."),
        ("maxheight=2.6", "><", ".."),
        ("maxheight=default maxheight:physical=3", "><", ".."),
        ("maxheight:backward=2", ">.", ">."),
        ("maxweight=3.5", "><", ".."),
        ("maxweightrating:hgv=2", "><", ".."),
        ("hgv=destination", "><", "ee"),
        ("goods=no", "..", ".."),
        ("access:conditional=no@(weight>7.5)", "><", ".."),
        ("maxheight=low", "><", "><"),
    ],
)
def test_where_larger_vehicles_may_drive(tags, van, lorry):
    vehicles = Vehicle("van", 2.6, 3.5), Vehicle("van", 3.8, 12)
    assert [arrows(street(tags, vehicle)) for vehicle in vehicles] == [van, lorry]


def test_spellings_of_a_size():
    heights = [parse_height_m(text) for text in ("3.5", "3,5 m", "350 cm", "11'6\"", "11 ft 6 in", "0", "x")]
    assert heights == pytest.approx([3.5] * 5 + [None] * 2, abs=0.01)
    weights = [parse_weight_t(text) for text in ("4.5", "4,5 t", "4500 kg", "5 st", "10,000 lbs", "4 m")]
    assert weights == pytest.approx([4.5] * 5 + [None], abs=0.04)


@pytest.mark.parametrize(
    ("tags", "unread"),
    [
        ("maxspeed=5O", ["speed_limits"]),
        ("maxheight=low", ["size_limits"]),
        ("access:conditional=no@wet", ["conditions"]),
        ("access:conditional=no@SH", ["conditions"]),
        ("maxspeed=50 maxheight=none hgv:conditional=no@wet oneway:conditional=no@(occupants>1)", []),
    ],
)
def test_what_is_not_understood_is_named(tags, unread):
    assert unread_in(tags_of(tags), Vehicle(height_m=2)) == unread


def test_a_shuttle_train_takes_cars_unless_it_says_not():
    assert ROAD_CLASSES[way_rules({"route": "shuttle_train"}).road_class] == "ferry"
    assert way_rules({"route": "shuttle_train", "motorcar": "no"}) is None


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
        ("highway=motorway_link", NO_STOPPING),
        ("highway=trunk motorroad=yes", NO_STOPPING),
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
        ("access=no", True, 0),
        ("motor_vehicle=private", False, ENDS_ONLY),
        ("access=emergency highway=emergency_bay", False, 0),
        ("access=private amenity=parking", False, 0),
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
        ("restriction:conditional=no_left_turn@(07:00-09:00)", True),
        ("restriction=no_left_turn hour_on=7 hour_off=9", True),
        ("restriction=no_right_turn_on_red", False),
        ("restriction=give_way", False),
    ],
)
def test_which_restrictions_bind_cars(tags, binds):
    assert bool(restriction_kinds({"type": "restriction"} | tags_of(tags))) == binds


WORDS = [
    "yes",
    "no",
    "-1",
    "private",
    "ferry",
    "300",
    "mph",
    "DE",
    "zone",
    "@",
    "Mo",
    " AND ",
    "weight>",
    *"07:;|., PTHM٣²İ",
]
VALUES = st.text() | st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map("".join)
VEHICLES = st.sampled_from([CAR, Vehicle("taxi"), Vehicle("van", 3, 7.5)])


class WatchedTags(dict):
    """Fails if a key is read that the OSM reader would have filtered out."""

    def __contains__(self, key):
        assert WAY_KEY.fullmatch(key)
        return super().__contains__(key)

    def get(self, key, default=None):
        return self[key] if key in self else default  # noqa: SIM401


@given(
    st.dictionaries(st.from_regex(WAY_KEY, fullmatch=True), VALUES), st.sampled_from(ROAD_CLASSES), VEHICLES
)
def test_any_tags_give_usable_rules(tags, highway, vehicle):
    rules = way_rules(WatchedTags(tags, highway=highway), vehicle)
    for side in filter(None, rules[1:3] if rules else ()):
        assert 1 <= side.speed_kph <= 200
        assert 0 <= side.lanes <= 20
