"""Settings that are typed after a node's name, as in `conv 32 5 relu` or `dropout rate=0.2`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ...nodes.declaration import NodeType, SettingsError
from ...nodes.declaration.settings import FOLLOW_TARGET
from .graphs import stored_settings

_NUMERIC = "integer", "number", "width", "pair", "integers", "numbers", "quantiles"


def _readings(kind: type[NodeType], word: str) -> Iterator[tuple[str, object]]:
    """Yield the settings that a word may be meant for, the likeliest first, each with its value."""
    infos, lower = kind.declared().values(), word.casefold()
    name, equals, value = word.partition("=")
    if equals:
        named = sorted((info.name for info in infos if name and info.name.startswith(name.casefold())), key=name.__ne__)
        yield from ((one, value) for one in named)
    elif word[0].isdigit() or word[0] in "-.":
        yield from ((info.name, word) for info in infos if info.kind in _NUMERIC and not info.section)
    else:
        yield from (
            (info.name, FOLLOW_TARGET) for info in infos if info.kind == "width" and FOLLOW_TARGET.startswith(lower)
        )
        choices = [(info.name, choice) for info in infos for choice in info.choices]
        yield from (one for one in choices if one[1] == lower)
        yield from (one for one in choices if one[1].startswith(lower) and not kind.declared()[one[0]].section)
        yield from ((info.name, True) for info in infos if info.kind == "flag" and info.name == lower)
        yield from ((info.name, word) for info in infos if info.kind == "path" and {*word} & {*":/\\."})


def typed_settings(kind: type[NodeType], words: Sequence[str]) -> dict[str, Any] | None:
    """Turn typed words into settings, or return None if a word sets nothing.

    Numbers fill the main settings in order.
    """
    found: dict[str, Any] = {}
    for word in words:
        for name, value in _readings(kind, word):
            if name not in found:
                try:
                    found[name] = getattr(kind.parse({**found, name: value}), name)
                    break
                except SettingsError:
                    if word[0].isdigit():  # A wrong number must not slip into the next setting.
                        return None
        else:
            return None
    return stored_settings(kind, found)
