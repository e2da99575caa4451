"""What moves together when the selection is dragged, nudged or copied."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ....nodes.document import Annotate, Annotation, Batch, Edit, Graph, MoveNode, Position, SetPoints, Wire
from ....nodes.document.cards import box_around, frame_members
from .document import Document


def _plus(position: Position, shift: Position) -> Position:
    return position[0] + shift[0], position[1] + shift[1]


@dataclass(frozen=True)
class MovedItems:
    """What moves together: the selection, all that its frames hold, and the reroute points of wires within that."""

    graph: Graph
    nodes: tuple[str, ...]
    annotations: tuple[str, ...]

    @classmethod
    def selected_in(cls, document: Document) -> MovedItems:
        """Return the items that go with a document's selection."""
        graph, nodes, annotations = document.place.graph, [*document.selected], [*document.selected_annotations]
        for frame in (graph.annotations[name] for name in document.selected_annotations):
            if frame.kind == "frame":
                nodes += frame_members(graph, frame)
                annotations += [
                    name for name, one in graph.annotations.items() if box_around(frame).holds(box_around(one))
                ]
        return cls(graph, tuple(dict.fromkeys(nodes)), tuple(dict.fromkeys(annotations)))

    def shifted(
        self, shift: Position
    ) -> tuple[dict[str, Position], dict[Wire, tuple[Position, ...]], list[Annotation]]:
        """Return the nodes' positions, the wires' points and the annotations as they would be after a shift."""
        graph = self.graph
        corners = {name: _plus(graph.nodes[name].position, shift) for name in self.nodes}
        points = {
            wire: tuple(_plus(point, shift) for point in own)
            for wire, own in graph.points.items()
            if wire.source in corners and wire.target in corners
        }
        annotations = map(graph.annotations.__getitem__, self.annotations)
        return corners, points, [replace(one, position=_plus(one.position, shift)) for one in annotations]

    def move(self, shift: Position) -> Edit:
        """Return the edit that shifts the items."""
        corners, points, annotations = self.shifted(shift)
        moves = [MoveNode(*item) for item in corners.items()], [SetPoints(*item) for item in points.items()]
        return Batch((*moves[0], *moves[1], *(Annotate(one.id, one) for one in annotations)))
