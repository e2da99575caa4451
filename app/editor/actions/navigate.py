"""Getting about and wiring with no mouse: going from node to node, finding one, and choosing a port from a list."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product

from PySide6.QtCore import QPointF

from ....nodes.declaration import Port
from ....nodes.document import Batch, Position, RemoveWire, SetPoints, Wire, connect
from ....nodes.document.cards import HEADER, WIDTH, Box
from ...authoring.port_compatibility import wire_fits
from ..canvas import Canvas
from ..canvas.geometry import box_between
from ..canvas.items import NodeItem
from ..state import block_edits
from ..state.places import PortAddress
from ..widgets.search_popup import SearchResult, among
from ..widgets.theme import family_color
from .context import ActionContext

_MAX_TRIED = 150


def _neighbor(canvas: Canvas, name: str, direction: Position) -> str | None:
    """Return the next node in a direction. Sideways that is along the first wire, and otherwise the nearest."""
    scene, graph = canvas.scene, canvas.scene.graph
    own = scene.nodes[name]
    if direction[0] < 0 and (
        wires := [graph.incoming[name][port.name] for port in own.layout.inputs if port.name in graph.incoming[name]]
    ):
        return wires[0].source
    if direction[0] > 0 and (wires := graph.outgoing[name]):
        return min(wires, key=lambda wire: (wire.target_port == "target", scene.nodes[wire.target].box.corner)).target

    def distance(box: Box) -> float:
        across, down = box.left - own.box.left, box.top - own.box.top
        ahead = across * direction[0] + down * direction[1]
        return ahead + 2 * abs(across * direction[1] + down * direction[0]) if ahead > 0 else float("inf")

    nearest = min(scene.nodes.values(), key=lambda item: distance(item.box))
    return nearest.name if distance(nearest.box) < float("inf") else None


def step(canvas: Canvas, direction: Position, extend: bool = False) -> None:
    """Select the next node in a direction, such as (1, 0) for right. With `extend`, keep the selection too."""
    document, graph = canvas.scene.document, canvas.scene.graph
    name = (
        _neighbor(canvas, document.selected[-1], direction) if document.selected else next(iter(graph.ordered()), None)
    )
    if name:
        document.select([*(other for other in document.selected if extend and other != name), name])
        canvas.show_node(name)


def fit_selection(canvas: Canvas) -> None:
    """Zoom to the selected nodes, or to the whole graph if none is selected."""
    if boxes := [canvas.scene.nodes[name].box for name in canvas.scene.selected]:
        canvas.fit_to(Box.around(boxes).grown(40))
    else:
        canvas.fit()


def rename(canvas: Canvas) -> None:
    """Edit the text of the selected node, frame or note or, with nothing selected, the graph's description."""
    document = canvas.scene.document
    if document.selected:
        canvas.text_editor.edit_label(document.selected[-1])
    elif document.selected_annotations:
        canvas.text_editor.edit_annotation(canvas.scene.annotations[document.selected_annotations[-1]])
    else:
        canvas.text_editor.edit_description()


def find(context: ActionContext) -> None:
    """Open the search for a node by label, id, type or setting, within blocks too, and for a note or frame by text."""
    document, canvas, choices = context.document, context.canvas, []
    bodies = {"": document.graph} | {
        f"{path}/": body for path, body in document.analysis.bodies.items() if block_edits.opens(document, path)
    }

    def show(path: str) -> None:
        document.reveal(path)
        canvas.setFocus()

    def show_annotation(name: str, box: Box) -> None:
        document.select(annotations=[name])
        canvas.bring_into_view(box, readable=True)

    for prefix, body in bodies.items():
        for name, node in body.nodes.items():
            kind = body.registry.get(node.type)
            title, values = kind.title if kind else node.type, " ".join(map(str, node.settings.values()))
            tint = family_color(kind.family if kind else None)
            choices.append(
                SearchResult(
                    node.label or title, partial(show, prefix + name), prefix + name, "", (name, title, values), tint
                )
            )
    for name, one in canvas.scene.annotations.items():
        run = partial(show_annotation, name, Box.at(one.position, *one.size))
        choices.append(SearchResult(one.text.partition("\n")[0] or name, run, one.kind, names=(one.text,)))
    context.search_popup.open("Find a node", among(choices), width=460)


