import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import BayesianRidge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import planted
from support.random_maps import grid_town

from roadclock.data.clock import HOUR_S
from roadclock.data.errors import InputError
from roadclock.models.costs.adapter import SklearnRegressor, is_stock_regressor
from roadclock.models.costs.regressor import RoadCostRegressor, choose_flexibility
from roadclock.models.observations import Observations
from roadclock.routing.turns import LEFT, RIGHT

EDGES = planted.town().edge_table()
TUESDAY_8, TUESDAY_14, SUNDAY_8 = 32, 38, 152
either = pytest.mark.parametrize(
    "regressor",
    [RoadCostRegressor(), SklearnRegressor(HistGradientBoostingRegressor(max_iter=40, learning_rate=0.3))],
    ids=["own", "adapted"],
)


def at(regressor, hour, edges=EDGES):
    return regressor.predict(edges, np.full(len(edges), hour * HOUR_S))


def week(regressor):
    return np.array([at(regressor, hour) for hour in range(0, 168, 5)])


@either
def test_finds_the_slow_street_and_the_one_way_rush(regressor):
    fitted = clone(regressor).fit(planted.observations(6000))
    pace, slow = at(fitted, TUESDAY_14) / EDGES.free_flow_s, EDGES.name == "Street 3"
    assert pace[slow].median() > 1.4 * pace[~slow].median()

    north, south = abs(EDGES.bearing_deg) < 1, abs(EDGES.bearing_deg - 180) < 1
    rush = at(fitted, TUESDAY_8) / at(fitted, TUESDAY_14)
    assert np.median(rush[north]) == pytest.approx(2, rel=0.2)
    assert np.median(rush[south]) == pytest.approx(1, rel=0.15)
    assert np.median((at(fitted, SUNDAY_8) / at(fitted, TUESDAY_14))[north]) == pytest.approx(1, rel=0.2)


@either
@pytest.mark.parametrize("trips", [1, 20, 500])
def test_one_day_gives_sane_costs_for_every_road_all_week(regressor, trips):
    pace = week(clone(regressor).fit(planted.observations(trips, days=1))) / EDGES.free_flow_s.to_numpy()
    assert 0.5 < pace.min() <= pace.max() < 5


@either
def test_follows_the_estimator_conventions(regressor):
    with pytest.raises(NotFittedError):
        at(clone(regressor), 0)
    first, again = (clone(regressor).fit(planted.observations(300)) for _ in range(2))
    assert (week(first) == week(again)).all()
    assert (week(pickle.loads(pickle.dumps(first))) == week(first)).all()


def test_the_week_in_one_go_is_the_week_hour_by_hour():
    regressor = RoadCostRegressor().fit(planted.observations(300))
    edges = planted.town().edge_table()[5:50]
    by_hour = [regressor.predict(edges, np.full(len(edges), 3600.0 * hour)) for hour in range(168)]
    assert regressor.predict_week(edges) == pytest.approx(np.array(by_hour), rel=1e-5)


@either
def test_any_rows_may_be_asked_for_each_at_its_own_time(regressor):
    fitted = clone(regressor).fit(planted.observations(300))
    expected = [at(fitted, TUESDAY_8)[9], at(fitted, SUNDAY_8)[2]]
    assert fitted.predict(EDGES.iloc[[9, 2]], np.array([TUESDAY_8, SUNDAY_8]) * HOUR_S) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("batch_count", [1, 3])
def test_recovers_planted_costs_and_turn_delays(batch_count):
    fitted = RoadCostRegressor().fit(planted.observations(12_000, batch_count=batch_count))
    for hour in (TUESDAY_8, TUESDAY_14, SUNDAY_8):
        assert np.median(abs(np.log(at(fitted, hour) / planted.true_seconds(EDGES, hour)))) < 0.05
    assert fitted.turn_delays_s_[[RIGHT, LEFT]] == pytest.approx([3, 12], abs=1.5)


def test_meters_left_on_and_a_stormy_day_stay_out_of_the_costs():
    legs = planted.legs(6000)
    factor = np.where(legs.draw < 0.02, 40, 1) * np.where(legs.day == legs.day.min() + 1, 1.6, 1)
    spoiled = Observations(planted.town(), [legs._replace(duration_s=legs.duration_s * factor)])
    ratio = at(RoadCostRegressor().fit(spoiled), TUESDAY_14) / planted.true_seconds(EDGES, TUESDAY_14)
    assert np.median(ratio) == pytest.approx(1, abs=0.07)


def test_no_road_gets_an_impossible_speed_when_fixes_were_lost_on_it():
    legs, tunnel = planted.legs(4000), (EDGES.name == "Avenue 2").to_numpy()
    lost_s = np.bincount(
        legs.paths.owners(), (tunnel * 1.2 * EDGES.free_flow_s)[legs.paths.edges] * legs.paths.shares()
    )
    quick = Observations(planted.town(), [legs._replace(duration_s=(legs.duration_s - lost_s).clip(1))])
    assert (3.6 * EDGES.length_m.to_numpy() / week(RoadCostRegressor().fit(quick))).max() <= 130


def test_flexibility_is_chosen_only_with_enough_late_trips():
    assert choose_flexibility(planted.observations(200)) == 1
    legs = planted.legs(3000)
    uniform_s = np.bincount(legs.paths.owners(), 30 * legs.paths.shares()) + legs.turns @ planted.TURN_S
    noisy = legs._replace(
        duration_s=1 + uniform_s * np.random.default_rng(0).lognormal(0, 0.3, len(uniform_s))
    )
    assert choose_flexibility(Observations(planted.town(), [noisy])) < 1


def test_the_edges_of_another_map_are_refused():
    with pytest.raises(InputError, match="another map"):
        at(RoadCostRegressor().fit(planted.observations(20)), 0, grid_town(5).edge_table())


def test_nothing_to_learn_from_is_an_error():
    with pytest.raises(InputError, match="no observations"):
        RoadCostRegressor().fit(Observations(planted.town(), []))


@pytest.mark.parametrize("stock", [BayesianRidge(), make_pipeline(StandardScaler(), KNeighborsRegressor())])
def test_other_stock_regressors_are_recognised_and_work(stock):
    assert is_stock_regressor(stock) and not is_stock_regressor(SklearnRegressor(stock))
    pace = at(SklearnRegressor(stock).fit(planted.observations(300)), TUESDAY_14) / EDGES.free_flow_s
    assert 1.1 < pace.median() < 1.7
