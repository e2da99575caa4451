"""The format `bundle`."""

from __future__ import annotations

from pathlib import Path

from ..bundles.packing import pack
from .order import Order, Verdict


def write(order: Order, path: Path) -> Verdict:
    graph, model = order.graph, order.trained
    return Verdict(notices=pack(graph, model, path, with_data=order.with_data, with_weights=order.with_weights))
