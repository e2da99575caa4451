"""Bypassing or freezing the selected nodes."""

from __future__ import annotations

from ....nodes.document import UNSET, Batch, SetSetting
from .document import Document


def toggle_setting(document: Document, setting: str) -> None:
    """Switch `bypass` or `frozen` on for the selected nodes that have it or, if it is on for all, off."""
    graph = document.place.graph
    nodes = [graph.nodes[name] for name in document.selected]
    nodes = [node for node in nodes if node.type in graph.registry and setting in graph.registry[node.type].declared()]
    if not nodes:
        document.refused.emit("Select a layer first." if setting == "bypass" else "Select a layer with weights first.")
        return
    value = UNSET if all(node.settings.get(setting) for node in nodes) else True
    document.do_here(f"change {setting}", Batch(tuple(SetSetting(node.id, setting, value) for node in nodes)))
