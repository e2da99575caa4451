"""The layers of a starter network, as input kinds and tasks describe them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

NodeSpec = tuple[str, dict[str, Any]]
"""The name of a node type, and its settings."""


@dataclass(frozen=True)
class Branch:
    """The layers from an input's port to a flat summary of it, and what they ask of training and of the canvas."""

    layers: list[NodeSpec]
    largest_batch: int = 128
    max_epochs: int = 200
    steps: int = 0
    """About how many steps of training it needs. With 0, the usual number."""
    nodes_a_row: int = 4
    training: Mapping[str, Any] = field(default_factory=dict)
    """Training settings that replace the usual ones."""
    smoothing: float = 0.0
    """The label smoothing that it does best with."""


def dense(units: int) -> NodeSpec:
    """Return a dense layer with ReLU."""
    return "dense", {"units": units, "activation": "relu"}


def conv(filters: int) -> NodeSpec:
    """Return a 2-D convolution with ReLU."""
    return "conv2d", {"filters": filters, "activation": "relu"}
