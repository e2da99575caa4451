"""The templates as tiles, each with a miniature of its graph."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QPushButton, QScrollArea, QWidget

from ....nodes.document import Graph
from ....nodes.document.cards import Box, box_of
from ..canvas.geometry import rectangle, shared_layout, wire_path
from ..plots.text import draw_lines, draw_text
from ..theme import color, family_color, font
from ..wording import tooltip

_LEAST_WIDTH, _HEIGHT, _GAP, _MARGIN = 216, 196, 14, 28


def _paint_graph(painter: QPainter, area: QRectF, graph: Graph) -> None:
    boxes = {name: box_of(graph, name) for name in graph.nodes}
    cards, bounds = {name: rectangle(box) for name, box in boxes.items()}, rectangle(Box.around([*boxes.values()]))
    scale = min(area.width() / bounds.width(), area.height() / bounds.height(), 0.2)
    painter.translate(area.center())
    painter.scale(scale, scale)
    painter.translate(-bounds.center())

    def spot(name: str, port: str, is_output: bool) -> QPointF:
        node = graph.nodes[name]
        return QPointF(*shared_layout(*graph.ports(node), node.collapsed).spot(node.position, port, is_output))

    for wire in graph.wires:
        ends = spot(wire.source, wire.source_port, True), spot(wire.target, wire.target_port, False)
        is_target = wire.target_port == "target"
        path = wire_path(*ends, [QPointF(*point) for point in graph.points.get(wire, ())], early=is_target)
        painter.strokePath(path, QPen(color("target_wire" if is_target else "wire"), 1.1 / scale))
    for name, card in cards.items():
        tint = family_color(graph.registry[graph.nodes[name].type].family)
        painter.setPen(QPen(tint, 1.1 / scale))
        painter.setBrush(color("card"))
        painter.drawRoundedRect(card, 22, 22)
        tint.setAlpha(110)
        painter.setBrush(tint)
        painter.drawRoundedRect(card, 22, 22)


class TemplateTile(QPushButton):
    def __init__(self, name: str, graph: Graph) -> None:
        super().__init__()
        self._name, self._graph = name, graph
        self.setProperty("role", "tile")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName(f"Template {name}")
        self.setAccessibleDescription(graph.description)
        self.setToolTip(tooltip(graph.description))
        self.setAutoDefault(True)  # So that Enter presses it.

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        width, summary = self.width(), self._graph.description.partition(". ")[0].removesuffix(".")
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_text(painter, QRectF(14, 112, width - 28, 24), self._name, font(14, True), "text")
            draw_lines(painter, QRectF(14, 137, width - 26, 52), summary, font(12), "muted")
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(color("canvas"))
            painter.drawRoundedRect(picture := QRectF(7, 7, width - 14, 100), 6, 6)
            _paint_graph(painter, picture.adjusted(12, 10, -12, -10), self._graph)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down):
            event.ignore()
        else:
            super().keyPressEvent(event)


class Shelf(QScrollArea):
    """As many tiles in a row as fit. The arrow keys go among them."""

    def __init__(self, heading: QWidget, tiles: Sequence[TemplateTile]) -> None:
        super().__init__()
        self._heading, self._tiles, self.columns = heading, list(tiles), 1
        self._content = QWidget()
        self._content.setObjectName("welcome")
        for part in (heading, *tiles):
            part.setParent(self._content)
        self.setWidget(self._content)
        self.setObjectName("welcome")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def minimumSizeHint(self) -> QSize:
        return QSize(_LEAST_WIDTH + 2 * _MARGIN, _HEIGHT)

    def resizeEvent(self, event: QResizeEvent) -> None:
        room = self.viewport().width() - 2 * _MARGIN
        self.columns = max(1, (room + _GAP) // (_LEAST_WIDTH + _GAP))
        pitch = (room + _GAP) // self.columns
        self._heading.setGeometry(_MARGIN, _MARGIN, room, self._heading.heightForWidth(room))
        top = self._heading.geometry().bottom() + 18
        for place, tile in enumerate(self._tiles):
            line, column = divmod(place, self.columns)
            tile.setGeometry(_MARGIN + column * pitch, top + line * (_HEIGHT + _GAP), pitch - _GAP, _HEIGHT)
        self._content.resize(self.viewport().width(), self._tiles[-1].geometry().bottom() + _MARGIN)
        super().resizeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, last = Qt.Key, len(self._tiles) - 1
        steps = {key.Key_Left: -1, key.Key_Right: 1, key.Key_Up: -self.columns, key.Key_Down: self.columns}
        steps |= {key.Key_Home: -last, key.Key_End: last}
        place = next((place for place, tile in enumerate(self._tiles) if tile.hasFocus()), None)
        if place is None or event.key() not in steps:
            super().keyPressEvent(event)
        elif event.key() != key.Key_Up or place >= self.columns:
            tile = self._tiles[min(max(place + steps[key(event.key())], 0), last)]
            tile.setFocus(Qt.FocusReason.ShortcutFocusReason)
            self.ensureWidgetVisible(tile, 0, 110)
