"""The canvas with the panels round it, and where those lie."""

from __future__ import annotations

import math
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QTabWidget, QWidget

from ..state.activities import BUILD, Activity
from ..widgets.dock import Area, Dock
from ..widgets.layouts import row
from ..widgets.rail import RAIL_WIDTH, Rail

_LEFT, _RIGHT = Area.LeftDockWidgetArea, Area.RightDockWidgetArea
_LAYOUT_VERSION = 2
_CANVAS_SHARE = 0.4
"""Of the window's area."""
_AMPLE_CANVAS = 440_000
"""A canvas with this many pixels has enough, however large the window is."""


class Mode(Enum):
    """How the window's room is shared between the canvas and the views."""

    USUAL = auto()
    CANVAS_ALONE = auto()
    LARGE_VIEWS = auto()
    """For a projector: the views take the inspector's room and most of the height, and the canvas stays usable."""
    VIEWS_ALONE = auto()


class Workbench(QMainWindow):
    """The canvas in the middle of its docks.

    The views get the height that the activity asks for, as far as the canvas can spare it. In a small window, side
    panels that the activity can do without fold to rails. The canvas is then wider, and can be lower.
    """

    mode_changed = Signal()

    def __init__(
        self, canvas: QWidget, palette: QWidget, outline: QWidget, inspector: QWidget, views: QWidget, layout: bytes
    ) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self._canvas, self._centre = canvas, QWidget()
        self.rails = {
            "palette": Rail("plus", "Add nodes", "Open the palette"),
            "inspector": Rail("settings", "Settings", "Open the inspector"),
        }
        for name, rail in self.rails.items():
            rail.clicked.connect(partial(self._open_folded, name))
        self._centre_row = row(self._centre, self.rails["palette"], canvas, self.rails["inspector"])
        self.setCentralWidget(self._centre)
        self.docks = {
            "palette": Dock("Palette", palette, _LEFT, _RIGHT),
            "outline": Dock("Outline", outline, _LEFT, _RIGHT),
            "inspector": Dock("Inspector", inspector, _RIGHT, _LEFT),
            "views": Dock("Views", views, Area.BottomDockWidgetArea, Area.TopDockWidgetArea),
        }
        for dock in self.docks.values():
            dock.topLevelChanged.connect(self._follow_move, Qt.ConnectionType.QueuedConnection)
            dock.dockLocationChanged.connect(self._follow_move, Qt.ConnectionType.QueuedConnection)
        self.mode = Mode.USUAL
        self.chosen_heights: dict[str, int] = {}
        """What the user has dragged the views to, by activity."""
        self._activity = BUILD
        self._folded: set[str] = set()
        self._kept_open: str | None = None
        """The folded panel that the user opened last. The other folds in its place, until the activity changes."""
        self._pending_layout: bytes | None = layout
        """A layout needs the real size, so it waits until this is shown."""
        self._usual_layout: bytes | None = None
        """In any mode but the usual one, the layout to come back to."""
        self._height_at_press = 0
        self.setDockOptions(QMainWindow.DockOption.AllowTabbedDocks | QMainWindow.DockOption.AllowNestedDocks)
        self.setTabPosition(Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.setCorner(Qt.Corner.TopRightCorner, _RIGHT)
        self.setCorner(Qt.Corner.BottomRightCorner, _RIGHT)
        self._dock_at_defaults()

    def arrangement(self) -> bytes:
        """Return the layout to remember, as it is in the usual mode with no panel folded."""
        if remembered := self._usual_layout or self._pending_layout:
            return remembered
        if self._pending_layout is not None:
            return b""
        folded = self._folded
        self._fold(set())
        layout = bytes(self.saveState(_LAYOUT_VERSION).data())
        self._fold(folded)
        return layout

    def _dock_at_defaults(self) -> None:
        for name, dock in self.docks.items():
            dock.setFloating(False)
            self.addDockWidget(dock.home, dock)
            dock.setVisible(name != "outline")

    def reset(self) -> None:
        """Restore the default layout. In a small window, the side panels are as narrow as they can be."""
        self.set_mode(Mode.USUAL)
        self._fold(set())
        self._kept_open = None
        self.chosen_heights.clear()
        self._dock_at_defaults()
        spare, docks = max(0, min(self.width() - 1280, 220)), self.docks
        sides = [docks["palette"], docks["outline"], docks["inspector"]]
        self.resizeDocks(sides, [172 + spare // 8] * 2 + [280 + spare // 11], Qt.Orientation.Horizontal)
        self._share_room()

    def follow(self, activity: Activity) -> None:
        """Share out the room for another activity."""
        self._activity = activity
        self._kept_open = None
        self._share_room()

    def _follow_move(self) -> None:
        if QApplication.mouseButtons() == Qt.MouseButton.NoButton:  # Else the panel is still being dragged.
            self._share_room()

    def _share_room(self) -> None:
        """Fold the panels that must give way to the views, and set the views' height."""
        if self.mode is not Mode.USUAL or self._pending_layout is not None or not self.isVisible():
            return
        if not self._is_docked("views"):
            self._fold(set())
            return
        self._activate_layouts()
        activity, folded = self._activity, set()
        width = self._canvas.width() - sum(map(self._gain_from_folding, self._folded))
        for name in filter(self._can_fold, activity.spares):
            if name != self._kept_open and self._spare_height(width) < activity.min_height:
                folded.add(name)
                width += self._gain_from_folding(name)
        self._fold(folded)
        self._activate_layouts()
        wanted = min(round(activity.height_share * self.height()), self._spare_height(self._canvas.width()))
        self._set_views_height(self.chosen_heights.get(activity.name, wanted))

    def _spare_height(self, canvas_width: int) -> int:
        """Return the height that a canvas of this width leaves for the views."""
        window = self.window()
        area = min(_CANVAS_SHARE * window.width() * window.height(), _AMPLE_CANVAS)
        return self.height() - math.ceil(area / max(canvas_width, 1)) - 1

    def _is_docked(self, name: str) -> bool:
        dock = self.docks[name]
        return not dock.isFloating() and (name in self._folded or not dock.isHidden())

    def _sharing_side_with(self, name: str) -> list[Dock]:
        """Return the docks on the same side as a panel, including its own."""
        side = self.dockWidgetArea(self.docks[name])
        docked = (dock for other, dock in self.docks.items() if self._is_docked(other))
        return [dock for dock in docked if self.dockWidgetArea(dock) == side]

    def _can_fold(self, name: str) -> bool:
        return self._sharing_side_with(name) == [self.docks[name]]

    def _gain_from_folding(self, name: str) -> int:
        return self.docks[name].width() + 1 - RAIL_WIDTH

    def _fold(self, names: set[str]) -> None:
        """Fold these panels, and open the others that are folded."""
        before, self._folded = self._folded, names
        for name in before - names:
            self.rails[name].hide()
            self.docks[name].show()
        for name in names - before:
            dock, rail = self.docks[name], self.rails[name]
            if (focused := self.window().focusWidget()) and dock.isAncestorOf(focused):
                self._canvas.setFocus()
            dock.hide()
            self._centre_row.removeWidget(rail)
            self._centre_row.insertWidget(0 if self.dockWidgetArea(dock) == _LEFT else -1, rail)
            rail.show()

    def _activate_layouts(self) -> None:
        """Lay the panels out now, so that they can be measured."""
        if layout := self.layout():
            layout.activate()
        self._centre_row.activate()

    def _set_views_height(self, height: int) -> None:
        if height != self.docks["views"].height():
            self.resizeDocks([self.docks["views"]], [max(height, 1)], Qt.Orientation.Vertical)
            self._activate_layouts()

    def _open_folded(self, name: str, *_: object) -> None:
        self.reveal(name)

    def reveal(self, name: str) -> Dock:
        """Bring a panel into view, whether it was hidden, folded or behind another, and return its dock."""
        dock = self.docks[name]
        if dock.isHidden():
            self.set_mode(Mode.USUAL)
        if dock.isHidden():
            if name in self.rails:
                self._kept_open = name
            self._fold(set())
            dock.show()
            # Qt would leave one that joins others at a side the least height that it can have.
            sharing = self._sharing_side_with(name)
            if len(sharing) > 1:
                self.resizeDocks(sharing, [self.height() // len(sharing)] * len(sharing), Qt.Orientation.Vertical)
            self._share_room()
        dock.raise_()
        return dock

    def toggle_dock(self, name: str) -> None:
        """Hide a panel, or reveal it if it is hidden."""
        if self.docks[name].isHidden():
            self.reveal(name)
        else:
            self.docks[name].hide()
            self._share_room()

    def reveal_canvas(self) -> None:
        """Bring the canvas back if the views have the whole window."""
        if self.mode is Mode.VIEWS_ALONE:
            self.set_mode(Mode.USUAL)

    def toggle_mode(self, mode: Mode) -> None:
        """Enter a mode, or return to the usual one if the window is in it already."""
        self.set_mode(Mode.USUAL if self.mode is mode else mode)

    def set_mode(self, mode: Mode) -> None:
        """Enter a mode. The usual layout is saved first, and restored on the way back."""
        if mode is self.mode:
            return
        self.mode = mode
        if self._usual_layout is not None:
            self._centre.show()
            self.restoreState(self._usual_layout, _LAYOUT_VERSION)
            self._usual_layout = None
        if mode is Mode.USUAL:
            self._share_room()
        else:
            self._fold(set())
            self._usual_layout = self.arrangement()
            self._clear_room_for(mode)
        self.mode_changed.emit()

    def _clear_room_for(self, mode: Mode) -> None:
        views = self.docks["views"]
        if mode is Mode.LARGE_VIEWS:
            self.docks["inspector"].hide()
            views.show()
            self._set_views_height(self.height() * 5 // 8)
            return
        for dock in self.docks.values():
            dock.setVisible(dock is views and mode is Mode.VIEWS_ALONE)
        if mode is Mode.VIEWS_ALONE:
            views.setFloating(False)
            self._centre.hide()

    def event(self, event: QEvent) -> bool:
        # The mouse reaches this widget itself on the lines between the panels.
        is_handled = super().event(event)
        if event.type() == QEvent.Type.MouseButtonPress:
            self._height_at_press = self.docks["views"].height()
        elif event.type() == QEvent.Type.MouseButtonRelease and is_handled and self.mode is Mode.USUAL:
            self._activate_layouts()
            if (height := self.docks["views"].height()) != self._height_at_press:
                self.chosen_heights[self._activity.name] = height
        return is_handled

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_room()

    def showEvent(self, event: QShowEvent) -> None:
        layout, self._pending_layout = self._pending_layout, None
        if layout is not None and not self.restoreState(layout, _LAYOUT_VERSION):
            self.reset()
        self._share_room()

    def hideEvent(self, event: QHideEvent) -> None:
        # Floating panels are windows of their own, and would stay over the welcome page.
        if not event.spontaneous() and (afloat := [dock for dock in self.docks.values() if dock.isFloating()]):
            self._fold(set())
            self._pending_layout = bytes(self.saveState(_LAYOUT_VERSION).data())
            for dock in afloat:
                dock.hide()
