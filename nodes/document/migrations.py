"""Bringing the data of a graph's file from each older format to the next.

A file leaves out the settings that have their defaults. So where a default has changed, the old one is written in, and
the graph still computes what it did.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any

from ..data.base_source import numbered_port

GraphData = dict[str, Any]

_TABLE_DEFAULTS_1 = {"blanks": "fill", "outliers": "keep", "categories": 100}
_DEFAULTS_1: dict[str, dict[str, Any]] = {
    "table": _TABLE_DEFAULTS_1 | {"fit": "crop"},
    "series": _TABLE_DEFAULTS_1,
    "images": {"fit": "crop"},
}
_CLASS_LOSSES = ("cross_entropy", "binary_cross_entropy", "focal_loss", "hinge_loss", "dice_loss", "kl_divergence")


def _entries(data: GraphData, key: str) -> Iterator[dict[str, Any]]:
    """The objects in one of a file's lists. What is malformed is skipped here, and reported when it is parsed."""
    entries = data.get(key)
    return (entry for entry in entries if isinstance(entry, dict)) if isinstance(entries, list) else iter(())


def _keep_class_targets(data: GraphData, table: dict[str, Any]) -> None:
    """Up to ten whole numbers were classes, even if they were grades or prices. The loss shows where that mattered."""
    settings = table["settings"]
    targets, types = settings.get("target", []), settings.get("types", {})
    targets = [targets] if isinstance(targets, str) else targets
    if settings.get("task", "auto") != "auto" or not isinstance(targets, list) or not isinstance(types, dict):
        return
    losses = [node.get("id") for node in _entries(data, "nodes") if node.get("type") in _CLASS_LOSSES]
    wires = [wire for wire in _entries(data, "wires") if wire.get("source") == table.get("id")]
    ports = [wire.get("source_port") for wire in wires if wire.get("target") in losses]
    for place, name in enumerate(targets):
        if isinstance(name, str) and numbered_port("target", place) in ports:
            types = {name: "category"} | types
    if types:
        settings["types"] = types


def _from_1(data: GraphData) -> GraphData:
    data = copy.deepcopy(data)
    for node in _entries(data, "nodes"):
        kind, settings = node.get("type"), node.get("settings", {})
        if isinstance(kind, str) and kind in _DEFAULTS_1 and isinstance(settings, dict):
            node["settings"] = _DEFAULTS_1[kind] | settings
            if kind == "table":
                _keep_class_targets(data, node)
    return data | {"format": 2}


MIGRATIONS: dict[int, Callable[[GraphData], GraphData]] = {1: _from_1}
"""By format: what turns a file's data into that of the next format."""
