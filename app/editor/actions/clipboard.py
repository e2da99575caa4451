"""Copy, cut, paste and duplicate. The clipboard holds text, so that they work between windows and programs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from PySide6.QtWidgets import QApplication

from ....nodes.document import AddWire, Edit, Graph, InvalidEdit, LazyBatch, Position
from ....nodes.document.cards import Box, box_around, box_of
from ...authoring import clipboard
from ..canvas import Canvas
from ..canvas.node_placement import free_place
from ..state.document import Document
from ..state.moved_items import MovedItems


def _selection_as_text(document: Document) -> str:
    items = MovedItems.selected_in(document)
    if not items.nodes and not items.annotations:
        raise InvalidEdit("Select what to copy first.")
    return clipboard.to_text(items.graph, items.nodes, items.annotations)


def copy(document: Document) -> None:
    """Put the selection on the clipboard."""
    with document.showing_refusal():
        QApplication.clipboard().setText(_selection_as_text(document))


def cut(document: Document) -> None:
    """Put the selection on the clipboard, and delete it."""
    with document.showing_refusal():
        QApplication.clipboard().setText(_selection_as_text(document))
        items = MovedItems.selected_in(document)
        document.select(items.nodes, annotations=items.annotations)
        document.delete_selection(text="cut")


def _insert(canvas: Canvas, text: str, part: Graph, corner: Position, keeps_inputs: bool = False) -> None:
    document, graph = canvas.scene.document, canvas.scene.graph
    boxes = [box_of(part, name) for name in part.nodes] + list(map(box_around, part.annotations.values()))
    size = Box.around(boxes).size
    corner = free_place(canvas.scene, corner, size)
    edit, nodes, annotations = clipboard.paste(graph, part, corner)

    def steps(graph: Graph) -> Iterator[Edit]:
        yield edit
        for old, new in zip(part.nodes, nodes, strict=True) if keeps_inputs else ():
            outer = (wire for wire in graph.incoming[old].values() if wire.source not in part.nodes)
            yield from [AddWire(replace(wire, target=new)) for wire in outer]

    if document.do_here(text, LazyBatch(steps)):
        document.select(nodes, annotations=annotations)
        canvas.bring_into_view(Box.at(corner, *size))


def paste(canvas: Canvas) -> None:
    """Add the clipboard's nodes at the pointer."""
    with canvas.scene.document.showing_refusal():
        part = clipboard.from_text(QApplication.clipboard().text(), canvas.scene.graph)
        _insert(canvas, "paste", part, (canvas.pointer.x(), canvas.pointer.y()))


def duplicate(canvas: Canvas) -> None:
    """Add copies of the selection below it, with the same inputs as the originals."""
    document = canvas.scene.document
    with document.showing_refusal():
        part = clipboard.from_text(_selection_as_text(document), canvas.scene.graph)
        lowest = max((box_around(one).bottom for one in part.annotations.values()), default=-(10**9))
        left, top = clipboard.corner_of(part)
        _insert(canvas, "duplicate", part, (left, max(top, lowest + 20)), keeps_inputs=True)
