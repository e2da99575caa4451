"""What an action is: one record that feeds the menus, the keys and the command palette."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..widgets.text import without_mnemonic
from .context import ActionContext


@dataclass(frozen=True)
class Action:
    """A command of the editor. `name` identifies it in the preferences, and `text` is its entry in a menu."""

    name: str
    text: str
    run: Callable[[ActionContext], object]
    keys: tuple[str, ...] = ()
    """The default keys."""
    checked: bool | None = None
    """The initial state of a checkable action that keeps its own state."""
    on_canvas: bool = False
    """Whether its keys work only while the canvas has the focus, since other parts need them too."""
    is_checked: Callable[[ActionContext], bool] | None = None
    """Gives the state of a checkable action whose state is kept elsewhere."""
    is_enabled: Callable[[ActionContext], bool] | None = None
    in_gallery: bool = False
    """Whether it works in the gallery too."""
    on_welcome_page: bool = False
    """Whether it works on the welcome page too."""
    needs_canvas: bool = False
    """Whether it is off while the canvas is out of view, where its effect would go unseen."""


@dataclass(frozen=True)
class Submenu:
    """A menu with its entries."""

    text: str
    entries: Entries
    exclusive: bool = False
    """Whether only one of its actions is checked at a time."""
    dynamic: Callable[[ActionContext], Sequence[Action]] | None = None
    """Gives actions that come and go, above the entries. They have no keys."""


Entries = tuple[Action | Submenu | None, ...]
"""The content of a menu. None is a separator."""


def on_document(run: Callable[..., object], *arguments: object) -> Callable[[ActionContext], object]:
    """Return an action's function that calls `run` with the document, and then these arguments."""
    return lambda context: run(context.document, *arguments)


def needing_canvas(*entries: Action | Submenu | None) -> Entries:
    """Return the entries with all their actions marked as needing the canvas in view."""

    def marked(entry: Action | Submenu | None) -> Action | Submenu | None:
        if isinstance(entry, Submenu):
            return replace(entry, entries=needing_canvas(*entry.entries))
        return None if entry is None else replace(entry, needs_canvas=True)

    return tuple(map(marked, entries))


def walk(entries: Entries, trail: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Action | Submenu]]:
    """Yield each entry at any depth, with the titles of the menus that lead to it."""
    for entry in filter(None, entries):
        yield trail, entry
        if isinstance(entry, Submenu):
            yield from walk(entry.entries, (*trail, without_mnemonic(entry.text)))


def title_of(trail: tuple[str, ...], text: str) -> str:
    """Return what an action is called away from its menu, such as "Theme: Dark"."""
    own = without_mnemonic(text)
    return ": ".join((*(menu for menu in trail[1:] if not own.startswith(f"{menu} ")), own))
