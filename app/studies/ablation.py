"""The ablated side of an ablation: a graph with some nodes bypassed, replaced or set otherwise."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.declaration import NodeType
from ...nodes.document import Graph, graph_to_data, replace_node
from ..authoring.graphs import data_node, full_path, with_settings
from ..authoring.shorthand import typed_settings
from .ranges import parse_value


def without_repeat_numbers(path: str) -> str:
    """Turn a path such as `layers/2/gate` into `layers/gate`, which names the node in all repeats."""
    first, *inner = path.split("/")
    return "/".join([first, *(part for part in inner if not part.isdecimal())])


def _insert_stand_in(graph: Graph, path: str, text: str) -> None:
    """Replace a node by a stand-in such as `dense 32`, in the graph or in one of the user's blocks."""
    *owners, name = full_path(graph, path).split("/")
    body, (type_name, *words) = graph, text.split() or [""]
    for owner in owners:
        if owner not in body.nodes or (block := graph.registry.block(body.nodes[owner].type)) is None:
            raise GradwireError(
                f"{owner} is not a block of your own. To replace a node within it, make an editable copy."
            )
        body = block.body
    kind: type[NodeType] | None = graph.registry.get(type_name)
    if name not in body.nodes:
        raise GradwireError(f'There is no node "{path}". The nodes are: {", ".join(body.nodes)}.')
    if kind is None or (settings := typed_settings(kind, words)) is None:
        raise GradwireError(
            f'"{text}" is not a valid stand-in. Give a node type and its settings, such as "dense 32 relu".'
        )
    body.apply(replace_node(body, name, type_name, settings)[0])


def _is_settings(stand_in: str) -> bool:
    """Whether a stand-in only changes settings, as `activation=none` does, and keeps the node."""
    words = stand_in.split()
    return bool(words) and all("=" in word for word in words)


def ablated_graph(
    graph: Graph, nodes: Sequence[str], stand_ins: Mapping[str, str], instead: Mapping[str, Any]
) -> Graph:
    """Return a copy of a graph with `nodes` bypassed, `stand_ins` put in, and the settings `instead` applied."""
    replaced = {without_repeat_numbers(path): text for path, text in stand_ins.items()}
    settings: dict[str, Any] = {}
    for path in (path for path in map(without_repeat_numbers, nodes) if path not in replaced):
        node = graph.nodes.get(data_node(graph) if path == "data" and path not in graph.nodes else path)
        if node and "bypass" not in graph.registry[node.type].declared():
            raise GradwireError(
                f"{node.id} cannot be bypassed, since nothing passes through it. "
                "Give it another setting instead, such as weight=0 for a loss."
            )
        settings[f"{path}.bypass"] = True
    for path in [path for path, text in replaced.items() if _is_settings(text)]:
        words = (word.partition("=") for word in replaced.pop(path).split())
        settings |= {f"{path}.{name}": parse_value(text) for name, _, text in words}
    changed = with_settings(graph, settings | dict(instead))
    for path, text in replaced.items():
        _insert_stand_in(changed, path, text)
    if graph_to_data(changed) == graph_to_data(graph):
        raise GradwireError(
            "The graph already has that change, so there is nothing to compare. Undo that change first."
        )
    return changed


def changed_addresses(stand_ins: Mapping[str, str], instead: Mapping[str, Any]) -> list[str]:
    """Return the addresses of the settings that an ablation changes."""
    words = ((path, word) for path, text in stand_ins.items() if _is_settings(text) for word in text.split())
    return [*(f"{path}.{word.partition('=')[0]}" for path, word in words), *instead]
