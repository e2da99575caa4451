"""Numbers and users' text as the window shows them."""

from __future__ import annotations

import html
import re
from contextlib import suppress
from pathlib import Path


def tooltip(text: str) -> str:
    """Qt reads tooltips as HTML, and users' text must stay text."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def folder_text(folder: Path) -> str:
    with suppress(ValueError, RuntimeError):
        return str("~" / folder.relative_to(Path.home()))
    return str(folder)


def menu_text(text: str) -> str:
    """In menus and on buttons, Qt takes & for a mnemonic and a tab for the start of a key."""
    return " ".join(text.replace("&", "&&").split())


def without_mnemonic(text: str) -> str:
    return re.sub("&(.)", r"\1", text)
