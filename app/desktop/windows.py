"""The Start menu's entry, and the file types in the user's part of the registry."""

from __future__ import annotations

import ctypes
import subprocess
import sys
import winreg
from contextlib import suppress
from pathlib import Path

import platformdirs

from ...engine.errors import GradwireError
from ..editor.identity import NAME, WINDOWS_ID
from . import windows_link
from .entry import FILE_TYPES, SUMMARY, Change, FileType, write_file

assert sys.platform == "win32"

CLASSES = r"Software\Classes"
_ARGUMENTS = ["-P", "-m", f"{__package__}.windows_start"]
_CSIDL_PROGRAMS = 2
_MAX_PATH = 260
_SHCNE_ASSOCCHANGED = 0x08000000


def link_path() -> Path:
    """Return the place of the entry in the user's Start menu."""
    folder = ctypes.create_unicode_buffer(_MAX_PATH)
    ctypes.oledll.shell32.SHGetFolderPathW(None, _CSIDL_PROGRAMS, None, 0, folder)
    return Path(folder.value, f"{NAME}.lnk")


def icon_path() -> Path:
    """Return the place of the icon. `GRADWIRE_HOME` does not move it, so that it is found again."""
    return platformdirs.user_data_path("gradwire", appauthor=False) / f"{NAME}.ico"


def _class_of(kind: FileType) -> str:
    return f"{NAME}.{kind.noun.title()}"


def _set(key: str, name: str, value: str) -> None:
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, rf"{CLASSES}\{key}") as opened:
        winreg.SetValueEx(opened, name, 0, winreg.REG_SZ, value)


def _delete_tree(key: str) -> None:
    with winreg.OpenKey(winreg.HKEY_CURRENT_USER, key) as opened:
        children = [winreg.EnumKey(opened, index) for index in range(winreg.QueryInfoKey(opened)[0])]
    for child in children:
        _delete_tree(rf"{key}\{child}")
    winreg.DeleteKey(winreg.HKEY_CURRENT_USER, key)


def _withdraw(key: str, name: str, ours: str) -> None:
    """Delete a value unless another program has changed it, and then its key if that is empty."""
    with suppress(FileNotFoundError):
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, rf"{CLASSES}\{key}", access=winreg.KEY_ALL_ACCESS) as opened:
            if winreg.QueryValueEx(opened, name)[0] == ours:
                winreg.DeleteValue(opened, name)
            is_empty = winreg.QueryInfoKey(opened)[:2] == (0, 0)
        if is_empty:
            winreg.DeleteKey(winreg.HKEY_CURRENT_USER, rf"{CLASSES}\{key}")


def _tell_explorer() -> None:
    ctypes.windll.shell32.SHChangeNotify(_SHCNE_ASSOCCHANGED, 0, None, None)


def add() -> Change:
    """Write the entry and its icon, and register the file types for this user."""
    from .icon import icon_file

    python, link, icon = Path(sys.executable).with_name("pythonw.exe"), link_path(), icon_path()
    if not python.is_file():
        raise GradwireError(f"{python} is missing, and only it starts without a console. Reinstall Python.")
    write_file(icon, icon_file("ICO"))
    link.parent.mkdir(parents=True, exist_ok=True)
    arguments = subprocess.list2cmdline(_ARGUMENTS)
    windows_link.write_link(link, python, arguments, icon=icon, description=SUMMARY, application_id=WINDOWS_ID)
    command = '"{}" {} "%1"'.format(str(python).replace("%", "%%"), arguments)
    for kind in FILE_TYPES:
        name = _class_of(kind)
        _set(name, "", f"{NAME} {kind.noun}")
        _set(name, "AppUserModelID", WINDOWS_ID)
        _set(rf"{name}\DefaultIcon", "", f"{icon},0")
        _set(rf"{name}\Application", "ApplicationName", NAME)  # Or "Open with" would say Python.
        _set(rf"{name}\Application", "ApplicationIcon", f"{icon},0")
        _set(rf"{name}\shell\open\command", "", command)
        _set(kind.suffix, "", name)
        _set(rf"{kind.suffix}\OpenWithProgids", name, "")
    _tell_explorer()
    return Change(link)


def remove() -> Change:
    """Remove what `add` wrote, and leave what other programs have registered for the same files."""
    link = link_path()
    found = link.exists()
    for kind in FILE_TYPES:
        name = _class_of(kind)
        with suppress(FileNotFoundError):
            _delete_tree(rf"{CLASSES}\{name}")
            found = True
        _withdraw(rf"{kind.suffix}\OpenWithProgids", name, "")
        _withdraw(kind.suffix, "", name)
    link.unlink(missing_ok=True)
    icon_path().unlink(missing_ok=True)
    _tell_explorer()
    return Change(link if found else None)
