"""The format `bundle`."""

from __future__ import annotations

from pathlib import Path

from ..bundles.packing import pack
from ..models import load_model
from ..run_list import find_run
from .order import Order, Verdict


def write(order: Order, path: Path) -> Verdict:
    """A graph takes the best weights of the run that is named, and with them that run's graph."""
    graph, model = order.graph, order.trained
    if order.run and order.with_weights and not model:
        run = find_run(order.run, order.source)
        model = load_model(best if (best := run.checkpoint("best")).exists() else run.checkpoint("last"))
        graph = model.graph
    return Verdict(notices=pack(graph, model, path, with_data=order.with_data, with_weights=order.with_weights))
