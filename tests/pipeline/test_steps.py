"""Roundabouts, ramps, merges and forks."""

import pytest
from support.costs import model_of, route_between
from support.maps import ascii_map

ONE_WAY = {"oneway": "yes"}
RING = model_of(
    ascii_map(
        """
              N
              |
              n
            p   q-Q
        W-w       e-E
            r   t
              s
              |
              S
        """,
        ways={
            "steqnp": {"junction": "roundabout", "name": "East Side"},
            "pwrs": {"junction": "roundabout", "name": "West Side"},
            "Ss": {},
            "eE": {"name": "East Road"},
            "Nn": ONE_WAY,
            "wW": {"name": "West Road"},
            "WN": {},
            "qQ": {"highway": "service"},
        },
        metres_per_char=8,
    )
)
MOTORWAY, LINK = {"highway": "motorway"}, {"highway": "motorway_link"} | ONE_WAY
INTERCHANGE = model_of(
    ascii_map(
        """
        A-----B-----------C-----D-----E
                  F   G             H
        I-----J-----K-----------------L
        """,
        ways={"ABCDE": MOTORWAY, "DH": MOTORWAY, "BFK": LINK, "KGC": LINK, "AIJKLHE": {"highway": "primary"}},
    )
)


def instructions(model, start, end):
    return [step.instruction for step in route_between(model, start, end).steps][1:]


@pytest.mark.parametrize(("end", "number", "turn"), [("E", 1, "right"), ("W", 2, "left")])
def test_a_roundabout_is_one_step_that_counts_only_the_ways_out(end, number, turn):
    _, ring, leaving = route_between(RING, "S", end).steps
    assert (ring.instruction, ring.turn) == (f"roundabout, exit {number}", turn)
    assert (leaving.kind, leaving.exit) == ("exit roundabout", number)


def test_a_trip_that_starts_or_ends_on_a_roundabout_counts_no_exits():
    assert instructions(RING, "S", "q") == ["roundabout"]
    assert instructions(RING, "t", "W") == ["exit roundabout"]


def test_ramps_merges_and_forks():
    assert instructions(INTERCHANGE, "A", "K") == ["off ramp, slight right"]
    assert instructions(INTERCHANGE, "J", "E") == [
        "on ramp, slight left",
        "merge, slight left",
        "fork, slight left",
    ]
    assert instructions(INTERCHANGE, "A", "H") == ["fork, slight right"]
