"""The user's own library of blocks: a graph file for each, with no nodes, in the user's data folder."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.document import BLOCK_PREFIX, Batch, Block, DefineBlock, Edit, Graph, graph_to_data
from ...nodes.storage import paths
from ...nodes.storage.file_names import GRAPH_SUFFIX, portable_name
from ...nodes.storage.files import writing
from .blocks import block_name
from .graphs import load_graph, save_graph


def _with_inner(block: Block, found: dict[str, Block]) -> dict[str, Block]:
    """Collect a block and all the blocks that it uses, each after its own inner ones."""
    found[block.name] = block
    for node in block.body.nodes.values():
        if (inner := block.body.registry.block(node.type)) and inner.name not in found:
            _with_inner(inner, found)
    found[block.name] = found.pop(block.name)
    return found


def _written(block: Block) -> object:
    alone = Graph(block.body.registry.base)
    alone.registry.blocks = _with_inner(block, {})
    return graph_to_data(alone)["blocks"]


def import_block(graph: Graph, block: Block) -> tuple[Edit, str]:
    """Return the edit that copies a block into a graph, and its type there.

    A different block of the same name stays.
    """
    edits = []
    types: dict[str, str] = {}
    planned = Graph(graph.registry.base)
    planned.registry.blocks = dict(graph.registry.blocks)
    for name, needed in _with_inner(block, {}).items():
        if name not in graph.registry.blocks or _written(graph.registry.blocks[name]) != _written(needed):
            body, name = Graph(graph.registry), block_name(planned, name)
            body.fill_from(needed.body, lambda node: replace(node, type=types.get(node.type, node.type)))
            planned.registry.blocks[name] = replace(needed, name=name, body=body)
            edits.append(DefineBlock(name, planned.registry.blocks[name]))
        types[BLOCK_PREFIX + needed.name] = BLOCK_PREFIX + name
    return Batch(tuple(edits)), types[BLOCK_PREFIX + block.name]


def is_same(first: Block, second: Block) -> bool:
    """Return whether two blocks, with their inner ones, would be saved alike."""
    return _written(first) == _written(second)


def _file_for(title: str) -> Path:
    return paths.block_library() / f"{portable_name(block_name(Graph({}), title), 240)}{GRAPH_SUFFIX}"


def would_replace(block: Block) -> bool:
    """Return whether saving a block would overwrite a different one of the same title."""
    return any(_file_for(one.title) == _file_for(block.title) and not is_same(one, block) for one in saved_blocks())


def free_title(title: str) -> str:
    """Return the title with the first number that no saved block has."""
    titles = (f"{title[:50]} {number}" for number in count(2))
    return next(candidate for candidate in titles if not _file_for(candidate).exists())


def save_block(block: Block) -> Path:
    """Save a block under its title, replacing an earlier one of that title. Returns its file."""
    holder, folder = Graph(block.body.registry.base), paths.block_library()
    holder.registry.blocks, holder.extra = _with_inner(block, {}), {"block": block.name}
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    path = _file_for(block.title)
    save_graph(holder, path)
    return path


def saved_blocks() -> list[Block]:
    """Read all saved blocks. A file that cannot be read is skipped."""
    blocks = []
    for path in sorted(paths.block_library().glob(f"*{GRAPH_SUFFIX}")):
        with suppress(GradwireError, KeyError):
            holder = load_graph(path)
            blocks.append(holder.registry.blocks[str(holder.extra["block"])])
    return blocks
