"""How notes, frames and the graph's description look."""

from __future__ import annotations

from PySide6.QtCore import QLineF, QPointF, QRect, QRectF
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen

from ....nodes.declaration import Family
from ....nodes.document import Annotation
from ....nodes.document.cards import Box, box_around
from ..widgets.painting import draw_box
from ..widgets.text_painting import WRAPPED, draw_text, write_text
from ..widgets.theme import color, family_color, font
from .geometry import rectangle

TITLE_HEIGHT = 30
SMALLEST = 90, 44
COLORS = {
    "grey": Family.SHAPE,
    "blue": Family.CONVOLUTION,
    "green": Family.DATA,
    "yellow": Family.NORMALIZE,
    "orange": Family.LOSS,
    "pink": Family.ACTIVATION,
    "violet": Family.DENSE,
}
"""Each takes a family's colour, which both themes have."""

_MARGIN = 12


def text_size(text: str, width: float, pixels: int = 13) -> tuple[int, int]:
    """Return the size of a wrapped text with its margins, in a box of at most this width."""
    size = QFontMetrics(font(pixels)).boundingRect(QRect(0, 0, int(width) - 2 * _MARGIN, 10**5), WRAPPED, text).size()
    return size.width() + 2 * _MARGIN + 2, size.height() + 2 * _MARGIN - 4


def _description_pixels(drawn: Box) -> int:
    """A wide graph is seen from further away."""
    return round(min(max(drawn.size[0] / 80, 13), 19))


def description_box(text: str, drawn: Box) -> Box:
    """Return the box for the graph's description, above `drawn`, the extent of the nodes."""
    width, height = text_size(text, min(max(drawn.size[0], 420), 1500), _description_pixels(drawn))
    return Box.at((drawn.left, drawn.top - min(height, 400) - 20), min(width, 1500), min(height, 400))


def _paint_text(painter: QPainter, area: QRectF, text: str, tint: str, pixels: int = 13) -> None:
    write_text(painter, area.adjusted(_MARGIN, _MARGIN - 2, -_MARGIN, -4), text, font(pixels), tint, WRAPPED)


def paint_description(painter: QPainter, box: Box, text: str, extent: Box) -> None:
    """Paint the graph's description in its box. `extent` is that of the scene, and sets the font size."""
    draw_box(painter, rectangle(box), 9, color("panel"))
    _paint_text(painter, rectangle(box), text, "muted", _description_pixels(extent))


def _faded(tint: QColor, alpha: int) -> QColor:
    return QColor(tint.red(), tint.green(), tint.blue(), alpha)


def paint_annotation(painter: QPainter, annotation: Annotation, selected: bool, zoom: float) -> None:
    """Paint a note or a frame, with the handle that resizes it."""
    area, is_frame = rectangle(box_around(annotation)), annotation.kind == "frame"
    tint = family_color(COLORS.get(annotation.color, COLORS["grey" if is_frame else "yellow"]))
    edge = QPen(color("accent"), 2) if selected else QPen(_faded(tint, 110), 1)
    draw_box(painter, area, 11 if is_frame else 6, _faded(tint, 22 if is_frame else 44), edge)
    painter.setPen(QPen(_faded(tint, 170), 1.2))
    corner = area.bottomRight() - QPointF(4, 4)
    painter.drawLines([QLineF(corner - QPointF(size, 0), corner - QPointF(0, size)) for size in (4, 8)])
    if is_frame:
        title = QRectF(area.left() + _MARGIN + 2, area.top() + 2, area.width() - 2 * _MARGIN, TITLE_HEIGHT)
        draw_text(painter, title, annotation.text, font(round(min(max(11 / zoom, 13), 24)), True), "muted")
    else:
        _paint_text(painter, area, annotation.text, "text")
