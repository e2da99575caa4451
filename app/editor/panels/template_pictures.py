"""Painting what a trained template gave, in the colours of the theme."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPainterPath, QPen

from ...authoring.template_gallery import PreviewKind, TemplatePreview
from ..charts.colors import rgb_of
from ..widgets.painting import paint_pixels, use_fill
from ..widgets.text_painting import CENTER, LEFT, RIGHT, draw_lines, draw_text
from ..widgets.theme import color, font

_CLASS_TINTS = ("accent", "validation", "target_wire")
_GAP = 4


def _paint_image(painter: QPainter, area: QRectF, pixels: NDArray[Any], *, smooth: bool = False) -> None:
    paint_pixels(painter, area, pixels, smooth=smooth or len(pixels) > 16)


def _paint_points(painter: QPainter, area: QRectF, points: NDArray[Any], radius: float) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    for x, y, index in points.tolist():
        painter.setBrush(color(_CLASS_TINTS[int(index)]))
        painter.drawEllipse(QPointF(area.left() + x * area.width(), area.bottom() - y * area.height()), radius, radius)


def _paint_boundary(painter: QPainter, area: QRectF, preview: TemplatePreview) -> None:
    second = preview.images[0, 0] / 255
    tints = rgb_of(_CLASS_TINTS[0]) * (1 - second) + rgb_of(_CLASS_TINTS[1]) * second
    outline = QPainterPath()
    outline.addRoundedRect(area, 6, 6)
    painter.setClipPath(outline)
    # The plane keeps its proportions, and a narrow tile shows its middle.
    plane = QRectF(0, 0, max(area.width(), area.height() * second.shape[1] / second.shape[0]), area.height())
    plane.moveCenter(area.center())
    _paint_image(painter, plane, 0.3 * tints + 0.7 * rgb_of("canvas"), smooth=True)
    _paint_points(painter, plane, preview.values, 1.5)


def _paint_scatter(painter: QPainter, area: QRectF, preview: TemplatePreview) -> None:
    _paint_points(painter, area.adjusted(12, 12, -80, -12), preview.values, 2.3)
    for index, name in enumerate(preview.labels):
        line = QRectF(area.right() - 70, area.center().y() + 18 * (index - len(preview.labels) / 2), 66, 18)
        draw_text(painter, line, name, font(11), _CLASS_TINTS[index])


def _marked(prediction: str, wrong: bool) -> str:
    return f"{prediction} ✗" if wrong else prediction


def _paint_labelled(painter: QPainter, area: QRectF, preview: TemplatePreview) -> None:
    area = area.adjusted(4, 0, -4, 0)
    pitch = area.width() / len(preview.labels)
    side = min(pitch - _GAP, area.height() - 38)
    top = area.center().y() - (side + 20) / 2
    for index, (pixels, name, wrong) in enumerate(zip(preview.images[0], preview.labels, preview.wrong, strict=True)):
        left = area.left() + index * pitch
        _paint_image(painter, QRectF(left + (pitch - side) / 2, top, side, side), pixels)
        face = font(13, True) if len(name) == 1 else font(11)
        line = QRectF(left, top + side + 3, pitch, 18)
        draw_text(painter, line, _marked(name, wrong), face, "error" if wrong else "text", CENTER)


def _paint_images(painter: QPainter, area: QRectF, images: NDArray[Any]) -> QRectF:
    """Paint rows of square images in the middle of an area, and return the part that they cover."""
    rows, columns = images.shape[:2]
    pitch = min((area.width() + _GAP) / columns, (area.height() + _GAP) / rows)
    covered = QRectF(0, 0, columns * pitch - _GAP, rows * pitch - _GAP)
    covered.moveCenter(area.center())
    for row, column in np.ndindex(rows, columns):
        cell = QRectF(covered.left() + column * pitch, covered.top() + row * pitch, pitch - _GAP, pitch - _GAP)
        _paint_image(painter, cell, images[row, column])
    return covered


def _paint_grid(painter: QPainter, area: QRectF, preview: TemplatePreview) -> None:
    covered = _paint_images(painter, area.adjusted(32 if preview.texts else 7, 7, -7, -7), preview.images)
    for row, name in enumerate(preview.texts):
        height = covered.height() / len(preview.texts)
        line = QRectF(covered.left() - 32, covered.top() + row * height, 26, height)
        draw_text(painter, line, name, font(11), "muted", RIGHT)


def _paint_texts(painter: QPainter, area: QRectF, preview: TemplatePreview) -> None:
    area = area.adjusted(9, 4, -7, -4)
    height = area.height() / len(preview.texts)
    for index, (text, name, wrong) in enumerate(zip(preview.texts, preview.labels, preview.wrong, strict=True)):
        line = QRectF(area.left(), area.top() + index * height + 2, area.width(), height / 2 - 2)
        draw_text(painter, line, text, font(10), "muted")
        class_tint = "accent" if name == "positive" else "validation"
        tint = "error" if wrong else class_tint
        draw_text(painter, line.translated(0, line.height()), f"→ {_marked(name, wrong)}", font(10, True), tint)


def _paint_forecast(painter: QPainter, area: QRectF, preview: TemplatePreview) -> None:
    values, plot = preview.values.astype(float), area.adjusted(8, 22, -8, -8)
    xs = np.linspace(plot.left(), plot.right(), len(values))
    ys = plot.bottom() - (values - np.nanmin(values)) / (np.nanmax(values) - np.nanmin(values)) * plot.height()
    actual, predicted, low, high = (
        [QPointF(x, y) for x, y in zip(xs, column, strict=True) if not np.isnan(y)] for column in ys.T
    )
    now = predicted[0].x()
    painter.setPen(QPen(color("faint"), 1, Qt.PenStyle.DotLine))
    painter.drawLine(QPointF(now, area.top() + 6), QPointF(now, plot.bottom()))
    use_fill(painter, color("accent", 80))
    painter.drawPolygon([*low, *reversed(high)])
    for points, tint, width in ((actual, "muted", 1.0), (predicted, "accent", 1.8)):
        painter.setPen(QPen(color(tint), width))
        painter.drawPolyline(points)
    draw_text(painter, QRectF(plot.left(), area.top() + 4, 80, 16), "actual", font(11), "muted", LEFT)
    draw_text(painter, QRectF(now + 6, area.top() + 4, plot.right() - now, 16), "forecast", font(11), "accent", LEFT)


def _paint_untrained(painter: QPainter, area: QRectF, preview: TemplatePreview) -> None:
    side = area.height() - 14
    covered = _paint_images(painter, QRectF(area.center().x() - 97, area.top() + 7, side, side), preview.images)
    arrow = QRectF(covered.right(), area.top(), 28, area.height())
    draw_text(painter, arrow, "→", font(14), "muted", CENTER)
    height = 2 * QFontMetricsF(font(11)).lineSpacing()
    words = QRectF(arrow.right(), area.center().y() - height / 2, 84, height)
    draw_lines(painter, words, preview.labels[0], font(11))


_PAINTERS: dict[PreviewKind, Callable[[QPainter, QRectF, TemplatePreview], None]] = {
    "boundary": _paint_boundary,
    "scatter": _paint_scatter,
    "labelled": _paint_labelled,
    "grid": _paint_grid,
    "texts": _paint_texts,
    "forecast": _paint_forecast,
    "untrained": _paint_untrained,
}


def paint_preview(painter: QPainter, area: QRectF, preview: TemplatePreview) -> None:
    """Paint a template's preview into an area."""
    painter.save()
    _PAINTERS[preview.kind](painter, area, preview)
    painter.restore()
