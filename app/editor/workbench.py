"""The canvas with the panels round it, and where those lie."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QMainWindow, QTabWidget, QWidget

from .panels.dock import Area, Dock

_LEFT, _RIGHT = Area.LeftDockWidgetArea, Area.RightDockWidgetArea
_ROOMY_HEIGHT = 340
_LAYOUT_VERSION = 1


class Workbench(QMainWindow):
    def __init__(
        self, canvas: QWidget, palette: QWidget, outline: QWidget, inspector: QWidget, views: QWidget, layout: bytes
    ) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setCentralWidget(canvas)
        self.docks = {
            "palette": Dock("Palette", palette, _LEFT, _RIGHT),
            "outline": Dock("Outline", outline, _LEFT, _RIGHT),
            "inspector": Dock("Inspector", inspector, _RIGHT, _LEFT),
            "views": Dock("Views", views, Area.BottomDockWidgetArea, Area.TopDockWidgetArea),
        }
        self._unarranged: bytes | None = layout
        """A layout needs the real size, so it waits until this is shown."""
        self._put_away: bytes | None = None
        """While the canvas is alone or the views are large, the layout to come back to."""
        self.large_views = False
        self._borrowed: tuple[int, int] | None = None
        self.setDockOptions(QMainWindow.DockOption.AllowTabbedDocks | QMainWindow.DockOption.AllowNestedDocks)
        self.setTabPosition(Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        corner = Qt.Corner
        for side, corners in (
            (_LEFT, (corner.TopLeftCorner, corner.BottomLeftCorner)),
            (_RIGHT, (corner.TopRightCorner, corner.BottomRightCorner)),
        ):
            for each in corners:
                self.setCorner(each, side)
        self._send_home()

    @property
    def canvas_alone(self) -> bool:
        return self._put_away is not None and not self.large_views

    def arrangement(self) -> bytes:
        return self._put_away or (self._state() if self._unarranged is None else self._unarranged)

    def _state(self) -> bytes:
        return bytes(self.saveState(_LAYOUT_VERSION).data())

    def _send_home(self) -> None:
        for name, dock in self.docks.items():
            dock.setFloating(False)
            self.addDockWidget(dock.home, dock)
            dock.setVisible(name != "outline")

    def reset(self) -> None:
        """The panels are as small as they can be in a small window, which leaves the canvas most."""
        self._put_away, self._borrowed, self.large_views = None, None, False
        self._send_home()
        spare, docks = max(0, min(self.width() - 1280, 220)), self.docks
        sides = [docks["palette"], docks["outline"], docks["inspector"]]
        self.resizeDocks(sides, [180 + spare // 11] * 2 + [280 + spare // 11], Qt.Orientation.Horizontal)
        self._set_views_height(min(self.height() * 3 // 8 - 30, _ROOMY_HEIGHT))

    def _set_views_height(self, height: int) -> None:
        self.resizeDocks([self.docks["views"]], [height], Qt.Orientation.Vertical)

    def reveal(self, name: str) -> Dock:
        if self._put_away is not None and self.docks[name].isHidden():
            self._bring_back()
        dock = self.docks[name]
        if dock.isHidden():
            dock.show()
            self._give_share(dock)
        dock.raise_()
        return dock

    def _give_share(self, dock: Dock) -> None:
        """Qt would leave one that joins others at a side the least height that it can have."""
        side = self.dockWidgetArea(dock)
        docked = (one for one in self.docks.values() if not (one.isHidden() or one.isFloating()))
        if len(sharing := [one for one in docked if self.dockWidgetArea(one) == side]) > 1:
            self.resizeDocks(sharing, [self.height() // len(sharing)] * len(sharing), Qt.Orientation.Vertical)

    def flip_shown(self, name: str) -> None:
        if self.docks[name].isHidden():
            self.reveal(name)
        else:
            self.docks[name].hide()

    def flip_canvas_alone(self) -> None:
        was_alone = self.canvas_alone
        self._bring_back()
        if not was_alone:
            self._put_away = self.arrangement()
            for dock in self.docks.values():
                dock.hide()

    def flip_large_views(self) -> None:
        """For a projector: the views take the inspector's room and most of the height, and the canvas stays usable."""
        was_large = self.large_views
        self._bring_back()
        if not was_large:
            self._put_away, self.large_views = self.arrangement(), True
            self.docks["inspector"].hide()
            self.docks["views"].show()
            self._set_views_height(self.height() * 5 // 8)

    def _bring_back(self) -> None:
        layout, self._put_away, self.large_views = self._put_away, None, False
        if layout is not None:
            self.restoreState(layout, _LAYOUT_VERSION)

    def lend_room(self) -> None:
        """To a view that needs more height than the curves do."""
        views, wanted = self.docks["views"], min(_ROOMY_HEIGHT, self.height() // 2)
        if views.isVisible() and not views.isFloating() and views.height() < wanted:
            self._borrowed = views.height(), wanted
            self._set_views_height(wanted)

    def take_room_back(self) -> None:
        """Unless the user has chosen a height meanwhile."""
        borrowed, self._borrowed = self._borrowed, None
        if borrowed and self.docks["views"].height() == borrowed[1]:
            self._set_views_height(borrowed[0])
            if layout := self.layout():
                layout.activate()  # The next view may ask for room at once, and must find the height as it now is.

    def showEvent(self, event: QShowEvent) -> None:
        layout, self._unarranged = self._unarranged, None
        if layout is not None and not self.restoreState(layout, _LAYOUT_VERSION):
            self.reset()

    def hideEvent(self, event: QHideEvent) -> None:
        # Floating panels are windows of their own, and would stay over the welcome page.
        if not event.spontaneous() and (afloat := [dock for dock in self.docks.values() if dock.isFloating()]):
            self._unarranged = self._state()
            for dock in afloat:
                dock.hide()
