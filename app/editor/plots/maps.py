"""Painting the larger views: boundaries, scatter maps, matrices, kernels, heat maps and tinted words."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPen

from ...api.watching import Picture
from ..theme import color, font
from .axes import Axes, even_ticks, span_of, tick_text
from .colors import class_color, fill_sharply, fitted, levels, paint_pixels, rgb_of, signed, viridis
from .text import RIGHT, draw_text, draw_upright

_LEGEND = 104


def _paint_legend(painter: QPainter, area: QRectF, names: Sequence[str]) -> None:
    for place, name in enumerate(names[: int(area.height() // 16)]):
        line = QRectF(area.left(), area.top() + 16 * place, area.width(), 16)
        fill_sharply(painter, QRectF(line.left(), line.top() + 4, 8, 8), class_color(place))
        draw_text(painter, line.adjusted(13, 0, 0, 0), name, font(11), "muted")


def _paint_dots(painter: QPainter, area: QRectF, points: NDArray[Any], radius: float) -> None:
    """Rows of x and y from 0 to 1, and class."""
    painter.setPen(QPen(color("canvas"), 0.8))
    for kind in np.unique(points[:, 2]).tolist():
        painter.setBrush(class_color(int(kind)))
        for x, y in points[points[:, 2] == kind, :2].tolist():
            painter.drawEllipse(
                QPointF(area.left() + x * area.width(), area.bottom() - y * area.height()), radius, radius
            )


def _paint_ticks(painter: QPainter, axes: Axes) -> None:
    plane, centred = axes.area, Qt.AlignmentFlag.AlignCenter
    for tick in even_ticks(*axes.x, max(2, int(plane.width() // 44))):
        x = axes.point(tick, 0).x()
        fill_sharply(painter, QRectF(x - 0.5, plane.bottom(), 1, 3), color("muted"))
        draw_text(painter, QRectF(x - 28, plane.bottom() + 3, 56, 14), tick_text(tick), font(10), "muted", centred)
    for tick in even_ticks(*axes.y, max(2, int(plane.height() // 40))):
        y = axes.point(0, tick).y()
        fill_sharply(painter, QRectF(plane.left() - 3, y - 0.5, 3, 1), color("muted"))
        draw_text(painter, QRectF(plane.left() - 56, y - 7, 50, 14), tick_text(tick), font(10), "muted", RIGHT)


def _paint_ring(painter: QPainter, centre: QPointF, radius: float) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for tint, width in (("canvas", 4), ("text", 2)):
        painter.setPen(QPen(color(tint), width))
        painter.drawEllipse(centre, radius, radius)


def paint_boundary(painter: QPainter, area: QRectF, picture: Picture) -> None:
    assert picture.beneath is not None
    values, plane = picture.values, fitted(area.adjusted(30, 0, -_LEGEND, -16), 1, 1)
    if (count := values.shape[2]) == 1:
        pixels = viridis(values[..., 0], (0, 1))
        draw_text(
            painter,
            QRectF(plane.right() + 10, plane.top(), _LEGEND, 16),
            f"{values.min():.3g} to {values.max():.3g}",
            font(11),
            "muted",
        )
    else:
        lead = np.diff(np.sort(values, axis=2)[..., -2:]) * 0.42 + 0.08
        tints, dark = np.array([rgb_of(class_color(place)) for place in range(count)]), rgb_of(color("canvas"))
        pixels = dark + lead * (tints[values.argmax(axis=2)] - dark)
        _paint_legend(
            painter, QRectF(plane.right() + 10, plane.top(), _LEGEND - 10, plane.height() - 18), picture.names
        )
    paint_pixels(painter, plane, pixels, smooth=True)
    _paint_dots(painter, plane, picture.beneath, min(max(plane.width() / 70, 1.8), 4))
    if picture.spans:
        _paint_ticks(painter, Axes(plane, picture.spans[0], picture.spans[1]))
    if picture.probe and all(0 <= share <= 1 for share in picture.probe):
        _paint_ring(painter, Axes(plane, (0, 1), (0, 1)).point(*picture.probe), 6)
        _paint_ring(painter, QPointF(plane.right() + 14, plane.bottom() - 8), 4)
        draw_text(painter, QRectF(plane.right() + 23, plane.bottom() - 16, 80, 16), "this sample", font(11), "muted")


def paint_scatter(painter: QPainter, area: QRectF, picture: Picture) -> None:
    plane = area.adjusted(4, 6, -_LEGEND if picture.names else -50, -6)
    points = np.column_stack([levels(picture.values[:, :2], (0,)) / 255, picture.values[:, 2]])
    _paint_dots(painter, plane, points, 2.8)
    _paint_legend(painter, QRectF(plane.right() + 14, area.top(), _LEGEND - 14, area.height()), picture.names)
    taken: list[QRectF] = []
    # Those furthest out are named first, since the middle is crowded.
    for place in np.argsort(-np.abs(points[:, :2] - np.median(points[:, :2], axis=0)).sum(axis=1))[
        : len(picture.labels)
    ].tolist():
        (x, y, _), word = points[place].tolist(), picture.labels[place]
        width = min(QFontMetrics(font(11)).horizontalAdvance(word) + 3, 80)
        spot = QRectF(plane.left() + x * plane.width() + 4, plane.bottom() - y * plane.height() - 7, width, 13)
        if not any(map(spot.intersects, taken)):
            taken.append(spot)
            draw_text(painter, spot, word, font(11), "text")


def paint_matrix(painter: QPainter, area: QRectF, picture: Picture) -> None:
    values, (rows, columns) = picture.values, picture.values.shape
    names = picture.names if area.width() / columns >= 11 else ()
    labels = picture.labels if (area.height() - 44 * bool(names)) / rows >= 9 else ()
    grid = area.adjusted(64 * bool(labels), 0, 0, -44 * bool(names))
    paint_pixels(painter, grid, signed(values) if values.min() < 0 else viridis(values, (0, 1)))
    for place, label in enumerate(labels):
        line = QRectF(area.left() - 8, grid.top() + (place + 0.5) * grid.height() / rows - 7, 68, 14)
        draw_text(painter, line, label, font(10), "faint" if place in picture.unknown else "muted", RIGHT)
    if names:
        _name_columns(painter, grid, picture)


def _name_columns(painter: QPainter, grid: QRectF, picture: Picture) -> None:
    """As many as have room."""
    pitch = grid.width() / len(picture.names)
    for place in range(0, len(picture.names), math.ceil(11 / max(pitch, 0.01))):
        painter.save()
        painter.translate(grid.left() + (place + 0.5) * pitch, grid.bottom() + 4)
        painter.rotate(-55)
        tint = "faint" if place in picture.unknown else "muted"
        draw_text(painter, QRectF(-58, -7, 58, 14), picture.names[place], font(10), tint, RIGHT)
        painter.restore()


def paint_steps(painter: QPainter, area: QRectF, picture: Picture) -> None:
    """A column for each step, over its word if it has one."""
    values = picture.values
    named = len(picture.names) == len(values)
    grid = area.adjusted(16, 0, 0, -44 if named else -16)
    paint_pixels(painter, grid, viridis(values.T, (0, 1)))
    if named:
        _name_columns(painter, grid, picture)
    else:
        foot = QRectF(grid.left(), grid.bottom() + 2, grid.width(), 16)
        draw_text(painter, foot, "steps →", font(11), "muted")
        draw_text(painter, foot, f"{values.min():.3g} (dark) to {values.max():.3g}", font(11), "muted", RIGHT)
    draw_upright(painter, QRectF(area.left() - 4, grid.top(), 16, grid.height()), "features", font(11), "muted")


def paint_lines(painter: QPainter, area: QRectF, picture: Picture) -> None:
    """A series' past, or its forecast."""
    curves, count = dict(zip(picture.names, picture.values.T, strict=False)), len(picture.values)
    xs = np.arange(count) + (1 - count if "past" in curves else 1)
    span = (xs[0], xs[-1]) if count > 1 else (xs[0] - 1, xs[0] + 1)
    axes, key = Axes(area.adjusted(30, 18, -4, -30), span, span_of(picture.values)), []
    axes.paint(painter, "steps, scaled values" if "past" in curves else "steps ahead", "")
    if "low" in curves and (curves["low"] != curves["high"]).any():
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color("accent", 60))
        painter.drawPolygon(axes.polygon(np.append(xs, xs[::-1]), np.append(curves["low"], curves["high"][::-1])))
        key.append(("■ range", "muted"))
    for name, tint in (("past", "validation"), ("true", "validation"), ("predicted", "accent")):
        if name in curves:
            axes.line(painter, xs, curves[name], color(tint), 1.2)
            key.insert(0, (f"— {name}", tint))
    left = area.left()
    for text, tint in key:
        draw_text(painter, QRectF(left, area.top() - 2, area.right() + 10 - left, 16), text, font(11), tint)
        left += QFontMetrics(font(11)).horizontalAdvance(text) + 8


