"""What the editor does with blocks. Each change is one undo step, and a refusal is shown."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

from ....nodes.document import UNSET, Batch, Container, DefineBlock, Edit, EditOther, InvalidEdit, SetSetting
from ....nodes.storage.strict_json import parse_json
from ...authoring import block_library, blocks
from ..widgets.dialogs import ask_choice
from .document import Document


def opens(document: Document, path: str) -> bool:
    """Return whether the node at this path has a graph inside that the canvas can show."""
    kind = document.type_of(path)
    return kind is not None and issubclass(kind, Container)


def _selected_block(document: Document) -> str:
    if not document.current or not opens(document, document.current):
        raise InvalidEdit("Select a block first. Blocks have an arrow after their title.")
    return document.selected[-1]


def enter(document: Document) -> None:
    """Show the inside of the selected block."""
    with document.showing_refusal():
        name, depth = _selected_block(document), len(document.trail)
        document.go(f"{document.place.prefix}{name}/")
        if len(document.trail) == depth:
            raise InvalidEdit(f"The contents of {name} depend on its inputs. Connect it, and fix its problems first.")


def leave(document: Document) -> None:
    """Go up from the open block, and select it."""
    if document.place.owner:
        document.reveal(document.place.owner)


def _regroup(document: Document, text: str, edit: Edit, moves: blocks.Moves) -> bool:
    trail = [(outer.graph, inner.owner.removeprefix(outer.prefix)) for outer, inner in pairwise(document.trail)]
    outside = blocks.reference_edits(document.graph, document.place.prefix, moves, trail) if trail else []
    return document.do_here(text, Batch((edit, *(EditOther(*pair) for pair in outside))))


def remove_unused(document: Document) -> None:
    """Remove the definitions of blocks that no node uses."""
    if names := blocks.unused_blocks(document.graph):
        document.do("remove unused blocks", Batch(tuple(DefineBlock(name, None) for name in names)))
    document.informed.emit(f"Removed {', '.join(names)}." if names else "Every block of this graph is in use.")


def group(document: Document) -> None:
    """Replace the selected nodes by a new block that holds them."""
    with document.showing_refusal():
        edit, name, moves = blocks.group(document.place.graph, document.selected)
        if _regroup(document, "group", edit, moves):
            document.select([name])


def ungroup(document: Document) -> None:
    """Replace the selected block by its nodes."""
    with document.showing_refusal():
        place = document.place
        edit, moves = blocks.ungroup(place.graph, _selected_block(document), document.analysis, place.prefix)
        if _regroup(document, "ungroup", edit, moves):
            document.select(moves.values())


def take_copy(document: Document) -> None:
    """Replace the selected block, or the built-in layer that is open, by an editable copy, and enter that."""
    while not document.place.editable:
        leave(document)
    with document.showing_refusal():
        place, name = document.place, _selected_block(document)
        if document.do_here("editable copy", blocks.editable_copy(place.graph, name, document.analysis, place.prefix)):
            document.go(f"{place.prefix}{name}/")


def expose(document: Document, setting: str) -> None:
    """Make a setting of the selected node a setting of the open block."""
    with document.showing_refusal():
        if (block := document.place.block) and document.selected:
            document.do_here("expose a setting", blocks.expose_setting(block, document.selected[-1], setting))


def define(document: Document, text: str) -> None:
    """Add a setting to the open block, or change its default. `text` is like `reduction = 4`."""
    name, equals, written = (part.strip() for part in text.partition("="))
    if not equals:
        document.refused.emit("Write a name and its default, such as reduction = 4.")
    elif block := document.place.block:
        try:
            default = parse_json(written)
        except ValueError:
            default = written
        document.do_here("define a setting", blocks.define_setting(block, name, default))


def withdraw(document: Document, setting: str) -> None:
    """Remove a setting from the open block, and from every node that uses the block."""
    if block := document.place.block:
        types = document.graph.registry
        uses = (
            EditOther(graph, SetSetting(name, setting, UNSET))
            for graph in document.graph.with_block_bodies()
            for name, node in graph.nodes.items()
            if types.block(node.type) is block and setting in node.settings
        )
        document.do_here("remove a setting", Batch((*uses, blocks.remove_setting(block, setting))))


def retitle(document: Document, title: str) -> None:
    """Give the open block another title."""
    if (block := document.place.block) and title not in ("", block.title):
        document.do_here("rename block", DefineBlock(block.name, replace(block, title=title)))


def keep_in_library(document: Document) -> None:
    """Put the selected block, or else the open one, in the user's library."""
    with document.showing_refusal():
        node = document.node_at(document.current or "")
        block = (node and document.graph.registry.block(node.type)) or document.place.block
        if not block:
            raise InvalidEdit("Select a block of your own first. Ctrl+G makes one of the selected nodes.")
        if block_library.would_replace(block):
            question = f"Your library has another block called {block.title}."
            if (answer := ask_choice(question, ("Replace it", "Keep both"))) is None:
                return
            block = replace(block, title=block_library.free_title(block.title)) if answer else block
        block_library.save_block(block)
        document.read_library()
        document.informed.emit(f"{block.title} is in your library, and in the palette of every graph.")
