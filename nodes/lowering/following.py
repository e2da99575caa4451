"""Finding the losses whose target a node's width follows."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ..document import Graph


class NearestLosses:
    """Ask only about nodes that are not lowered yet. No block behind those opens, so what is found stays true."""

    def __init__(self, losses: Iterable[str]) -> None:
        self._losses = frozenset(losses)
        self._found: dict[str, tuple[float, frozenset[str]]] = {}
        """By node, how many wires away its nearest losses are, and which they are."""

    def of(self, graph: Graph, name: str) -> frozenset[str]:
        """Those whose prediction the node feeds over the fewest wires."""
        found, waiting = self._found, [name]
        while waiting:
            wires = graph.outgoing[node := waiting[-1]]
            fed = {wire.target for wire in wires if wire.target_port == "prediction"} & self._losses
            if fed:
                found[node] = 1, frozenset(fed)
            elif unknown := [wire.target for wire in wires if wire.target not in found]:
                waiting += unknown
                continue
            else:
                onward = [found[wire.target] for wire in wires]
                least = min((distance for distance, _ in onward), default=math.inf)
                found[node] = least + 1, frozenset().union(*(ends for distance, ends in onward if distance == least))
            waiting.pop()
        return found[name][1]
