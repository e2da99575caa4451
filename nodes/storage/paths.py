"""The user's own folders. `GRADWIRE_HOME` moves them all."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs


def _moved() -> Path | None:
    home = os.environ.get("GRADWIRE_HOME")
    return Path(home).absolute() if home else None


def _cache() -> Path:
    home = _moved()
    return home / "cache" if home else platformdirs.user_cache_path("gradwire", appauthor=False)


def _data() -> Path:
    return _moved() or platformdirs.user_data_path("gradwire", appauthor=False)


def kernel_cache() -> Path:
    return _cache() / "kernels"


def image_cache() -> Path:
    return _cache() / "images"


def downloads() -> Path:
    return _data() / "downloads"


def bundles() -> Path:
    """Not a cache, since graphs that are saved from a bundle go on using its data."""
    return _data() / "bundles"


def imports() -> Path:
    return _data() / "imports"


def rescued() -> Path:
    """For weights that their run's folder could not take."""
    return _data() / "rescued"


def block_library() -> Path:
    return _data() / "blocks"


def recovery() -> Path:
    return _data() / "recovery"


def presences() -> Path:
    return _data() / "open"


def log() -> Path:
    return (_moved() or platformdirs.user_log_path("gradwire", appauthor=False)) / "errors.log"


def preferences() -> Path:
    return (_moved() or platformdirs.user_config_path("gradwire", appauthor=False)) / "preferences.ini"


def runs_folder(graph_path: Path | None) -> Path:
    """Beside the graph or, for an untitled one, in the user's data folder."""
    return graph_path.absolute().with_suffix(".runs") if graph_path else _data() / "untitled.runs"
