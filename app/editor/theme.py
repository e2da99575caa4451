"""Colours and fonts, read from `resources/themes`."""

from __future__ import annotations

import json
from functools import cache
from string import Template

from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

from ... import resources
from ...nodes.declaration import Family

_COLORS = json.loads((resources.THEMES / "dark.json").read_text(encoding="utf-8"))


def color(name: str, alpha: int = 255) -> QColor:
    result = QColor(_COLORS[name])
    result.setAlpha(alpha)
    return result


def family_color(family: Family | None) -> QColor:
    return QColor(_COLORS["families"][family.name]) if family else color("faint")


@cache
def font(pixels: int, bold: bool = False) -> QFont:
    result = QFont(QApplication.font())
    result.setPixelSize(pixels)
    result.setBold(bold)
    return result


def apply_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    application.setFont(font(13))
    role = QPalette.ColorRole
    palette = QPalette(color("card"), color("panel"))
    for name, roles in {
        "text": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        "field": (role.Base,),
        "card": (role.AlternateBase, role.ToolTipBase),
        "accent": (role.Highlight, role.Link),
        "on_accent": (role.HighlightedText,),
        "muted": (role.PlaceholderText,),
    }.items():
        for each in roles:
            palette.setColor(each, color(name))
    application.setPalette(palette)
    sheet = Template((resources.THEMES / "widgets.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(sheet.substitute(_COLORS, folder=resources.THEMES.as_posix()))
