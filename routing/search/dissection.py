"""Ranking junctions by nested dissection, with separators from inertial flow (Schild and Sommer).

Line a cell's junctions up along a direction, and send as much flow as possible from the first few to the last
few, one unit through each junction. The junctions that it saturates cut the cell in two, at its bridges or
wherever else it is thin. They get the cell's highest ranks, and each part that is left is dissected in turn.
"""

from typing import NamedTuple

import numpy as np

from ...data.compiled import Index, inlined, lean_kernel

_DIRECTIONS = 4
_END_SHARES = (
    0.15,
    0.28,
    0.42,
)  # of a cell, on each side: the more, the better balanced and the larger the cut
_SMALL_CELL = 6  # up to here, the junction with the most neighbours is as good a separator as any
_NOBODY, _SOURCE = -1, -2


class _Cells(NamedTuple):
    """A cell is a range of columns of `lined_up`, and is known by the first of them."""

    first: np.ndarray  # junction `j` has the neighbours `neighbour[first[j]:first[j + 1]]`
    neighbour: np.ndarray
    lined_up: np.ndarray  # a row of all the junctions for each direction
    cell: np.ndarray  # by junction; _NOBODY once it is in a separator


class _Flow(NamedTuple):
    """Junction `j` is split into an inlet, node `2j`, and an outlet, node `2j + 1`."""

    fed_by: np.ndarray  # by junction: where its unit of flow comes from, _SOURCE, or _NOBODY
    is_sink: np.ndarray  # bool, by junction
    parent: np.ndarray  # by node: its predecessor in the last search, _SOURCE, or _NOBODY if not reached
    root: np.ndarray  # by node: the source from which it was reached
    is_spent: np.ndarray  # bool, by junction: a source that has found a sink in this search
    queue: np.ndarray