def paint_heat(painter: QPainter, area: QRectF, picture: Picture) -> None:
    assert picture.beneath is not None
    frame = fitted(area, *picture.beneath.shape[:2])
    paint_pixels(painter, frame, levels(picture.beneath, (0, 1, 2)))
    painter.setOpacity(0.62)
    paint_pixels(painter, frame, viridis(picture.values, (0, 1)), smooth=True)
    painter.setOpacity(1)


def paint_words(painter: QPainter, area: QRectF, picture: Picture) -> None:
    spot, face = area.topLeft(), font(13)
    for place, (word, pull) in enumerate(zip(picture.names, picture.values.tolist(), strict=True)):
        width = min(QFontMetrics(face).horizontalAdvance(word) + 8, area.width())
        spot = QPointF(area.left(), spot.y() + 26) if spot.x() + width > area.right() + 0.5 else spot
        if spot.y() + 22 > area.bottom():
            break
        known = place not in picture.unknown
        painter.setPen(QPen(color("muted"), 1, Qt.PenStyle.NoPen if known else Qt.PenStyle.DashLine))
        painter.setBrush(color("accent" if pull > 0 else "validation", round(130 * abs(pull)) * known))
        painter.drawRoundedRect(box := QRectF(spot.x(), spot.y(), width, 22), 4, 4)
        draw_text(painter, box, word, face, "text" if known else "muted", Qt.AlignmentFlag.AlignCenter)
        spot += QPointF(width + 3, 0)


