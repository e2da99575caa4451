"""The whole graph in small, while some of it is out of view. A click or a drag on it moves the view."""

from __future__ import annotations

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from ....nodes.document.cards import Box
from ..theme import color
from .geometry import rectangle
from .painting import paint_from_afar
from .surface import Surface

_SIZE, _MARGIN = (168, 104), 9


class Minimap(QWidget):
    def __init__(self, canvas: Surface) -> None:
        super().__init__(canvas)
        self._canvas, self._wanted, self._held = canvas, True, False
        self._picture: tuple[object, QPixmap] | None = None
        self.setFixedSize(*_SIZE)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Minimap")
        document = canvas.board.document
        # It follows a moment after the canvas, so that an edit does not wait for it.
        self._later = QTimer(self, singleShot=True, interval=100)
        self._later.timeout.connect(self._forget)
        document.moved.connect(self._forget)
        for signal in (document.history.indexChanged, document.analyzed, document.selection_changed):
            signal.connect(lambda: self._later.start())
        canvas.view_changed.connect(self._arrange)
        self.hide()

    def set_wanted(self, wanted: bool) -> None:
        self._wanted = wanted
        self._arrange()

    def _forget(self) -> None:
        self._picture = None
        self._arrange()

    def _arrange(self) -> None:
        canvas, extent = self._canvas, self._canvas.board.extent
        self.move(10, canvas.height() - self.height() - 10)  # The other corner has the loss, and often its error.
        self.setVisible(bool(self._wanted and extent and (self._held or not canvas.in_view.grown(12).holds(extent))))
        self.update()

    def _transform(self, extent: Box) -> QTransform:
        scale = min(*((side - 2 * _MARGIN) / max(size, 1) for side, size in zip(_SIZE, extent.size, strict=True)), 0.2)
        shift = QRectF(self.rect()).center() - rectangle(extent).center() * scale
        return QTransform(scale, 0, 0, scale, shift.x(), shift.y())

    def _miniature(self, extent: Box) -> QPixmap:
        key = self.devicePixelRatioF(), color("panel").name(), extent
        if self._picture is None or self._picture[0] != key:
            self._picture = key, QPixmap(self.size() * key[0])
            self._picture[1].setDevicePixelRatio(key[0])
            self._picture[1].fill(Qt.GlobalColor.transparent)
            with QPainter(self._picture[1]) as painter:
                painter.setTransform(transform := self._transform(extent))
                paint_from_afar(painter, self._canvas.board, extent, transform.m11())
        return self._picture[1]

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (extent := self._canvas.board.extent):
            return
        whole = QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        seen = self._transform(extent).mapRect(rectangle(self._canvas.in_view))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(color("raised"))
            painter.setBrush(color("panel", 235))
            painter.drawRoundedRect(whole, 7, 7)
            painter.setOpacity(0.75)
            painter.drawPixmap(0, 0, self._miniature(extent))
            painter.setOpacity(1)
            painter.setPen(QPen(color("text", 170), 1))
            painter.setBrush(color("text", 22))
            painter.drawRoundedRect(seen.adjusted(-1, -1, 1, 1).intersected(whole.adjusted(3, 3, -3, -3)), 2, 2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = True
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held and (extent := self._canvas.board.extent):
            x, y = event.position().x(), event.position().y()
            within = QPointF(min(max(x, 0), self.width()), min(max(y, 0), self.height()))
            self._canvas.centre_on(self._transform(extent).inverted()[0].map(within))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = False
        self._arrange()
