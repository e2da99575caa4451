"""The one setting of a node that its card lets the user change, and the values that are offered for it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ...nodes.declaration import FOLLOW_TARGET, NodeType, SettingInfo, SettingsError
from ...nodes.document import UserBlock
from .graphs import stored_settings

_SIMPLE_KINDS = ("integer", "width", "number", "pair", "choice")
_WIDTHS = (4, 8, 16, 32, 64, 128, 256, 512)
_COUNTS = (1, 2, 3, 4, 5, 6, 8)
_SIDES = (1, 2, 3, 4, 5, 7)
_SHARES = (0.0, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75)
_FACTORS = (0.25, 0.5, 1, 2, 4)


@lru_cache(maxsize=512)
def main_setting(kind: type[NodeType]) -> SettingInfo | None:
    """Return the setting that a type names as its main one or, by default, its first number or choice."""
    declared = kind.declared()
    if kind.main_setting is not None:
        return declared.get(kind.main_setting)
    return next((info for info in declared.values() if info.kind in _SIMPLE_KINDS and not info.section), None)


def card_setting(kind: type[NodeType], settings: Mapping[str, Any]) -> SettingInfo | None:
    """Return the setting that a node's card offers: its type's main one or, for an ensemble, the number of members."""
    if issubclass(kind, UserBlock) and "ensemble_size" in settings and settings.get("repeat", 1) == 1:
        return kind.declared()["ensemble_size"]
    return main_setting(kind)


def means_automatic(info: SettingInfo, value: Any) -> bool:
    """Whether a value is the 0 with which a layer keeps the width of its input."""
    return bool(info.name in ("units", "filters") and value == 0)


def value_text(info: SettingInfo, value: Any) -> str:
    """Format a setting's value for a card's menu."""
    if value == FOLLOW_TARGET and info.kind == "width":
        return "follow the target"
    if means_automatic(info, value):
        return "as the input"
    if isinstance(value, list | tuple):
        return ("×" if info.kind == "pair" else ", ").join(map(str, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def valid_value(kind: type[NodeType], info: SettingInfo, given: Any) -> Any:
    """Return a value or a typed text as a graph holds it. Raises SettingsError if the setting cannot be that."""
    understood = getattr(kind.parse({info.name: given}), info.name)
    return stored_settings(kind, {info.name: understood})[info.name]


def _candidates(info: SettingInfo) -> list[Any]:
    if info.kind == "choice":
        return list(info.choices)
    if info.kind == "width":
        return [FOLLOW_TARGET, *_WIDTHS]
    if info.kind == "integer" and (info.default >= 16 or means_automatic(info, info.default)):
        return [info.default, *_WIDTHS]
    if info.kind == "integer":
        return [info.default, *_COUNTS]
    if info.kind == "pair":
        return list(_SIDES)
    if info.kind == "number":
        limits = dict(info.limits)
        if limits.get("le", limits.get("lt")) == 1:
            return [info.default, *_SHARES]
        return [info.default, *(factor * (info.default or 1) for factor in _FACTORS)]
    return [info.default]


def usual_values(kind: type[NodeType], info: SettingInfo, present: Any) -> list[Any]:
    """Return the values to choose from, in order. The `present` one is among them if it is valid."""
    values = []
    for candidate in (*_candidates(info), present):
        try:
            value = valid_value(kind, info, candidate)
        except SettingsError:
            continue
        if value not in values:
            values.append(value)
    words = [value for value in values if isinstance(value, str)]
    return words + sorted(value for value in values if not isinstance(value, str))
