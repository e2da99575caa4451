"""The Help menu's dialogs."""

from __future__ import annotations

from importlib import metadata

from PySide6.QtWidgets import QMessageBox, QWidget

_GESTURES = {
    "Add a node": "Drag it from the palette, or press Tab, type its name and press Enter",
    "Wire": "Drag from a port to a port, or onto a node",
    "Move or remove a wire": "Drag it off its input port",
    "Select": "Click, Shift+click, or drag a box",
    "Make a block": "Select its nodes and press Ctrl+G",
    "Open a block": "Double-click it; Escape goes back out",
    "Pan": "Drag with the middle or right button, or with Space held",
    "Zoom": "Turn the wheel; F fits the graph",
    "Cancel a drag": "Escape",
}


def show_gestures(window: QWidget) -> None:
    rows = "".join(f"<tr><td><b>{what}</b></td><td>{how}</td></tr>" for what, how in _GESTURES.items())
    QMessageBox.about(window, "Mouse and keys", f'<table cellspacing="8">{rows}</table>')


def show_about(window: QWidget) -> None:
    QMessageBox.about(
        window,
        "About Gradwire",
        f"<h3>Gradwire {metadata.version('gradwire')}</h3><p>Free under the MIT licence. It uses Qt under the LGPL.</p>"
        "<p>Sample data: Palmer penguins by Horst, Hill and Gorman (CC0); digits by Alpaydin and Kaynak (CC BY 4.0); "
        "Fashion-MNIST by Xiao, Rasul and Vollgraf at Zalando (MIT).</p>",
    )
