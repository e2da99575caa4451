"""Finding a run's data again after it has moved."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.data import NAMED_PREFIXES
from ...nodes.data.held_copies import MEMORY_PREFIX, held_file
from ...nodes.declaration import DataNode
from ...nodes.document import Graph, data_with_paths, graph_from_data
from ..data_paths.data_copies import held_references

Moves = Mapping[str, str]
"""New paths by old ones."""


class LostData(GradwireError):
    """A run's data is gone or has changed. The remedy is worded for the command line, so the editor takes the cause."""

    def __init__(self, cause: str, remedy: str = "", weights: Path | None = None) -> None:
        super().__init__(f"{cause} {remedy}".rstrip())
        self.cause, self.weights = cause, weights
        """If other data has been found, the checkpoint from which a new run could train on that."""


def _paths(graph: Graph) -> dict[tuple[str, str], str]:
    """What the data nodes read, by node and setting."""
    found = {}
    for name, node in graph.nodes.items():
        kind = graph.class_of(node)
        if issubclass(kind, DataNode):
            for setting in kind.path_settings():
                path = node.settings.get(setting)
                if isinstance(path, str) and path:
                    found[name, setting] = path
    return found


def is_gone(path: str) -> bool:
    """Return whether a path leads nowhere. A name such as `sample:penguins` is never gone."""
    if path.startswith(MEMORY_PREFIX):
        return held_file(path) is None
    return not path.startswith(NAMED_PREFIXES) and not os.path.exists(path)  # noqa: PTH110 (Path.exists may raise)


def is_data_gone(graph: Graph) -> bool:
    """Return whether any path of a graph's data nodes leads nowhere."""
    return any(map(is_gone, _paths(graph).values()))


def _moves(graph: Graph, other: Graph) -> Moves:
    """Where the other reads instead. A path that comes or goes is no move."""
    theirs = _paths(other)
    return {path: theirs[place] for place, path in _paths(graph).items() if theirs.get(place, path) != path}


def candidate_moves(graph: Graph, given: Graph | None, hints: Sequence[Graph]) -> Iterator[Moves]:
    """Yield where the data may be, the likeliest first: as `given`, where it was, or as the `hints` have it."""
    stated = _moves(graph, given) if given else {}
    of_missing = {old: new for old, new in stated.items() if is_gone(old)}
    found = [stated, of_missing, {}, *(_moves(graph, hint) for hint in hints)]
    return (moves for place, moves in enumerate(found) if moves not in found[:place])


def with_data_of(graph: Graph, other: Graph) -> Graph:
    """Give a run's graph the other's paths in place of those that lead nowhere."""
    moves = {old: new for old, new in _moves(graph, other).items() if is_gone(old) and not is_gone(new)}
    return relinked(graph, moves) if moves else graph


def relinked(graph: Graph, moves: Moves) -> Graph:
    """Copy a graph with new paths in place of the old."""
    moved = graph_from_data(data_with_paths(graph, lambda path: moves.get(path, path)), graph.registry)
    for reference in held_references(moved):
        reference.set(moves.get(reference.value, reference.value))
    return moved