def _port_text(name: str, port: Port, ports: tuple[Port, ...]) -> str:
    return f"{name} {port.label or port.name}" if len(ports) > 1 else name


def _draw_wire(canvas: Canvas, wire: Wire) -> None:
    """Add a wire. One that skips nodes of a row is routed over them, since it would not be seen beneath."""
    scene = canvas.scene
    start = scene.port_position(PortAddress(wire.source, wire.source_port, True))
    end = scene.port_position(PortAddress(wire.target, wire.target_port, False))
    edits = [connect(scene.graph, wire)]
    if end.x() > start.x() + WIDTH and wire.target_port not in ("target", "mask"):
        between = box_between(start + QPointF(1, -1), end - QPointF(1, -1))
        if abs(end.y() - start.y()) < HEADER and (skipped := scene.node_index.intersecting(between)):
            row = Box.around([item.box for item in skipped])
            edits.append(SetPoints(wire, ((row.left, row.top - 22), (row.right, row.top - 22))))
    scene.document.build("wire", Batch(tuple(edits)))


def _possible_wires(canvas: Canvas, own: NodeItem) -> Iterator[tuple[NodeItem, Port, NodeItem, Port]]:
    """Yield the source, output, target and input of each wire of a node that would close no cycle, nearest first."""
    graph = canvas.scene.graph
    feeding, fed = graph.upstream([own.name]), graph.downstream(own.name)

    def distance(item: NodeItem) -> float:
        return abs(item.box.left - own.box.left) + abs(item.box.top - own.box.top)

    for other in sorted(canvas.scene.nodes.values(), key=distance):
        for source, target, excluded in ((own, other, feeding), (other, own, fed)):
            if other.name not in excluded:
                for output, port in product(source.layout.outputs, target.layout.inputs):
                    yield source, output, target, port


def wire_selected(context: ActionContext) -> None:
    """Open the list of wires that the selected node could have: those to free inputs first, then those that fit."""
    document, scene, graph = context.document, context.canvas.scene, context.document.place.graph
    if not document.selected:
        document.refused.emit("Select the node to wire first.")
        return
    own = scene.nodes[document.selected[-1]]
    offers: list[tuple[tuple[bool, ...], SearchResult]] = []
    for source, output, target, port in _possible_wires(context.canvas, own):
        wire = Wire(source.name, output.name, target.name, port.name)
        if wire in scene.wires:
            continue
        start = _port_text(source.name, output, source.layout.outputs)
        end = _port_text(target.name, port, target.layout.inputs)
        fits = len(offers) > _MAX_TRIED or wire_fits(graph, document.analysis, document.place.prefix, wire)
        taken = graph.incoming[target.name].get(port.name)
        free = {one.name for one in target.layout.inputs} - {*graph.incoming[target.name], "target"}
        detail = f"instead of {taken.source}" if taken else ""
        names = (end, target.name) if source is own else (start, source.name)
        run = partial(_draw_wire, context.canvas, wire)
        result = SearchResult(f"{start} → {end}", run, detail if fits else "does not fit", names=names)
        offers.append(((bool(taken and free), not fits, bool(taken)), result))
    offers.sort(key=lambda offer: offer[0])
    context.search_popup.open(f"Wire {own.name} to", among([result for _, result in offers]), width=560)


def unwire_selected(context: ActionContext) -> None:
    """Open the list of the selected nodes' wires, to choose one to remove."""
    document, graph = context.document, context.document.place.graph
    wires = [wire for name in document.selected for wire in graph.wires_at(name)]
    choices = [
        SearchResult(
            f"{wire.source} → {wire.target}",
            partial(document.do_here, "remove wire", RemoveWire(wire)),
            wire.target_port,
        )
        for wire in dict.fromkeys(wires)
    ]
    if choices:
        context.search_popup.open("Remove a wire", among(choices), width=460)
    else:
        document.refused.emit("Select a node that has wires first.")
