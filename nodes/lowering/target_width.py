"""Finding the losses whose target a node's width follows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from ..document import Graph, Wire

_NONE = frozenset[str]()


def _onward(graph: Graph, wires: Iterable[Wire]) -> Iterator[Wire]:
    """Yield the wires, but follow one that leaves an opened block to those at the same output of that block."""
    for wire in wires:
        if wire.source.startswith(f"{wire.target}/"):
            port = wire.target_port.partition(" ")[0]  # In an ensemble, the member's number follows.
            yield from _onward(graph, (outer for outer in graph.outgoing[wire.target] if outer.source_port == port))
        else:
            yield wire


class NearestLosses:
    """Finds the losses nearest to a node, and remembers the distances.

    Ask only about nodes that are not lowered yet. No block downstream of those is opened, so the answers stay true.
    """

    def __init__(self, losses: Iterable[str]) -> None:
        self._losses = frozenset(losses)
        self._found: dict[str, tuple[float, frozenset[str]]] = {}
        """By node, how many wires away its nearest losses are, and which they are."""

    def of(self, graph: Graph, name: str) -> frozenset[str]:
        """Return the losses whose prediction the node feeds over the fewest wires."""
        found, waiting = self._found, [name]
        while waiting:
            node, least, nearest = waiting[-1], math.inf, _NONE
            for wire in () if node in found else _onward(graph, graph.outgoing[node]):
                if wire.target_port == "prediction" and wire.target in self._losses:
                    distance, losses = 0.0, frozenset((wire.target,))
                elif wire.target in found:
                    distance, losses = found[wire.target]
                else:
                    waiting.append(wire.target)
                    continue
                if distance <= least:
                    least, nearest = distance, losses if distance < least else nearest | losses
            if waiting[-1] == node:
                found.setdefault(waiting.pop(), (least + 1, nearest))
        return found[name][1]
