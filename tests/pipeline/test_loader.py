import numpy as np
import pytest
from support.costs import Formula, model_of, route_between
from support.maps import ascii_map
from support.random_maps import grid_town

from roadclock.data import CostError
from roadclock.pipeline import attach_costs
from roadclock.routing.search.heuristics import ALGORITHMS

STREET = ascii_map("A---B---C", {"AB": {"name": "Mill Lane"}, "BC": {}})


def knots_s(model):
    costs = model.router.costs.usual
    return costs.low_s + costs.step_s * costs.levels.astype(float)


def test_profiles_keep_the_predictions():
    roads = grid_town()
    table = np.random.default_rng(0).uniform(10, 200, (168, roads.edge_count))
    model = model_of(roads, lambda edges, hour: table[int(hour[0])])
    assert knots_s(model) == pytest.approx(table, abs=0.002)
    assert model.info()["fifo"]["largest_repair_s"] == 0


def test_a_cost_that_falls_too_fast_is_repaired_and_reported():
    model = model_of(
        STREET, lambda edges, hour: np.where((hour == 167) & (edges.name == "Mill Lane"), 9000, 20)
    )
    fifo, knots = model.info()["fifo"], knots_s(model)
    assert (fifo["repaired_edges"], fifo["largest_repair_s"]) == (2, 9000 - 3620)
    assert "Mill Lane" in fifo["largest_repair_edge"]
    assert (knots - np.roll(knots, -1, axis=0)).max() <= 3600


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_an_impossible_cost_names_its_edge(bad):
    with pytest.raises(CostError, match=r"Mill Lane, way 1, node 6\d to 6\d\) on Tuesday 08:00"):
        model_of(STREET, lambda edges, hour: np.where((hour == 32) & (edges.name == "Mill Lane"), bad, 5))


def test_a_negative_turn_delay_is_refused():
    with pytest.raises(CostError, match="turn_delays_s_"):
        attach_costs(STREET, Formula(lambda edges, hour: 1, [-1] * 9))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_free_detour_is_found(algorithm):
    model = model_of(grid_town(), lambda edges, hour: np.where(edges.name == "Street 3", 60, 0))
    assert route_between(model, "v", "B", algorithm=algorithm).drive_s == 0


def test_one_free_edge_leaves_the_haversine_bound_useful():
    model = model_of(grid_town(), lambda edges, hour: edges.free_flow_s * (edges.index != 0))
    settled = [route_between(model, "v", "B", algorithm=name).legs[0].settled for name in ("astar", "ucs")]
    assert settled[0] < settled[1] / 2
