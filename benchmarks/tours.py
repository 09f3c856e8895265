"""The figures of docs/dispatch.md: sums of real trips, and tours against all orders and against PyVRP."""

import functools
import itertools
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyvrp
from real import CITIES, Row, model, print_sections, queries

from roadclock import Tour
from roadclock.models.eta.predict import Adjustment
from roadclock.models.eta.sums import possible_durations_s
from roadclock.pipeline.engine.progress import Progress
from roadclock.pipeline.tours.stops import read_stops
from roadclock.pipeline.tours.timing import Job

TOURED = ("Manhattan", "Porto")
WINDOWS = ("none", "planted", "random")
DAYS = 10  # for each city and kind of window
SOLVER_ITERATIONS = 1000

Rank = tuple[int, float]  # late stops; and the length, with lateness counted tenfold


def sums() -> Iterator[Row]:
    """Random sets of test trips from one day, each timed from its own departure."""
    yield "City", "Trips", "Within the 80% interval", "Median ETA / realised", "Sum of ETAs / realised"
    for city, count in itertools.product(CITIES, (5, 20)):
        calibrations, trips = model(city).engine.calibrations, model(city).predict(queries(city))
        quantiles, random = calibrations.planned.quantiles, np.random.default_rng(0)
        trips = trips.assign(spread=np.log(trips.eta_high_s / trips.eta_s) / quantiles[90]).dropna()
        by_day = trips.groupby(trips.depart.str[:10])[["eta_s", "spread", "duration_s"]]
        days, found = [day.to_numpy() for _, day in by_day if len(day) >= count], []
        for day in itertools.islice(itertools.cycle(days), 4000):
            chosen = random.choice(day, count, replace=False)
            possible_s = sum(
                possible_durations_s(quantiles, eta_s, spread, number, calibrations.day_correlation)
                for number, (eta_s, spread, _) in enumerate(chosen)
            )
            found.append([*np.quantile(possible_s, [0.1, 0.5, 0.9]), chosen[:, 0].sum()] / chosen[:, 2].sum())
        low, median, high, plain = np.transpose(found)
        inside = np.mean((low <= 1) & (high >= 1))
        yield city, str(count), f"{inside:.1%}", f"{np.median(median):.3f}", f"{np.median(plain):.3f}"


def few_stops() -> Iterator[Row]:
    yield "City", "Stops", "Days", "Days on which another order is better", "By at most"
    for (count, days), city in itertools.product(((7, 4), (9, 4)), TOURED):
        excess = []
        for windows, seed in itertools.product(WINDOWS, range(days)):
            stops, depart = random_day(city, count, windows, seed)
            found = rank(model(city).tour(stops, depart=depart, back=True))
            best = best_of_all(city, stops, depart, found)
            excess.append(found[1] / best[1] - 1 if found[0] == best[0] else np.inf)
        beaten = np.count_nonzero(np.array(excess) > 1e-6)
        yield city, str(count), str(len(excess)), str(beaten), f"{max(excess):.2%}"


def sixty_stops() -> Iterator[Row]:
    yield (
        *("City", "Windows", "Late stops a day", "PyVRP's", "Days on which both meet all"),
        *("Length on those", "PyVRP's", "Seconds, mean and most"),
    )
    for city, windows in itertools.product(TOURED, WINDOWS):
        model(city).tour(random_day(city, 12, "none", 0)[0])  # loads the kernels
        days = []
        for seed in range(DAYS):
            (stops, depart), start = random_day(city, 60, windows, seed), time.process_time()
            ours = model(city).tour(stops, depart=depart, back=True)
            spent_s, theirs = time.process_time() - start, best_by_solver(city, stops, depart)
            days.append((len(ours.late), len(theirs.late), ours.eta_s / 60, theirs.eta_s / 60, spent_s))
        late, minutes, spent_s = np.split(np.array(days), [2, 4], axis=1)
        met = minutes[~late.any(axis=1)]
        yield (
            *(city, windows, *(f"{each:.2f}" for each in late.mean(axis=0)), f"{len(met)} of {DAYS}"),
            *(f"{each.mean():.0f} min" if len(each) else "" for each in met.T),
            f"{spent_s.mean():.1f}, {spent_s.max():.1f}",
        )


