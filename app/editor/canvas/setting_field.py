"""The place on a card where its main setting is shown and clicked."""

from __future__ import annotations

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPen

from ....nodes.document.cards import ROW, WIDTH
from ..widgets.painting import draw_box
from ..widgets.text_painting import draw_text
from ..widgets.theme import color, font
from .geometry import DETAIL_ZOOM, PADDING, CardLayout

_MIN_ZOOM = 0.35
_INSET, _CHEVRON = 5, 12
_CAPTION_FIELD = QRectF(PADDING - _INSET, 29, WIDTH - 2 * (PADDING - _INSET), 20)


def field_area(layout: CardLayout, zoom: float) -> QRectF | None:
    """Return where the field lies on a card. One that shows no caption has it at its foot, under the pointer only."""
    if layout.collapsed or zoom < _MIN_ZOOM:
        return None
    if zoom >= DETAIL_ZOOM and not layout.compact:
        return QRectF(_CAPTION_FIELD)
    height = max(ROW, 18 / zoom)
    return QRectF(_CAPTION_FIELD.left(), layout.height - 6 - height, _CAPTION_FIELD.width(), height)


def _paint_text(painter: QPainter, area: QRectF, text: str, pixels: int, tint: str) -> None:
    """Paint a field's text, and after it the chevron that marks a list."""
    scale, face = pixels / 11, font(pixels)
    room = area.adjusted(_INSET, 0, -_CHEVRON * scale, 0)
    draw_text(painter, room, text, face, tint)
    width = min(QFontMetricsF(face).horizontalAdvance(text), room.width() - 2)
    tip = QPointF(room.left() + width + 7.5 * scale, area.center().y() + 2 * scale)
    painter.setPen(QPen(color(tint), 1.2 * scale, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
    painter.drawPolyline([tip + QPointF(-3, -3) * scale, tip, tip + QPointF(3, -3) * scale])


def paint_resting_field(painter: QPainter, text: str) -> None:
    """Paint the main setting as the card's caption, with a chevron."""
    _paint_text(painter, _CAPTION_FIELD, text, 11, "muted")


def paint_hovered_field(painter: QPainter, area: QRectF, text: str, zoom: float) -> None:
    """Paint the main setting as a framed field, as it looks while the pointer is on its card."""
    draw_box(painter, area, 5, color("field"), QPen(color("accent"), 1 / min(zoom, 1)))
    _paint_text(painter, area, text, 11 if zoom >= DETAIL_ZOOM else round(10 / zoom), "text")
