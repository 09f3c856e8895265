"""The `street` service, and the speeds that the page draws."""

import numpy as np
import pytest
from support.costs import model_of, part_way
from support.maps import ascii_map
from support.serving import Local

WHEN = "2027-03-02T08:30"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Two streets share a name. All roads take three times as long for half an hour, and one is closed."""
    main = {"name": "Main Street"}
    roads = ascii_map(
        """
        A--B--C--------D--E
           |
           F
        """,
        {"ABC": main, "CD": {}, "DE": main, "BF": {}},
    )
    model = model_of(roads).avoiding(ways=[4]).slowed(3, start="2027-03-02T08:00", until="08:31")
    return Local(model, tmp_path_factory.mktemp("street"))


def test_a_streets_week_has_both_directions_and_the_jam(server):
    reply = server.ask("street", [part_way(server.model.network, "A", "B", 0.5)], profile="2027-03-02T07:30")
    assert (reply["name"], len(reply["times"]), reply["times"][1][:16]) == ("Main Street", 168, WHEN)
    assert [each["towards"] for each in reply["directions"]] == ["east", "west"]
    for each in reply["directions"]:
        assert each["length_m"] == pytest.approx(300, abs=1)
        assert each["speed_kph"][:3] == [30, 10, 30]


def test_a_street_has_the_intervals_of_its_profile(town, places):
    reply = town.ask("street", places[:1], profile="2027-03-01T00:00")
    parts = [part for _, part in town.model.profile(reply["name"], WHEN).groupby("street")]
    assert [each["towards"] for each in reply["directions"]] == [part.towards.iloc[0] for part in parts]
    for direction, part in zip(reply["directions"], parts, strict=True):
        for name in ("speed_kph", "speed_low_kph", "speed_high_kph"):
            assert direction[name] == pytest.approx(part[name].tolist(), abs=0.051)


def test_a_closed_street_has_no_speed(server):
    reply = server.ask("street", [part_way(server.model.network, "B", "F", 0.5)], "hours=1")
    assert [each["speed_kph"] for each in reply["directions"]] == [[0], [0]]


def test_the_page_draws_jams_and_closures(server):
    tenths = np.frombuffer(server.get(f"/page/speeds/{WHEN}").content, "<u2")
    assert tenths.tolist() == np.where(server.model.network.edges.way_id == 4, 0, 100).tolist()
    assert server.get("/page/week/2027-03-01T00:00").json()[31:34] == pytest.approx([30, 10, 30])
