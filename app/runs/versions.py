"""The versions of Python and of the libraries, which each run records."""

from __future__ import annotations

import platform
from importlib import metadata

_PACKAGES = (
    "gradwire",
    "numpy",
    "llvmlite",
    "PySide6-Essentials",
    "cupy",
    "cupy-cuda12x",
    "cupy-cuda13x",
)


def versions() -> dict[str, str]:
    """Return the platform, and the versions of Python and of the installed libraries that can affect results."""
    found = {"python": platform.python_version(), "platform": platform.platform()}
    for package in _PACKAGES:
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            continue
    return found
