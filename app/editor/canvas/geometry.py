"""Where things are on a node's card, and the way that a wire takes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from ....nodes.declaration import Ports
from ....nodes.document import Position
from ....nodes.document.cards import COLLAPSED_ROW, FULL_HEIGHT, HEADER, ROW, WIDTH, Box, card_height

PADDING = 11
PORT_RADIUS = 5
GRID = 20
DETAIL_ZOOM = 0.68
"""Below it, a card says less in larger letters."""

_TITLE_LEVEL = HEADER / 2 + 1
_TURN = 44


@dataclass(frozen=True)
class CardLayout:
    """The positions of a card's parts, measured from its corner.

    The first port of each side is level with the title. Further outputs, and labelled inputs, get rows.
    """

    inputs: Ports
    outputs: Ports
    collapsed: bool = False

    @property
    def compact(self) -> bool:
        """Whether the card has rows for its inputs in place of a picture."""
        return self.labelled and not self.outputs

    @property
    def labelled(self) -> bool:
        """Whether any input has a label."""
        return any(port.label for port in self.inputs)

    @cached_property
    def height(self) -> int:
        """The card's height."""
        return card_height(self.inputs, self.outputs, self.collapsed)

    @property
    def card(self) -> QRectF:
        """The whole card."""
        return QRectF(0, 0, WIDTH, self.height)

    @property
    def picture(self) -> QRectF:
        """The area of the thumbnail."""
        return QRectF(PADDING, 52, WIDTH - 2 * PADDING, 48)

    @property
    def footer(self) -> QRectF:
        """The row with the output's shape and the number of parameters."""
        return QRectF(PADDING, max(FULL_HEIGHT, 12 + ROW * len(self.inputs)) - 28, WIDTH - 2 * PADDING, ROW)

    @cached_property
    def port_offsets(self) -> dict[tuple[str, bool], float]:
        """How far down each port is, by name and whether it is an output."""

        def level(index: int, is_output: bool) -> float:
            if self.collapsed:
                return _TITLE_LEVEL + COLLAPSED_ROW * index
            if self.compact:
                return HEADER + ROW / 2 + ROW * index
            in_rows = index and (is_output or self.labelled)
            return (self.footer.center().y() if in_rows else _TITLE_LEVEL) + ROW * index

        sides = (False, self.inputs), (True, self.outputs)
        return {(port.name, side): level(index, side) for side, ports in sides for index, port in enumerate(ports)}

    def ports(self) -> dict[tuple[str, bool], QPointF]:
        """Return the centre of each port, by name and whether it is an output."""
        return {port: QPointF(WIDTH if port[1] else 0, level) for port, level in self.port_offsets.items()}

    def port_position(self, corner: Position, port: str, is_output: bool) -> Position:
        """Return a port's centre, on a card at `corner`. A port that the card lacks is level with the title."""
        x = corner[0] + WIDTH if is_output else corner[0]
        return x, corner[1] + self.port_offsets.get((port, is_output), _TITLE_LEVEL)


shared_layout = lru_cache(maxsize=512)(CardLayout)


def rectangle(box: Box) -> QRectF:
    """Convert a box to a Qt rectangle."""
    return QRectF(box.left, box.top, box.right - box.left, box.bottom - box.top)


def box_between(first: QPointF, second: QPointF) -> Box:
    """Return the box that has two points as opposite corners."""
    (left, right), (top, bottom) = sorted((first.x(), second.x())), sorted((first.y(), second.y()))
    return Box(left, top, right, bottom)


def overlap_area(first: QRectF, second: QRectF) -> float:
    """Return the area that two rectangles share."""
    both = first.intersected(second)
    return both.width() * both.height()


def snapped(position: Position) -> Position:
    """Return the nearest point of the grid."""
    return round(position[0] / GRID) * GRID, round(position[1] / GRID) * GRID


def _through(stops: Sequence[QPointF]) -> QPainterPath:
    """Return a curve that is level at each stop. It leaves the first and reaches the last going right."""
    path = QPainterPath(stops[0])
    inner = (1 if after.x() >= before.x() else -1 for before, after in zip(stops, stops[2:], strict=False))
    for (start, leaving), (end, arriving) in pairwise(zip(stops, (1, *inner, 1), strict=True)):
        across, down = end.x() - start.x(), abs(end.y() - start.y())
        reach = max(abs(across) / 2, min(_TURN, down / 2))
        if leaving == arriving:
            path.cubicTo(start + QPointF(leaving * reach, 0), end - QPointF(leaving * reach, 0), end)
        else:
            turn = leaving * (max(leaving * start.x(), leaving * end.x()) + min(_TURN, 12 + down / 2))
            path.cubicTo(QPointF(turn, start.y()), QPointF(turn, end.y()), end)
    return path


def wire_path(start: QPointF, end: QPointF, points: Sequence[QPointF] = (), *, early: bool = False) -> QPainterPath:
    """Return a wire's curve through its reroute points.

    An `early` wire changes height at once and then runs level, which keeps a long one clear of the nodes.
    """
    if points:
        return _through([start, *points, end])
    across, down = end.x() - start.x(), end.y() - start.y()
    if across < -WIDTH / 2:
        # Back to an earlier column: through the gap between two rows, or else over the top.
        upper, lower = sorted((start.y(), end.y()))
        level = (upper + FULL_HEIGHT + lower - HEADER) / 2 if abs(down) > FULL_HEIGHT + 20 else upper - HEADER - 6
        return _through([start, QPointF(start.x() - 8, level), QPointF(end.x() + 8, level), end])
    if early and down < 0 and across > WIDTH:
        # The loss is level with the layers, so the wire passes under them and rises in the last gap.
        path = QPainterPath(start)
        path.lineTo(end.x() - _TURN, start.y())
        path.connectPath(_through([path.currentPosition(), end]))
        return path
    if early and down > 0 and across > 130:
        return _through([start, QPointF(start.x() + 130, end.y()), end])
    return _through([start, end])


def nearest_on(line: Sequence[Position], point: Position) -> tuple[float, int, Position]:
    """Return the distance from a point to a polyline, the index of the nearest segment, and the nearest point on it."""

    def on_piece(index: int, start: Position, end: Position) -> tuple[float, int, Position]:
        across, down = end[0] - start[0], end[1] - start[1]
        along = ((point[0] - start[0]) * across + (point[1] - start[1]) * down) / (across**2 + down**2 or 1)
        share = min(max(along, 0), 1)
        place = start[0] + share * across, start[1] + share * down
        return math.dist(place, point), index, place

    return min(on_piece(index, *piece) for index, piece in enumerate(pairwise(line)))
