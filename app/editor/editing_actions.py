"""The actions that work on the canvas."""

from __future__ import annotations

from . import steering
from .action import Action, Entries

EDIT: Entries = (
    Action("delete", "&Delete", lambda window: window.document.delete_selection(), ("Del", "Backspace")),
    Action("bypass", "&Bypass", lambda window: steering.flip(window.document, "bypass"), ("M",)),
    Action("freeze", "&Freeze", lambda window: steering.flip(window.document, "frozen"), ("Shift+F",)),
    Action(
        "select_all",
        "Select &all",
        lambda window: window.document.select(window.document.place.graph.nodes),
        ("Ctrl+A",),
    ),
)
GRAPH: Entries = (Action("search", "&Add a node…", lambda window: window.palette_panel.start_search(), ("Ctrl+K",)),)
ARRANGE: Entries = ()
VIEW: Entries = (
    Action("fit", "&Fit the graph", lambda window: window.canvas.fit(), ("F",)),
    Action("zoom_in", "Zoom &in", lambda window: window.canvas.zoom_by(1.25), ("Ctrl++", "Ctrl+=")),
    Action("zoom_out", "Zoom &out", lambda window: window.canvas.zoom_by(0.8), ("Ctrl+-",)),
    None,
    Action(
        "slopes",
        "&Gradients on the wires",
        lambda window: window.canvas.board.show_gradients(window.commands["slopes"].isChecked()),
        checked=False,
    ),
)
