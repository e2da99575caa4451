"""The systems that Gradwire can be installed on, which are those that its libraries have wheels for.

`run.py` reads this file before anything is installed, so it imports from the standard library alone.
`.ci/wheels.py` checks each row of `PLATFORMS` against the package index.
"""

import platform
import re
import sys
import sysconfig
from typing import NamedTuple

Version = tuple[int, ...]

OLDEST_PYTHON = (3, 11)
NEWEST_PYTHON = (3, 14)
EDITOR_LIBRARIES = ("PySide6-Essentials", "pyqtgraph")
"""Everything but the editor and PDF and PNG figures works without these."""
EARLY_TO_DROP = ("PySide6_Essentials", "shiboken6", "llvmlite", "onnx", "onnxruntime")
"""The libraries whose pinned versions have no wheels for some of our older systems."""


class System(NamedTuple):
    """What decides which wheels fit. The `version` of Linux is that of its glibc, and is empty if it has none."""

    name: str
    machine: str
    version: Version
    python: Version
    implementation: str = "CPython"

    def __str__(self) -> str:
        version = dotted(self.version)
        if self.name == "Linux":
            version = f"with glibc {version}" if version else "without glibc"
        return f"{self.name} {version}".strip() + f" on {self.machine}, {self.implementation} {dotted(self.python)}"


class Platform(NamedTuple):
    """A supported system, from the version `since` on.

    One that is not `pinned` takes older versions of `EARLY_TO_DROP`. One without the `editor` has no wheel of Qt.
    """

    name: str
    machine: str
    since: Version
    newest_python: Version = NEWEST_PYTHON
    pinned: bool = False
    editor: bool = True


PLATFORMS = (
    Platform("Windows", "x86-64", (10,), pinned=True),
    Platform("macOS", "ARM64", (14,), pinned=True),
    Platform("macOS", "ARM64", (13,), (3, 13)),
    Platform("macOS", "ARM64", (12,), (3, 12)),
    Platform("macOS", "x86-64", (13,), (3, 13)),
    Platform("macOS", "x86-64", (12,), (3, 12)),
    Platform("Linux", "x86-64", (2, 34), pinned=True),
    Platform("Linux", "x86-64", (2, 28), (3, 13)),
    Platform("Linux", "x86-64", (2, 28), editor=False),
    Platform("Linux", "ARM64", (2, 39), pinned=True),
    Platform("Linux", "ARM64", (2, 31), (3, 13)),
    Platform("Linux", "ARM64", (2, 28), editor=False),
)
"""The first row that fits a system counts."""

_MACHINES = {"x86_64": "x86-64", "amd64": "x86-64", "aarch64": "ARM64", "arm64": "ARM64"}


def dotted(version: Version) -> str:
    """Write a version as people do."""
    return ".".join(map(str, version))


def _numbers(text: str) -> Version:
    return tuple(int(number) for number in re.findall(r"\d+", text))


def _macos_version() -> Version:
    """It comes from the kernel's, since macOS tells a Python that was built for an older release that it is 10.16."""
    darwin = _numbers(platform.release())[0]
    if darwin < 20:
        return (10, darwin - 4)
    return (darwin - 9,) if darwin < 25 else (darwin + 1,)


def this_system() -> System:
    """Describe the running Python. Under emulation, its machine is the one that it was built for."""
    name, machine = platform.system(), platform.machine()
    version: Version = ()
    if name == "Windows":
        version, machine = _numbers(platform.version())[:1], sysconfig.get_platform().removeprefix("win-")
    elif name == "Darwin":
        name, version = "macOS", _macos_version()
    elif name == "Linux":
        library, release = platform.libc_ver()
        version = _numbers(release)[:2] if library == "glibc" else ()
    machine = _MACHINES.get(machine.lower(), machine)
    if sys.maxsize < 2**32:
        machine += " (32-bit)"
    implementation = platform.python_implementation()
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        implementation = f"free-threaded {implementation}"
    return System(name, machine, version, tuple(sys.version_info[:2]), implementation)


def _rows_for(system: System) -> list[Platform]:
    return [row for row in PLATFORMS if (row.name, row.machine) == (system.name, system.machine)]


def platform_of(system: System) -> Platform | None:
    """Return the row of `PLATFORMS` that a system falls under, or None if it is not supported."""
    if system.implementation != "CPython":
        return None
    fitting = (row for row in _rows_for(system) if system.version >= row.since and system.python <= row.newest_python)
    return next(fitting, None)


def why_unsupported(system: System) -> str:
    """Name a system that has no row, and say what would work."""
    rows = _rows_for(system)
    if recent := [row for row in rows if system.version >= row.since]:
        newest = dotted(max(row.newest_python for row in recent))
        remedy = f"Use the standard build of Python {dotted(OLDEST_PYTHON)} to {newest}."
    elif rows:
        oldest = dotted(min(row.since for row in rows))
        remedy = f"It needs {'glibc' if system.name == 'Linux' else system.name} {oldest} or later."
    elif system.name == "Windows":
        remedy = "Use the 64-bit Python for x86 (AMD64), which Windows 11 on ARM runs too."
    else:
        remedy = "It needs Linux, macOS or Windows, and a 64-bit Python for x86-64 or ARM64."
    return f"Gradwire does not support this platform ({system}): some of its libraries have no wheels for it. {remedy}"


def why_no_editor(system: System) -> str | None:
    """If Qt has no wheel for a supported system, say so and what would work."""
    row = platform_of(system)
    if row is None or row.editor:
        return None
    rows = [row for row in _rows_for(system) if row.editor]
    if recent := [row for row in rows if system.version >= row.since]:
        needs = f"Python {dotted(max(row.newest_python for row in recent))} or older"
    else:
        needs = f"glibc {dotted(min(row.since for row in rows))} or later"
    return f"Qt has no wheel for this platform ({system}). Here, the editor needs {needs}."


def constraints_for(pins: str, row: Platform | None) -> str:
    """Adapt the text of `constraints.txt` to a platform. On an older one, some pins become upper bounds."""
    if row is not None and row.pinned:
        return pins
    return re.sub(rf"^({'|'.join(EARLY_TO_DROP)})==", r"\1<=", pins, flags=re.MULTILINE)


def without_editor(requirements: list[str]) -> list[str]:
    """Leave out the requirements that only the editor has."""
    return [requirement for requirement in requirements if not requirement.startswith(EDITOR_LIBRARIES)]