def nested_dissection(first: np.ndarray, neighbour: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each junction's rank, from undirected neighbour lists and places as complex numbers."""
    count, turns = len(places), np.exp(1j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)
    lined_up = np.argsort(np.real(turns[:, None] * places), axis=1, kind="stable").astype(np.int32)
    cells = _Cells(first.astype(np.int32), neighbour.astype(np.int32), lined_up, np.zeros(count, np.int32))
    parent, root, queue = np.empty((3, 2 * count), np.int32)
    flow = _Flow(np.empty(count, np.int32), np.empty(count, bool), parent, root, np.empty(count, bool), queue)
    _dissect(cells, flow, *np.empty((3, count), np.int32))
    return np.argsort(lined_up[0]).astype(np.int32)


@lean_kernel
def _dissect(
    cells: _Cells, flow: _Flow, cell_end: np.ndarray, separator: np.ndarray, spare: np.ndarray
) -> None:
    """Split the leftmost cell until it is a single junction, then move on. Separators go to the right."""
    begin, end = 0, len(cell_end)
    while begin < len(cell_end):
        _split(cells, begin, end, cell_end, flow.queue, spare)
        while begin < len(cell_end) and cell_end[begin] == begin + 1:
            begin += 1
        if begin < len(cell_end):
            end = np.int64(cell_end[begin])
            for junction in separator[: _find_separator(separator, cells, flow, begin, end)]:
                cells.cell[junction] = _NOBODY


@inlined
def _split(
    cells: _Cells, begin: Index, end: Index, cell_end: np.ndarray, queue: np.ndarray, spare: np.ndarray
) -> None:
    """Make each connected part of what is left of a cell into a cell, keeping every direction's order."""
    unvisited, cell = -2, cells.cell
    for junction in cells.lined_up[0, begin:end]:
        cell[junction] = _NOBODY if cell[junction] == _NOBODY else unvisited
    filled = begin
    for seed in cells.lined_up[0, begin:end]:
        if cell[seed] == unvisited:
            queue[0], cell[seed], head, size = seed, filled, 0, 1
            while head < size:
                for other in cells.neighbour[cells.first[queue[head]] : cells.first[queue[head] + 1]]:
                    if cell[other] == unvisited:
                        queue[size], cell[other], size = other, filled, size + 1
                head += 1
            cell_end[filled], filled = filled + size, filled + size
    for column in range(filled, end):
        cell_end[column] = column + 1

    next_column = queue
    for direction in range(_DIRECTIONS):
        for column in range(begin, end):
            spare[column], next_column[column] = cells.lined_up[direction, column], column
        for junction in spare[begin:end]:
            part = filled if cell[junction] == _NOBODY else np.int64(cell[junction])
            cells.lined_up[direction, next_column[part]] = junction
            next_column[part] += 1


@inlined
def _find_separator(separator: np.ndarray, cells: _Cells, flow: _Flow, begin: Index, end: Index) -> int:
    """Write the cut that is smallest for the pairs of junctions that it parts, and return its size."""
    size, most_neighbours = end - begin, -1
    if size <= _SMALL_CELL:
        for junction in cells.lined_up[0, begin:end]:
            neighbours = 0
            for other in cells.neighbour[cells.first[junction] : cells.first[junction + 1]]:
                neighbours += cells.cell[other] == begin
            if neighbours > most_neighbours:
                separator[0], most_neighbours = junction, neighbours
        return 1

    best, best_cut = np.inf, 0
    for direction in range(_DIRECTIONS):
        members, cut = cells.lined_up[direction, begin:end], 0
        for junction in members:
            flow.fed_by[junction], flow.is_sink[junction] = _NOBODY, False
        for step in range(len(_END_SHARES)):
            ends, limit = int(_END_SHARES[step] * size) + 1, best * (size / 2) ** 2
            for junction in members[size - ends :]:
                flow.is_sink[junction] = True
            more = 1
            while more > 0 and cut < limit:
                more = _augment(cells, flow, members, ends)
                cut += more
            if cut >= limit:  # even two equal halves would not make up for it
                break
            before = 0
            for junction in members:
                before += flow.parent[2 * junction + 1] != _NOBODY
            score = cut / ((before + 0.5) * (size - before - cut + 0.5))
            if score < best:
                best, best_cut = score, 0
                for junction in members:
                    if flow.parent[2 * junction] != _NOBODY and flow.parent[2 * junction + 1] == _NOBODY:
                        separator[best_cut], best_cut = junction, best_cut + 1
    return best_cut


@inlined
def _augment(cells: _Cells, flow: _Flow, members: np.ndarray, sources: int) -> int:
    """Search the residual graph from all sources at once, and add a path for each that reaches a sink."""
    for junction in members:
        flow.parent[2 * junction] = flow.parent[2 * junction + 1] = _NOBODY
    size = head = paths = 0
    for source in members[:sources]:
        flow.queue[size], size = 2 * source, size + 1
        flow.parent[2 * source], flow.root[2 * source], flow.is_spent[source] = _SOURCE, source, False

    while head < size:
        node, head = np.int64(flow.queue[head]), head + 1
        junction, fed_by = node >> 1, flow.fed_by[node >> 1]
        if flow.is_spent[flow.root[node]]:
            continue
        if node & 1 == 0:  # through a free junction, or back along the flow that feeds a busy one
            if fed_by != _SOURCE:
                size = _visit(flow, size, node, node + 1 if fed_by == _NOBODY else 2 * fed_by + 1)
        elif flow.is_sink[junction]:
            flow.is_spent[flow.root[node]], paths = True, paths + 1
            _add_path(flow, node)
        else:
            for other in cells.neighbour[cells.first[junction] : cells.first[junction + 1]]:
                if cells.cell[other] == cells.cell[junction]:
                    size = _visit(flow, size, node, 2 * np.int64(other))
            if fed_by != _NOBODY:
                size = _visit(flow, size, node, node - 1)
    return paths


@inlined
def _visit(flow: _Flow, size: int, parent: Index, node: Index) -> int:
    if flow.parent[node] != _NOBODY:
        return size
    flow.parent[node], flow.root[node], flow.queue[size] = parent, flow.root[parent], node
    return size + 1


@inlined
def _add_path(flow: _Flow, node: Index) -> None:
    while node != _SOURCE:
        parent = np.int64(flow.parent[node])
        if node & 1 == 0:
            flow.fed_by[node >> 1] = (
                _SOURCE if parent == _SOURCE else _NOBODY if parent == node + 1 else parent >> 1
            )
        node = parent
