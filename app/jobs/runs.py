"""A graph's runs: listing, comparing, naming, deleting and replaying them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...engine.metrics.table import metric_named
from ...nodes.declaration import TrainingSettings
from ...nodes.storage import paths
from ...nodes.storage.atomic import check_writable
from ..authoring.graph_diff import changes
from ..authoring.graphs import PathLike, set_settings
from ..data_paths.overwrite_check import protect_data
from ..models.model_file import position_in
from ..runs.checkpoints import latest, leading_to
from ..runs.lookup import find_run, graphs_around
from ..runs.run_folder import RunFolder


def described(folder: RunFolder) -> dict[str, Any]:
    record, parent = folder.record, folder.parent()
    return {
        "run": str(folder.path),
        "name": record.get("name", ""),
        "state": folder.state,
        "steps": record.get("steps", 0),
        **{key: record.get(key) for key in ("started", "seconds", "parameters", "validation")},
        "headline": record.get("headline") or ("accuracy" if "accuracy" in (record.get("validation") or {}) else None),
        "edits": len(folder.edits()),
        "parent": parent and {"run": str(parent[0].path), "step": parent[1]},
    }


def rank_of(run: dict[str, Any]) -> float:
    """Lower is better."""
    headline = run["headline"] or "loss"
    score = (run["validation"] or {}).get(headline)
    return math.inf if score is None else -metric_named(headline).sign * float(score)


def runs(graph: PathLike) -> dict[str, Any]:
    """The runs of the graph at this path, oldest first."""
    parent = paths.runs_folder(Path(graph))
    if not Path(graph).exists() and not parent.exists():
        raise GradwireError(f"{graph} does not exist. Check the name and the folder.")
    folders = RunFolder.all_in(parent)
    listed = [described(folder) | {"checkpoints": [one.step for one in leading_to(folder)]} for folder in folders]
    notices = [folder.record["reason"] for folder in folders if folder.record.get("state") == "unreadable"]
    return {"runs": listed} | ({"notices": notices} if notices else {})


def compare_runs(first: PathLike, second: PathLike) -> dict[str, Any]:
    """What differs between two runs' graphs and settings, as they were at their ends."""
    folders = find_run(first), find_run(second)
    found = [change.text for change in changes(*(folder.graph_after(folder.edits()) for folder in folders))]
    before, after = (folder.record for folder in folders)
    found += [
        f"{key} {before.get(key)} → {after.get(key)}"
        for key in ("device", "threads")
        if before.get(key) != after.get(key)
    ]
    return {"differences": found + ["other data"] * (before.get("data") != after.get("data"))}


def name_run(run: PathLike, name: str) -> None:
    """An empty name removes it."""
    name = " ".join(name.split())[:100]
    if name == "last" or name.isdecimal():
        raise GradwireError(f'"{name}" cannot be a name, since numbers and "last" stand for runs. Add a word to it.')
    find_run(run).update({"name": name or None})


def delete_run(run: PathLike) -> None:
    """With all its checkpoints. One that is training is refused."""
    find_run(run, unreadable_too=True).delete()


def check_epochs_left(folder: RunFolder, settings: Mapping[str, Any]) -> None:
    """Refuse to resume a run with settings under which it would not take a step."""
    graph = (last := latest(folder)).graph()
    set_settings(graph, settings)
    done, epochs = position_in(last.file).epoch, TrainingSettings.parse_leniently(graph.training).epochs
    if done >= epochs:
        raise GradwireError(
            f"{folder.title[0].upper()}{folder.title[1:]} has done {done:,} epoch{'s' * (done > 1)}, so a total of "
            f"{epochs:,} leaves nothing to train. --epochs counts from the run's start: give more than {done:,}."
        )


def save_curves(run: PathLike, output: PathLike) -> None:
    """As CSV, with a row for each step."""
    check_writable(Path(output))
    folder = find_run(run)
    protect_data(output, *graphs_around(folder))
    folder.history().save(Path(output))
