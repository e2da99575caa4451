"""Notices that know the columns which they are about, and the settings that would put them right."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None or value == "" else [value]


def _added(present: Any, addition: Any) -> Any:
    if isinstance(addition, Mapping):
        known = dict(present) if isinstance(present, Mapping) else {}
        return known | {key: _added(known.get(key), value) for key, value in addition.items()}
    if isinstance(addition, list):
        return list(dict.fromkeys([*_as_list(present), *addition]))
    return addition


def _removed(present: Any, addition: Any) -> Any:
    if isinstance(addition, Mapping):
        known = present if isinstance(present, Mapping) else {}
        left = {key: _removed(value, addition[key]) if key in addition else value for key, value in known.items()}
        return {key: value for key, value in left.items() if value}
    if isinstance(addition, list):
        return [item for item in _as_list(present) if item not in addition]
    return None if present == addition else present


@dataclass(frozen=True)
class Fix:
    """A change to a data node's settings, with the text of the button that makes it."""

    label: str
    settings: Mapping[str, Any]
    """A list adds its items to the setting's, a dict its entries, and any other value replaces the setting."""

    def __hash__(self) -> int:
        return hash(self.label)

    def changes(self, present: Mapping[str, Any]) -> dict[str, Any]:
        """Return the new values of the settings that it changes, given a node's present settings."""
        return {name: _added(present.get(name), addition) for name, addition in self.settings.items()}

    def undone(self, present: Mapping[str, Any]) -> dict[str, Any]:
        """Return all of a node's settings without this change."""
        left: dict[str, Any] = _removed(present, self.settings)
        return {name: left.get(name, value) for name, value in present.items() if name in left or not value}


class Notice(str):
    """A message about some `columns`, or about the whole file, with what would answer it.

    It goes wherever plain notices go, and may be the message of a GradwireError too.
    """

    columns: tuple[str, ...]
    fix: Fix | None
    alternative: Fix | None
    """A second fix, where the user has to choose."""
    settings: tuple[str, ...]
    """The data node's settings that can answer it, with a value that only the user knows."""

    def __new__(
        cls,
        text: str,
        columns: str | Iterable[str] = (),
        fix: Fix | None = None,
        alternative: Fix | None = None,
        *,
        settings: Iterable[str] = (),
    ) -> Self:
        """Make a notice about no column, one or several."""
        notice = super().__new__(cls, text)
        notice.columns = (columns,) if isinstance(columns, str) else tuple(columns)
        notice.fix, notice.alternative, notice.settings = fix, alternative, tuple(settings)
        return notice


def reworded(message: str, text: str) -> str:
    """Give a message another text. A Notice keeps its columns and its fixes."""
    if not isinstance(message, Notice):
        return text
    return Notice(text, message.columns, message.fix, message.alternative, settings=message.settings)


def without_fixes(message: str) -> str:
    """Return a message with nothing that would answer it, for a file to which no setting applies."""
    return Notice(message, message.columns) if isinstance(message, Notice) else message


def message_of(error: Exception) -> str:
    """Return an error's message. Unlike `str`, this leaves a Notice whole."""
    return error.args[0] if error.args and isinstance(error.args[0], Notice) else str(error)


def type_fix(label: str, column: str, column_type: str) -> Fix:
    """Make the fix that sets a column's type."""
    return Fix(label, {"types": {column: column_type}})


def ignore_fix(*columns: str) -> Fix:
    """Make the fix that leaves columns out."""
    return Fix("Leave it out" if len(columns) == 1 else "Leave them out", {"ignore": list(columns)})
