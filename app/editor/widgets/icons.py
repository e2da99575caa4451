"""The icons in `resources/icons`. They are painted as vectors, in any colour, so they are sharp at every scale."""

from __future__ import annotations

from functools import cache

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter
from PySide6.QtSvg import QSvgRenderer

from .... import resources

ICON_SIZE = 16


@cache
def _renderer(name: str, tint: str) -> QSvgRenderer:
    drawing = (resources.ICONS / f"{name}.svg").read_text(encoding="utf-8")
    return QSvgRenderer(drawing.replace("currentColor", tint).encode())


def paint_icon(painter: QPainter, name: str, corner: QPointF, tint: QColor) -> None:
    """Paint the icon with this name, with its top left at `corner`."""
    _renderer(name, tint.name()).render(painter, QRectF(corner.x(), corner.y(), ICON_SIZE, ICON_SIZE))
