"""A graph's file in small pieces, so that a window can write a large one between its frames."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from .....nodes.document import Graph, graph_to_data

_NODES_A_PIECE = 100


def _drawn(graph: Graph) -> Graph:
    """Its nodes and wires as they are now. Both are immutable, so this takes little time."""
    kept = Graph(graph.registry.base)
    kept.nodes, kept.points = dict(graph.nodes), dict(graph.points)
    kept.incoming = {name: wires.copy() for name, wires in graph.incoming.items()}
    return kept


def _members(data: dict[str, Any] | list[Any]) -> str:
    return json.dumps(data, ensure_ascii=False)[1:-1]


def _contents(drawn: Graph) -> Iterator[str]:
    nodes, wires = iter(drawn.nodes.items()), []
    yield '"nodes": ['
    comma = ""
    while piece := dict(islice(nodes, _NODES_A_PIECE)):
        part = Graph(drawn.registry)
        part.nodes, part.incoming, part.points = piece, drawn.incoming, drawn.points
        data = graph_to_data(part)
        wires += [_members(data["wires"])] if data["wires"] else []
        yield comma + _members(data["nodes"])
        comma = ",\n"
    yield '],\n"wires": [' + ",\n".join(wires) + "]"


def text_in_pieces(graph: Graph) -> Iterator[str]:
    """The file of the graph as it is now, with absolute paths. Each piece is quickly made, and edits may go on."""
    frame = Graph(graph.registry.base)
    vars(frame).update(vars(graph) | {"registry": frame.registry, "nodes": {}})
    bodies = [_drawn(block.body) for _, block in sorted(graph.registry.blocks.items())]
    for name, block in graph.registry.blocks.items():
        empty = Graph(frame.registry)
        empty.annotations, empty.notes = block.body.annotations, block.body.notes
        frame.registry.blocks[name] = replace(block, body=empty)
    return _pieces(graph_to_data(frame), _drawn(graph), bodies)


def _pieces(frame: dict[str, Any], drawn: Graph, bodies: list[Graph]) -> Iterator[str]:
    own = {"nodes", "wires", *["blocks"] * bool(bodies)}
    yield "{" + _members({key: value for key, value in frame.items() if key not in own}) + ",\n"
    yield from _contents(drawn)
    if bodies:
        for place, block in enumerate(frame["blocks"]):
            yield ",\n" if place else ',\n"blocks": ['
            yield from _pieces(block, bodies[place], []) if place < len(bodies) else [json.dumps(block)]
        yield "]"
    yield "}"
