"""Cheapest paths on any graph, given as a function from a state to its successors.

States need only be hashable, and the graph may be implicit or infinite.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from ..data.errors import CostError, LimitError, NoRoute

State = TypeVar("State", bound=Hashable)
Successors = Callable[[State], Iterable[tuple[State, float]]]


@dataclass(frozen=True)
class Plan(Generic[State]):
    """A cheapest path from the start to a goal, both included."""

    path: list[State]
    cost: float
    pops: int  # entries taken from the queue, stale ones too


class SearchEvent(NamedTuple):
    """One step of a search, as `trace` receives it. `cost` is that of the path from the start to `state`.

    An entry is popped and expanded ("pop"), or popped and skipped because a cheaper one has replaced it
    ("stale"). A successor is queued ("offer"), or turned down because it is no improvement ("reject").
    """

    action: Literal["pop", "stale", "offer", "reject"]
    state: Any
    cost: float

    def __str__(self) -> str:
        indent = "  " if self.action in ("offer", "reject") else ""
        return f"{indent}{self.action} {self.state} at {self.cost}"


def uniform_cost_search(
    start: State,
    is_goal: Callable[[State], bool],
    successors: Successors[State],
    *,
    trace: Callable[[SearchEvent], object] | None = None,
    budget: int | None = None,
) -> Plan[State]:
    """Dijkstra's algorithm: `a_star_search` with no heuristic."""
    return a_star_search(start, is_goal, successors, lambda _: 0, trace=trace, budget=budget)


def a_star_search(
    start: State,
    is_goal: Callable[[State], bool],
    successors: Successors[State],
    heuristic: Callable[[State], float],
    *,
    trace: Callable[[SearchEvent], object] | None = None,
    budget: int | None = None,
) -> Plan[State]:
    """The cheapest path to any goal. `successors(state)` yields (state, cost); an infinite cost is no step.

    The heuristic must never overestimate. It need not be consistent, since a state that is reached again
    more cheaply is expanded again. `trace` is called with each SearchEvent. Raises NoRoute if no goal can
    be reached, CostError at a negative cost, and LimitError if `budget` pops find no goal.
    """
    best: dict[State, float] = {start: 0}
    parent: dict[State, State] = {}
    ticket = itertools.count(1)  # breaks ties in order of arrival, so that states are never compared
    queue: list[tuple[float, int, float, State]] = [(0, 0, 0, start)]
    pops = 0
    while queue:
        if budget is not None and pops >= budget:
            raise _over_budget(budget)
        _, _, cost, state = heappop(queue)
        pops += 1
        is_stale = cost > best[state]
        if trace:
            trace(SearchEvent("stale" if is_stale else "pop", state, cost))
        if is_stale:
            continue
        if is_goal(state):
            return Plan(_path_to(state, parent), cost, pops)
        for successor, step_cost in successors(state):
            if not step_cost >= 0:
                raise _bad_step(state, successor, step_cost)
            offer = cost + step_cost
            improves = offer < best.get(successor, math.inf)
            if trace:
                trace(SearchEvent("offer" if improves else "reject", successor, offer))
            if improves:
                best[successor], parent[successor] = offer, state
                if (left := _estimate(heuristic, successor)) < math.inf:
                    heappush(queue, (offer + left, next(ticket), offer, successor))
    raise _no_route(start, len(best))


def bellman_ford_search(
    start: State,
    is_goal: Callable[[State], bool],
    successors: Successors[State],
    *,
    budget: int | None = None,
) -> Plan[State]:
    """The cheapest path on a finite graph whose costs may be negative, by NetworkX's Bellman-Ford.

    `pops` counts the reachable states. A negative cycle is a CostError that names it.
    """
    import networkx as nx

    states, steps = _explore(start, successors, budget)
    graph = nx.DiGraph()
    graph.add_node(0)
    graph.add_weighted_edges_from((*step, cost) for step, cost in steps.items())
    try:
        found: Any = nx.single_source_bellman_ford(graph, 0)
    except nx.NetworkXUnbounded:
        cycle = " -> ".join(repr(states[number]) for number in _negative_cycle(steps))
        raise CostError(f"The cycle {cycle} has a negative cost, so no path is the cheapest.") from None
    costs, paths = found
    goals = [number for number, state in enumerate(states) if is_goal(state)]
    if not goals:
        raise _no_route(start, len(states))
    goal = min(goals, key=costs.__getitem__)
    return Plan([states[number] for number in paths[goal]], costs[goal], len(states))


def _explore(
    start: State, successors: Successors[State], budget: int | None
) -> tuple[list[State], dict[tuple[int, int], float]]:
    """Number the reachable states, and keep the cheapest step between each two."""
    states, numbers = [start], {start: 0}
    steps: dict[tuple[int, int], float] = {}
    for number, state in enumerate(states):  # which grows as it is read
        if budget is not None and number >= budget:
            raise _over_budget(budget)
        for successor, cost in successors(state):
            if not cost > -math.inf:
                raise _bad_step(state, successor, cost)
            if cost < math.inf:
                step = (number, numbers.setdefault(successor, len(states)))
                steps[step] = min(cost, steps.get(step, cost))
                if len(numbers) > len(states):
                    states.append(successor)
    return states, steps


def _negative_cycle(steps: dict[tuple[int, int], float]) -> list[int]:
    """Relax the steps until the parents form a cycle, which is then negative.

    NetworkX detects such cycles reliably, but its `find_negative_cycle` can fail, or return a harmless one.
    """
    best: dict[int, float] = {0: 0}
    parent: dict[int, int] = {}
    latest = 0
    for _ in range(len(steps) + 1):
        for (state, successor), cost in steps.items():
            if state in best and best[state] + cost < best.get(successor, math.inf):
                best[successor], parent[successor], latest = best[state] + cost, state, successor
        trail, state = {}, latest
        while state in parent and state not in trail:
            trail[state], state = len(trail), parent[state]
        if state in trail:
            return [state, *reversed(list(trail)[trail[state] :])]
    raise CostError("A cycle costs less than nothing through rounding alone. Use whole numbers or fractions.")


def _estimate(heuristic: Callable[[State], float], state: State) -> float:
    """A negative estimate is raised to zero: at a goal, it would let a dearer path leave the queue first."""
    left = heuristic(state)
    if left != left:
        raise CostError(f"The heuristic gives NaN for {state!r}. Return 0 where nothing is known.")
    return max(left, 0)


def _path_to(state: State, parent: dict[State, State]) -> list[State]:
    path = [state]
    while path[-1] in parent:
        path.append(parent[path[-1]])
    return path[::-1]


def _bad_step(state: Hashable, successor: Hashable, cost: float) -> CostError:
    is_negative = -math.inf < cost < 0
    cure = "Use bellman_ford_search for negative costs." if is_negative else "Give it a finite cost."
    return CostError(f"The step from {state!r} to {successor!r} costs {cost}. {cure}")


def _no_route(start: Hashable, reached: int) -> NoRoute:
    return NoRoute(f"No goal can be reached from {start!r} ({reached:,} states were seen).")


def _over_budget(budget: int) -> LimitError:
    return LimitError(f"The search used up its budget of {budget:,} pops. Raise it, or check the goal test.")
