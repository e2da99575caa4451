"""Writing a Windows shortcut through the shell's COM interfaces, which the standard library does not wrap."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

assert sys.platform == "win32"

_SHELL_LINK = "00021401-0000-0000-c000-000000000046"
_I_SHELL_LINK = "000214f9-0000-0000-c000-000000000046"
_I_PERSIST_FILE = "0000010b-0000-0000-c000-000000000046"
_I_PROPERTY_STORE = "886d8eeb-8cf2-4446-8d02-cdba1dbdcf99"
_APP_USER_MODEL, _ID_PROPERTY = "9f4c2855-9f79-4b39-a8d0-e1d42de1d5f3", 5
_IN_PROCESS, _VT_LPWSTR = 1, 31

# The places of the methods in their interfaces' tables.
_QUERY_INTERFACE, _RELEASE = 0, 2
_SET_DESCRIPTION, _SET_ARGUMENTS, _SET_ICON_LOCATION, _SET_PATH = 7, 11, 17, 20
_SAVE = 6
_SET_VALUE, _COMMIT = 6, 7


class _PropertyKey(ctypes.Structure):
    _fields_ = (("group", ctypes.c_ubyte * 16), ("number", ctypes.c_uint32))


class _TextVariant(ctypes.Structure):
    _fields_ = (("type", ctypes.c_uint16), ("text", ctypes.c_wchar_p), ("unused", ctypes.c_void_p))


def _guid(text: str) -> ctypes.Array[ctypes.c_ubyte]:
    return (ctypes.c_ubyte * 16)(*UUID(text).bytes_le)


def _call(interface: ctypes.c_void_p, method: int, *arguments: object) -> None:
    """Call a method of a COM object with texts, pointers and small numbers. A failure raises OSError."""
    table = ctypes.cast(interface, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p)))[0]
    prototype = ctypes.WINFUNCTYPE(ctypes.HRESULT, *[ctypes.c_void_p] * (1 + len(arguments)))
    prototype(table[method])(interface, *arguments)


@contextmanager
def _new_link() -> Iterator[ctypes.c_void_p]:
    ole, link = ctypes.oledll.ole32, ctypes.c_void_p()
    ole.CoInitialize(None)
    try:
        ole.CoCreateInstance(_guid(_SHELL_LINK), None, _IN_PROCESS, _guid(_I_SHELL_LINK), ctypes.byref(link))
        yield link
    finally:
        if link:
            _call(link, _RELEASE)
        ctypes.windll.ole32.CoUninitialize()


@contextmanager
def _viewed_as(link: ctypes.c_void_p, interface_id: str) -> Iterator[ctypes.c_void_p]:
    interface = ctypes.c_void_p()
    _call(link, _QUERY_INTERFACE, _guid(interface_id), ctypes.byref(interface))
    try:
        yield interface
    finally:
        _call(interface, _RELEASE)


def write_link(path: Path, program: Path, arguments: str, *, icon: Path, description: str, application_id: str) -> None:
    """Write a `.lnk` file. The taskbar groups it with the windows of a process that has the same `application_id`."""
    with _new_link() as link:
        _call(link, _SET_PATH, str(program))
        _call(link, _SET_ARGUMENTS, arguments)
        _call(link, _SET_DESCRIPTION, description)
        _call(link, _SET_ICON_LOCATION, str(icon), 0)
        with _viewed_as(link, _I_PROPERTY_STORE) as store:
            key, value = _PropertyKey(_guid(_APP_USER_MODEL), _ID_PROPERTY), _TextVariant(_VT_LPWSTR, application_id)
            _call(store, _SET_VALUE, ctypes.byref(key), ctypes.byref(value))
            _call(store, _COMMIT)
        with _viewed_as(link, _I_PERSIST_FILE) as file:
            _call(file, _SAVE, str(path), True)
