import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support.command import roadclock
from support.costs import model_of, part_way
from support.lanes import lanes, records, slowed, trace
from support.maps import ascii_map, point
from support.town import trained_town

from roadclock.data.errors import InputError, TripsError
from roadclock.data.trips import chunks
from roadclock.pipeline import evaluate
from roadclock.pipeline.evaluation import baselines
from roadclock.pipeline.simulate.trips import simulate


@pytest.fixture(scope="module")
def later():
    return simulate(trained_town().network, trips=800, start="2027-03-08 00:00", days=7, seed=2)


def test_scores_are_those_worked_out_by_hand():
    found = evaluate(slowed(2), records([600, 720, 1200]))  # each is predicted at 720 s
    assert found.mae_s == approx(200, abs=0.1)
    assert found.mape == approx((0.2 + 0 + 0.4) / 3, abs=1e-3)
    assert found.rmsle == approx(np.sqrt((np.log(721 / 601) ** 2 + np.log(721 / 1201) ** 2) / 3), abs=1e-3)
    assert found.bias == approx(2160 / 2520 - 1, abs=1e-3)
    assert found.median_ratio == approx(1, abs=1e-3)
    assert found.planned["speed_limits"].mae_s == approx(480, abs=0.1)
    assert found.planned["speed_limits"].difference.mae_s == approx(-280, abs=0.1)
    assert (found.driven, found.overlap, found.gate, found.warnings) == (None, None, None, [])


def test_speed_limits_choose_their_own_route():
    jammed = model_of(lanes(), lambda edges, hour: edges.free_flow_s * np.where(edges.way_id == 2, 9, 1))
    found = evaluate(jammed, records([600]))
    assert found.mae_s == approx(0, abs=0.2)
    assert found.planned["speed_limits"].bias_s == approx(-240, abs=0.2)


def test_trips_are_left_out_for_what_they_are_and_never_for_their_error(tmp_path):
    lat, lon = point(lanes(), "A")
    trips = [
        records([7000, 59, 20_000]),
        records([900], "A", part_way(lanes(), "A", "B", 0.2)),
        records([900], (lat - 0.003, lon), "D"),
    ]
    found = evaluate(slowed(1), pd.concat(trips), rejects=tmp_path / "rejects.csv")
    assert (found.trips_scored, found.mae_s) == (1, approx(6640, abs=0.2))
    assert pd.read_csv(tmp_path / "rejects.csv")["reason"].tolist() == [
        "lasts under a minute",
        "lasts over two hours at under 10 km/h",
        "ends within 250 m of its start",
        "an end is over 150 m from a road",
    ]
    assert list(found.left_out.values()) == [1, 1, 1, 1]


def test_trips_with_no_route_are_counted():
    trips = pd.concat([records([400]), records([130], "A", "B")])
    found = evaluate(slowed(1).avoiding(ways=[2, 5]), trips)
    assert found.left_out == {"no legal route between its ends": 1}


