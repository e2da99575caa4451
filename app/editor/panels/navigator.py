"""Bringing a panel or a view into sight, and moving the keyboard focus between the parts of a window."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from PySide6.QtWidgets import QTabWidget, QWidget

from ..state.activities import Activity
from ..widgets.keyboard_focus import holds_focus, move_focus
from .node import NodePanel
from .palette import PalettePanel
from .view_area import ViewArea
from .workbench import Workbench

PARTS = ("canvas", "palette", "outline", "inspector", "views", "toolbar")
"""The parts of a window that have a key of their own, in the order of those keys."""


@dataclass(frozen=True)
class Navigator:
    """Takes the user to a part of the window, and first opens the panel that holds it."""

    workbench: Workbench
    views: ViewArea
    inspector: QTabWidget
    node_panel: NodePanel
    palette_panel: PalettePanel
    fixed_parts: Mapping[str, QWidget]
    """The parts that are in no dock, by name: the canvas, the toolbar and the banners."""

    def show_view(self, title: str) -> None:
        """Show the view whose tab has this title."""
        self.workbench.reveal("views")
        self.views.show_view(title)

    def show_activity(self, activity: Activity) -> None:
        """Show an activity's views as the user left them."""
        self.workbench.reveal("views")
        self.views.show_activity(activity)

    def show_problems(self) -> None:
        """Show the list of problems, and give it the focus."""
        self.workbench.reveal("views")
        self.views.show_problems()

    def show_node_panel(self) -> None:
        """Show the inspector's Node tab."""
        self.inspector.setCurrentWidget(self.node_panel)
        self.workbench.reveal("inspector")

    def focus_settings(self) -> None:
        """Put the focus in the selected node's first setting."""
        self.show_node_panel()
        self.node_panel.focus_settings()

    def search_palette(self) -> None:
        """Put the focus in the palette's search field."""
        self.workbench.reveal("palette")
        self.palette_panel.start_search()

    def focus_part(self, name: str) -> None:
        """Give the focus to one of `PARTS`."""
        if name in self.workbench.docks:
            self.workbench.reveal(name)
        elif name == "canvas":
            self.workbench.reveal_canvas()
        move_focus(self.inspector.tabBar() if name == "inspector" else self._part(name))

    def cycle_focus(self, step: int) -> None:
        """Give the focus to the next visible part if `step` is 1, or to the previous one if it is -1."""
        shown = [name for name in (*PARTS, "banners") if self._part(name).isVisible()]
        index = next((index for index, name in enumerate(shown) if holds_focus(self._part(name))), -step)
        self.focus_part(shown[(index + step) % len(shown)])

    def _part(self, name: str) -> QWidget:
        docks = self.workbench.docks
        return docks[name].content if name in docks else self.fixed_parts[name]
