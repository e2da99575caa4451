"""Starting from another model's weights."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from ....nodes.document import Graph
from ....nodes.runtime.progress import Cancelled
from ....nodes.storage.file_names import MODEL_SUFFIX
from ...authoring.graphs import copy_of
from ...jobs.load_weights import LoadWeightsResult, load_weights
from ..widgets.dialogs import ask_choice, ask_path
from .context import ActionContext


def choose_model(context: ActionContext) -> None:
    """Ask for a model, show what of it fits, and make it the graph's start."""
    document = context.document
    pattern = f"Models (*{MODEL_SUFFIX});;All files (*)"
    if path := ask_path(context.parent, "Load weights from a model", document.folder, pattern):
        job = partial(load_weights, copy_of(document.graph), path, dry_run=True)
        document.background.submit("weights", job, partial(_show_matches, context, document.graph, path))


def _show_matches(context: ActionContext, asked_for: Graph, path: Path, result: LoadWeightsResult | Exception) -> None:
    document = context.document
    if document.graph is not asked_for or isinstance(result, Cancelled):
        return
    if isinstance(result, Exception):
        document.refused.emit(str(result))
    elif ask_choice("\n\n".join(result["report"]), ["Start from these weights"]) == 0:
        document.configure(None, {"start_from": str(path)})
        press = "Restart" if context.session.state.active else "Train"
        document.informed.emit(f"New runs start from {path.name}, as the Training tab says. Press {press}.")
