"""Adding Gradwire to this system's desktop, and taking it away."""

from __future__ import annotations

import sys

from ..editor.display import check_installed, import_qt
from .entry import Change

if sys.platform == "win32":
    from . import windows as system
elif sys.platform == "darwin":
    from . import macos as system
else:
    from . import linux as system


def add_shortcut() -> Change:
    """Add the menu entry and the file types for this user, in place of those of any other install."""
    check_installed()
    import_qt()
    return system.add()


def remove_shortcut() -> Change:
    """Remove the menu entry and the file types. Graphs, preferences and downloads stay."""
    return system.remove()
