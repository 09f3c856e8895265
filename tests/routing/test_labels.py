import networkx as nx
import numpy as np
import pytest
from support import planted
from support.costs import model_of

from roadclock.data.snap import POSITION
from roadclock.routing.search.hierarchy import CLIMB, DESCEND
from roadclock.routing.search.labels import find_label, mean_metric, new_labels, times_between


def test_labels_give_the_shortest_times_between_junctions():
    router, edges = model_of(planted.town(), turn_delays_s=[0] * 9).router, planted.town().edges
    metric, graph = mean_metric(router.graph, router.costs.usual), nx.MultiDiGraph()
    graph.add_weighted_edges_from(zip(edges.tail, edges.head, metric.seconds, strict=True))
    leaving, arriving = new_labels(metric, 2)
    for first, last in np.random.default_rng(0).choice(len(edges.tail), (50, 2), replace=False):
        origin, target = np.array([(first, 1, 0, 0, 0, False), (last, 0, 0, 0, 0, False)], POSITION)
        find_label(leaving, metric, edges, first, CLIMB)
        find_label(arriving, metric, edges, last, DESCEND)
        found_s, either_way_s = times_between(metric, edges, origin, leaving, target, arriving)
        plain_s = nx.shortest_path_length(graph, edges.head[first], edges.tail[last], weight="weight")
        assert either_way_s <= found_s == pytest.approx(plain_s, abs=0.5)
