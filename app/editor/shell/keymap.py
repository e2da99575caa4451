"""Which keys run which action: the defaults, and the user's changes to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtGui import QKeySequence

from ..actions.action import Action, Entries, title_of, walk
from ..widgets.shortcuts import canonical_key, native_key_text

_RESERVED = {"Esc": "cancels", "Space": "pans the canvas and presses buttons", "Shift+Tab": "moves the focus"}
_NAVIGATION = ("Tab", "Return", "Enter", "Left", "Right", "Up", "Down")


class Keymap:
    """The keys of every action, by the action's name."""

    def __init__(self, menus: Entries, changes: Mapping[str, Any]) -> None:
        """Start from the menus' defaults, and apply the stored `changes`. Any that cannot be used are left out."""
        found = [(trail, entry) for trail, entry in walk(menus) if isinstance(entry, Action)]
        self.actions = {action.name: action for _, action in found}
        self.titles = {action.name: title_of(trail, action.text) for trail, action in found}
        self.menus = {action.name: trail[0] for trail, action in found}
        self._reserved = _RESERVED | {
            QKeySequence.mnemonic(menu.text).toString(): "opens a menu" for menu in menus if menu
        }
        self.keys: dict[str, tuple[str, ...]] = {}
        self.reset()
        for name, keys in changes.items():
            if name in self.actions and isinstance(keys, list):
                usable = [key for key in map(canonical_key, keys) if key and not self.refusal(name, key)]
                if usable or not keys:
                    self.bind(name, usable)

    def defaults(self, name: str) -> tuple[str, ...]:
        """Return an action's default keys."""
        return tuple(map(canonical_key, self.actions[name].keys))

    def reset(self) -> None:
        """Restore the default keys of all actions."""
        self.keys = {name: self.defaults(name) for name in self.actions}

    @property
    def changes(self) -> dict[str, list[str]]:
        """The keys of the actions that differ from their defaults, as they are stored."""
        return {name: list(keys) for name, keys in self.keys.items() if keys != self.defaults(name)}

    def refusal(self, name: str, key: str) -> str:
        """Return why an action cannot have a key, or "" if it can."""
        if key in self.defaults(name):
            return ""
        if key in self._reserved:
            return f"{native_key_text(key)} {self._reserved[key]}. Choose another key."
        if key in _NAVIGATION and not self.actions[name].on_canvas:
            return (
                f"{native_key_text(key)} is reserved for lists and text fields. Hold Ctrl or Alt with it, or choose "
                "another key."
            )
        return ""

    def conflicts(self, name: str, keys: Sequence[str]) -> dict[str, str]:
        """Return those of the keys that other actions have, each with that action's name."""
        return {key: other for other, own in self.keys.items() if other != name for key in own if key in keys}

    def bind(self, name: str, keys: Sequence[str]) -> None:
        """Give an action exactly these keys, and take them from any other."""
        self.keys = {other: tuple(key for key in own if key not in keys) for other, own in self.keys.items()}
        self.keys[name] = tuple(dict.fromkeys(keys))
