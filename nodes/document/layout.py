"""Placing nodes in columns, each to the right of all that feed it."""

from __future__ import annotations

from collections import defaultdict

from .edits import Batch, MoveNode
from .graph import Edit, Graph

_COLUMN, _ROW = 205, 185


def tidy(graph: Graph) -> Edit:
    """A wire that passes a column takes up a row there, so that no node lies on it."""
    order, columns = graph.ordered(), dict[str, int]()
    for name in order:
        columns[name] = max((columns[wire.source] + 1 for wire in graph.incoming[name].values()), default=0)
    for name in reversed(order):
        if not graph.incoming[name] and graph.outgoing[name]:
            columns[name] = min(columns[wire.target] for wire in graph.outgoing[name]) - 1
    taken: dict[int, set[int]] = defaultdict(set)
    rows: dict[str, int] = {}
    reach = {name: max((columns[wire.target] for wire in graph.outgoing[name]), default=0) for name in order}
    for column in sorted(set(columns.values())):
        members = [name for name in order if columns[name] == column]
        wishes = {
            name: min((rows[wire.source] for wire in graph.incoming[name].values()), default=0) for name in members
        }
        for name in sorted(members, key=wishes.__getitem__):
            rows[name] = next(
                row for row in range(wishes[name], wishes[name] + len(order) + 1) if row not in taken[column]
            )
            for passed in range(column, max(column + 1, reach[name])):
                taken[passed].add(rows[name])
    return Batch(tuple(MoveNode(name, (columns[name] * _COLUMN, rows[name] * _ROW)) for name in order))
