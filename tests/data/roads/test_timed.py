"""From conditional tags to the hours at which a road is closed."""

import numpy as np
import pytest
from support.costs import model_of
from support.maps import ascii_map, edge

NO = "motor_vehicle:conditional"


def closed_at(tags, times, name="AB", **reading):
    model = model_of(roads := ascii_map("A-B-C", {"AB": tags, "BC": {}}, reading=reading))
    return [bool(np.isinf(model.edge_seconds(time)[edge(roads, name)])) for time in times]


@pytest.mark.parametrize(
    ("tags", "closed", "opened"),
    [
        (
            {NO: "no @ (Mo-Fr 07:00-09:00)"},
            ["mon 07:00", "fri 08:59"],
            ["mon 06:59", "fri 09:00", "sat 08:00"],
        ),
        ({NO: "no @ 22:00-06:00"}, ["sun 23:00", "mon 00:00", "mon 05:59"], ["mon 06:00", "sun 21:59"]),
        ({NO: "no @ (Mo 07:00-09:00; Sa 10:00-12:00)"}, ["mon 08:00", "sat 11:00"], ["mon 11:00"]),
        ({NO: "no @ (Mo-Fr); yes @ (We)"}, ["tue 12:00"], ["wed 12:00", "sun 12:00"]),
        ({"access": "no", NO: "yes @ (06:00-10:00)"}, ["tue 12:00"], ["tue 08:00"]),
        ({"access:conditional": "no @ (Su)", "motorcar": "yes"}, [], ["sun 12:00"]),
        ({"hgv:conditional": "no @ (Su)"}, [], ["sun 12:00"]),
        ({NO: "no @ (Su AND weight>7.5)"}, [], ["sun 12:00"]),
        ({NO: "no @ (Nov-Mar)"}, ["2027-03-31 23:59", "2031-12-01 12:00"], ["2027-04-01 00:00"]),
        (
            {NO: "no @ (2027 Mar 01-2027 Mar 05)"},
            ["2027-03-05 12:00"],
            ["2027-03-06 12:00", "2028-03-03 12:00"],
        ),
        (
            {NO: "no @ (Mo-Fr 07:00-09:00; PH off)"},
            ["2027-06-09 07:00"],
            ["2027-06-10 08:00", "2027-06-09 09:00"],
        ),
        ({NO: "no @ (sunset-sunrise)"}, ["2027-12-21 18:00"], ["2027-06-21 20:00"]),
    ],
)
def test_a_road_is_closed_at_the_hours_on_its_sign(tags, closed, opened):
    assert closed_at(tags, closed + opened) == [True] * len(closed) + [False] * len(opened)


def test_a_weight_limit_at_night_binds_only_a_heavier_vehicle():
    tags, times = {"maxweight:conditional": "3.5 @ (22:00-06:00)"}, ["mon 23:00", "mon 12:00"]
    assert closed_at(tags, times, weight_t=5) == [True, False]
    assert closed_at(tags, times, weight_t=3) == [False, False]


def test_a_street_that_changes_its_direction():
    tags, times = {"oneway": "yes", "oneway:conditional": "-1 @ (16:00-19:00)"}, ["mon 08:00", "mon 17:00"]
    assert closed_at(tags, times, "AB") == [False, True]
    assert closed_at(tags, times, "BA") == [True, False]


def test_what_cannot_be_read_is_counted_and_never_holds():
    ways = {"AB": {NO: "no @ snow"}, "BC": {NO: "no @ (on market days)"}, "CD": {"maxspeed": "fast"}}
    roads = ascii_map("A-B-C-D", ways)
    assert roads.unread == {"conditions": 2, "speed_limits": 1} and not len(roads.timed.edge)
