"""The gestures in a chart's drawing area."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent

from ...widgets.theme import color

_SMALLEST_BOX = 6
_PAN_SHARE = 0.15


class ChartViewBox(pg.ViewBox):  # type: ignore[misc]
    """pyqtgraph's wheel and drag, with a box to zoom into, a double-click to reset, and points that can be dragged.

    Positions in its signals are the chart's pixels.
    """

    clicked = Signal(QPointF)
    double_clicked = Signal()
    boxed = Signal()
    dragged = Signal(QPointF)
    dropped = Signal(QPointF)

    def __init__(self) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.disableAutoRange()
        self.setFlag(self.GraphicsItemFlag.ItemHasNoContents)  # It would write an invisible border into files.
        self.borderRect.hide()
        self.setFlag(self.GraphicsItemFlag.ItemIsFocusable, False)
        self.draws_box = False
        """Whether a plain drag draws a box."""
        self.zooms_y = True
        """Whether the wheel and the keys zoom y along with x. Over time, that would cut off the peaks."""
        self.is_handle: Callable[[QPointF], bool] = lambda pixel: False
        self._drag: Literal["pan", "box", "handle", "cancelled"] | None = None

    @property
    def is_dragging(self) -> bool:
        """Whether a box or a point is being dragged."""
        return self._drag in ("box", "handle")

    def cancel_drag(self) -> bool:
        """Give up a box or a point that is being dragged. False if there is none."""
        if not self.is_dragging:
            return False
        self.rbScaleBox.hide()
        self._drag = "cancelled"
        return True

    def zoom_by(self, factor: float) -> None:
        """Multiply the range in view, about its middle."""
        self.scaleBy(x=factor, y=factor if self.zooms_y else None)
        self.sigRangeChangedManually.emit([True, self.zooms_y])

    def pan_by(self, right: int, down: int) -> None:
        """Move the view by so many steps to the right and down."""
        start = self.mapToView(QPointF())
        self.translateBy(self.mapToView(QPointF(right * self.width(), down * self.height()) * _PAN_SHARE) - start)
        self.sigRangeChangedManually.emit([True, True])

    def mouseClickEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            if event.double():
                self.double_clicked.emit()
            else:
                self.clicked.emit(QPointF(event.scenePos()))

    def _kind_of_drag(self, event: Any) -> Literal["pan", "box", "handle"]:
        if event.button() != Qt.MouseButton.LeftButton:
            return "pan"
        if self.draws_box or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            return "box"
        return "handle" if self.is_handle(QPointF(event.buttonDownScenePos())) else "pan"

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        """`axis` is given for a drag on an axis, which moves that one alone."""
        if event.button() == Qt.MouseButton.RightButton:  # That button opens the menu.
            return
        event.accept()
        if event.isStart():
            self._drag = self._kind_of_drag(event) if axis is None else "pan"
        kind = self._drag
        if event.isFinish():
            self._drag = None
        if kind == "pan":
            self._pan(event, axis)
        elif kind == "box":
            self._draw_box(event)
        elif kind == "handle":
            (self.dropped if event.isFinish() else self.dragged).emit(QPointF(event.scenePos()))

    def _pan(self, event: Any, axis: int | None) -> None:
        """In the scene's pixels, since the box itself moves when its ticks get longer."""
        shift = self.mapSceneToView(event.lastScenePos()) - self.mapSceneToView(event.scenePos())
        moved = [axis != 1, axis != 0]
        self.translateBy(x=shift.x() if moved[0] else None, y=shift.y() if moved[1] else None)
        self.sigRangeChangedManually.emit(moved)

    def _draw_box(self, event: Any) -> None:
        start, end = QPointF(event.buttonDownPos()), QPointF(event.pos())
        if not event.isFinish():
            self.rbScaleBox.setPen(pg.mkPen(color("accent")))
            self.rbScaleBox.setBrush(color("accent", 40))
            self.updateScaleBox(start, end)
            return
        self.rbScaleBox.hide()
        box = QRectF(start, end).normalized()
        if min(box.width(), box.height()) >= _SMALLEST_BOX:
            self.showAxRect(self.mapToView(box).boundingRect(), padding=0)
        self.boxed.emit()

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        factor = 0.8 ** (event.delta() / 120)
        moved = [axis != 1, axis == 1 or (axis is None and self.zooms_y)]
        centre = self.mapSceneToView(event.scenePos())
        self.scaleBy(x=factor if moved[0] else None, y=factor if moved[1] else None, center=centre)
        event.accept()
        self.sigRangeChangedManually.emit(moved)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()
