"""The whole graph in small, while some of it is out of view. A click or a drag on it moves the view."""

from __future__ import annotations

from collections.abc import Iterator

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from ....nodes.document.cards import Box
from ..widgets.painting import draw_box, inset, smooth_painter
from ..widgets.theme import color
from ..widgets.timers import delay_timer
from .geometry import rectangle
from .painting import paint_overview
from .scene_view import SceneView

_SIZES = (QSize(168, 104), QSize(112, 70))
"""The most that it takes. It is the smaller only where the larger has no room."""
_MIN_SIDE, _MARGIN = 40, 9
_INSET, _TITLE_HEIGHT, _STRIDE = 10, 44, 24


def _shaped_like(extent: Box, max_size: QSize) -> QSize:
    """A wide graph needs only a low map."""
    margins = QSizeF(2 * _MARGIN, 2 * _MARGIN)
    drawing = QSizeF(*extent.size).scaled(QSizeF(max_size) - margins, Qt.AspectRatioMode.KeepAspectRatio)
    return (drawing + margins).toSize().expandedTo(QSize(_MIN_SIDE, _MIN_SIDE))


def _places(room: QRect, size: QSize) -> Iterator[QRect]:
    """Yield the room's corners, and then spots along its edges. The lower right often has the loss and its error."""
    left, top = room.left(), room.top()
    right, bottom = room.right() - size.width(), room.bottom() - size.height()
    corners = [(left, bottom), (right, top), (right, bottom), (left, top)]
    across = [(x, y) for y in (bottom, top) for x in range(left, right, _STRIDE)]
    down = [(x, y) for x in (left, right) for y in range(bottom, top, -_STRIDE)]
    for x, y in corners + across + down:
        yield QRect(QPoint(x, y), size)


class Minimap(QWidget):
    """A small picture of the scene that shows which part is in view.

    It covers no node: it hides as soon as one comes under it, and finds a free place once the view is at rest.
    """

    def __init__(self, view: SceneView) -> None:
        super().__init__(view)
        self._view = view
        self._enabled = True
        self._held = False
        self._cache: tuple[object, QPixmap] | None = None
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Minimap")
        document = view.scene.document
        # It follows a moment after the canvas, so that an edit does not wait for it.
        self._redraw_timer = delay_timer(self, self._invalidate, 100)
        document.moved.connect(self._invalidate)
        for signal in (document.history.indexChanged, document.analyzed, document.selection_changed):
            signal.connect(lambda: self._redraw_timer.start())
        self._rest_timer = delay_timer(self, self._arrange, 200)
        view.view_changed.connect(self._follow_view)
        view.scene.changed.connect(self._hide_if_covering)
        self.hide()

    def set_enabled(self, enabled: bool) -> None:
        """Let the minimap appear when it is needed, or keep it hidden."""
        self._enabled = enabled
        self._arrange()

    def _invalidate(self) -> None:
        self._cache = None
        self._arrange()

    @property
    def _room(self) -> QRect:
        return self._view.rect().adjusted(_INSET, _TITLE_HEIGHT, -_INSET, -_INSET)

    def _is_needed(self) -> bool:
        extent = self._view.scene.extent
        return self._enabled and extent is not None and not self._view.in_view.grown(12).holds(extent)

    def _is_free(self, place: QRect) -> bool:
        under = self._view.box_to_scene(QRectF(place).adjusted(-4, -4, 4, 4))
        return self._room.contains(place) and not self._view.scene.node_index.intersecting(under)

    def _is_in_use(self) -> bool:
        """It must not run from under the pointer between one click and the next."""
        return self._held or (self.isVisible() and self.underMouse() and self._is_needed())

    def _hide_if_covering(self) -> None:
        if self.isVisible() and not self._is_in_use() and not (self._is_needed() and self._is_free(self.geometry())):
            self.hide()
            self._rest_timer.start()

    def _follow_view(self) -> None:
        self._hide_if_covering()
        self._rest_timer.start()
        self.update()

    def _arrange(self) -> None:
        extent = self._view.scene.extent
        if extent is None:
            self.hide()
        elif not self._is_in_use():
            places = (place for max_size in _SIZES for place in _places(self._room, _shaped_like(extent, max_size)))
            place = next(filter(self._is_free, places), None) if self._is_needed() else None
            if place:
                self.setGeometry(place)
            self.setVisible(place is not None)
        self.update()

    def _transform(self, extent: Box) -> QTransform:
        sides = zip((self.width(), self.height()), extent.size, strict=True)
        scale = min(*((side - 2 * _MARGIN) / max(size, 1) for side, size in sides), 0.2)
        shift = QRectF(self.rect()).center() - rectangle(extent).center() * scale
        return QTransform(scale, 0, 0, scale, shift.x(), shift.y())

    def _miniature(self, extent: Box) -> QPixmap:
        ratio = self.devicePixelRatioF()
        key = ratio, color("panel").name(), extent, self.size()
        if self._cache is None or self._cache[0] != key:
            pixmap, transform = QPixmap(self.size() * ratio), self._transform(extent)
            pixmap.setDevicePixelRatio(ratio)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                painter.setTransform(transform)
                paint_overview(painter, self._view.scene, extent, transform.m11())
            self._cache = key, pixmap
        return self._cache[1]

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (extent := self._view.scene.extent):
            return
        whole = inset(self.rect(), 0.5)
        seen = self._transform(extent).mapRect(rectangle(self._view.in_view))
        with smooth_painter(self) as painter:
            draw_box(painter, whole, 7, color("panel", 235), color("raised"))
            painter.setOpacity(0.75)
            painter.drawPixmap(0, 0, self._miniature(extent))
            painter.setOpacity(1)
            frame = inset(seen, -1).intersected(inset(whole, 3))
            draw_box(painter, frame, 2, color("text", 22), QPen(color("text", 170), 1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = True
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held and (extent := self._view.scene.extent):
            x, y = event.position().x(), event.position().y()
            within = QPointF(min(max(x, 0), self.width()), min(max(y, 0), self.height()))
            self._view.centre_on(self._transform(extent).inverted()[0].map(within))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = False
        self._arrange()

    def leaveEvent(self, event: QEvent) -> None:
        self._rest_timer.start()
