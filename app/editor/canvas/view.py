"""The canvas widget: it pans and zooms, and turns mouse events into gestures."""

from __future__ import annotations

import math

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QFontMetricsF,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPen,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QGraphicsView

from ....nodes.declaration import NodeType
from ....nodes.document import Position
from .. import blocks
from ..document import Document
from ..panels.widgets import Toast
from ..plots.text import draw_text
from ..theme import color, font
from ..trainer import Trainer
from .breadcrumb import Breadcrumb
from .cards import Card
from .geometry import HEADER, WIDTH, CardLayout
from .gestures import BoxSelect, DragWire, Gesture, MoveNodes, Pan
from .items import NodeItem
from .scene import Scene

_ZOOM_RANGE = (0.05, 3.0)
_GRID = 28
_EMPTY_HINT = (
    "Drag a data node, some layers and a loss here from the palette,\nthen drag from port to port to wire "
    "them.\n\nOr drop a table here, and get a network that suits it."
)


class Canvas(QGraphicsView):
    search_requested = Signal()
    board: Scene

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self.board = Scene(document, trainer, self)
        self.setScene(self.board)
        self.breadcrumb = Breadcrumb(document, self)
        self.toast = Toast(self)
        self._document = document
        self._gesture: Gesture | None = None
        self._button = Qt.MouseButton.NoButton
        self._ghost: NodeItem | None = None
        self._space_held = False
        self._last_click: QPointF | None = None
        self._keep_fitted = True
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setMinimumSize(320, 200)
        self.setAccessibleName("Canvas")
        self.setAcceptDrops(False)  # Dropped files are the window's.
        self.viewport().setMouseTracking(True)
        document.moved.connect(self._on_moved)
        document.edited.connect(self._on_edit)
        document.saved.connect(self.viewport().update)
        document.refused.connect(self.toast.alarm)
        document.informed.connect(self.toast.inform)
        trainer.cleared.connect(self.toast.hide_alarm)
        trainer.cleared.connect(lambda: self._drop_prompt() if trainer.active else None)
        self._notice = ""
        trainer.changed.connect(lambda: self._show_notice(trainer.notice if trainer.active else ""))

    def _drop_prompt(self) -> None:
        if "Press Train" in self.toast.text():
            self.toast.hide()

    def _show_notice(self, notice: str) -> None:
        if notice != self._notice:
            self._notice = notice
            self.viewport().update()

    def _on_moved(self) -> None:
        self.cancel_gesture()
        self.fit()

    def _on_edit(self) -> None:
        self.cancel_gesture()
        self._keep_fitted = False
        self.viewport().update()

    @property
    def zoom(self) -> float:
        return self.transform().m11()

    @property
    def reach(self) -> float:
        """How near the pointer must come to a port, in the scene's units."""
        return min(13 / self.zoom, 24)

    def to_scene(self, point: QPointF) -> QPointF:
        return self.viewportTransform().inverted()[0].map(point)

    def pan_by(self, pixels: QPointF) -> None:
        self._keep_fitted = False
        for bar, distance in ((self.horizontalScrollBar(), pixels.x()), (self.verticalScrollBar(), pixels.y())):
            bar.setValue(bar.value() - round(distance))

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.viewport().update()  # The name in the corner does not scroll.

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        about = QRectF(self.viewport().rect()).center() if about is None else about
        fixed = self.to_scene(about)
        zoom = min(max(self.zoom * factor, _ZOOM_RANGE[0]), _ZOOM_RANGE[1])
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self.pan_by((self.to_scene(about) - fixed) * zoom)

    def fit(self) -> None:
        """Show the whole graph, and go on doing so until the user edits, pans or zooms."""
        area = self.board.itemsBoundingRect().adjusted(-20, -36, 20, 20)
        zoom = min(self.viewport().width() / area.width(), self.viewport().height() / area.height(), 1.1)
        zoom = max(zoom, _ZOOM_RANGE[0]) if self.board.nodes else 1.0
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self.centerOn(area.center())
        self._keep_fitted = True

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.toast.arrange()
        if self._keep_fitted:
            self.fit()

    def drop_position(self, on_screen: QPoint) -> Position | None:
        """Where a node would land that is held by its title at this point, if that is on the canvas."""
        local = self.viewport().mapFromGlobal(on_screen)
        if not self.viewport().rect().contains(local):
            return None
        corner = (self.to_scene(QPointF(local)) - QPointF(WIDTH / 2, HEADER / 2)).toPoint()
        return corner.x(), corner.y()

    def show_ghost(self, kind: type[NodeType], position: Position | None) -> None:
        """Show where a node from the palette would land. None hides it."""
        if self._ghost:
            self.board.removeItem(self._ghost)
            self._ghost = None
        if position is not None:
            node = kind()
            self._ghost = NodeItem(Card(CardLayout(node.input_ports(), node.output_ports()), kind.title, kind.family))
            self._ghost.setOpacity(0.6)
            self._ghost.setZValue(5)
            self._ghost.setPos(*position)
            self.board.addItem(self._ghost)

    def add_in_free_place(self, type_name: str) -> None:
        """Beside the selected node, or else where the last click on the empty canvas was."""
        if self._document.selected:
            place = self.board.frame(self._document.selected[-1]).topLeft() + QPointF(WIDTH + 45, 0)
        else:
            place = self.to_scene(self._last_click or QPointF(40, self.viewport().height() / 3))
        while any(
            self.board.frame(name).intersects(QRectF(place.x(), place.y() - 10, WIDTH, 170))
            for name in self.board.nodes
        ):
            place += QPointF(0, 30)
        self._document.add_node(type_name, (round(place.x()), round(place.y())))
        self.ensureVisible(QRectF(place.x(), place.y(), WIDTH, 160), 20, 20)

    def cancel_gesture(self) -> None:
        gesture, self._gesture = self._gesture, None
        if gesture:
            gesture.cancel()

    def _begin(self, event: QMouseEvent) -> Gesture | None:
        point, document = self.to_scene(event.position()), self._document
        if event.button() != Qt.MouseButton.LeftButton or self._space_held:
            return Pan(self, point)
        adding = bool(event.modifiers() & (Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier))
        if port := self.board.port_at(point, self.reach):
            return DragWire(self, point, port)
        if name := self.board.node_at(point):
            others = [other for other in document.selected if other != name]
            if adding:
                document.select(others if name in document.selected else [*others, name])
                return None
            document.select([*others, name] if name in document.selected else [name])
            return MoveNodes(self, point, name)
        if wire := self.board.wire_at(point, self.reach / 2):
            document.select(wire=wire)
            return None
        self._last_click = event.position()
        return BoxSelect(self, point, document.selected if adding else ())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        self.toast.hide()
        if self._gesture is None:
            self._gesture, self._button = self._begin(event), event.button()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        name, document = self.board.node_at(self.to_scene(event.position())), self._document
        if (
            name
            and event.button() == Qt.MouseButton.LeftButton
            and blocks.opens(document, document.place.prefix + name)
        ):
            document.select([name])
            blocks.enter(document)
        else:
            self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self.to_scene(event.position())
        if self._gesture:
            self._gesture.move(point)
        cursor = Qt.CursorShape.CrossCursor if self.board.port_at(point, self.reach) else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor if isinstance(self._gesture, Pan) else cursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._gesture and event.button() == self._button:
            gesture, self._gesture = self._gesture, None
            gesture.finish(self.to_scene(event.position()))
            self.viewport().unsetCursor()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.phase() != Qt.ScrollPhase.NoScrollPhase and not event.modifiers():  # Two fingers on a trackpad.
            self.pan_by(QPointF(event.pixelDelta()))
        else:
            self.zoom_by(1.15 ** (event.angleDelta().y() / 120), event.position())

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Tab:
            self.window().commands["search"].trigger()  # type: ignore[attr-defined]
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._space_held = True
        elif event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self._gesture:
            self.cancel_gesture()
        elif self._document.selected or self._document.selected_wire:
            self._document.select()
        else:
            blocks.leave(self._document)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space_held = False

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space_held = False
        self.cancel_gesture()
        super().focusOutEvent(event)

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.fillRect(rect, color("canvas"))
        if self.zoom > 0.5:
            columns = range(math.floor(rect.left() / _GRID), math.ceil(rect.right() / _GRID) + 1)
            rows = range(math.floor(rect.top() / _GRID), math.ceil(rect.bottom() / _GRID) + 1)
            painter.setPen(QPen(color("dots"), 1.6 / self.zoom))
            painter.drawPoints([QPointF(x * _GRID, y * _GRID) for x in columns for y in rows])

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.save()
        painter.resetTransform()
        width = min(QFontMetricsF(font(13, True)).horizontalAdvance(self._document.name), self.width() / 2)
        width = self.breadcrumb.width() if self._document.place.prefix else width
        painter.fillRect(QRectF(0, 0, width + 28, 38), color("canvas", 225))
        if not self._document.place.prefix:
            draw_text(painter, QRectF(16, 8, self.width() / 2, 26), self._document.name, font(13, True), "text")
        if notice := self._notice:
            needed = min(QFontMetricsF(font(12)).horizontalAdvance(notice) + 26, self.width() - width - 52)
            painter.setPen(color("warning"))
            painter.setBrush(color("panel"))
            painter.drawRoundedRect(pill := QRectF(self.width() - needed - 12, 8, needed, 26), 13, 13)
            draw_text(painter, pill.adjusted(12, 0, -8, 0), notice, font(12), "warning")
        if not self.board.nodes:
            painter.setFont(font(14))
            painter.setPen(color("muted"))
            painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, _EMPTY_HINT)
        painter.restore()
