"""Painting one image of the gallery, with its label or its suggestion under it."""

from __future__ import annotations

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap

from ...charts.colors import resolve_color, text_color_on
from ...state.labelling.labels import Labels
from ...widgets.painting import draw_box, inset
from ...widgets.text_painting import CENTER, WRAPPED, draw_text, exact_width, write_text
from ...widgets.theme import color, font
from .shelves import Shelf, Tab

PADDING = 8
_PILL_HEIGHT, _LINE = 19, 23


def caption_height(shelf: Shelf) -> int:
    """Return the room under each image. A label that is in doubt has its suggestion on a second line."""
    return 2 * _LINE if shelf.tab is Tab.WRONG else _LINE


def class_place(labels: Labels, label: str) -> int:
    """Return the number that gives a class its key and its colour."""
    return labels.classes.index(label) if label in labels.classes else len(labels.classes)


def _paint_pill(painter: QPainter, line: QRectF, labels: Labels, label: str, probability: float | None = None) -> None:
    """A label is filled with its class's colour. A suggestion has only a dashed outline, and its probability."""
    place, text = class_place(labels, label), labels.name_of(label)
    if probability is not None:
        percent = f"{min(probability, 0.99):.0%}"
        draw_text(
            painter, line, percent, font(11), "muted", Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        )
        line, text = line.adjusted(0, 0, -exact_width(percent, 11) - 4, 0), f"{text}?"
    is_label = probability is None
    pill = QRectF(line.topLeft(), line.size())
    pill.setWidth(min(line.width(), exact_width(text, 11, is_label) + 17))
    if is_label:
        draw_box(painter, pill, _PILL_HEIGHT / 2, resolve_color(place))
    else:
        edge = QPen(resolve_color(place), 1.2, Qt.PenStyle.DashLine)
        draw_box(painter, inset(pill, 0.6), _PILL_HEIGHT / 2, resolve_color(place, 0.12), edge)
    ink = text_color_on(place) if is_label else "text"
    draw_text(painter, pill.adjusted(8, 0, -6, 0), text, font(11, is_label), ink)


def _paint_picture(painter: QPainter, square: QRectF, picture: QPixmap | None) -> None:
    """It stands on the foot of its square, so that its caption is not taken for that of the image below."""
    if picture is None or picture.isNull():
        painter.fillRect(square, color("line", 110))
        write_text(painter, square, "" if picture is None else "Cannot be read", font(11), "muted", CENTER | WRAPPED)
        return
    size = picture.deviceIndependentSize()
    painter.drawPixmap(round(square.center().x() - size.width() / 2), round(square.bottom() - size.height()), picture)


def paint_tile(
    painter: QPainter, tile: QRectF, shelf: Shelf, row: int, picture: QPixmap | None, ground: QColor | None, edge: int
) -> None:
    """Paint an image in a tile. A selected one has a `ground`, and `edge` is the width of its outline."""
    labels, side = shelf.labels, tile.width() - 2 * PADDING
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if ground or edge:
        pen = QPen(color("accent"), edge) if edge else Qt.PenStyle.NoPen
        draw_box(painter, inset(tile, 2), 8, ground or QColor(0, 0, 0, 0), pen)
    square = QRectF(tile.left() + PADDING, tile.top() + PADDING, side, side)
    _paint_picture(painter, square, picture)
    if (part := labels.images.parts[row]) != "training":
        tag = QRectF(square.left() + 4, square.bottom() - 20, exact_width(part, 10) + 10, 16)
        draw_box(painter, tag, 4, color("panel", 225))
        write_text(painter, tag, part, font(10), "text", CENTER)

    line = QRectF(square.left(), square.bottom() + 5, side, _PILL_HEIGHT)
    label, suggestion = labels.of_rows[row], shelf.suggestion(row)
    if label:
        _paint_pill(painter, line, labels, label)
        line.translate(0, _LINE)
    if suggestion:
        _paint_pill(painter, line, labels, suggestion.label, suggestion.probability)
    if not label and not suggestion:
        draw_text(painter, line, labels.images.keys[row].rpartition("/")[2], font(11), "muted")
