"""The widget that views put into their pages."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QEnterEvent, QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QWidget

from ..widgets.controls import hint_label
from .geometry import Frame, floats, from_axis
from .menu import fill_menu, fill_series
from .picking import Hit, pick, rule_labels, tip_along_x, tip_for
from .spec import ChartSpec, Layer, Line, Points, Source, Span, Viewport
from .tip import Tip
from .tools import Tool

if TYPE_CHECKING:
    from .drawing.plot import Plot

Key = Qt.Key
_PANS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, -1), Key.Key_Down: (0, 1)}
_ZOOMS = {Key.Key_Plus: 0.8, Key.Key_Equal: 0.8, Key.Key_Minus: 1.25}


def load_pyqtgraph() -> None:
    """Import it ahead of need, so that the first chart appears at once."""
    from .drawing import plot  # noqa: F401


class Chart(QWidget):
    """Shows a `ChartSpec`, or else a hint.

    The wheel zooms, a drag pans, a drag with Shift zooms into a box, and a double-click resets. Nothing is drawn while
    the chart is hidden.
    """

    hovered = Signal(object)
    """The `Hit` when the pointer comes to another element, and None when it leaves all."""
    clicked = Signal(object)
    """The `Hit`, whose layer is None if the click met nothing."""
    dragged = Signal(float, float)
    """Where a draggable point is being held."""
    dropped = Signal(float, float)
    drag_cancelled = Signal()
    menu_opening = Signal(object, object)
    """The context menu, to which a view may add entries of its own, and the `Hit` at which it opens, or None."""

    def __init__(self, name: str = "Chart") -> None:
        super().__init__()
        self.source: Source = None
        self.spec: ChartSpec | None = None
        """What was last drawn."""
        self.hidden: set[str] = set()
        """The names of the series that the user has switched off."""
        self.plot: Plot | None = None
        self._stale = False
        self._pointer: QPointF | None = None
        self._hovered: tuple[object, int] | None = None
        self.hint, self.tip = hint_label(), Tip(self)
        self.hint.setParent(self)
        self.box_button = Tool(self, "box", "Zoom into a box", "Zoom into a box. A drag with Shift does that too")
        self.box_button.setCheckable(True)
        self.reset_button = Tool(self, "reset", "Reset zoom", "Reset the zoom. A double-click does that too")
        self.reset_button.clicked.connect(lambda: self.reset_zoom())
        self.box_button.toggled.connect(self._arm_box)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(100, 80)

    def sizeHint(self) -> QSize:
        return QSize(240, 140)

    def present(self, source: Source, hint: str = "") -> None:
        """Show a chart, or the hint while there is none."""
        self.hint.setText(hint)
        if source is not self.source or callable(source):
            self.source = source
            self.redraw()

    def redraw(self) -> None:
        self._stale = not self.isVisible()
        if self._stale:
            return
        spec = self.spec_for(self.width(), self.height())
        if spec and self.spec and spec.subject != self.spec.subject and self.plot:
            self.hidden.clear()
            self.plot.zoom = None, None
            spec = self.spec_for(self.width(), self.height())
        self.spec = spec
        self.hint.setVisible(spec is None)
        if spec:
            plot = self.plot or self._make_plot()
            plot.draw(spec, self.hidden)
            plot.show()
        elif self.plot:
            self.hidden.clear()
            self.plot.zoom = None, None
            self.plot.hide()
        self.setAccessibleDescription(spec.title if spec else self.hint.text())
        self._show_tools()
        self._point_at(self._pointer)

    def spec_for(self, width: int, height: int) -> ChartSpec | None:
        """What the chart shows at a size, under the present zoom."""
        if not callable(self.source):
            return self.source
        viewport = Viewport(width, height)
        if self.spec and (span := self.zoom[0]):
            viewport = replace(viewport, x_span=(from_axis(self.spec.x, span[0]), from_axis(self.spec.x, span[1])))
        return self.source(viewport)

    @property
    def layers(self) -> list[Layer]:
        """Those that are switched on."""
        return [layer for layer in self.spec.layers if layer.name not in self.hidden] if self.spec else []

    @property
    def frame(self) -> Frame:
        """Maps between the data and the widget's pixels. There must be a chart."""
        assert self.plot is not None
        return self.plot.frame

    @property
    def zoom(self) -> tuple[Span | None, Span | None]:
        """The range of each axis that the user has chosen, as positions on it."""
        return self.plot.zoom if self.plot else (None, None)

    def reset_zoom(self) -> None:
        if self.plot and self.spec:
            self.plot.reset_zoom()

    def renew_tip(self) -> None:
        """Ask the layers again for the text and the picture under the pointer."""
        self._point_at(self._pointer)

    def toggle_series(self, name: str) -> None:
        self.hidden ^= {name}
        self.redraw()

    def _make_plot(self) -> Plot:
        from .drawing.plot import Plot

        self.plot = plot = Plot(self)
        plot.setGeometry(self.rect())
        plot.lower()
        plot.zoomed.connect(self._follow_zoom)
        plot.pointed.connect(self._point_at)
        plot.legend.toggled.connect(self.toggle_series)
        plot.legend.more_wanted.connect(self._list_series)
        plot.box.clicked.connect(self._click)
        plot.box.boxed.connect(lambda: self.box_button.setChecked(False))
        plot.box.dragged.connect(lambda pixel: self.dragged.emit(*self.frame.values_at(pixel)))
        plot.box.dropped.connect(lambda pixel: self.dropped.emit(*self.frame.values_at(pixel)))
        plot.box.is_handle = self._is_handle
        return plot

    def _arm_box(self, armed: bool) -> None:
        if self.plot:
            self.plot.box.draws_box = armed
        self._show_tools()

    def _follow_zoom(self) -> None:
        if self.spec and self.spec.follows_zoom:
            self.redraw()
        else:
            self._show_tools()
            self._point_at(self._pointer)

    def _show_tools(self) -> None:
        self.box_button.setVisible(bool(self.spec) and (self.underMouse() or self.box_button.isChecked()))
        self.reset_button.setVisible(bool(self.spec) and any(self.zoom))
        left = self.width() - 6
        for tool in (self.box_button, self.reset_button):
            left -= tool.width() + 2
            tool.move(left, 1)

    def _hit(self, pixel: QPointF | None) -> Hit | None:
        if pixel is None or self.spec is None or not self.frame.area.contains(pixel):
            return None
        return pick(self.layers, self.frame, pixel)

    def _is_handle(self, pixel: QPointF) -> bool:
        handles = [layer for layer in self.layers if isinstance(layer, Points) and layer.draggable]
        return bool(handles) and pick(handles, self.frame, pixel).layer is not None

    def _click(self, pixel: QPointF) -> None:
        if hit := self._hit(pixel):
            self.clicked.emit(hit)

    def _point_at(self, pixel: QPointF | None) -> None:
        self._pointer, hit = pixel, self._hit(pixel)
        if pixel is None or hit is None:
            self.tip.clear()
        else:
            self._show_tip(pixel, hit)
        if self.plot:
            self.plot.viewport().setCursor(self._cursor(pixel if hit else None))
        # A live chart gets new layers all the time, so an element is known by its layer's place.
        element = (self.layers.index(hit.layer), hit.index) if hit and hit.layer else None
        if element != self._hovered:
            self._hovered = element
            self.hovered.emit(hit if element else None)

    def _cursor(self, pixel: QPointF | None) -> Qt.CursorShape:
        if pixel is not None and self.box_button.isChecked():
            return Qt.CursorShape.CrossCursor
        if pixel is not None and self._is_handle(pixel):
            return Qt.CursorShape.OpenHandCursor
        return Qt.CursorShape.ArrowCursor

    def _show_tip(self, pixel: QPointF, hit: Hit) -> None:
        assert self.spec is not None
        spec, frame, layer = self.spec, self.frame, hit.layer
        mark, pixels = None, None
        if spec.shared_x and not isinstance(layer, Points):
            lines = list(spec.readout(hit.x)) if spec.readout else tip_along_x(self.layers, frame, hit.x)
            lines = [line for line in lines if line.series not in self.hidden]
            mark = QRectF(pixel.x(), frame.area.top(), 0, frame.area.height())
        else:
            lines = tip_for(hit, frame)
            pixels = layer.picture(hit.index) if layer and layer.picture else None
            if isinstance(layer, Points | Line):
                mark = QRectF(0, 0, 12, 12)
                mark.moveCenter(frame.pixel(floats(layer.xs)[hit.index], floats(layer.ys)[hit.index]))
        self.tip.present(pixel, [*lines, *rule_labels(self.layers, frame, pixel)], pixels, mark)

    def _open_menu(self, menu: QMenu, place: QPoint) -> None:
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._point_at(None)
        menu.popup(self.mapToGlobal(place))

    def _list_series(self, pixel: QPointF) -> None:
        fill_series(menu := QMenu(self), self)
        self._open_menu(menu, pixel.toPoint())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.spec:
            menu = QMenu(self)
            self.menu_opening.emit(menu, self._hit(QPointF(event.pos())))
            fill_menu(menu, self)
            self._open_menu(menu, event.pos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, plot = Key(event.key()), self.plot
        if plot is None or self.spec is None:
            super().keyPressEvent(event)
        elif key == Key.Key_Escape and plot.box.cancel_drag():
            self.drag_cancelled.emit()
        elif key == Key.Key_Escape and self.box_button.isChecked():
            self.box_button.setChecked(False)
        elif key in _ZOOMS:
            plot.box.zoom_by(_ZOOMS[key])
        elif key in _PANS and any(self.zoom):
            plot.box.pan_by(*_PANS[key])
        elif key in (Key.Key_Home, Key.Key_0):
            self.reset_zoom()
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and self.spec:
            # The window has shortcuts for the canvas on some of the same keys.
            is_plain = not event.modifiers() & ~(Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.KeypadModifier)
            is_busy = self.box_button.isChecked() or bool(self.plot and self.plot.box.is_dragging)
            keys = [*_ZOOMS, *_PANS, Key.Key_Home, Key.Key_0]
            if is_plain and (event.key() in keys or (event.key() == Key.Key_Escape and is_busy)):
                event.accept()
                return True
        return super().event(event)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.spec:
            self.redraw()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self.redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        for part in (self.hint, self.tip, self.plot):
            if part:
                part.setGeometry(self.rect())
        if self.source:
            self.redraw()

    def enterEvent(self, event: QEnterEvent) -> None:
        self._show_tools()

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)
        self._show_tools()
