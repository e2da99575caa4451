"""The editor's window. Qt is imported only when it is asked for."""

from __future__ import annotations

import gc
from importlib import import_module
from pathlib import Path

from .display import check_display, import_qt


def launch(path: Path | None) -> int:
    """Open the window on a graph, a model or the templates, and return once it is closed."""
    check_display()
    gc.disable()  # Importing leaves little garbage, and later the application collects it.
    import_module("..api", __name__)  # First, since PySide reads the source of each module that comes after it.
    import_qt()
    from .shell.application import run

    return run(path)
