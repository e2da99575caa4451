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
    """Return the folder of compiled kernels. `GRADWIRE_KERNEL_CACHE` moves it alone."""
    own = os.environ.get("GRADWIRE_KERNEL_CACHE")
    return Path(own).absolute() if own else _cache() / "kernels"


def image_cache() -> Path:
    """Return the folder of decoded images."""
    return _cache() / "images"


def held_data() -> Path:
    """Return the folder in which running programs keep copies of the data in their memory."""
    return _cache() / "memory"


def archive_cache() -> Path:
    """Return the folder of unpacked zip archives of data."""
    return _cache() / "archives"


def downloads() -> Path:
    """Return the folder of downloaded data sets."""
    return _data() / "downloads"


def bundles() -> Path:
    """Return the folder of unpacked bundles. It is not a cache, since graphs saved from one keep using its data."""
    return _data() / "bundles"


def labels() -> Path:
    """Return the folder of the labels that are made while a graph has no file."""
    return _data() / "labels"


def imports() -> Path:
    """Return the folder of the models that ONNX files were converted to."""
    return _data() / "imports"


def rescued() -> Path:
    """Return the folder for weights that their run's folder could not take."""
    return _data() / "rescued"


def block_library() -> Path:
    """Return the folder of the blocks that the user has kept."""
    return _data() / "blocks"


def recovery() -> Path:
    """Return the folder of the editor's copies of unsaved graphs."""
    return _data() / "recovery"


def presences() -> Path:
    """Return the folder of the locks by which editors tell each other which files they have open."""
    return _data() / "open"


def log() -> Path:
    """Return the editor's file of errors."""
    return (_moved() or platformdirs.user_log_path("gradwire", appauthor=False)) / "errors.log"


def preferences() -> Path:
    """Return the editor's file of preferences."""
    return (_moved() or platformdirs.user_config_path("gradwire", appauthor=False)) / "preferences.ini"


def data_folder(graph_path: Path) -> Path:
    """Return the folder beside a graph for the copies of data that it was given in memory."""
    return graph_path.absolute().with_suffix(".gwdata")


def runs_folder(graph_path: Path | None) -> Path:
    """Return the folder of a graph's runs: beside it or, for an untitled one, in the user's data folder."""
    return graph_path.absolute().with_suffix(".runs") if graph_path else _data() / "untitled.runs"
