"""What actions may know of the open windows. The shell, which lies above them, implements these protocols."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ..state.document import Document


class OpenWindow(Protocol):
    """One of the editor's windows, as seen from another."""

    document: Document

    @property
    def shows_document(self) -> bool:
        """Whether the window shows its graph or that graph's images."""

    def show_workbench(self) -> None:
        """Leave the welcome page for the graph."""

    def come_forward(self) -> None:
        """Raise and activate the window."""


class WindowList(Protocol):
    """All of the editor's open windows."""

    @property
    def windows(self) -> Sequence[OpenWindow]:
        """The windows, in the order in which they were opened."""

    def showing(self, path: Path) -> OpenWindow | None:
        """Return the window that has this file open, if there is one."""

    def quit(self) -> None:
        """Close all windows, unless the user wants to keep one."""


class Shell(Protocol):
    """The commands that only the main window can carry out."""

    def open_another(self) -> OpenWindow:
        """Open a new window on the welcome page."""

    def show_templates(self) -> None:
        """Show the welcome page."""

    def offer_recovery(self) -> None:
        """List the graphs that a crash left unsaved, or say that there are none."""

    def open_command_palette(self) -> None:
        """Open the search over all actions."""

    def show_manual(self) -> None:
        """Open the manual at its search."""

    def show_help(self) -> None:
        """Open the manual at the node, the view or the page that the user is at."""

    def change_keys(self) -> None:
        """Open the dialog in which keys are rebound."""