def test_nothing_to_score_is_an_error_that_says_why_and_keeps_the_old_table(tmp_path):
    (out := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(TripsError, match=r"ends within 250 m of its start \(2\)"):
        evaluate(slowed(1), records([300, 400], "A", "A"), out=out)
    assert out.read_text() == "earlier"


def test_a_trace_is_scored_as_planned_and_as_driven(tmp_path):
    trips = [pd.concat([trace("ABCD"), trace("ABEFCD")]), records([500])]
    found = evaluate(slowed(1), trips, out=tmp_path / "out.parquet")
    rows = pd.read_parquet(tmp_path / "out.parquet").set_index("trip_id")
    detour = rows.loc["ABEFCD", ["duration_s", "eta_s", "driven_eta_s", "driven_overlap"]]
    assert detour.tolist() == approx([1000, 360, 600, 0.4], rel=0.01)
    assert (found.trips_scored, found.driven["model"].trips) == (3, 2)
    assert found.driven["model"].mae_s == approx((240 + 400) / 2, rel=0.01)
    assert found.overlap == approx(0.7, abs=0.01)


def test_scores_are_those_of_the_etas_that_predict_gives(later, tmp_path):
    found = evaluate(trained_town(), later, out=tmp_path / "out.csv")
    rows = pd.read_csv(tmp_path / "out.csv")
    asked = rows[["origin_lat", "origin_lon", "dest_lat", "dest_lon", "depart"]]
    answers = trained_town().predict(asked)
    assert len(rows) == found.trips_scored == len(later) - sum(found.left_out.values())
    assert found.mae_s == approx((answers.eta_s - rows.duration_s).abs().mean())
    assert found.coverage == approx(rows.duration_s.between(answers.eta_low_s, answers.eta_high_s).mean())


def test_chunks_threads_and_row_order_change_nothing(later, monkeypatch):
    whole = evaluate(trained_town(), later, jobs=1).planned["speed_limits"]
    monkeypatch.setattr(chunks, "CHUNK_RECORDS", 90)
    monkeypatch.setattr("roadclock.pipeline.evaluation.predictions._RECORDS_A_TASK", 20)
    pieces = evaluate(trained_town(), later[::-1], jobs=2).planned["speed_limits"]
    assert (pieces.trips, pieces.median_ratio) == (whole.trips, whole.median_ratio)
    assert (pieces.mae_s, pieces.difference.low_s) == approx((whole.mae_s, whole.difference.low_s))


def test_it_says_when_trips_fall_inside_the_training_period(later, caplog):
    assert evaluate(trained_town(), later).trips_in_training_period == 0
    assert not caplog.text
    found = evaluate(
        trained_town(), simulate(trained_town().network, trips=50, start="2027-02-08 00:00", days=7)
    )
    assert found.trips_in_training_period == found.trips_scored
    assert "inside the model's training period" in caplog.text


def test_baselines_are_fitted_on_a_bounded_sample_and_scored_on_the_same_trips(monkeypatch):
    monkeypatch.setattr(baselines, "MAX_TRIPS", 30)
    monkeypatch.setattr(chunks, "CHUNK_RECORDS", 50)
    found = evaluate(slowed(1), records([900, 1000]), baseline_trips=records([900] * 200))
    assert found.baseline_trips == 30
    for name in ("scaled", "hour_scaled", "boosting"):
        assert (found.planned[name].trips, found.planned[name].mae_s) == (2, approx(50, abs=0.1))


def test_too_few_baseline_trips_are_refused():
    with pytest.raises(TripsError, match="baselines have 3 usable trips"):
        evaluate(slowed(1), records([900]), baseline_trips=records([900] * 3))


@pytest.mark.parametrize(
    ("new", "old", "passed"), [(2, 1, True), (2, 2, True), (1, 2, False), (1.995, 2, False)]
)
def test_the_gate_fails_a_model_that_errs_more(new, old, passed):
    assert evaluate(slowed(new), records(np.arange(900, 950)), against=slowed(old)).gate.passed == passed


def test_the_gate_passes_a_small_rise_that_chance_explains():
    gate = evaluate(slowed(1.99), records([420] * 24 + [1020] * 26), against=slowed(2)).gate
    assert gate.passed and "within chance" in gate.reason


@pytest.mark.parametrize(
    "durations_s", [[900, 910, 920], [900] * 29, [360] * 15 + [720] * 16], ids=["three", "29", "mixed"]
)
def test_too_few_trips_to_tell_give_no_verdict_and_do_not_pass(durations_s):
    found = evaluate(slowed(2), records(durations_s), against=slowed(1))
    assert found.planned["against"].difference.mae_s < -10
    assert (found.gate.passed, found.gate.verdict) == (False, None)
    assert found.gate.reason.startswith("Too few trips to tell")


def test_the_gate_fails_a_model_that_answers_fewer_trips():
    trips = pd.concat([records([240] * 30, "A", "B"), records([720] * 30)])
    smaller = model_of(ascii_map("A-B", ["AB"], metres_per_char=500), lambda edges, hour: 240)
    for new in (smaller, slowed(2).avoiding(ways=[2, 5])):
        gate = evaluate(new, trips, against=slowed(1)).gate
        assert (gate.verdict, gate.trips_answered, gate.trips_answered_by_old) == ("worse", 30, 60)
    found = evaluate(slowed(2), trips, against=smaller)
    assert found.gate.passed and found.planned["against"].trips == 30


def test_outputs_never_replace_an_input(tmp_path):
    records([500]).to_csv(trips := tmp_path / "trips.csv")
    with pytest.raises(InputError, match="also an input"):
        evaluate(slowed(1), [trips], out=trips)


def test_the_command_prints_text_or_json_and_exits_with_3_for_a_worse_model(tmp_path):
    good, bad, trips = tmp_path / "good", tmp_path / "bad", tmp_path / "trips.csv"
    slowed(2).save(good)
    slowed(1).save(bad)
    records([600, 720, 1200] * 10 + [5]).to_csv(trips, index=False)
    text = roadclock("evaluate", good, trips, "--against", bad)
    assert text.code == 0 and "200.0 s" in text.out and "faster than 250 km/h" in text.out
    worse = roadclock("evaluate", bad, trips, "--against", good, "--json")
    found = json.loads(worse.out)
    assert worse.code == 3 and not found["gate"]["passed"]
    assert found["mae_s"] == approx(480, abs=0.1) and {"mape", "rmsle", "bias"} <= found.keys()
    assert roadclock("evaluate", good, trips, "--against", trips).code == 1
