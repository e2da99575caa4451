"""Where things are on a node's card, and the way that a wire takes."""

from __future__ import annotations

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from ....nodes.declaration import Ports

WIDTH = 160
HEADER = 34
ROW = 22
PADDING = 11
PORT_RADIUS = 5
_FULL_HEIGHT = 132


@dataclass(frozen=True)
class PortAddress:
    node: str
    name: str
    is_output: bool


@dataclass(frozen=True)
class CardLayout:
    """The first port of each side is level with the title. Further outputs, and labelled inputs, get rows."""

    inputs: Ports
    outputs: Ports

    @property
    def compact(self) -> bool:
        """Whether the card has rows for its inputs in place of a picture."""
        return self.labelled and not self.outputs

    @property
    def labelled(self) -> bool:
        return any(port.label for port in self.inputs)

    @property
    def body_height(self) -> int:
        return HEADER + ROW * len(self.inputs) + 7 if self.compact else max(_FULL_HEIGHT, 12 + ROW * len(self.inputs))

    @property
    def card(self) -> QRectF:
        return QRectF(
            0,
            0,
            WIDTH,
            self.body_height
            + ROW * max(len(self.outputs[1:]), len(self.inputs[1:]) * (self.labelled and not self.compact)),
        )

    @property
    def picture(self) -> QRectF:
        return QRectF(PADDING, 52, WIDTH - 2 * PADDING, 48)

    @property
    def footer(self) -> QRectF:
        return QRectF(PADDING, self.body_height - 28, WIDTH - 2 * PADDING, ROW)

    def ports(self) -> dict[tuple[str, bool], QPointF]:
        """By name, and whether it is an output."""
        first = HEADER + ROW / 2 if self.compact else HEADER / 2 + 1
        spots = {(port.name, False): QPointF(0, first + ROW * index) for index, port in enumerate(self.inputs)}
        for index, port in enumerate(self.inputs[1:] if self.labelled and not self.compact else (), start=1):
            spots[port.name, False] = QPointF(0, self.footer.center().y() + ROW * index)
        for index, port in enumerate(self.outputs):
            spots[port.name, True] = QPointF(WIDTH, self.footer.center().y() + ROW * index if index else HEADER / 2 + 1)
        return spots


def wire_path(start: QPointF, end: QPointF, *, early: bool = False) -> QPainterPath:
    """An `early` wire changes height at once and then runs level, which keeps a long one clear of the nodes."""
    path = QPainterPath(start)
    across, down = end.x() - start.x(), end.y() - start.y()
    if across < -WIDTH / 2 and abs(down) > _FULL_HEIGHT + 20:
        # Back to an earlier column: through the gap between the two rows.
        upper, lower = sorted((start.y(), end.y()))
        level = (upper + _FULL_HEIGHT + lower - HEADER) / 2
        path.cubicTo(start + QPointF(48, 0), QPointF(start.x() + 48, level), QPointF(start.x() - 30, level))
        path.lineTo(end.x() + 10, level)
        path.cubicTo(QPointF(end.x() - 40, level), end - QPointF(40, 0), end)
        return path
    bend = QPointF(start.x() + min(across, 130), end.y()) if early and down > 0 else end
    reach = QPointF(
        max(abs(bend.x() - start.x()) / 2, min(50 if across > 0 else 130, abs(down) / 4 + max(0, -across))), 0
    )
    path.cubicTo(start + reach, bend - reach, bend)
    path.lineTo(end)
    return path
