"""What an action is: one record that feeds the menus, the keys and the command palette."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .window import Window


@dataclass(frozen=True)
class Action:
    name: str
    text: str
    run: Callable[[Window], object]
    keys: tuple[str, ...] = ()
    checked: bool | None = None
    on_canvas: bool = False
    """Whether its keys work only while the canvas has the focus, since other parts need them too."""


@dataclass(frozen=True)
class Submenu:
    text: str
    entries: Entries


Entries = tuple[Action | Submenu | None, ...]
"""None is a separator."""
