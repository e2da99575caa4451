"""Giving a graph a trial's settings for good."""

from __future__ import annotations

from ...nodes.document import Graph
from ..authoring.graphs import copy_of, set_settings
from .trials import Settings


def _uses(graph: Graph, type_name: str) -> int:
    bodies = graph, *(block.body for block in graph.registry.blocks.values())
    return sum(node.type == type_name for body in bodies for node in body.nodes.values())


def applied(graph: Graph, settings: Settings) -> tuple[Graph, list[str]]:
    """A block of the user's that has one use gets them in its own nodes, where they are seen and edited.

    The list has the addresses that hold for one use of a block only, and so do not show within it.
    """
    graph, unseen = copy_of(graph), []
    for address, value in settings.items():
        body, rest = graph, address
        while "/" in rest and (node := body.nodes.get(rest.partition("/")[0])):
            block, within = graph.registry.block(node.type), rest.partition("/")[2]
            # What the use overrides already would hide the change.
            if block is None or _uses(graph, node.type) > 1 or node.settings.get("inner"):
                break
            if within.rpartition(".")[0].partition("/")[0] not in block.body.nodes:
                break
            body, rest = block.body, within
        set_settings(body, {rest: value})
        unseen += [address] * ("/" in rest)
    return graph, unseen
