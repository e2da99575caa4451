"""Giving a graph a trial's settings for good."""

from __future__ import annotations

from ...nodes.document import Graph
from ..authoring.graphs import copy_of, full_path, set_settings
from .trials import Settings


def _use_count(graph: Graph, type_name: str) -> int:
    return sum(node.type == type_name for body in graph.with_block_bodies() for node in body.nodes.values())


def apply_settings(graph: Graph, settings: Settings) -> tuple[Graph, list[str]]:
    """Return a copy of a graph with the settings, and the addresses of those that do not show inside their block.

    A user's block that has one use gets them in its own nodes, where they are seen and edited. In a block with several
    uses they hold for one use only.
    """
    graph, unseen = copy_of(graph), []
    for address, value in settings.items():
        owner, dot, name = address.rpartition(".")
        body, rest = graph, full_path(graph, owner) + dot + name
        while "/" in rest and (node := body.nodes.get(rest.partition("/")[0])):
            block, within = graph.registry.block(node.type), rest.partition("/")[2]
            # What the use overrides already would hide the change.
            if block is None or _use_count(graph, node.type) > 1 or node.settings.get("inner"):
                break
            if within.rpartition(".")[0].partition("/")[0] not in block.body.nodes:
                break
            body, rest = block.body, within
        set_settings(body, {rest: value})
        if "/" in rest:
            unseen.append(address)
    return graph, unseen
