"""The menu entry and the file types on Linux, by the specifications of freedesktop.org."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from ... import resources
from ...engine.errors import GradwireError
from ..editor.identity import DESKTOP_ID, NAME
from .entry import FILE_TYPES, SUMMARY, Change, FileType, write_file, write_start_script

_ENTRY = f"applications/{DESKTOP_ID}.desktop"
_TYPES = f"mime/packages/{DESKTOP_ID}.xml"
_ICON = f"icons/hicolor/scalable/apps/{DESKTOP_ID}.svg"
_SCRIPT = f"{DESKTOP_ID}/start-editor"
"""Some desktops split an entry's command at every space. Behind a script, Python's path may have any characters."""
_INDEXERS = (
    ("update-mime-database", "mime", "shared-mime-info"),
    ("update-desktop-database", "applications", "desktop-file-utils"),
)
"""Each program with the folder that it indexes, and its package."""


def _data_home() -> Path:
    chosen = Path(os.environ.get("XDG_DATA_HOME", ""))
    return chosen if chosen.is_absolute() else Path.home() / ".local" / "share"


def _mime_type(kind: FileType) -> str:
    return f"application/x-{DESKTOP_ID}-{kind.noun}"


def _value(text: str) -> str:
    return text.translate({ord("\\"): r"\\", ord("\n"): r"\n", ord("\t"): r"\t", ord("\r"): r"\r"})


def _command(script: Path) -> str:
    """Return the value of Exec. A path that needs quoting is an argument of sh, since not every name may come first."""
    if re.fullmatch(r"[\w/.@+-]+", str(script)):
        return f"{script} %F"
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", str(script)).replace("%", "%%")
    return _value(f'sh "{quoted}" %F')


def _entry(home: Path) -> bytes:
    keys = {
        "Type": "Application",
        "Name": NAME,
        "Comment": SUMMARY,
        "Icon": DESKTOP_ID,
        "Exec": _command(home / _SCRIPT),
        "TryExec": _value(sys.executable),  # The entry disappears with the environment.
        "Terminal": "false",
        "Categories": "Science;ArtificialIntelligence;",
        "Keywords": "neural network;machine learning;deep learning;",
        "MimeType": "".join(f"{_mime_type(kind)};" for kind in FILE_TYPES),
        "StartupWMClass": NAME,
    }
    text = "[Desktop Entry]\n" + "".join(f"{key}={value}\n" for key, value in keys.items())
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise GradwireError(
            f"A menu entry can name only paths in UTF-8, and {sys.executable} or {home} is not one. Rename its folder."
        ) from None


def _types() -> bytes:
    types = "".join(
        f'  <mime-type type="{_mime_type(kind)}">\n'
        f"    <comment>{NAME} {kind.noun}</comment>\n"
        f'    <icon name="{DESKTOP_ID}"/>\n'
        f'    <glob pattern="*{kind.suffix}"/>\n'
        "  </mime-type>\n"
        for kind in FILE_TYPES
    )
    root = 'mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info"'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<{root}>\n{types}</mime-info>\n'.encode()


def _reindex(home: Path) -> list[str]:
    """Tell the desktop of the change, and return what went wrong."""
    if (theme := home / "icons" / "hicolor").is_dir():
        os.utime(theme)  # A cache of icons counts only while it is newer than this folder.
    faults = []
    for program, folder, package in _INDEXERS:
        if not (home / folder).is_dir():
            continue
        if not shutil.which(program):
            faults.append(f"{program} is missing. Install the package {package}, and run this command again.")
            continue
        done = subprocess.run([program, home / folder], capture_output=True, encoding="locale", errors="replace")
        if done.returncode != 0:
            faults.append(f"{program} has failed: {done.stderr.strip()}")
    return faults


def add() -> Change:
    """Write the entry, its icon and the file types into the user's data folder."""
    home = _data_home()
    entry = _entry(home)
    write_start_script(home / _SCRIPT)
    write_file(home / _ICON, resources.ICON.read_bytes())
    write_file(home / _TYPES, _types())
    write_file(home / _ENTRY, entry)
    return Change(home / _ENTRY, [f"A double click may not open files yet, since {one}" for one in _reindex(home)])


def remove() -> Change:
    """Remove what `add` wrote."""
    home = _data_home()
    files = [home / name for name in (_ENTRY, _TYPES, _ICON, _SCRIPT) if (home / name).exists()]
    if not files:
        return Change(None)
    for file in files:
        file.unlink()
    _reindex(home)  # Where an indexer is missing, it has not listed our files either.
    return Change(home / _ENTRY)