def paint_gallery(painter: QPainter, area: QRectF, picture: Picture) -> None:
    rows, count, height, width = picture.values.shape[:4]
    room = area.adjusted(44, 0, 0, 0)
    count = min(count, max(3, round(room.width() / (room.height() / rows * width / height) + 1)))
    grid, pixels = fitted(room, rows * height, count * width), levels(picture.values, (2, 3, 4))
    across, down = grid.width() / count, grid.height() / rows
    for row, label in enumerate(picture.labels):
        draw_text(painter, QRectF(grid.left() - 50, grid.top() + row * down, 44, down), label, font(11), "muted", RIGHT)
        for place in range(count):
            paint_pixels(
                painter,
                QRectF(grid.left() + place * across, grid.top() + row * down, across - 3, down - 3),
                pixels[row, place],
            )


def pixel_chooser(area: QRectF, picture: Picture) -> QRectF:
    """Where the map beside an involution's kernels lies."""
    assert picture.beneath is not None
    return fitted(QRectF(area.left(), area.top(), area.width() * 0.44, area.height()), *picture.beneath.shape)


def paint_chooser(painter: QPainter, area: QRectF, picture: Picture, pixel: tuple[float, float]) -> None:
    assert picture.beneath is not None
    frame = pixel_chooser(area, picture)
    paint_pixels(painter, frame, levels(picture.beneath, (0, 1))[..., None])
    painter.setPen(QPen(color("error"), 2))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawEllipse(QPointF(frame.left() + pixel[1] * frame.width(), frame.top() + pixel[0] * frame.height()), 5, 5)
