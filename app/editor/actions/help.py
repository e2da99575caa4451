"""The Help menu's dialogs."""

from __future__ import annotations

from importlib import metadata

from PySide6.QtWidgets import QMessageBox, QWidget

_GESTURES = {
    "Add a node": "Double-click, or press Tab, and type its name and settings: dense 64 relu",
    "Add after a node": "Select it first. Or drop a wire on the empty canvas",
    "Insert": "Drop a node on a wire. With Alt, it leaves its own chain first",
    "Wire": "Drag from a port to a port, or onto a node",
    "Move wires": "Drag one off its input, or with Ctrl all off an output",
    "Cut wires": "Draw across them with Alt, or with Ctrl and the right button",
    "Reroute": "Double-click a wire, or draw across some with Shift and the right button",
    "Select": "Click, Shift+click, or drag a box",
    "Snap": "Hold Ctrl while you move nodes",
    "Rename": "Double-click a node, a note or a frame's title",
    "Open a block": "Double-click it; Escape goes back out",
    "Pan": "Drag with the middle or right button or with Space held, or scroll with two fingers",
    "Zoom": "Turn the wheel, or pinch",
    "Views": "Alt+1 to Alt+5 choose the activity. F12 enlarges the views, and Escape comes back",
    "Cancel": "Escape",
    "All else": "Right-click, or see the menus for the keys",
}


def show_gestures(parent: QWidget) -> None:
    """Show the table of mouse gestures and keys."""
    rows = "".join(f"<tr><td><b>{what}</b></td><td>{how}</td></tr>" for what, how in _GESTURES.items())
    QMessageBox.about(parent, "Mouse and keys", f'<table cellspacing="8">{rows}</table>')


def show_about(parent: QWidget) -> None:
    """Show the version, the licences and the credits."""
    QMessageBox.about(
        parent,
        "About Gradwire",
        f"<h3>Gradwire {metadata.version('gradwire')}</h3><p>Free under the MIT licence. It uses Qt under the LGPL.</p>"
        "<p>Sample data: Palmer penguins by Horst, Hill and Gorman (CC0); digits by Alpaydin and Kaynak (CC BY 4.0); "
        "Fashion-MNIST by Xiao, Rasul and Vollgraf at Zalando (MIT).</p>",
    )
