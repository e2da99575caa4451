"""Nodes as text, to paste into any graph. The text is a graph file's, with the blocks that the nodes use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from ...engine.errors import GradwireError
from ...nodes.document import (
    AddNode,
    AddWire,
    Annotate,
    Edit,
    Graph,
    InvalidEdit,
    LazyBatch,
    Position,
    graph_from_data,
    graph_text,
    stem_of,
)
from ...nodes.storage.strict_json import parse_json
from .block_library import import_block
from .blocks import renamed_references, unused_blocks


def to_text(graph: Graph, names: Sequence[str], annotations: Sequence[str] = ()) -> str:
    """Return the clipboard text for some nodes and annotations."""
    part = graph.part(names, annotations)
    spare = unused_blocks(part)
    alone = Graph(graph.registry.base)
    alone.registry.blocks = {name: block for name, block in graph.registry.blocks.items() if name not in spare}
    alone.fill_from(part)
    return graph_text(alone)


def from_text(text: str, graph: Graph) -> Graph:
    """Parse clipboard text into a graph to paste. Raises InvalidEdit if it holds none."""
    try:
        found = graph_from_data(parse_json(text), graph.registry)
    except (ValueError, GradwireError):
        raise InvalidEdit(
            "The clipboard holds no nodes that can be pasted. Select some, and copy them first."
        ) from None
    if not found.nodes and not found.annotations:
        raise InvalidEdit("The clipboard holds an empty graph. Select some nodes, and copy them first.")
    return found


def corner_of(part: Graph) -> Position:
    """Return the top left corner of a graph's nodes and annotations."""
    places = [node.position for node in part.nodes.values()] + [one.position for one in part.annotations.values()]
    return min(x for x, _ in places), min(y for _, y in places)


def _free_ids(wanted: Sequence[str], taken: set[str]) -> dict[str, str]:
    """Map each wanted id to a free one. An id that is already free stays."""
    ids, used, numbers = {}, taken | {*wanted}, dict[str, Iterator[int]]()
    for name in wanted:
        stem = stem_of(name)
        fresh = (f"{stem}_{number}" for number in numbers.setdefault(stem, count(1)))
        ids[name] = next(one for one in fresh if one not in used) if name in taken else name
    return ids


def paste(graph: Graph, part: Graph, corner: Position) -> tuple[Edit, list[str], list[str]]:
    """Return the edit that pastes `part` at `corner`, and the ids that its nodes and its annotations get."""
    ids, marks = _free_ids([*part.nodes], {*graph.nodes}), _free_ids([*part.annotations], {*graph.annotations})
    left, top = corner_of(part)

    def shifted(position: Position) -> Position:
        return position[0] - left + corner[0], position[1] - top + corner[1]

    def steps(graph: Graph) -> Iterator[Edit]:
        types = {}
        for type_name in dict.fromkeys(node.type for node in part.nodes.values()):
            if block := part.registry.block(type_name):
                edit, types[type_name] = import_block(graph, block)
                yield edit
        for name, node in part.nodes.items():
            settings = renamed_references(dict(node.settings), part.class_of(node), ids)
            kind = types.get(node.type, node.type)
            yield AddNode(replace(node, id=ids[name], type=kind, settings=settings, position=shifted(node.position)))
        for wire in (wire for name in part.ordered() for wire in part.incoming[name].values()):
            points = tuple(map(shifted, part.points.get(wire, ())))
            yield AddWire(replace(wire, source=ids[wire.source], target=ids[wire.target]), points)
        for name, one in part.annotations.items():
            yield Annotate(marks[name], replace(one, id=marks[name], position=shifted(one.position)))

    return LazyBatch(steps), list(ids.values()), list(marks.values())
