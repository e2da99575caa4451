"""Getting about and wiring with no mouse: going from node to node, finding one, and choosing a port from a list."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QPointF

from ....nodes.declaration import Port
from ....nodes.document import Batch, Position, RemoveWire, SetPoints, Wire, connect
from ....nodes.document.cards import HEADER, WIDTH, Box
from ...authoring.port_compatibility import suits
from ..canvas import Canvas
from ..canvas.geometry import box_between
from ..state import block_edits
from ..state.places import PortAddress
from ..widgets.search_popup import SearchResult, among
from ..widgets.theme import family_color
from .context import ActionContext

_MOST_TRIED = 150


def _neighbour(canvas: Canvas, name: str, way: Position) -> str | None:
    """Sideways it follows the first wire, if there is one. Otherwise it takes the nearest node that lies that way."""
    scene, graph = canvas.scene, canvas.scene.graph
    own = scene.nodes[name]
    if way[0] < 0 and (
        wires := [graph.incoming[name][port.name] for port in own.layout.inputs if port.name in graph.incoming[name]]
    ):
        return wires[0].source
    if way[0] > 0 and (wires := graph.outgoing[name]):
        return min(wires, key=lambda wire: (wire.target_port == "target", scene.nodes[wire.target].box.corner)).target

    def distance(box: Box) -> float:
        across, down = box.left - own.box.left, box.top - own.box.top
        ahead = across * way[0] + down * way[1]
        return ahead + 2 * abs(across * way[1] + down * way[0]) if ahead > 0 else float("inf")

    nearest = min(scene.nodes.values(), key=lambda item: distance(item.box))
    return nearest.name if distance(nearest.box) < float("inf") else None


def step(canvas: Canvas, way: Position, extend: bool = False) -> None:
    document, graph = canvas.scene.document, canvas.scene.graph
    name = _neighbour(canvas, document.selected[-1], way) if document.selected else next(iter(graph.ordered()), None)
    if name:
        document.select([*(other for other in document.selected if extend and other != name), name])
        canvas.show_node(name)


def fit_selection(canvas: Canvas) -> None:
    if boxes := [canvas.scene.nodes[name].box for name in canvas.scene.selected]:
        canvas.fit_to(Box.around(boxes).grown(40))
    else:
        canvas.fit()


def rename(canvas: Canvas) -> None:
    """The selected node, frame or note. With nothing selected, the graph's description is edited."""
    document = canvas.scene.document
    if document.selected:
        canvas.text_editor.edit_label(document.selected[-1])
    elif document.selected_annotations:
        canvas.text_editor.edit_annotation(canvas.scene.annotations[document.selected_annotations[-1]])
    else:
        canvas.text_editor.edit_description()


def find(context: ActionContext) -> None:
    """By name, id, type or setting, within blocks too. Notes and frames are found by their text."""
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
    """One that skips nodes of a row goes over them, since it would not be seen beneath."""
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


def wire_selected(context: ActionContext) -> None:
    """Lists the wires that the selected node could have: to free inputs first, and then those that fit."""
    document, scene, graph = context.document, context.canvas.scene, context.document.place.graph
    if not document.selected:
        document.refused.emit("Select the node to wire first.")
        return
    own = scene.nodes[document.selected[-1]]
    feeding, fed = graph.upstream([own.name]), graph.downstream(own.name)
    offers: list[tuple[tuple[bool, ...], SearchResult]] = []
    for other in sorted(
        scene.nodes.values(), key=lambda item: abs(item.box.left - own.box.left) + abs(item.box.top - own.box.top)
    ):
        for source, target in [(own, other)] * (other.name not in feeding) + [(other, own)] * (other.name not in fed):
            for output in source.layout.outputs:
                for port in target.layout.inputs:
                    wire = Wire(source.name, output.name, target.name, port.name)
                    ends = (
                        _port_text(source.name, output, source.layout.outputs),
                        _port_text(target.name, port, target.layout.inputs),
                    )
                    if wire not in scene.wires:
                        fits = len(offers) > _MOST_TRIED or suits(graph, document.analysis, document.place.prefix, wire)
                        taken = graph.incoming[target.name].get(port.name)
                        detail = "does not fit" if not fits else f"in place of {taken.source}" if taken else ""
                        run = partial(_draw_wire, context.canvas, wire)
                        free = {one.name for one in target.layout.inputs} - {*graph.incoming[target.name], "target"}
                        named = ends[source is own], other.name
                        offers.append(
                            (
                                (bool(taken and free), not fits, bool(taken)),
                                SearchResult(" → ".join(ends), run, detail, names=named),
                            )
                        )
    offers.sort(key=lambda offer: offer[0])
    context.search_popup.open(f"Wire {own.name} with", among([choice for _, choice in offers]), width=560)


def unwire_selected(context: ActionContext) -> None:
    document, graph = context.document, context.document.place.graph
    wires = [wire for name in document.selected for wire in (*graph.incoming[name].values(), *graph.outgoing[name])]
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
