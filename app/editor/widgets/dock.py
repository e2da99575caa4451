"""A panel that can be moved, floated and hidden, by a grip in place of a title bar."""

from __future__ import annotations

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QContextMenuEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu, QWidget

from .controls import button
from .layouts import row
from .painting import draw_box
from .text_painting import draw_text
from .theme import color, font

Area = Qt.DockWidgetArea


class _Grip(QWidget):
    """A dock's title bar, which leaves the mouse to the dock. While the dock floats, it grows to show the title."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock = dock
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.setToolTip(f"{dock.windowTitle()}: drag to move it, double-click to float or dock it")
        self.hide_button = button("×", dock.close, "flat", "Hide this panel. The Window menu brings it back")
        self.hide_button.setAccessibleName(f"Hide {dock.windowTitle()}")
        self.hide_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.hide_button.setCursor(Qt.CursorShape.ArrowCursor)
        self.hide_button.hide()
        row(self, None, self.hide_button)

    def sizeHint(self) -> QSize:
        if self._dock.isFloating():
            return QSize(40, 28)
        return QSize(10, 40) if self._dock.has_grip_at_side else QSize(40, 10)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        area = QRectF(self.rect())
        with QPainter(self) as painter:
            if self._dock.isFloating():
                painter.fillRect(area, color("hover"))
                draw_text(painter, area.adjusted(12, 0, -30, 0), self._dock.windowTitle(), font(12, True), "muted")
                return
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._dock.has_grip_at_side:
                grip = QRectF(3, area.center().y() - 14, 3, 28)
            else:
                grip = QRectF(area.center().x() - 14, 4, 28, 3)
            draw_box(painter, grip, 1.5, color("muted" if self.underMouse() else "raised"))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        dock, menu = self._dock, QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Dock" if dock.isFloating() else "Float", dock.toggle_floating)
        menu.addAction("Move to the other side", dock.move_across)
        menu.addAction("Hide", dock.close)
        menu.popup(event.globalPos())


class Dock(QDockWidget):
    """A dock widget that may lie in two areas: `home`, and the one `across` from it."""

    def __init__(self, title: str, content: QWidget, home: Area, across: Area) -> None:
        super().__init__(title)
        self.content, self.home, self._across = content, home, across
        self.setObjectName(title.lower())
        self.setAllowedAreas(home | across)
        self.setWidget(content)
        self.grip = _Grip(self)
        self.setTitleBarWidget(self.grip)
        self.topLevelChanged.connect(self._update_grip)
        self.visibilityChanged.connect(self._update_grip)
        self._update_grip()

    @property
    def has_grip_at_side(self) -> bool:
        """Whether the grip is at the left. It is for a panel under the canvas, which is short of height."""
        return self.home == Area.BottomDockWidgetArea and not self.isFloating()

    def toggle_floating(self) -> None:
        """Float the panel, or dock it if it floats."""
        self.setFloating(not self.isFloating())

    @property
    def _main_window(self) -> QMainWindow:
        window = self.parentWidget()
        assert isinstance(window, QMainWindow)
        return window

    def move_across(self) -> None:
        """Dock the panel in the other of its two areas."""
        window = self._main_window
        side = self._across if window.dockWidgetArea(self) == self.home else self.home
        self.setFloating(False)
        window.addDockWidget(side, self)

    def _update_grip(self) -> None:
        at_side = QDockWidget.DockWidgetFeature.DockWidgetVerticalTitleBar
        self.setFeatures(self.features() | at_side if self.has_grip_at_side else self.features() & ~at_side)
        self.grip.hide_button.setVisible(self.isFloating())
        self.grip.updateGeometry()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.isFloating():
            with QPainter(self) as painter:
                painter.setPen(color("faint"))
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
