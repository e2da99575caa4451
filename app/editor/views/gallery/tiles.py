"""Painting one image of the gallery, with its label or its suggestion under it."""

from __future__ import annotations

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap

from ....labelling.suggestions import Suggestion
from ...charts.colors import resolve_color, text_color_on
from ...state.labelling.labels import Labels
from ...widgets.painting import draw_box, inset
from ...widgets.text_painting import CENTER, RIGHT, WRAPPED, draw_text, exact_width, write_text
from ...widgets.theme import color, font
from .shelves import Shelf, Tab

PADDING = 8
_PILL_HEIGHT, _LINE = 19, 23
_ACCEPTED = "accepted"


def caption_height(shelf: Shelf) -> int:
    """Return the room under each image. A label that is in doubt has its suggestion on a second line."""
    return 2 * _LINE if shelf.tab is Tab.WRONG else _LINE


def class_place(labels: Labels, label: str) -> int:
    """Return the number that gives a class its key and its colour."""
    return labels.classes.index(label) if label in labels.classes else len(labels.classes)


def _pill(line: QRectF, text: str, *, bold: bool = False) -> QRectF:
    return QRectF(line.left(), line.top(), min(line.width(), exact_width(text, 11, bold) + 17), line.height())


def _paint_label(painter: QPainter, line: QRectF, labels: Labels, label: str) -> None:
    """The user's own label is filled with its class's colour."""
    place, text = class_place(labels, label), labels.name_of(label)
    pill = _pill(line, text, bold=True)
    draw_box(painter, pill, _PILL_HEIGHT / 2, resolve_color(place))
    draw_text(painter, pill.adjusted(8, 0, -6, 0), text, font(11, True), text_color_on(place))


def _paint_outlined(painter: QPainter, pill: QRectF, text: str, place: int, style: Qt.PenStyle) -> None:
    edge = QPen(resolve_color(place), 1.2, style)
    draw_box(painter, inset(pill, 0.6), _PILL_HEIGHT / 2, resolve_color(place, 0.12), edge)
    draw_text(painter, pill.adjusted(8, 0, -6, 0), text, font(11), "text")


def _paint_accepted(painter: QPainter, line: QRectF, labels: Labels, label: str) -> None:
    """An accepted suggestion has only an outline, and says what it is where there is room."""
    text = labels.name_of(label)
    pill = _pill(line, text)
    _paint_outlined(painter, pill, text, class_place(labels, label), Qt.PenStyle.SolidLine)
    if pill.width() + exact_width(_ACCEPTED, 11) + 4 <= line.width():
        draw_text(painter, line, _ACCEPTED, font(11), "muted", RIGHT)


def _paint_suggestion(painter: QPainter, line: QRectF, labels: Labels, suggestion: Suggestion) -> None:
    """An open suggestion has a dashed outline, and its probability."""
    text, percent = f"{labels.name_of(suggestion.label)}?", f"{min(suggestion.probability, 0.99):.0%}"
    draw_text(painter, line, percent, font(11), "muted", RIGHT)
    pill = _pill(line.adjusted(0, 0, -exact_width(percent, 11) - 4, 0), text)
    _paint_outlined(painter, pill, text, class_place(labels, suggestion.label), Qt.PenStyle.DashLine)


def _paint_picture(painter: QPainter, frame: QRectF, picture: QPixmap | None) -> None:
    """A picture of other proportions than its frame lies in the middle of that, so that the tiles line up."""
    painter.fillRect(frame, color("line", 110))
    if picture is None:
        return
    if picture.isNull():
        write_text(painter, frame, "Cannot be read", font(11), "muted", CENTER | WRAPPED)
        return
    size, middle = picture.deviceIndependentSize(), frame.center()
    painter.drawPixmap(round(middle.x() - size.width() / 2), round(middle.y() - size.height() / 2), picture)


def paint_tile(
    painter: QPainter, tile: QRectF, shelf: Shelf, row: int, picture: QPixmap | None, ground: QColor | None, edge: int
) -> None:
    """Paint an image in a tile. A selected one has a `ground`, and `edge` is the width of its outline."""
    labels = shelf.labels
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if ground or edge:
        pen = QPen(color("accent"), edge) if edge else Qt.PenStyle.NoPen
        draw_box(painter, inset(tile, 2), 8, ground or QColor(0, 0, 0, 0), pen)
    frame = tile.adjusted(PADDING, PADDING, -PADDING, -PADDING - caption_height(shelf))
    _paint_picture(painter, frame, picture)
    if (part := labels.images.parts[row]) != "training":
        tag = QRectF(frame.left() + 4, frame.bottom() - 20, exact_width(part, 10) + 10, 16)
        draw_box(painter, tag, 4, color("panel", 225))
        write_text(painter, tag, part, font(10), "text", CENTER)

    line = QRectF(frame.left(), frame.bottom() + 5, frame.width(), _PILL_HEIGHT)
    label, suggestion = labels.of_rows[row], shelf.suggestion(row)
    if label:
        paint = _paint_accepted if labels.is_suggested(row) else _paint_label
        paint(painter, line, labels, label)
        line.translate(0, _LINE)
    if suggestion:
        _paint_suggestion(painter, line, labels, suggestion)
    if not label and not suggestion:
        draw_text(painter, line, labels.images.keys[row].rpartition("/")[2], font(11), "muted")
