"""Layers that read a text in order, but are given a bag of n-grams."""

from __future__ import annotations

from collections.abc import Iterator

from ..declaration import SEQUENCE
from .results import Analysis, Problem, Suggestion

_READ_IN_ORDER = frozenset(("conv1d", "expand_windows", "positional_encoding", "rnn", "gru", "lstm", "mgu"))


def order_problems(analysis: Analysis) -> Iterator[Problem]:
    """Warn of the first layer that looks for an order in steps that have none."""
    unordered: set[tuple[str, str]] = set()
    for path, node in analysis.nodes.items():
        is_given = any((wire.source, wire.source_port) in unordered for wire in node.wires)
        if is_given and node.settings.name in _READ_IN_ORDER and not node.settings.bypass:
            message = f"{path} reads its steps in order, but the text comes as a bag of n-grams. Set tokens to words."
            fix = Suggestion("split the text into words", {"tokens": "words"})
            yield Problem(analysis.data_node, "warning", message, suggestion=fix)
            return
        for port, wire_type in node.outputs.items():
            tokens = wire_type.field.tokens if wire_type.field else None
            if (tokens and not tokens.keeps_order) or (is_given and wire_type.axes == SEQUENCE):
                unordered.add((path, port))
