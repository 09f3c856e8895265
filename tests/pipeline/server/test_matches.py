import numpy as np
import pytest
from support.costs import model_of
from support.maps import letters
from support.serving import Local
from support.traces import along, noisy

SEA = (41.0, -9.0)


@pytest.fixture(scope="module")
def fixes(village_roads):
    return [tuple(fix) for fix in noisy(along(village_roads, "ABExFCD", every_m=70), 3)]


def stamps(seconds):
    return "timestamps=" + ";".join(map(str, seconds))


def test_a_trace_gives_its_roads_with_a_leg_between_each_two_fixes(village, fixes):
    reply = village.ask("match", [*fixes[:4], SEA, *fixes[4:]], "steps=true&annotations=true")
    (matching,), points = reply["matchings"], reply["tracepoints"]
    assert points.pop(4) is None and [each["waypoint_index"] for each in points] == list(range(len(fixes)))
    assert max(each["distance"] for each in points) < 15 and matching["confidence"] > 0.85
    assert matching["duration"] == pytest.approx(matching["distance"] * 3.6 / 30, abs=0.2)
    assert [leg["distance"] for leg in matching["legs"]][:-1] == pytest.approx(
        [70] * (len(fixes) - 2), abs=15
    )
    for leg in matching["legs"]:
        assert sum(leg["annotation"]["duration"]) == pytest.approx(leg["duration"])


def test_waypoints_join_the_legs(village, fixes):
    reply = village.ask("match", fixes, f"waypoints=0;{len(fixes) - 1}&annotations=nodes")
    (leg,) = reply["matchings"][0]["legs"]
    assert letters(leg["annotation"]["nodes"]) == "ABExFCD"
    assert [each["waypoint_index"] for each in reply["tracepoints"]] == [0, *[None] * (len(fixes) - 2), 1]


def test_a_silence_splits_a_trace_whose_timestamps_say_when_it_left(village, fixes):
    count = np.arange(len(fixes))
    options = stamps(1803976200 + 10 * count + 3600 * (count >= 6))
    reply = village.ask("match", fixes, options, profile="driving")
    assert [each["depart"][:16] for each in reply["matchings"]] == ["2027-03-02T08:30", "2027-03-02T09:31"]
    assert [each["matchings_index"] for each in reply["tracepoints"]] == (count >= 6).tolist()
    assert len(village.ask("match", fixes, f"{options}&gaps=ignore")["matchings"]) == 1


def test_a_road_that_the_model_has_closed_is_timed_as_usual(village, fixes, village_roads, tmp_path):
    closed = Local(model_of(village_roads).avoiding("tolls"), tmp_path)
    assert closed.ask("match", fixes) == village.ask("match", fixes)


def test_refusals(village, fixes):
    for points, options, code in (
        ([SEA, SEA], "", "NoSegment"),
        (fixes[:1] * 2, "", "NoMatch"),
        (fixes[:2], stamps([5, 5]), "NoMatch"),
        (fixes[:2], stamps([5, 4]), "InvalidValue"),
        (fixes[:2], stamps([5]), "InvalidOptions"),
        (fixes[:2], stamps([1803976200000, 1803976210000]), "InvalidQuery"),
        ([*fixes[:4], SEA], "waypoints=0;4", "NoMatch"),
    ):
        assert village.ask("match", points, options)["code"] == code
