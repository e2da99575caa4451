"""Saying why no window can open, where Qt itself would abort."""

from __future__ import annotations

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from ...engine.errors import GradwireError


def check_display() -> None:
    if sys.platform != "linux":
        return
    chosen = os.environ.get("QT_QPA_PLATFORM")
    if not (chosen or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise GradwireError(
            "There is no display to open the editor on. Start it from a desktop, "
            "or see `gradwire --help` for the commands that need no window."
        )
    spec = find_spec("PySide6")
    if spec is None or spec.origin is None:
        raise GradwireError("The editor needs PySide6-Essentials, which is not installed. Reinstall Gradwire.")
    on_x11 = chosen == "xcb" or not (chosen or os.environ.get("WAYLAND_DISPLAY"))
    plugin = Path(spec.origin).parent / "Qt/plugins/platforms" / ("libqxcb.so" if on_x11 else "libqoffscreen.so")
    try:
        if plugin.exists():
            ctypes.CDLL(str(plugin))
    except OSError as error:
        library = str(error).partition(":")[0]
        stem, _, version = library.lower().partition(".so.")
        package = f"{stem}{'-' * stem[-1:].isdigit()}{version}"
        raise GradwireError(
            f"Qt needs the system library {library}. On Debian and Ubuntu its package is usually {package}; "
            "`python3 run.py` prints the exact command."
        ) from None
