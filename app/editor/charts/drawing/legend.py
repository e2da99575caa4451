"""The legend above a chart. A click on an entry switches its series off and on."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFont, QPainter

from ...widgets.painting import use_fill
from ...widgets.theme import color, font
from ..colors import resolve_color
from ..spec import ChartLayer, Line, Points, Rule
from .axes import elided, text_width

ROW_HEIGHT = 16
_SWATCH, _GAP, _LONGEST_NAME = 17, 13, 150


@dataclass(frozen=True)
class LegendEntry:
    """A series' name with its area in the chart's pixels."""

    text: str
    area: QRectF
    layer: ChartLayer | None
    """The last one of its name. None for the entry that counts those without room."""
    is_on: bool = True


class Legend(pg.GraphicsObject):  # type: ignore[misc]
    """A legend in rows above the chart. pyqtgraph's own would cover the data, and reads names as HTML."""

    toggled = Signal(str)
    more_clicked = Signal(QPointF)

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[LegendEntry] = []
        self._area = QRectF()

    def arrange(self, layers: Sequence[ChartLayer], hidden: Collection[str], room: QRectF, indent: float) -> int:
        """Fill the room row by row, the first of them from `indent` on. Returns how many rows that takes."""
        named = {layer.name: layer for layer in layers if layer.name}
        max_rows = max(1, int(room.height() // ROW_HEIGHT))
        left, row = room.left() + indent, 0
        entries: list[LegendEntry] = []
        for place, (name, layer) in enumerate(named.items()):
            text = elided(name, _LONGEST_NAME)
            width = _SWATCH + text_width(text)
            more = f"{len(named) - place} more"
            if left + width > room.right() and row + 1 < max_rows:
                left, row = room.left(), row + 1
            reserve = text_width(more) + _GAP if row + 1 == max_rows and place + 1 < len(named) else 0
            top = room.top() + row * ROW_HEIGHT
            if left + width + reserve > room.right():
                entries.append(LegendEntry(more, QRectF(left, top, text_width(more), ROW_HEIGHT), None))
                break
            entries.append(LegendEntry(text, QRectF(left, top, width, ROW_HEIGHT), layer, name not in hidden))
            left += width + _GAP
        self.prepareGeometryChange()
        self.entries = entries
        self._area = QRectF(room.left(), room.top(), room.width(), (row + 1) * ROW_HEIGHT) if entries else QRectF()
        self.update()
        return row + 1 if entries else 0

    @property
    def spare_room(self) -> QRectF:
        """What is left of the last row."""
        if not self.entries:
            return QRectF()
        last = self.entries[-1].area
        left = last.right() + _GAP
        return QRectF(QPointF(left, last.top()), QPointF(max(self._area.right(), left), last.bottom()))

    def boundingRect(self) -> QRectF:
        return self._area

    def entry_at(self, pixel: QPointF) -> LegendEntry | None:
        """Return the entry at a pixel, if there is one."""
        return next((entry for entry in self.entries if entry.area.adjusted(-4, 0, 4, 0).contains(pixel)), None)

    def mouseClickEvent(self, event: Any) -> None:
        entry = self.entry_at(QPointF(event.scenePos()))
        if entry and event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            if entry.layer:
                self.toggled.emit(entry.layer.name)
            else:
                self.more_clicked.emit(entry.area.bottomLeft())

    def _paint_swatch(self, painter: QPainter, layer: ChartLayer, corner: QPointF, is_on: bool) -> None:
        tint = resolve_color(layer.color, max(layer.opacity, 0.45)) if is_on else color("raised")
        use_fill(painter, tint)
        if isinstance(layer, Line | Rule) and layer.dashed:
            for left in (0, 8):
                painter.drawRect(QRectF(corner.x() + left, corner.y() + 7, 5, 2))
        elif isinstance(layer, Line | Rule):
            painter.drawRect(QRectF(corner.x(), corner.y() + 7, 13, 2))
        elif isinstance(layer, Points):
            if layer.hollow:
                painter.setPen(tint)
                painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(corner + QPointF(8, 8), 4, 4)
        else:
            painter.drawRoundedRect(QRectF(corner.x() + 2, corner.y() + 3, 10, 10), 2, 2)

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        flags = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine | Qt.TextFlag.TextDontClip
        for entry in self.entries:
            face = QFont(font(11))
            face.setStrikeOut(not entry.is_on)
            painter.setFont(face)
            if entry.layer:
                self._paint_swatch(painter, entry.layer, entry.area.topLeft(), entry.is_on)
                painter.setPen(color("muted" if entry.is_on else "faint"))
                painter.drawText(entry.area.adjusted(_SWATCH, 0, 0, 0), flags, entry.text)
            else:
                painter.setPen(color("accent"))
                painter.drawText(entry.area, flags, entry.text)