def random_day(city: str, count: int, windows: str, seed: int) -> tuple[pd.DataFrame, pd.Timestamp]:
    """Stops where test trips ended, of which half have a window: a sixth as long as the day, or a quarter.

    Planted windows lie around the arrivals of a driver who always takes the nearest stop, so all can be met.
    """
    random, trips = np.random.default_rng(seed), queries(city)
    chosen = trips.sample(count + 1, random_state=seed, ignore_index=True)
    stops = pd.DataFrame({"lat": chosen.dest_lat, "lon": chosen.dest_lon})
    stops["service_s"] = 60 * random.integers(1, 6, count + 1)
    depart = pd.Timestamp(chosen.depart[0][:10]) + pd.Timedelta(minutes=random.integers(6 * 60, 10 * 60))
    if windows == "none":
        return stops, depart
    eta_s, order = seconds_between(city, stops, depart), [0]
    while len(order) <= count:
        order.append(min(set(stops.index) - set(order), key=eta_s[order[-1]].__getitem__))
    driven = model(city).tour(stops.iloc[order], depart=depart, order="given")
    length, share = pd.Timedelta(seconds=driven.eta_s), random.random(count + 1)
    width = length / (6 if windows == "planted" else 4)
    if windows == "planted":
        earliest = driven.stops.arrive.sort_index().dt.tz_localize(None) - share * width
    else:
        earliest = pd.Series(depart + share * (length - width))
    earliest = earliest.where((random.random(count + 1) < 0.5) & (stops.index > 0))
    return stops.assign(earliest=earliest, latest=earliest + width), depart


def seconds_between(city: str, stops: pd.DataFrame, depart: pd.Timestamp) -> np.ndarray:
    return model(city).matrix(stops[["lat", "lon"]].to_numpy(), depart=depart, jobs=1).eta_s


def rank(tour: Tour) -> Rank:
    return len(tour.late), tour.eta_s + 10 * tour.stops.late_s.sum()


def best_of_all(city: str, stops: pd.DataFrame, depart: pd.Timestamp, best: Rank) -> Rank:
    """Times every order as `order="given"` does, but gives up on one that can no longer beat `best`."""
    engine, leave = model(city).engine, model(city).clock.resolve(depart)
    job = Job(engine, read_stops(stops, engine.network, leave, None), leave, True, Adjustment())
    hours = pd.date_range(depart, periods=13, freq="20min")
    quickest_s = np.min([seconds_between(city, stops, hour) for hour in hours], axis=0)
    np.fill_diagonal(quickest_s, np.inf)

    @functools.cache
    def least_s(here: int, rest: frozenset[int]) -> float:
        """The rest of the tour if each leg took its least ETA of those hours, and none waited."""
        onward = (quickest_s[here, k] + job.stops.service_s[k] + least_s(k, rest - {k}) for k in rest)
        return min(onward, default=quickest_s[here, 0])

    def extend(left: Progress, here: int, rest: frozenset[int], late: int, late_s: float) -> None:
        nonlocal best
        for stop in rest or [job.finish]:
            call, others = job.go_on(left, here, stop), rest - {stop}
            late_now, late_now_s = late + (call.late_s > 0), late_s + call.late_s
            cost_s = call.left.median_s + 10 * late_now_s
            if not rest:
                best = min(best, (late_now, cost_s))
            elif (late_now, cost_s + 0.9 * least_s(stop, others)) < best:
                extend(call.left, stop, others, late_now, late_now_s)

    extend(job.set_out().left, 0, frozenset(range(1, job.finish)), 0, 0.0)
    return best


def best_by_solver(city: str, stops: pd.DataFrame, depart: pd.Timestamp) -> Tour:
    """The best, in hindsight, of PyVRP's plans on the first matrix, on the day's mean, and on that padded."""
    matrices = [seconds_between(city, stops, depart + pd.Timedelta(hours=hours)) for hours in (0, 2, 4, 6)]
    matrices[1:] = [np.mean(matrices, axis=0) * padding for padding in (1, 1.1, 1.2)]
    orders = (solve(stops, depart, eta_s) for eta_s in matrices)
    tours = (model(city).tour(stops.iloc[order], depart=depart, order="given", back=True) for order in orders)
    return min(tours, key=rank)


def solve(stops: pd.DataFrame, depart: pd.Timestamp, eta_s: np.ndarray) -> list[int]:
    """PyVRP's order for one vehicle that leaves at the departure and is to be back soonest."""
    times = stops.reindex(columns=["earliest", "latest"]).astype("datetime64[ns]")
    window_s = ((times - depart) / pd.Timedelta(seconds=1)).fillna({"earliest": 0, "latest": 10**6}).clip(0)
    terms = np.c_[stops.service_s, window_s].round().astype(int).tolist()
    clients = [
        pyvrp.Client(at, service_duration=service_s, tw_early=earliest_s, tw_late=latest_s)
        for at, (service_s, earliest_s, latest_s) in enumerate(terms)
    ]
    van = pyvrp.VehicleType(start_late=0, unit_distance_cost=0, unit_duration_cost=1)
    places, seconds = (
        [pyvrp.Location(*point) for point in stops[["lon", "lat"]].to_numpy()],
        eta_s.round().astype(int),
    )
    data = pyvrp.ProblemData(places, clients[1:], [pyvrp.Depot(0)], [van], [seconds], [seconds])
    (route,) = pyvrp.solve(data, pyvrp.stop.MaxIterations(SOLVER_ITERATIONS), display=False).best.routes()
    return [0, *(visit.idx + 1 for visit in route if visit.is_client())]


if __name__ == "__main__":
    print_sections(sums, few_stops, sixty_stops)
