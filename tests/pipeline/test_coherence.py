"""An ETA never contradicts its cost."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from support import planted
from support.town import trained_town

from roadclock.data.errors import NoRoute

ENDS = [((row[0], row[1]), (row[2], row[3])) for row in planted.queries(60, seed=3).to_numpy()]


@pytest.mark.parametrize("heading", [None, 90])
def test_a_route_shows_the_three_parts_of_its_eta(heading):
    for ends in ENDS:
        route = trained_town().route(*ends, depart="tue 08:10", heading=heading)
        driving_s = route.eta_s - route.start_s - route.end_s
        assert min(route.start_s, route.end_s) >= 0
        assert driving_s == pytest.approx(route.drive_s, rel=0.4)


@pytest.mark.parametrize("heading", [None, 200])
def test_a_higher_cost_never_gives_a_lower_eta(heading):
    model, dearer = trained_town(), 0
    ways = np.unique(model.network.edge_table().way_id)
    others = [model.avoiding(ways=ways[first::5].tolist()) for first in range(3)]
    for ends in ENDS:
        options = {"depart": "2027-03-02 17:20", "heading": heading}
        routes = [model.route(*ends, prefer=each, **options) for each in ("fastest", "shortest")]
        routes += model.alternatives(routes[0])
        for other in others:
            with contextlib.suppress(NoRoute):
                routes.append(other.route(*ends, **options))
        routes.sort(key=lambda route: route.drive_s)
        for field in ("eta_s", "eta_low_s", "eta_high_s"):
            assert np.diff([getattr(route, field) for route in routes]).min() > -1e-6
        dearer += routes[-1].drive_s > routes[0].drive_s + 1
    assert dearer > 50


@pytest.mark.parametrize("first", ["2027-01-08 06:00", "2027-03-27 12:00"], ids=["trained", "clocks change"])
def test_from_minute_to_minute_the_eta_follows_the_cost(first):
    depart = pd.date_range(first, periods=24 * 60, freq="min", tz="UTC")
    for _, trip in planted.queries(8, seed=4).iterrows():
        table = trained_town().predict(pd.DataFrame(trip.to_dict() | {"depart": depart}))
        assert table.eta_s.diff().min() > -60
        assert (table.eta_s.diff() - table.drive_s.diff()).abs().max() < 10


def test_the_probability_of_a_time_undoes_the_interval():
    route = trained_town().route(*ENDS[0], depart="tue 08:10")
    limits_s = 0, route.eta_low_s, route.eta_high_s, 1e6
    assert [route.probability_within(each) for each in limits_s] == pytest.approx([0, 0.1, 0.9, 1])
