import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from routingpy.utils import decode_polyline5, decode_polyline6

from roadclock.pipeline.server.polyline import decode, encode, thin


@given(st.lists(st.tuples(st.floats(-90, 90), st.floats(-180, 180)), min_size=1, max_size=20))
def test_lines_survive_our_decoder_and_a_clients(points):
    lat, lon = np.array(points).T.copy()
    for decimals, their_decode in ((5, decode_polyline5), (6, decode_polyline6)):
        text = encode(lat, lon, decimals)
        assert np.allclose(decode(text, decimals), points, rtol=0, atol=0.51 * 10**-decimals)
        assert np.allclose(np.fliplr(their_decode(text)), points, rtol=0, atol=0.51 * 10**-decimals)


@pytest.mark.parametrize("text", ["_p~iF", "_p~iF~ps|", "a b", "~" * 40 + "??"])
def test_a_broken_polyline_is_an_error(text):
    with pytest.raises(ValueError):
        decode(text, 5)


@pytest.mark.parametrize("seed", range(10))
def test_a_thinned_line_keeps_its_ends_and_stays_within_a_pixel(seed):
    heading = np.cumsum(np.random.default_rng(seed).normal(0, 0.1, 1000))
    lat, lon = np.cumsum([np.sin(heading), np.cos(heading)], axis=1) * 1e-4
    line, thinned = np.c_[lat, lon], np.column_stack(thin(lat, lon))
    assert len(thinned) < 300
    assert (thinned[[0, -1]] == line[[0, -1]]).all()
    farthest = shapely.distance(shapely.points(line), shapely.LineString(thinned)).max()
    assert farthest <= np.ptp(line, axis=0).max() / 999


@pytest.mark.parametrize("lat", [[0, 1, 2, 1, 0], [0, 1, 2, 1.5, 1]])
def test_thinning_keeps_the_tip_of_a_way_there_and_back(lat):
    assert thin(np.array(lat, float), np.zeros(5))[0].tolist() == [0, 2, lat[-1]]
