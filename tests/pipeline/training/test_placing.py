import numpy as np
import pytest
from support.maps import ascii_map, point

from roadclock.data.trips.kinds import Traces
from roadclock.pipeline.training.placing import place
from roadclock.routing.graph import RoadGraph

ROADS = ascii_map("A---------B---------C", ["AB", "BC"], metres_per_char=100)


def placed(metres):
    """A trace with a fix each 10 s, so far along the road."""
    (lat, west), (_, east) = point(ROADS, "A"), point(ROADS, "C")
    lon, count = west + (east - west) * np.array(metres) / 2000, len(metres)
    ids = np.array(["1"], object), np.zeros(1, np.int64), np.array([0, count])
    return place(
        RoadGraph.build(ROADS), Traces(*ids, np.full(count, lat), lon, 1.8e9 + 10.0 * np.arange(count))
    )


def test_a_stop_on_the_way_is_road_time_and_standing_at_the_ends_is_not():
    moving = list(range(50, 2000, 100))
    trips, legs = placed([50] * 30 + moving[:10] + [950] * 6 + moving[10:] + [1950] * 30)
    assert legs.duration_s.sum() == 190 + 60
    assert (legs.paths.shares() * ROADS.edges.length_m[legs.paths.edges]).sum() == pytest.approx(
        1900, rel=0.01
    )
    assert len(legs.draw) > 3 and set(legs.draw) == set(trips.trip_hash)
    assert trips.duration_s == [850] and trips.driven.found.all()


def test_a_parked_vehicle_gives_no_legs():
    assert len(placed([500, 503, 498, 505]).legs.draw) == 0
