"""The box beside the pointer that gives names and values, and the mark on what it is about."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QFontMetricsF, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from ..widgets.painting import draw_box
from ..widgets.text_painting import exact_width, write_text
from ..widgets.theme import color, font
from .colors import resolve_color
from .geometry import LOW_PLOT
from .spec import TipLine

_LINE_HEIGHT, _PICTURE_SIDE, _WIDEST, _STRIP_GAP = 16, 64, 340, 12


def _image_of(pixels: NDArray[np.uint8]) -> QImage:
    height, width = pixels.shape[:2]
    rgb = np.broadcast_to(pixels.reshape(height, width, -1), (height, width, 3))
    return QImage(rgb.astype(np.uint8).tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()


def _width_of(line: TipLine) -> float:
    return exact_width(line.text, 11) + (0 if line.color is None else 14)


def _paint_line(painter: QPainter, room: QRectF, line: TipLine) -> None:
    if line.color is not None:
        painter.fillRect(QRectF(room.left(), room.center().y() - 1.5, 9, 3), resolve_color(line.color))
        room = room.adjusted(14, 0, 0, 0)
    text = QFontMetricsF(font(11)).elidedText(line.text, Qt.TextElideMode.ElideRight, room.width())
    write_text(painter, room, text, font(11), "text", Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine)


class ChartTooltip(QWidget):
    """Paints the values under the pointer. It lies over the whole chart, and lets the mouse through."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.lines: Sequence[TipLine] = ()
        self.image: QImage | None = None
        self._pointer = QPointF()
        self._mark: QRectF | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def show_at(
        self, pointer: QPointF, lines: Sequence[TipLine], pixels: NDArray[np.uint8] | None, mark: QRectF | None
    ) -> None:
        """Show lines and a picture beside the pointer. `mark` is a ring or, if it has no width, a vertical line."""
        self.lines, self._pointer, self._mark = lines, pointer, mark
        self.image = None if pixels is None else _image_of(pixels)
        self.setVisible(bool(lines))
        self.update()

    def clear(self) -> None:
        """Empty the tooltip and hide it."""
        self.lines, self.image = (), None
        self.hide()

    def _box(self, size: QSizeF) -> QRectF:
        left = self._pointer.x() + 12
        if left + size.width() > self.width() - 2:
            left = max(2, self._pointer.x() - 12 - size.width())
        top = max(2, min(self._pointer.y() + 8, self.height() - size.height() - 2))
        return QRectF(QPointF(round(left) + 0.5, round(top) + 0.5), size)

    def _paint_mark(self, painter: QPainter, mark: QRectF) -> None:
        if mark.width():
            painter.setPen(QPen(color("text"), 1.5))
            painter.drawEllipse(mark)
        else:
            painter.fillRect(QRectF(round(mark.left()), mark.top(), 1, mark.height()), color("faint"))

    def _picture_size(self, is_wide: bool) -> QSizeF:
        if self.image is None:
            return QSizeF(0, 0)
        width = min(4 * _PICTURE_SIDE, self.width() - 18) if is_wide else _PICTURE_SIDE
        return QSizeF(self.image.size()).scaled(width, _PICTURE_SIDE, Qt.AspectRatioMode.KeepAspectRatio)

    def _strip(self) -> QRectF | None:
        """Return the box for all lines side by side above a low plot, which the usual box would cover."""
        mark = self._mark
        if mark is None or mark.width() or mark.height() >= LOW_PLOT:
            return None
        width = sum(_width_of(line) + _STRIP_GAP for line in self.lines) + 4
        if width > self.width() - 4:
            return None
        left = max(2, min(mark.left() - width / 2, self.width() - 2 - width))
        return QRectF(round(left) + 0.5, max(0, round(mark.top()) - _LINE_HEIGHT - 6) + 0.5, width, _LINE_HEIGHT + 4)

    def _paint_box(self, painter: QPainter, box: QRectF) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self._mark is not None:
            self._paint_mark(painter, self._mark)
        draw_box(painter, box, 5, color("card", 245), color("raised"))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if strip := self._strip():
                self._paint_side_by_side(painter, strip)
            else:
                self._paint_stacked(painter)

    def _paint_side_by_side(self, painter: QPainter, box: QRectF) -> None:
        self._paint_box(painter, box)
        left = box.left() + 7
        for line in self.lines:
            _paint_line(painter, QRectF(left, box.top() + 2, _width_of(line) + 2, _LINE_HEIGHT), line)
            left += _width_of(line) + _STRIP_GAP

    def _paint_stacked(self, painter: QPainter) -> None:
        # A wide picture, such as several samples in a row, goes below the text, and any other beside it.
        is_below = bool(self.image and self.image.width() > 1.8 * self.image.height())
        size = self._picture_size(is_below)
        indent = _PICTURE_SIDE + 8 if self.image and not is_below else 0
        foot = size.height() + 6 if is_below else 0
        lines = self.lines[: max(1, int(self.height() - 10 - foot) // _LINE_HEIGHT)]
        widths = [_width_of(line) for line in lines]
        width = min(max(indent + max(widths, default=0) + 18, size.width() + 14), _WIDEST, self.width() - 4)
        box = self._box(QSizeF(width, max(_LINE_HEIGHT * len(lines), indent) + 6 + foot))
        self._paint_box(painter, box)
        if self.image:
            top = box.bottom() - foot - 1 if is_below else box.top() + 7
            painter.drawImage(QRectF(QPointF(box.left() + 7, top), size), self.image)
        for place, line in enumerate(lines):
            room = QRectF(box.left() + 7 + indent, box.top() + 3 + _LINE_HEIGHT * place, 0, _LINE_HEIGHT)
            room.setRight(box.right() - 6)
            _paint_line(painter, room, line)
