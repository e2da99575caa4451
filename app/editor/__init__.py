"""The editor's window. Qt is imported only when it is asked for.

`display` starts Qt or says why it cannot, and `qt_application` presents the editor to the desktop under its `identity`.
"""

from __future__ import annotations

import gc
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from .display import check_display, check_installed, import_qt


def launch(path: Path | None, from_desktop: Sequence[Path] = ()) -> int:
    """Open the window on a graph, a model or the templates, and return once it is closed.

    A bad `path` raises GradwireError. A bad file `from_desktop` is reported in the window.
    """
    check_installed()
    check_display()
    gc.disable()  # Importing leaves little garbage, and later the application collects it.
    import_module("..api", __name__)  # First, since PySide reads the source of each module that comes after it.
    import_qt()
    from .shell.application import run

    return run(path, from_desktop)
