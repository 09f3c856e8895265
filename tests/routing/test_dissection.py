import networkx as nx
import numpy as np

from roadclock.routing.search.dissection import nested_dissection


def ranks(graph):
    lists = nx.to_scipy_sparse_array(graph, format="csr")
    rank = nested_dissection(lists.indptr, lists.indices, np.array([complex(*node) for node in graph]))
    assert sorted(rank) == list(range(len(graph)))
    return dict(zip(graph, rank.tolist(), strict=True))


def test_the_bridges_between_two_towns_rank_highest():
    graph = nx.grid_2d_graph(21, 10)
    graph.remove_nodes_from([(10, y) for y in range(10) if y not in (2, 7)])
    rank = ranks(graph)
    top = sorted(rank, key=rank.get)[-2:]
    assert {y for _, y in top} == {2, 7} and all(abs(x - 10) <= 1 for x, _ in top)


def test_islands_and_lone_junctions_are_ranked_too():
    graph = nx.grid_2d_graph(12, 12)
    graph.remove_edges_from(list(graph.edges)[::2])
    graph.add_node((50, 50))
    assert len(ranks(graph)) == 145
