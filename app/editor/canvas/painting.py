"""Painting a part of the scene, in as much detail as can be seen."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPen, QPolygonF

from ....nodes.declaration import Family
from ....nodes.document.cards import Box, box_around
from ....nodes.numerals import number_text
from ..widgets.text_painting import CENTER, draw_text
from ..widgets.theme import color, family_color, font
from .annotations import paint_annotation, paint_description
from .cards import OVERHANG, legible_size, paint_card
from .geometry import GRID, rectangle
from .items import WireItem
from .scene import Scene

FAR_ZOOM = 0.25
"""Below it, nodes are plain boxes and wires straight lines."""


@lru_cache(maxsize=32)
def _dots(columns: int, rows: int, step: int) -> QPolygonF:
    """Kept, since making a Qt object lets any other thread have its turn first."""
    return QPolygonF([QPointF(x * step, y * step) for x in range(columns) for y in range(rows)])


def paint_background(painter: QPainter, area: Box, zoom: float) -> None:
    """Fill an area with the canvas's colour and its grid of dots."""
    painter.fillRect(rectangle(area.grown(2 / zoom)), color("canvas"))
    if zoom > 0.4:
        step = 4 * GRID
        if zoom > 0.6:
            step = GRID if zoom > 1.3 else 2 * GRID
        left, top = math.floor(area.left / step) * step, math.floor(area.top / step) * step
        painter.save()
        painter.translate(left, top)
        painter.setPen(QPen(color("dots"), 2 / zoom))
        painter.drawPoints(_dots(math.ceil(area.size[0] / step) + 2, math.ceil(area.size[1] / step) + 2, step))
        painter.restore()


def paint_overview(painter: QPainter, scene: Scene, area: Box, zoom: float) -> None:
    """Paint nodes as boxes and wires as lines, in a few calls, since one for each node would take too long."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    area = area.grown(3 / zoom)
    chords: list[QLineF] = []
    for wire in scene.wire_index.intersecting(area):
        chords += wire.chords
    painter.setPen(QPen(color("wire"), 0))
    painter.drawLines(chords)
    plain: dict[Family | None, list[QRectF]] = defaultdict(list)
    marked: dict[str, list[QRectF]] = {"warning": [], "error": [], "text": []}
    for item in scene.node_index.intersecting(area):
        plain[item.family].append(item.outline)
        if item.name in scene.selected:
            marked["text"].append(item.outline)
        elif problems := scene.problems.get(item.name):
            marked[min(problem.severity for problem in problems)].append(item.outline)
    for family in sorted(plain, key=str):
        # The pen keeps a node in sight that is smaller than a pixel.
        painter.setPen(QPen(family_color(family), 0) if zoom < 0.02 else QPen(Qt.PenStyle.NoPen))
        painter.setBrush(family_color(family))
        painter.drawRects(plain[family])
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for tint, outlines in marked.items():
        painter.setPen(QPen(color(tint), 2 / zoom if zoom > 0.06 else 0))
        painter.drawRects(outlines)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)


def _uncovered(scene: Scene, strip: Box) -> list[Box]:
    """Return the parts of a level strip that lie under no card."""
    parts, left = [], strip.left
    for card in sorted(item.box.grown(6) for item in scene.node_index.intersecting(strip)):
        parts.append(strip._replace(left=left, right=card.left))
        left = max(left, card.right)
    parts.append(strip._replace(left=left))
    return [part for part in parts if part.left < part.right]


def label_area(scene: Scene, item: WireItem, height: float) -> Box | None:
    """Return the longest room along a level part of a wire. One that passes under the layers has it below."""
    areas: list[Box] = []
    for (start, y), (end, end_y) in pairwise(item.polyline):
        if abs(end_y - y) < 0.5 and abs(end - start) > GRID:
            passes_under = item.stops[-1][1] < item.stops[0][1] <= y + 1
            top = y + 3 if passes_under else y - height - 3
            areas += _uncovered(scene, Box(min(start, end), top, max(start, end), top + height))
    return max(areas, key=lambda area: area.size[0], default=None)


def _paint_label(painter: QPainter, scene: Scene, item: WireItem, zoom: float) -> None:
    face = font(legible_size(11, zoom))
    area = label_area(scene, item, face.pixelSize() + 6)
    if area and area.size[0] > min(QFontMetrics(face).horizontalAdvance(item.label), 200):
        draw_text(painter, rectangle(area), item.label, face, "muted", CENTER)


def _wire_pen(scene: Scene, item: WireItem, selected: bool, gradient: float | None, zoom: float) -> QPen:
    if gradient is not None:
        power = math.log10(gradient) if 0 < gradient < math.inf else -9
        tint = "gradient" if abs(power) < 4 else "warning"
        style = Qt.PenStyle.SolidLine if gradient else Qt.PenStyle.DashLine
        return QPen(color("accent" if selected else tint), min(max(6 + 1.25 * power, 1), 11), style)
    if selected:
        return QPen(color("accent"), max(3, 1.2 / zoom))
    wire_type = item.wire_type
    if wire_type and wire_type.field and wire_type.field.role == "target":
        tint = "target_wire"
    else:
        tint = "muted" if item.wire.source in scene.selected or item.wire.target in scene.selected else "wire"
    return QPen(color(tint), max(2, 1.2 / zoom))


def _paint_wire(painter: QPainter, scene: Scene, item: WireItem, zoom: float) -> None:
    gradient, document = item.gradient, scene.document
    scene.painted[item] = (gradient,)
    selected = item.wire == document.selected_wire
    pen = _wire_pen(scene, item, selected, gradient, zoom)
    painter.strokePath(item.path, pen)
    painter.setPen(Qt.PenStyle.NoPen)
    for index, point in enumerate(item.points):
        radius = 6 if selected and index == document.selected_point else 3.5
        painter.setBrush(pen.color())
        painter.drawEllipse(QPointF(*point), radius, radius)
    if gradient is not None:
        spot, text = item.path.pointAtPercent(0.5), number_text(gradient, 1 if gradient < 0.1 else 2)
        draw_text(painter, QRectF(spot.x() - 26, spot.y() - 21, 52, 16), text, font(10), "text", CENTER)
    if item.label:
        _paint_label(painter, scene, item, zoom)


def paint_scene(painter: QPainter, scene: Scene, area: Box, zoom: float) -> None:
    """Paint all that lies in an area. The painter works in the scene's units."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for one in sorted(scene.annotations.values(), key=lambda one: (one.kind == "note", -one.size[0], one.id)):
        if box_around(one).grown(3).meets(area):
            paint_annotation(painter, one, one.id in scene.document.selected_annotations, zoom)
    if (box := scene.description_box) and scene.extent and box.meets(area):
        paint_description(painter, box, scene.description, scene.extent)
    if zoom < FAR_ZOOM:
        paint_overview(painter, scene, area, zoom)
        return
    for wire in scene.wires_in(area):
        _paint_wire(painter, scene, wire, zoom)
    for item in sorted(scene.node_index.intersecting(area.grown(OVERHANG)), key=scene.z_order):
        live_values = scene.painted[item] = item.picture, item.loss_text, item.badge
        painter.save()
        painter.translate(*item.box.corner)
        paint_card(painter, item.card, zoom, item.name in scene.selected, *live_values)
        painter.restore()
