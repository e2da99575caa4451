"""Which of the runs beside a graph is its latest. Exporting a graph and opening it both bring that run."""

from __future__ import annotations

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.document import Graph, folder_of, graph_to_data
from ...nodes.storage import paths
from ..authoring.graph_diff import Change, changes
from .relinking import with_data_of
from .run_folder import RunFolder

_TRIAL_NAME = re.compile(r"study \d+, ")
_DECISION_SETTINGS = ("threshold", "threshold_for", "positive", "min_confidence")
"""They turn probabilities into labels, and are often chosen once the run has ended."""
_DIGEST_KEY = "graph_digest"


@dataclass(frozen=True)
class LatestRun:
    """The run that stands for a graph."""

    folder: RunFolder
    edits_since: list[str]
    """How the graph's network or data has been edited since, in words. Empty if the run is of the graph as it is."""


def latest_run(graph: Graph, path: Path | None, *, diverged_too: bool = False) -> LatestRun | None:
    """Find the newest run that trained this graph or, failing that, the newest from before it was edited.

    `path` is the graph's file. A graph without one shares its folder of runs with all other untitled graphs, so only
    a run of the same network and data counts for it.

    Runs that have learned nothing do not count, nor do those of a graph that was saved over, nor those that diverged
    unless `diverged_too`. A study's trial counts only if it finished and had the graph's own settings, and only
    while the graph has no run of its own.
    """
    digest = _digest(graph, path) if path else None
    trial = outdated = None
    for folder in reversed(RunFolder.all_in(paths.runs_folder(path))):
        if "replaced" in folder.record or not _has_learned(folder, diverged_too):
            continue
        try:
            trained = with_data_of(folder.latest_graph(), graph)
        except GradwireError:
            continue
        if _TRIAL_NAME.match(folder.title):
            if not trial and folder.state == "finished" and all(map(_is_seed_or_decision, changes(trained, graph))):
                trial = LatestRun(folder, [])
            continue
        edits = network_edits(trained, graph)
        if not edits or (digest and folder.record.get(_DIGEST_KEY) == digest):
            return LatestRun(folder, [])
        if path and outdated is None:
            outdated = LatestRun(folder, edits)
    return trial or outdated


def network_edits(old: Graph, new: Graph) -> list[str]:
    """List the differences in network or data. Training settings and thresholds make none."""
    return [change.text for change in changes(old, new) if _changes_network(change)]


def is_run_of(folder: RunFolder, trained: Graph, graph: Graph, path: Path) -> bool:
    """Whether a run that has the graph `trained` stands for the graph in a file as that is now."""
    return folder.record.get(_DIGEST_KEY) == _digest(graph, path) or not network_edits(trained, graph)


def note_graph_file(folder: RunFolder, graph: Graph, path: Path) -> None:
    """Record the graph as its file had it, so that options such as --data or --set are not taken for later edits."""
    with suppress(GradwireError):  # A full disk does not end a run.
        folder.update({_DIGEST_KEY: _digest(graph, path)})


def _has_learned(folder: RunFolder, diverged_too: bool) -> bool:
    record, state = folder.record, folder.state
    if state == "unreadable" or not folder.best_checkpoint().exists():
        return False
    if state == "diverged":
        return diverged_too
    if "opened" in record:  # It holds a model's weights from its first step.
        return True
    # Looking at a checkpoint in the editor leaves a branch that has taken no step of its own.
    first_step = record["parent"]["step"] if "parent" in record else 0
    return bool(record.get("steps", 0) > first_step)


def _is_seed_or_decision(change: Change) -> bool:
    return change.address == "training.seed" or change.address.rpartition(".")[2] in _DECISION_SETTINGS


def _changes_network(change: Change) -> bool:
    owner, _, setting = change.address.rpartition(".")
    return owner != "training" and setting not in (*_DECISION_SETTINGS, "frozen")


def _digest(graph: Graph, path: Path) -> str:
    data = graph_to_data(graph, folder_of(path))
    blocks = data["blocks"] if isinstance(data["blocks"], list) else []
    bodies = [data, *(block for block in blocks if isinstance(block, dict) and "wires" in block)]
    return hashlib.sha256(json.dumps(list(map(_network_of, bodies)), sort_keys=True).encode()).hexdigest()[:32]


def _network_of(body: dict[str, Any]) -> list[Any]:
    """The nodes and wires of a graph's or a block's data, without how they are drawn."""
    nodes = {}
    for node in body["nodes"]:
        settings = {name: value for name, value in node["settings"].items() if name not in _DECISION_SETTINGS}
        nodes[node["id"]] = [node["type"], settings]
    wires = [{key: value for key, value in wire.items() if key != "points"} for wire in body["wires"]]
    return [nodes, wires, body.get("settings")]
