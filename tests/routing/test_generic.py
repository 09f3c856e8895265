import math
import subprocess
import sys

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadclock.data.errors import CostError, LimitError, NoRoute
from roadclock.routing.generic import a_star_search, bellman_ford_search, uniform_cost_search

SEARCHES = [uniform_cost_search, bellman_ford_search]
TWO_WAY = {"SA": 1, "SB": 4, "AB": 1, "AC": 5, "BC": 1, "BG": 8, "CG": 2}
PLACES = {"S": (0, 0), "A": (1, 0), "B": (1, 1), "C": (2, 1), "G": (2, 3)}


def one_way(costs):
    return lambda state: [(to, cost) for (origin, to), cost in costs.items() if origin == state]


def two_way(costs):
    return one_way(costs | {step[::-1]: cost for step, cost in costs.items()})


def is_g(state):
    return state == "G"


def test_ucs_takes_six_pops_of_which_the_fifth_is_stale():
    events = []
    plan = uniform_cost_search("S", is_g, two_way(TWO_WAY), trace=events.append)
    assert (plan.path, plan.cost, plan.pops) == (list("SABCG"), 5, 6)
    pops = [str(event) for event in events if event.action in ("pop", "stale")]
    assert pops == ["pop S at 0", "pop A at 1", "pop B at 2", "pop C at 3", "stale B at 4", "pop G at 5"]
    assert ("reject", "S", 2) in events


def test_a_star_takes_five_pops():
    plan = a_star_search("S", is_g, two_way(TWO_WAY), lambda state: math.dist(PLACES[state], PLACES["G"]))
    assert (plan.path, plan.cost, plan.pops) == (list("SABCG"), 5, 5)


def test_the_goal_is_tested_when_popped_not_when_generated():
    events = []
    costs = {"SA": 1, "SB": 5, "SC": 15, "AG": 10, "BG": 5, "CG": 5}
    plan = uniform_cost_search("S", is_g, one_way(costs), trace=events.append)
    assert (plan.path, plan.cost) == (list("SBG"), 10)
    assert [event.cost for event in events if event[:2] == ("offer", "G")] == [11, 10]


def test_an_inconsistent_heuristic_reopens_a_state():
    costs = {"SA": 1, "SB": 1, "AC": 1, "BC": 2, "CG": 3}
    plan = a_star_search("S", is_g, one_way(costs), lambda state: 4 * (state == "A"))
    assert (plan.path, plan.cost) == (list("SACG"), 5)


def test_a_negative_estimate_at_the_goal_does_not_end_the_search_early():
    plan = a_star_search("S", is_g, one_way({"SG": 5, "SA": 1, "AG": 1}), lambda state: -9 * is_g(state))
    assert plan.cost == 2


def test_a_nan_estimate_is_an_error():
    with pytest.raises(CostError, match="NaN for 'G'"):
        a_star_search("S", is_g, one_way({"SG": 1}), lambda state: math.nan)


def test_an_infinite_graph_with_many_goals():
    plan = uniform_cost_search(1, lambda n: n % 50 == 0, lambda n: [(n + 1, 1), (2 * n, 1)])
    assert (plan.path[-1], plan.cost) == (50, 7)


@pytest.mark.parametrize("search", SEARCHES)
def test_states_need_not_be_comparable(search):
    left, right = object(), frozenset()
    steps = {None: [(left, 1), (right, 1)], left: [("G", 2)], right: [("G", 1)], "G": []}
    assert search(None, is_g, steps.get).path == [None, right, "G"]


@pytest.mark.parametrize("search", SEARCHES)
def test_the_start_may_be_a_goal(search):
    plan = search("G", is_g, one_way({}))
    assert (plan.path, plan.cost, plan.pops) == (["G"], 0, 1)


@pytest.mark.parametrize("search", SEARCHES)
def test_an_unreachable_goal(search):
    with pytest.raises(NoRoute, match="from 'S'"):
        search("S", is_g, two_way({"SA": 0, "AG": math.inf}))


@pytest.mark.parametrize("search", SEARCHES)
def test_a_budget_stops_a_runaway(search):
    with pytest.raises(LimitError, match="budget of 100 pops"):
        search(0, is_g, lambda n: [(n + 1, 1)], budget=100)


def test_a_budget_that_just_suffices():
    assert uniform_cost_search("S", is_g, two_way(TWO_WAY), budget=6).cost == 5


@pytest.mark.parametrize("cost", [-1, math.nan, -math.inf])
def test_a_bad_cost_names_the_step(cost):
    with pytest.raises(CostError, match=f"from 'A' to 'G' costs {cost}"):
        uniform_cost_search("S", is_g, one_way({"SA": 1, "AG": cost}))


def test_bellman_ford_takes_negative_costs():
    plan = bellman_ford_search("S", is_g, one_way({"SG": 1, "SA": 4, "AG": -5}))
    assert (plan.path, plan.cost) == (list("SAG"), -1)


def test_bellman_ford_names_a_negative_cycle():
    with pytest.raises(CostError, match=r"'A' -> 'B' -> 'A'|'B' -> 'A' -> 'B'"):
        bellman_ford_search("S", is_g, one_way({"SA": 1, "AB": 1, "BA": -2, "BG": 1}))


def random_graphs(lowest_cost):
    steps = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(lowest_cost, 9)), min_size=8)
    return steps.map(graph_of)


def graph_of(steps):
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from([*steps, (0, 6, 99)])
    return graph


def successors_in(graph):
    return lambda state: [(to, cost) for _, to, cost in graph.out_edges(state, data="weight")]


@given(random_graphs(0), st.lists(st.floats(0, 1), min_size=7, max_size=7))
def test_all_searches_agree_with_networkx(graph, shares):
    left = nx.single_source_dijkstra_path_length(graph.reverse(), 6)
    problem = (0, lambda state: state == 6, successors_in(graph))
    plans = [search(*problem) for search in SEARCHES]
    plans.append(a_star_search(*problem, lambda n: left[n] * shares[n] if n in left else math.inf))
    for plan in plans:
        assert plan.cost == left[0] == nx.path_weight(graph, plan.path, "weight")


@given(random_graphs(-4))
def test_bellman_ford_gives_a_path_or_a_truly_negative_cycle(graph):
    try:
        plan = bellman_ford_search(0, lambda state: state == 6, successors_in(graph))
    except CostError as error:
        cycle = [int(word) for word in str(error).split() if word.isdigit()]
        assert cycle[0] == cycle[-1]
        assert nx.path_weight(graph, cycle, "weight") < 0
    else:
        paths = nx.all_simple_paths(nx.DiGraph(graph), 0, 6)
        assert plan.cost == min(nx.path_weight(graph, path, "weight") for path in paths)


def test_importing_the_search_loads_no_library():
    code = "import sys, roadclock.routing.generic; sys.exit(bool({'numpy', 'networkx'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
