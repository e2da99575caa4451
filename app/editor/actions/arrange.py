"""Placing what is selected: moving, aligning, tidying, collapsing and framing. Each is one undo step."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Literal

from ....nodes.document import Annotate, Annotation, Batch, Edit, Graph, MoveNode, Position, SetCollapsed, SetPoints
from ....nodes.document import tidy as tidied
from ....nodes.document.cards import GAP, Box, frame_around
from ....nodes.runtime.progress import Cancelled
from ..canvas import Canvas
from ..state.document import Document
from ..state.moved_items import MovedItems

_MAX_AT_ONCE = 400
"""More nodes than these are tidied away from the window's thread."""
_NOTE_SIZE = 240, 56


def _boxes(canvas: Canvas, min_nodes: int) -> dict[str, Box]:
    """Return the selected nodes' boxes. If there are fewer than `min_nodes`, say so and return none."""
    document = canvas.scene.document
    if len(document.selected) < min_nodes:
        document.refused.emit("Select a node first." if min_nodes == 1 else f"Select at least {min_nodes} nodes first.")
        return {}
    return {name: canvas.scene.nodes[name].box for name in document.selected}


def _place(document: Document, text: str, corners: Mapping[str, Position]) -> None:
    nodes = document.place.graph.nodes
    if moves := [MoveNode(name, corner) for name, corner in corners.items() if corner != nodes[name].position]:
        document.do_here(text, Batch(tuple(moves)))


def _with_coordinate(corner: Position, axis: int, value: float) -> Position:
    return (round(value), corner[1]) if axis == 0 else (corner[0], round(value))


def nudge(canvas: Canvas, shift: Position) -> None:
    """Move the selection by a shift, and keep it in view."""
    document = canvas.scene.document
    items = MovedItems.selected_in(document)
    if (items.nodes or items.annotations) and document.do_here("move", items.move(shift)) and document.selected:
        canvas.bring_into_view(canvas.scene.nodes[document.selected[-1]].box)


def align(canvas: Canvas, axis: int, share: float) -> None:
    """Align the selected nodes along x (axis 0) or y (axis 1). Cards that would overlap step aside.

    `share` says which line of each card is aligned: 0 is its left or top edge, and 1 the opposite one.
    """
    if not (boxes := _boxes(canvas, 2)):
        return
    whole, corners, reached = Box.around([*boxes.values()]), {}, float("-inf")
    for name, box in sorted(boxes.items(), key=lambda item: (item[1][1 - axis], item[1][axis])):
        corner = _with_coordinate(box.corner, axis, whole[axis] + share * (whole.size[axis] - box.size[axis]))
        corners[name] = (
            corner if box[1 - axis] >= reached else _with_coordinate(corner, 1 - axis, reached + (24, GAP)[axis])
        )
        reached = corners[name][1 - axis] + box.size[1 - axis]
    _place(canvas.scene.document, "align", corners)


def distribute(canvas: Canvas, axis: int) -> None:
    """Space the selected nodes evenly along an axis, between the outermost two."""
    if not (boxes := _boxes(canvas, 3)):
        return
    whole, corners = Box.around([*boxes.values()]), {}
    gap = max((whole.size[axis] - sum(box.size[axis] for box in boxes.values())) / (len(boxes) - 1), 20)
    reached = whole[axis]
    for name, box in sorted(boxes.items(), key=lambda item: item[1][axis]):
        corners[name], reached = _with_coordinate(box.corner, axis, reached), reached + box.size[axis] + gap
    _place(canvas.scene.document, "distribute", corners)


def snap(canvas: Canvas, step: int) -> None:
    """Move the selected nodes to the nearest points of a grid."""
    corners = {
        name: (round(box.left / step) * step, round(box.top / step) * step) for name, box in _boxes(canvas, 1).items()
    }
    _place(canvas.scene.document, "snap to the grid", corners)


def straighten(document: Document) -> None:
    """Remove the reroute points of the selected wire, or of the selected nodes' wires, or else of all."""
    chosen, wires = {*document.selected}, document.place.graph.points
    if document.selected_wire or chosen:
        wires = {wire: () for wire in wires if wire == document.selected_wire or {wire.source, wire.target} & chosen}
    if wires:
        document.do_here("remove reroute points", Batch(tuple(SetPoints(wire, ()) for wire in wires)))


def collapse(canvas: Canvas) -> None:
    """Collapse the selected nodes, or expand them if all are collapsed."""
    if names := _boxes(canvas, 1):
        closing = not all(canvas.scene.graph.nodes[name].collapsed for name in names)
        edit = Batch(tuple(SetCollapsed(name, closing) for name in names))
        canvas.scene.document.do_here("collapse" if closing else "expand", edit)


def _new_annotation(graph: Graph, kind: Literal["note", "frame"], box: Box) -> Annotation:
    name = next(name for number in count(1) if (name := f"{kind}_{number}") not in graph.annotations)
    left, top, right, bottom = map(round, box)
    return Annotation(name, kind, "", (left, top), (right - left, bottom - top))


def add_annotation(canvas: Canvas, kind: Literal["note", "frame"]) -> None:
    """Start typing a new note or frame. A frame goes round the selected nodes; anything else goes at the pointer."""
    scene, corner = canvas.scene, (canvas.pointer.x(), canvas.pointer.y())
    if kind == "frame" and scene.selected:
        box = frame_around([scene.nodes[name].box for name in scene.selected])
    else:
        box = Box.at(corner, *(_NOTE_SIZE if kind == "note" else (420, 220)))
    while kind == "note" and (scene.node_index.intersecting(box.grown(8)) or scene.is_crossed(box.grown(8))):
        box = Box.at((box.left, box.top + 20), *box.size)
    canvas.text_editor.edit_annotation(_new_annotation(scene.graph, kind, box))


def tint(document: Document, color: str) -> None:
    """Colour the selected notes and frames."""
    if not (chosen := [document.place.graph.annotations[name] for name in document.selected_annotations]):
        document.refused.emit("Select a frame or a note first.")
    elif edits := [Annotate(one.id, replace(one, color=color)) for one in chosen if one.color != color]:
        document.do_here("change colour", Batch(tuple(edits)))


def tidy(canvas: Canvas) -> None:
    """Lay out the selected nodes where they are or, unless several are selected, the whole graph."""
    document, graph = canvas.scene.document, canvas.scene.graph
    if not graph.nodes or not document.may_edit_here():
        return
    some = 1 < len(document.selected) < len(graph.nodes)
    part = graph.part(document.selected) if some else graph.part(graph.nodes, graph.annotations)
    whole = Box.around([canvas.scene.nodes[name].box for name in part.nodes])
    view = (10**9, 10**9) if some else (canvas.width(), canvas.height())
    work, state = partial(tidied, part, view, whole.corner), (graph, document.edit_count)

    def done(result: Edit | Exception) -> None:
        if isinstance(result, Cancelled):
            document.informed.emit("Tidying was cancelled. Nothing was moved.")
        elif isinstance(result, Exception):
            raise result
        elif state != (canvas.scene.graph, document.edit_count):
            document.refused.emit("The graph changed while it was being tidied. Tidy it again.")
        elif document.do_here("tidy", result) and not some:
            canvas.fit()

    if len(part.nodes) > _MAX_AT_ONCE:
        document.background.submit("tidy", work, done)
    else:
        done(work())
