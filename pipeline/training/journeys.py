"""The trips from A to B in what a fleet drove. ETAs are learned from these and scored on these alone."""

from collections.abc import Iterator

import numpy as np

from ...data.arrays import owners
from ...data.geometry import haversine_m
from ...data.threads import map_threads
from ...data.trips.chunks import select, with_fixes
from ...data.trips.clocks import NightCheck
from ...data.trips.kinds import Records, Roaming, Runs, Traces, ends_of
from ...data.trips.logs.fixes import changes
from ...data.trips.logs.split import between_stops
from ...data.trips.reader import TripReader
from ...data.trips.reasons import NOT_OCCUPIED, PARKED, UNMATCHED
from ...routing.graph import RoadGraph
from ...routing.matching.direct import direct_stretches
from ...routing.matching.matcher import steps_m

_WANDERING = 2.5  # a trace that is this many times as long as the straight line is hardly going there
_HALT_S = 100.0  # in such a trace, standing for longer than at a red light is likely a pick-up
_STEP_S = 30.0  # closer fixes would add their noise to its length
_TRACES_A_TASK = 200


def journeys(
    reader: TripReader, graph: RoadGraph, jobs: int, *, with_roaming: bool = False
) -> Iterator[Records | Traces]:
    """The reader's trips, with traces cut at long stops and where they wander.

    `Roaming` is always set aside in the reader's account, and is given all the same `with_roaming`.
    """
    nights = NightCheck(graph.network.zone)
    for chunk in reader:
        if isinstance(chunk, Roaming):
            reader.set_aside(chunk.row, NOT_OCCUPIED)
            yield from [chunk] * with_roaming
            continue
        for trips in [chunk] if isinstance(chunk, Records) else _from_a_to_b(reader, graph, chunk, jobs):
            if len(trips.row):
                nights.note(ends_of(trips))
                yield trips
    reader.check_clock(nights)


def _from_a_to_b(reader: TripReader, graph: RoadGraph, traces: Traces, jobs: int) -> list[Traces]:
    if not isinstance(traces, Runs):
        traces = reader.divide(traces, *between_stops(traces), PARKED)
    wanders = _wanders(traces)
    if not wanders.any():
        return [traces]
    wandering = select(traces, wanders)
    wandering = reader.divide(wandering, *between_stops(wandering, _HALT_S), PARKED)

    def stretches(start: int) -> np.ndarray:
        some = select(wandering, np.arange(start, min(start + _TRACES_A_TASK, len(wandering.row))))
        return direct_stretches(graph, some) + wandering.first[start]

    tasks = range(0, max(len(wandering.row), 1), _TRACES_A_TASK)
    first, last = np.hstack(map_threads(stretches, tasks, jobs))
    return [select(traces, ~wanders), reader.divide(wandering, first, last, UNMATCHED)]


def _wanders(traces: Traces) -> np.ndarray:
    """Which traces to cut further.

    Where most of the driving wanders, as when cabs cruise, no trace's ends mean anything. Elsewhere a trip
    that the fleet has marked as one keeps its detours.
    """
    spaced = changes(traces.time_s // _STEP_S)
    spaced[traces.first[:-1]] = spaced[traces.first[1:] - 1] = True
    coarse, ends = with_fixes(traces, spaced), traces.ends()
    length_m = np.bincount(owners(coarse.first), steps_m(coarse.first, coarse.lat, coarse.lon))
    wanders = length_m > _WANDERING * haversine_m(*ends[2:6])
    if ends.duration_s[wanders].sum() > ends.duration_s.sum() / 2:
        return np.ones(len(wanders), bool)
    return wanders & isinstance(traces, Runs)
