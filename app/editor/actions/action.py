"""What an action is: one record that feeds the menus, the keys and the command palette."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..widgets.text import without_mnemonic
from .context import ActionContext


@dataclass(frozen=True)
class Action:
    name: str
    text: str
    run: Callable[[ActionContext], object]
    keys: tuple[str, ...] = ()
    checked: bool | None = None
    on_canvas: bool = False
    """Whether its keys work only while the canvas has the focus, since other parts need them too."""
    ticked: Callable[[ActionContext], bool] | None = None
    """In place of `checked`, for a state that is kept elsewhere."""
    possible: Callable[[ActionContext], bool] | None = None
    anywhere: bool = False
    """Whether it works on the welcome page too."""
    needs_canvas: bool = False
    """Whether it is off while the canvas is out of view, where its effect would go unseen."""


@dataclass(frozen=True)
class Submenu:
    text: str
    entries: Entries
    exclusive: bool = False
    """Whether one of its actions is ticked at a time."""
    listed: Callable[[ActionContext], Sequence[Action]] | None = None
    """Actions that come and go, above the entries. They have no keys."""


Entries = tuple[Action | Submenu | None, ...]
"""None is a separator."""


def needing_canvas(*entries: Action | Submenu | None) -> Entries:
    """Return the entries with all their actions marked as needing the canvas in view."""

    def marked(entry: Action | Submenu | None) -> Action | Submenu | None:
        if isinstance(entry, Submenu):
            return replace(entry, entries=needing_canvas(*entry.entries))
        return None if entry is None else replace(entry, needs_canvas=True)

    return tuple(map(marked, entries))


def walk(entries: Entries, trail: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Action | Submenu]]:
    """Each entry, with the names of the menus that lead to it."""
    for entry in filter(None, entries):
        yield trail, entry
        if isinstance(entry, Submenu):
            yield from walk(entry.entries, (*trail, without_mnemonic(entry.text)))


def title_of(trail: tuple[str, ...], text: str) -> str:
    """What an action is called away from its menu, such as "Theme: Dark"."""
    own = without_mnemonic(text)
    return ": ".join((*(menu for menu in trail[1:] if not own.startswith(f"{menu} ")), own))
