"""The system libraries that Qt loads on Linux, and the packages that hold them.

`run.py` reads this file before anything is installed, so it imports from the standard library alone.
"""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
from collections.abc import Iterable, Mapping

Packages = tuple[str, str]
"""On Debian and on Fedora."""

ALWAYS: dict[str, Packages] = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libX11.so.6": ("libx11-6", "libX11"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libfreetype.so.6": ("libfreetype6", "freetype"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libgthread-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libxcb.so.1": ("libxcb1", "libxcb"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
    "libzstd.so.1": ("libzstd1", "libzstd"),
}
X11: dict[str, Packages] = {
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-render.so.0": ("libxcb-render0", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-shm.so.0": ("libxcb-shm0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-util.so.1": ("libxcb-util1", "xcb-util"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxcb-xkb.so.1": ("libxcb-xkb1", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
}
WAYLAND: dict[str, Packages] = {
    "libwayland-client.so.0": ("libwayland-client0", "libwayland-client"),
    "libwayland-cursor.so.0": ("libwayland-cursor0", "libwayland-cursor"),
}
FONT: dict[str, Packages] = {"a font": ("fonts-dejavu-core", "dejavu-sans-fonts")}


def missing(libraries: Mapping[str, Packages]) -> dict[str, Packages]:
    """Those that do not load. One that fails only for want of another of them is left out."""
    absent = {}
    for library, packages in libraries.items() if sys.platform == "linux" else ():
        try:
            ctypes.CDLL(library)
        except OSError as error:
            if not any(other in str(error) for other in libraries if other != library):
                absent[library] = packages
    return absent


def install_commands(packages: Iterable[Packages]) -> list[list[str]]:
    """For root to run. There are none where the package manager is not one that we know."""
    debian, fedora = map(dict.fromkeys, zip(*packages, strict=True))
    if shutil.which("apt-get"):
        return [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "--no-install-recommends", *debian]]
    return [["dnf", "install", "-y", *fedora]] if shutil.which("dnf") else []


def is_root() -> bool:
    """Return whether this process may install system packages."""
    return sys.platform != "win32" and os.geteuid() == 0


def advice(absent: Mapping[str, Packages]) -> str:
    """What is missing, and how to get it."""
    lack, them = (
        f"Qt needs the following, which this system lacks: {', '.join(absent)}.",
        "it" if len(absent) == 1 else "them",
    )
    if not (commands := install_commands(absent.values())):
        names = ", ".join(dict.fromkeys(debian for debian, _ in absent.values()))
        return f"{lack} Install {them} with your package manager. On Debian, that would be {names}."
    prefix = "" if is_root() else "sudo "
    line = " && ".join(prefix + " ".join(command) for command in commands)
    return f"{lack} To install {them}, run:\n  {line}"
