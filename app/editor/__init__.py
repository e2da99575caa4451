"""The editor's window. Qt is imported only when it is asked for."""

from __future__ import annotations

from pathlib import Path

from .display import check_display


def launch(path: Path | None) -> int:
    """Open the window on a graph, a model or the templates, and return once it is closed."""
    check_display()
    from .application import run

    return run(path)
