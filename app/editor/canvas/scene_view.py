"""A view of the scene that pans and zooms. It caches its picture, and paints only what changes or scrolls in."""

from __future__ import annotations

import math

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPixmap, QRegion, QResizeEvent, QTransform
from PySide6.QtWidgets import QWidget

from ....nodes.document.cards import Box
from ..state.document import Document
from ..state.run_session import RunSession
from .geometry import box_between, rectangle
from .painting import FAR_ZOOM, paint_background, paint_scene
from .scene import Scene

_ZOOM_RANGE = 0.05, 3.0
_READING_ZOOM, _MIN_READABLE = 0.7, 0.42
_MIN_FOR_EDITING = 0.36
_MARGINS = 20, 44, 20, 14
_FARTHEST = 4e6
"""A file holds no position beyond ten million."""


class SceneView(QWidget):
    """A widget that pans, zooms and paints a `Scene`, as a `QGraphicsView` does."""

    view_changed = Signal()

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__()
        self.scene = Scene(document, session, self)
        self.zoom = 1.0
        self.keeps_fitted = True
        """Whether the whole graph is kept in view, as it is until the user edits, pans or zooms."""
        self._origin = QPointF()
        """The position of the scene's origin in the widget."""
        self._cache = QPixmap()
        self._cached_view = 0.0, QPoint()
        """The scale and origin with which the cache was painted."""
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._before_step: tuple[bool, set[str]] = False, set()
        """Whether the whole graph was in view before the latest undo step, and the nodes that it had."""
        self.scene.changed.connect(self.update)
        document.step_began.connect(self._note_what_is_shown)
        document.network_changed.connect(self._keep_network_in_view)

    def to_scene(self, point: QPointF) -> QPointF:
        """Map a point of the widget to the scene."""
        found = (point - self._origin) / self.zoom
        return QPointF(*(min(max(part, -_FARTHEST), _FARTHEST) for part in (found.x(), found.y())))

    def from_scene(self, point: QPointF) -> QPointF:
        """Map a point of the scene to the widget."""
        return point * self.zoom + self._origin

    def box_to_scene(self, area: QRectF) -> Box:
        """Map a rectangle of the widget to the scene."""
        return box_between(self.to_scene(area.topLeft()), self.to_scene(area.bottomRight()))

    def box_from_scene(self, box: Box) -> QRectF:
        """Map a box of the scene to the widget."""
        return QRectF(self.from_scene(QPointF(*box.corner)), self.from_scene(QPointF(box.right, box.bottom)))

    @property
    def hit_radius(self) -> float:
        """How near the pointer must come to a port, in the scene's units."""
        return min(13 / self.zoom, 24) if self.zoom >= FAR_ZOOM else 0

    @property
    def in_view(self) -> Box:
        """The part of the scene that is visible."""
        return box_between(self.to_scene(QPointF()), self.to_scene(QPointF(self.width(), self.height())))

    def _set_view(self, zoom: float, origin: QPointF) -> None:
        self.zoom, self._origin = zoom, origin
        self.keeps_fitted = False
        self.update()
        self.view_changed.emit()

    def pan_by(self, pixels: QPointF) -> None:
        """Shift the scene by so many pixels."""
        self._set_view(self.zoom, self._origin + pixels)

    def centre_on(self, point: QPointF, zoom: float | None = None) -> None:
        """Put a point of the scene in the middle, at a new zoom if one is given."""
        zoom = zoom or self.zoom
        self._set_view(zoom, QPointF(self.width(), self.height()) / 2 - point * zoom)

    def _zoom_for(self, box: Box) -> float:
        room = self.width() - _MARGINS[0] - _MARGINS[2], self.height() - _MARGINS[1] - _MARGINS[3]
        return max(min(room[0] / max(box.size[0], 1), room[1] / max(box.size[1], 1), 1.1), 1e-5)

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        """Multiply the zoom, keeping the pixel `about` in place. By default that is the middle."""
        about = QPointF(self.width(), self.height()) / 2 if about is None else about
        least = min(_ZOOM_RANGE[0], self.zoom, self._zoom_for(self.scene.extent) if self.scene.extent else 1)
        zoom = min(max(self.zoom * factor, least), _ZOOM_RANGE[1])
        self._set_view(zoom, about - self.to_scene(about) * zoom)

    def fit_to(self, box: Box) -> None:
        """Pan and zoom so that a box fills the view."""
        zoom = self._zoom_for(box)
        self.centre_on(rectangle(box).center() - QPointF(0, (_MARGINS[1] - _MARGINS[3]) / 2 / zoom), zoom)

    def fit(self) -> None:
        """Show the whole graph, and go on doing so as the widget's size changes."""
        if self.scene.extent:
            self.fit_to(self.scene.extent)
        else:
            self._set_view(1.0, QPointF(40, self.height() / 3))
        self.keeps_fitted = True

    def fit_readable(self) -> None:
        """Fit the graph or, if that would be too small to read, show where it starts."""
        if (extent := self.scene.extent) and self._zoom_for(extent) < _MIN_READABLE:
            self._set_view(_MIN_READABLE, QPointF(*_MARGINS[:2]) - QPointF(*extent.corner) * _MIN_READABLE)
        else:
            self.fit()

    def bring_into_view(self, box: Box, *, readable: bool = False) -> None:
        """Pan as little as it takes to show a box, and zoom out if it is too large.

        With `readable`, zoom in if the cards are too small to read.
        """
        if readable and self.zoom < _READING_ZOOM / 2:
            self.centre_on(rectangle(box).center(), _READING_ZOOM)
            return
        if self._zoom_for(box) < min(self.zoom, 1):
            self.fit_to(box)
            return
        first, last = self.from_scene(QPointF(*box.corner)), self.from_scene(QPointF(*box[2:]))
        if first.x() < 0 or first.y() < 0 or last.x() > self.width() or last.y() > self.height():
            across = max(min(0, self.width() - 60 - last.x()), 30 - first.x())
            self.pan_by(QPointF(across, max(min(0, self.height() - 20 - last.y()), _MARGINS[1] - first.y())))

    def _note_what_is_shown(self) -> None:
        self._before_step = self._shows_all(self.size()), set(self.scene.nodes)

    def _keep_network_in_view(self) -> None:
        """Step back if an edit has pushed part of the graph out of a view that held it all. Else show the new nodes."""
        showed_all, old_nodes = self._before_step
        extent = self.scene.extent
        if extent is None or self._shows_all(self.size()):
            return
        if showed_all and self._zoom_for(extent) >= self.zoom:
            self.bring_into_view(extent)
        elif showed_all and self._zoom_for(extent) >= _MIN_FOR_EDITING:
            self.fit_to(extent)
        elif added := [item.box for name, item in self.scene.nodes.items() if name not in old_nodes]:
            self.bring_into_view(Box.around(added))

    def resizeEvent(self, event: QResizeEvent) -> None:
        # A panel that grows must not cut off a graph that was wholly in view.
        if self.keeps_fitted or (self._shows_all(event.oldSize()) and not self._shows_all(event.size())):
            self.fit()
        self.view_changed.emit()

    def _shows_all(self, size: QSize) -> bool:
        shown = box_between(self.to_scene(QPointF()), self.to_scene(QPointF(size.width(), size.height())))
        return self.scene.extent is not None and rectangle(shown).contains(rectangle(self.scene.extent))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.StyleChange):
            self.scene.invalidate()
        super().changeEvent(event)

    def _scroll_cache(self, scale: float, origin: QPoint) -> QRegion:
        """Shift the cached picture to where the scene now is, and return the pixels that are still wrong."""
        # At a fractional scale the widget may touch one more row of pixels than its size comes to.
        size = self.size() * self.devicePixelRatioF() + QSize(1, 1)
        whole = QRegion(QRect(QPoint(), size))
        changes = self.scene.take_changes()
        old_scale, old_origin = self._cached_view
        self._cached_view = scale, origin
        if self._cache.size() != size:
            self._cache = QPixmap(size)
        elif changes is not None and scale == old_scale:
            shift = origin - old_origin
            self._cache.scroll(shift.x(), shift.y(), self._cache.rect())
            stale = whole - whole.translated(shift)
            seen = self.in_view
            for box in changes:
                if seen.meets(box):
                    part = rectangle(box).intersected(rectangle(seen.grown(1 / scale)))
                    stale += _transform(scale, origin).mapRect(part).toAlignedRect()
            return stale & whole
        self.scene.painted.clear()
        return whole

    def paintEvent(self, event: QPaintEvent) -> None:
        # The picture moves by whole pixels of the screen, which keeps it sharp at any scale.
        ratio = self.devicePixelRatioF()
        scale, origin = self.zoom * ratio, (self._origin * ratio).toPoint()
        stale, transform = self._scroll_cache(scale, origin), _transform(scale, origin)
        for pixels in list(stale) if stale.rectCount() <= 4 else [stale.boundingRect()]:  # type: ignore[call-overload]
            first = QPointF(pixels.topLeft() - origin) / scale
            area = Box.at((first.x(), first.y()), math.ceil(pixels.width() / scale), math.ceil(pixels.height() / scale))
            with QPainter(self._cache) as painter:
                painter.setClipRect(pixels)
                painter.setTransform(transform)
                paint_background(painter, area, self.zoom)
                paint_scene(painter, self.scene, area, self.zoom)
        with QPainter(self) as painter:
            painter.scale(1 / ratio, 1 / ratio)
            painter.drawPixmap(0, 0, self._cache)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setTransform(transform, True)
            self.paint_in_scene(painter)
            painter.resetTransform()
            self.paint_over(painter)

    def paint_in_scene(self, painter: QPainter) -> None:
        """Paint what is not cached, in the scene's units."""

    def paint_over(self, painter: QPainter) -> None:
        """Paint what does not pan, in the widget's pixels."""


def _transform(scale: float, origin: QPoint) -> QTransform:
    return QTransform(scale, 0, 0, scale, origin.x(), origin.y())
