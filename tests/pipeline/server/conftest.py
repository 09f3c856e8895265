import numpy as np
import pytest
from support.costs import model_of
from support.maps import ascii_map
from support.serving import Local
from support.town import trained_town


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A server on a trained model."""
    return Local(trained_town(), tmp_path_factory.mktemp("town"))


@pytest.fixture(scope="session")
def places(town):
    """Points a little off the roads, spread over the town."""
    south, west, north, east = town.model.network.bounds
    return np.random.default_rng(3).uniform((south, west), (north, east), (30, 2)).round(5).tolist()


@pytest.fixture(scope="session")
def village_roads():
    """B to C is a fast toll road, and C to D the only way to D, also tolled."""
    return ascii_map(
        """
        A---B-------C---D--G
            |       |
            E---x---F
        """,
        ways={
            "AB": {"name": "West Street"},
            "BC": {"name": "Toll Road", "highway": "primary", "toll": "yes"},
            "CD": {"name": "Bridge", "toll": "yes"},
            "DG": {"name": "Far Side"},
            "BE": {"name": "South Street"},
            "ExF": {"name": "Low Road"},
            "FC": {"name": "North Street"},
        },
    )


@pytest.fixture(scope="session")
def village(village_roads, tmp_path_factory):
    return Local(model_of(village_roads), tmp_path_factory.mktemp("village"))
