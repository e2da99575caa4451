"""The user's own folders. `GRADWIRE_HOME` moves them all."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs


def _moved() -> Path | None:
    home = os.environ.get("GRADWIRE_HOME")
    return Path(home).absolute() if home else None


def kernel_cache() -> Path:
    home = _moved()
    return (home / "cache" if home else platformdirs.user_cache_path("gradwire", appauthor=False)) / "kernels"


def runs_folder(graph_path: Path | None) -> Path:
    """Beside the graph or, for an untitled one, in the user's data folder."""
    if graph_path:
        return graph_path.absolute().with_suffix(".runs")
    return (_moved() or platformdirs.user_data_path("gradwire", appauthor=False)) / "untitled.runs"
