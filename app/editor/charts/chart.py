"""The widget that views put into their pages."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QEnterEvent, QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QWidget

from ..widgets.controls import hint_label
from ..widgets.text import menu_text
from .geometry import CoordinateSystem, floats, from_axis
from .hit_testing import Hit, hit_test
from .saving import ChartSaver
from .spec import ChartLayer, ChartSource, ChartSpec, Line, Points, Span, Viewport
from .tooltip import ChartTooltip
from .tooltip_text import rule_labels, tip_along_x, tip_for
from .zoom_buttons import ZoomButton

if TYPE_CHECKING:
    from .drawing.renderer import ChartRenderer

Key = Qt.Key
_PANS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, -1), Key.Key_Down: (0, 1)}
_ZOOMS = {Key.Key_Plus: 0.8, Key.Key_Equal: 0.8, Key.Key_Minus: 1.25}


def load_pyqtgraph() -> None:
    """Import pyqtgraph ahead of need, so that the first chart appears at once."""
    from .drawing import renderer  # noqa: F401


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
        self.source: ChartSource = None
        self.spec: ChartSpec | None = None
        """The description that was last drawn."""
        self.hidden_series: set[str] = set()
        """The names of the series that the user has switched off."""
        self.renderer: ChartRenderer | None = None
        self._stale = False
        self._pointer: QPointF | None = None
        self._hovered: tuple[object, int] | None = None
        self.saver = ChartSaver(self, self)
        self.hint = hint_label()
        self.tip = ChartTooltip(self)
        self.hint.setParent(self)
        self.box_button = ZoomButton(self, "box", "Zoom into a box", "Zoom into a box. You can also drag with Shift")
        self.box_button.setCheckable(True)
        self.reset_button = ZoomButton(self, "reset", "Reset zoom", "Reset the zoom. You can also double-click")
        self.reset_button.clicked.connect(lambda: self.reset_zoom())
        self.box_button.toggled.connect(self._arm_box)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(100, 80)

    def sizeHint(self) -> QSize:
        return QSize(240, 140)

    def set_source(self, source: ChartSource, hint: str = "") -> None:
        """Show a description, or what a function returns for the chart's size. Without either, show the hint."""
        self.hint.setText(hint)
        if source is not self.source or callable(source):
            self.source = source
            self.redraw()

    def redraw(self) -> None:
        """Ask the source again and draw the result, now or else when the chart is next shown."""
        self._stale = not self.isVisible()
        if self._stale:
            return
        spec = self.spec_for(self.width(), self.height())
        if spec and self.spec and spec.subject != self.spec.subject and self.renderer:
            self.hidden_series.clear()
            self.renderer.zoom = None, None
            spec = self.spec_for(self.width(), self.height())
        self.spec = spec
        self.hint.setVisible(spec is None)
        if spec:
            renderer = self.renderer or self._make_renderer()
            renderer.draw(spec, self.hidden_series)
            renderer.show()
        elif self.renderer:
            self.hidden_series.clear()
            self.renderer.zoom = None, None
            self.renderer.hide()
        self.setAccessibleDescription(spec.title if spec else self.hint.text())
        self._place_zoom_buttons()
        self._hover_at(self._pointer)

    def spec_for(self, width: int, height: int) -> ChartSpec | None:
        """Return what the chart shows at a size, under the present zoom."""
        if not callable(self.source):
            return self.source
        viewport = Viewport(width, height)
        if self.spec and (span := self.zoom[0]):
            viewport = replace(viewport, x_span=(from_axis(self.spec.x, span[0]), from_axis(self.spec.x, span[1])))
        return self.source(viewport)

    @property
    def layers(self) -> list[ChartLayer]:
        """The layers that are switched on."""
        return [layer for layer in self.spec.layers if layer.name not in self.hidden_series] if self.spec else []

    @property
    def coords(self) -> CoordinateSystem:
        """The mapping between the data and the widget's pixels. A description must have been drawn."""
        assert self.renderer is not None
        return self.renderer.coords

    @property
    def zoom(self) -> tuple[Span | None, Span | None]:
        """The range of each axis that the user has chosen, as positions on it."""
        return self.renderer.zoom if self.renderer else (None, None)

    def reset_zoom(self) -> None:
        """Show all the data again."""
        if self.renderer and self.spec:
            self.renderer.reset_zoom()

    def refresh_tooltip(self) -> None:
        """Ask the layers again for the text and the picture under the pointer."""
        self._hover_at(self._pointer)

    def toggle_series(self, name: str) -> None:
        """Switch the layers of this name off, or on again."""
        self.hidden_series ^= {name}
        self.redraw()

    def _make_renderer(self) -> ChartRenderer:
        from .drawing.renderer import ChartRenderer

        self.renderer = renderer = ChartRenderer(self)
        renderer.setGeometry(self.rect())
        renderer.lower()
        renderer.zoomed.connect(self._follow_zoom)
        renderer.pointed.connect(self._hover_at)
        renderer.legend.toggled.connect(self.toggle_series)
        renderer.legend.more_clicked.connect(self._show_series_menu)
        renderer.box.clicked.connect(self._click)
        renderer.box.boxed.connect(lambda: self.box_button.setChecked(False))
        renderer.box.dragged.connect(lambda pixel: self.dragged.emit(*self.coords.values_at(pixel)))
        renderer.box.dropped.connect(lambda pixel: self.dropped.emit(*self.coords.values_at(pixel)))
        renderer.box.is_handle = self._is_handle
        return renderer

    def _arm_box(self, armed: bool) -> None:
        if self.renderer:
            self.renderer.box.draws_box = armed
        self._place_zoom_buttons()

    def _follow_zoom(self) -> None:
        if self.spec and self.spec.follows_zoom:
            self.redraw()
        else:
            self._place_zoom_buttons()
            self._hover_at(self._pointer)

    def _place_zoom_buttons(self) -> None:
        self.box_button.setVisible(bool(self.spec) and (self.underMouse() or self.box_button.isChecked()))
        self.reset_button.setVisible(bool(self.spec) and any(self.zoom))
        left = self.width() - 6
        for button in (self.box_button, self.reset_button):
            left -= button.width() + 2
            button.move(left, 1)

    def _hit(self, pixel: QPointF | None) -> Hit | None:
        if pixel is None or self.spec is None or not self.coords.area.contains(pixel):
            return None
        return hit_test(self.layers, self.coords, pixel)

    def _is_handle(self, pixel: QPointF) -> bool:
        handles = [layer for layer in self.layers if isinstance(layer, Points) and layer.draggable]
        return bool(handles) and hit_test(handles, self.coords, pixel).layer is not None

    def _click(self, pixel: QPointF) -> None:
        if hit := self._hit(pixel):
            self.clicked.emit(hit)

    def _hover_at(self, pixel: QPointF | None) -> None:
        self._pointer = pixel
        hit = self._hit(pixel)
        if pixel is None or hit is None:
            self.tip.clear()
        else:
            self._show_tip(pixel, hit)
        if self.renderer:
            self.renderer.viewport().setCursor(self._cursor(pixel if hit else None))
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
        spec, coords, layer = self.spec, self.coords, hit.layer
        mark, pixels = None, None
        if spec.shared_x and not isinstance(layer, Points):
            lines = list(spec.readout(hit.x)) if spec.readout else tip_along_x(self.layers, coords, hit.x)
            lines = [line for line in lines if line.series not in self.hidden_series]
            mark = QRectF(pixel.x(), coords.area.top(), 0, coords.area.height())
        else:
            lines = tip_for(hit, coords)
            pixels = layer.picture(hit.index) if layer and layer.picture else None
            if isinstance(layer, Points | Line):
                mark = QRectF(0, 0, 12, 12)
                mark.moveCenter(coords.pixel(floats(layer.xs)[hit.index], floats(layer.ys)[hit.index]))
        self.tip.show_at(pixel, [*lines, *rule_labels(self.layers, coords, pixel)], pixels, mark)

    def _open_menu(self, menu: QMenu, place: QPoint) -> None:
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._hover_at(None)
        menu.popup(self.mapToGlobal(place))

    @property
    def _series_names(self) -> list[str]:
        return list(dict.fromkeys(layer.name for layer in self.spec.layers if layer.name)) if self.spec else []

    def _add_series_actions(self, menu: QMenu) -> None:
        for name in self._series_names:
            action = menu.addAction(menu_text(name))
            action.setCheckable(True)
            action.setChecked(name not in self.hidden_series)
            action.triggered.connect(lambda _, name=name: self.toggle_series(name))

    def _show_series_menu(self, pixel: QPointF) -> None:
        menu = QMenu(self)
        self._add_series_actions(menu)
        self._open_menu(menu, pixel.toPoint())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.spec is None:
            return
        menu = QMenu(self)
        self.menu_opening.emit(menu, self._hit(QPointF(event.pos())))
        if not menu.isEmpty():
            menu.addSeparator()
        menu.addAction("Zoom into a box", partial(self.box_button.setChecked, True))
        menu.addAction("Reset zoom", self.reset_zoom).setEnabled(any(self.zoom))
        if self._series_names:
            self._add_series_actions(menu.addMenu("Series"))
        menu.addSeparator()
        self.saver.add_actions(menu)
        self._open_menu(menu, event.pos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, renderer = Key(event.key()), self.renderer
        if renderer is None or self.spec is None:
            super().keyPressEvent(event)
        elif key == Key.Key_Escape and renderer.box.cancel_drag():
            self.drag_cancelled.emit()
        elif key == Key.Key_Escape and self.box_button.isChecked():
            self.box_button.setChecked(False)
        elif key in _ZOOMS:
            renderer.box.zoom_by(_ZOOMS[key])
        elif key in _PANS and any(self.zoom):
            renderer.box.pan_by(*_PANS[key])
        elif key in (Key.Key_Home, Key.Key_0):
            self.reset_zoom()
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and self.spec:
            # The window has shortcuts for the canvas on some of the same keys.
            is_plain = not event.modifiers() & ~(Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.KeypadModifier)
            is_busy = self.box_button.isChecked() or bool(self.renderer and self.renderer.box.is_dragging)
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
        for part in (self.hint, self.tip, self.renderer):
            if part:
                part.setGeometry(self.rect())
        if self.source:
            self.redraw()

    def enterEvent(self, event: QEnterEvent) -> None:
        self._place_zoom_buttons()

    def leaveEvent(self, event: QEvent) -> None:
        self._hover_at(None)
        self._place_zoom_buttons()
