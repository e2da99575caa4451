"""The geometry of node cards and frames on the canvas, which placing them needs."""

from __future__ import annotations

from typing import NamedTuple

from ..declaration import Ports
from .graph import Annotation, Graph, Position

WIDTH, HEADER, ROW, FULL_HEIGHT = 160, 34, 22, 132
GAP = 45
"""Between a node and the next."""
COLLAPSED_ROW = 13


class Box(NamedTuple):
    """An axis-aligned rectangle on the canvas."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, corner: Position, width: float, height: float) -> Box:
        """Make a box from its top left corner and its size."""
        return cls(corner[0], corner[1], corner[0] + width, corner[1] + height)

    @classmethod
    def around(cls, boxes: list[Box]) -> Box:
        """Return the bounding box of one or more boxes."""
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def corner(self) -> Position:
        """The top left corner."""
        return self.left, self.top

    @property
    def size(self) -> Position:
        """The width and height."""
        return self.right - self.left, self.bottom - self.top

    def grown(self, margin: float) -> Box:
        """Return the box with a margin added on every side."""
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def meets(self, other: Box) -> bool:
        """Return whether two boxes overlap. Touching does not count."""
        return self[0] < other[2] and other[0] < self[2] and self[1] < other[3] and other[1] < self[3]

    def holds(self, other: Box) -> bool:
        """Return whether another box lies wholly within this one."""
        return self[0] <= other[0] and self[1] <= other[1] and other[2] <= self[2] and other[3] <= self[3]


def card_height(inputs: Ports, outputs: Ports, collapsed: bool = False) -> int:
    """Return a card's height. Labelled inputs and further outputs have rows. A loss has only those, and no picture."""
    if collapsed:
        return HEADER + 2 + COLLAPSED_ROW * max(len(inputs) - 1, len(outputs) - 1, 0)
    labelled = any(port.label for port in inputs)
    if labelled and not outputs:
        return HEADER + ROW * len(inputs) + 7
    rows = max(len(outputs[1:]), len(inputs[1:]) if labelled else 0)
    return max(FULL_HEIGHT, 12 + ROW * len(inputs)) + ROW * rows


def box_of(graph: Graph, name: str) -> Box:
    """Return the box of a node's card."""
    node = graph.nodes[name]
    return Box.at(node.position, WIDTH, card_height(*graph.ports(node), node.collapsed))


def box_around(annotation: Annotation) -> Box:
    """Return the box of a note or a frame."""
    return Box.at(annotation.position, *annotation.size)


def frame_around(boxes: list[Box]) -> Box:
    """Return the box of a frame around these boxes, with room for its title."""
    inner = Box.around(boxes).grown(16)
    return inner._replace(top=inner.top - 20)


def frame_members(graph: Graph, frame: Annotation) -> list[str]:
    """Return the nodes in a frame, which are those whose titles lie within it."""
    box = box_around(frame)
    return [name for name, node in graph.nodes.items() if box.holds(Box.at(node.position, WIDTH, HEADER))]
