"""Starting Qt, and saying why no window can open where Qt itself would abort."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ...engine.errors import GradwireError
from .. import platforms, qt_libraries

if TYPE_CHECKING:
    from .qt_application import Application

_WITHOUT_WINDOW = "`gradwire --help` lists the commands that need no window."
_NO_DISPLAY = f"There is no display to open the editor on. Start it from a desktop, or use `ssh -X`. {_WITHOUT_WINDOW}"


def _plugins() -> list[str]:
    """Return the platform plugins that Qt will try on Linux, in its order."""
    if chosen := os.environ.get("QT_QPA_PLATFORM"):
        return [one.partition(":")[0].lower() for one in chosen.split(";") if one]
    return [name for name, variable in (("wayland", "WAYLAND_DISPLAY"), ("xcb", "DISPLAY")) if os.environ.get(variable)]


def _missing_libraries() -> str | None:
    needed = dict(qt_libraries.ALWAYS)
    for plugin in _plugins():
        if plugin == "xcb":
            needed |= qt_libraries.X11
        elif "wayland" in plugin:
            needed |= qt_libraries.WAYLAND
    absent = qt_libraries.missing(needed)
    return f"The editor cannot open. {qt_libraries.advice(absent)}" if absent else None


def _why_qt_failed(warnings: list[str]) -> str:
    """Explain why Qt could not start. Its own words mislead: it blames libxcb-cursor for a silent display."""
    if lack := _missing_libraries():
        return lack
    plugins = _plugins() if sys.platform == "linux" else []
    variables = ["DISPLAY"] if "xcb" in plugins else []
    if any("wayland" in plugin for plugin in plugins):
        variables.append("WAYLAND_DISPLAY")
    if named := [f"{name}={os.environ[name]}" for name in variables if os.environ.get(name)]:
        return (
            f"The display ({', '.join(named)}) is not responding, or has refused the connection. Start the editor "
            f"from the desktop that you are logged in to, without sudo, or reconnect with `ssh -X`. {_WITHOUT_WINDOW}"
        )
    if variables:
        return _NO_DISPLAY
    if chosen := os.environ.get("QT_QPA_PLATFORM"):
        return f"Qt cannot start on the platform {chosen}, which QT_QPA_PLATFORM asks for. Unset that variable."
    return f"Qt cannot start ({warnings[0].strip()}). Reinstall PySide6-Essentials. {_WITHOUT_WINDOW}"


def check_installed() -> None:
    """Raise GradwireError if Gradwire was installed without the editor's libraries."""
    if find_spec("PySide6") and find_spec("pyqtgraph"):
        return
    libraries = " ".join(platforms.EDITOR_LIBRARIES)
    remedy = f"To add it, run `python3 run.py install` in the checkout, or `pip install {libraries}`."
    raise GradwireError(
        "The editor cannot open, because Gradwire was installed without Qt. "
        f"{platforms.why_no_editor(platforms.this_system()) or remedy} {_WITHOUT_WINDOW}"
    )


def check_display() -> None:
    """Raise GradwireError on a Linux system that has no display."""
    if sys.platform == "linux" and not _plugins():
        raise GradwireError(_NO_DISPLAY)


def import_qt() -> None:
    """Import Qt's widgets, or raise a GradwireError that names the missing system libraries."""
    try:
        import_module("PySide6.QtWidgets")
    except ImportError as error:
        otherwise = f"Qt cannot be loaded ({error}). Reinstall PySide6-Essentials. {_WITHOUT_WINDOW}"
        raise GradwireError(_missing_libraries() or otherwise) from None


def start_qt() -> Application:
    """Create the application. If Qt cannot start, the process prints why and exits with status 1."""
    from PySide6.QtCore import QtMsgType, qInstallMessageHandler
    from PySide6.QtGui import QFontMetrics

    from .qt_application import Application

    warnings: list[str] = []

    def hear(kind: QtMsgType, _: object, text: str) -> None:
        warnings.append(text)
        if kind == QtMsgType.QtFatalMsg:
            details = warnings if os.environ.get("QT_DEBUG_PLUGINS") else []
            print(*details, _why_qt_failed(warnings), sep="\n", file=sys.stderr, flush=True)
            os._exit(1)  # Qt aborts as soon as we return, and no exception gets past it.

    qInstallMessageHandler(hear)
    application = Application()
    qInstallMessageHandler(None)
    if sys.platform == "linux" and not QFontMetrics(application.font()).inFont("a"):
        warnings.append(f"The editor's text cannot be read. {qt_libraries.advice(qt_libraries.FONT)}")
    for warning in warnings:
        print(warning, file=sys.stderr)
    return application


def show_failure(text: str) -> None:
    """Say in a dialog why the editor's window could not open."""
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QApplication, QMessageBox

    application = QApplication.instance() or start_qt()
    box = QMessageBox(QMessageBox.Icon.Critical, application.applicationName(), text)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.exec()
