"""Escaping and shortening users' text for Qt's tooltips and menus."""

from __future__ import annotations

import html
import re
from contextlib import suppress
from pathlib import Path


def tooltip(text: str) -> str:
    """Return plain text as a tooltip. Qt reads tooltips as HTML, so the text is escaped."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def folder_text(folder: Path) -> str:
    """Return a folder's path with "~" for the home folder."""
    with suppress(ValueError, RuntimeError):
        return str("~" / folder.relative_to(Path.home()))
    return str(folder)


def menu_text(text: str) -> str:
    """Escape text for a menu or a button, where Qt reads & as a mnemonic and a tab as the start of a key."""
    return " ".join(text.replace("&", "&&").split())


def without_mnemonic(text: str) -> str:
    """Return a menu's text as it is displayed, without the & that marks its mnemonic."""
    return re.sub("&(.)", r"\1", text)


def split_names(text: str) -> list[str]:
    """Read names that a user has typed with commas between them."""
    return [name.strip() for name in text.split(",") if name.strip()]
