"""Colours and fonts, read from `resources/themes`.

Ask for a colour when painting. A widget that must keep one gets a `PaletteChange` event when the theme changes.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from string import Template
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from .... import resources
from ....nodes.declaration import Family

SCHEMES = {"system": Qt.ColorScheme.Unknown, "dark": Qt.ColorScheme.Dark, "light": Qt.ColorScheme.Light}

_Role = QPalette.ColorRole
_ROLES = {
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText),
    "field": (_Role.Base,),
    "card": (_Role.AlternateBase, _Role.ToolTipBase),
    "accent": (_Role.Highlight, _Role.Link, _Role.Accent),
    "on_accent": (_Role.HighlightedText,),
    "muted": (_Role.PlaceholderText,),
}


@dataclass
class _State:
    chosen: str = "system"
    shown: str = "dark"


_state = _State()


@cache
def colors_of(theme: str) -> dict[str, Any]:
    """Return the content of a theme's file: its colours by name."""
    return dict(json.loads((resources.THEMES / f"{theme}.json").read_text(encoding="utf-8")))


def chosen_theme() -> str:
    """Return the user's choice among `SCHEMES`, which may be "system"."""
    return _state.chosen


def shown_theme() -> str:
    """Return the theme in force: "dark" or "light"."""
    return _state.shown


@contextmanager
def painting_in(theme: str) -> Iterator[None]:
    """Give the colours of another theme for a moment, without changing the window's."""
    shown, _state.shown = _state.shown, theme
    try:
        yield
    finally:
        _state.shown = shown


def color(name: str, alpha: int = 255) -> QColor:
    """Return the present theme's colour with this name."""
    result = QColor(colors_of(_state.shown)[name])
    result.setAlpha(alpha)
    return result


def family_color(family: Family | None) -> QColor:
    """Return the colour of a family of nodes, or a faint one for a node of unknown type."""
    return QColor(colors_of(_state.shown)["families"][family.name]) if family else color("faint")


@cache
def font(pixels: int, bold: bool = False) -> QFont:
    """Return the application's font at a size in pixels. It is cached, so do not modify it."""
    result = QFont(QApplication.font())
    result.setPixelSize(pixels)
    result.setBold(bold)
    return result


def icon() -> QIcon:
    """Return the application's icon."""
    return QIcon(str(resources.ICON))


def apply_theme(application: QApplication) -> None:
    """Style the application, once at the start. From then on the colours follow the system or `choose_theme`."""
    application.setStyle("Fusion")
    application.setFont(font(13))
    application.setWindowIcon(icon())
    application.styleHints().colorSchemeChanged.connect(_follow_system)
    _show(_wanted(application.styleHints().colorScheme()))


@contextmanager
def unstyled(application: QApplication) -> Iterator[None]:
    """Remove the style sheet for a while, which halves the time to build the first window.

    Under a style sheet, Qt restyles a widget and all its children each time that it gets a parent.
    """
    sheet = application.styleSheet()
    application.setStyleSheet("")
    try:
        yield
    finally:
        application.setStyleSheet(sheet)


def choose_theme(choice: str) -> None:
    """Switch every window to one of `SCHEMES`."""
    if choice != _state.chosen:
        _state.chosen = choice
        # Title bars and the system's own dialogs follow this.
        QApplication.styleHints().setColorScheme(SCHEMES[choice])
    _follow_system(QApplication.styleHints().colorScheme())


def _wanted(system: Qt.ColorScheme) -> str:
    if _state.chosen != "system":
        return _state.chosen
    return "light" if system == Qt.ColorScheme.Light else "dark"


def _follow_system(scheme: Qt.ColorScheme) -> None:
    if (theme := _wanted(scheme)) != _state.shown:
        _show(theme)


def _show(theme: str) -> None:
    _state.shown = theme
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    palette = QPalette(color("card"), color("panel"))
    for name, roles in _ROLES.items():
        for role in roles:
            palette.setColor(role, color(name))
    # A style sheet holds on to the palettes that it found, and replacing one by another is many times slower than this.
    application.setStyleSheet("")
    application.setPalette(palette)
    sheet = Template((resources.THEMES / "widgets.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(sheet.substitute(colors_of(theme), folder=resources.THEMES.as_posix(), theme=theme))
