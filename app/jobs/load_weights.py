"""Giving a graph another model's weights to start from."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.data import describe
from ...nodes.document import Graph
from ...nodes.lowering import analyze
from ..authoring.graphs import PathLike, save_graph, set_settings
from ..models.model_file import open_subject
from ..models.weights.initial import from_model


def load_weights(graph: Graph | PathLike, model: PathLike, *, dry_run: bool = False) -> dict[str, Any]:
    """Have a graph's runs start from a model's weights where they fit, and report which do.

    It sets `start_from` in the graph, or in its file. With `dry_run` nothing is changed.
    """
    own, trained, path = open_subject(graph)
    if trained:
        raise GradwireError(
            f"{path or 'That'} is a model, which has its weights. Name the graph first, then the model."
        )
    analysis = analyze(own, describe)
    analysis.require_sound()
    start = from_model(analysis, Path(model))
    assert start.match is not None
    if not dry_run:
        set_settings(graph if isinstance(graph, Graph) else own, {"training.start_from": model})
        if path:
            save_graph(own, path)
    return start.match.as_data() | {"report": start.notices, "changed": not dry_run}
