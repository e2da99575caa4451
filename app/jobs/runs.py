"""A graph's runs: listing, comparing, naming and deleting them, and saving their curves."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from ...engine.errors import GradwireError
from ...engine.metrics.scores import Scores
from ...engine.metrics.table import Metrics, metric_named
from ...nodes.declaration import TrainingSettings
from ...nodes.numerals import counted
from ...nodes.runtime.wording import one_line
from ...nodes.storage import paths
from ...nodes.storage.atomic import check_writable
from ...nodes.storage.file_names import PathLike
from ..authoring.graph_diff import changes
from ..authoring.graphs import set_settings
from ..data_paths.overwrite_check import protect_data
from ..formatting import capitalized
from ..models.model_file import read_position
from ..runs.checkpoints import latest, leading_to
from ..runs.lookup import find_run, graphs_around
from ..runs.run_folder import RunFolder
from .runner import job


class BranchPoint(TypedDict):
    """The run and the step that another run branches from."""

    run: str
    step: int


class RunSummary(TypedDict):
    """What a run's record says. A value that it does not hold yet is None."""

    run: str
    """The run's folder."""
    name: str
    state: str
    steps: int
    started: str | None
    seconds: float | None
    parameters: int | None
    validation: Scores | None
    headline: str | None
    """The name of the metric to show first."""
    edits: int
    """The number of live edits."""
    parent: BranchPoint | None


class ListedRun(RunSummary):
    """A run, with the steps of the checkpoints that a new run can branch from."""

    checkpoints: list[int]


class RunsResult(TypedDict):
    """What `runs` returns."""

    runs: list[ListedRun]
    notices: NotRequired[list[str]]


class CompareRunsResult(TypedDict):
    """What `compare_runs` returns."""

    differences: list[str]


def summary_of(folder: RunFolder) -> RunSummary:
    """Return what a list of runs shows of one."""
    record, parent = folder.record, folder.parent()
    return {
        "run": str(folder.path),
        "name": record.get("name", ""),
        "state": folder.state,
        "steps": record.get("steps", 0),
        "started": record.get("started"),
        "seconds": record.get("seconds"),
        "parameters": record.get("parameters"),
        "validation": record.get("validation"),
        "headline": record.get("headline") or ("accuracy" if "accuracy" in (record.get("validation") or {}) else None),
        "edits": len(folder.edits()),
        "parent": {"run": str(parent[0].path), "step": parent[1]} if parent else None,
    }


def headline_score(run: RunSummary) -> tuple[str, float | None]:
    """Return the name of the metric that a run is judged by, and its best validation score if it has one."""
    headline = run["headline"] or "loss"
    scores: Metrics = dict(run["validation"] or {})
    return headline, scores.get(headline)


def rank_of(run: RunSummary) -> float:
    """Return a key that sorts runs by their best validation score, the best first."""
    headline, score = headline_score(run)
    return math.inf if score is None else -metric_named(headline).sign * float(score)


@job("Listing")
def runs(graph: PathLike) -> RunsResult:
    """List a graph's runs.

    Args:
        graph: The path of the graph's file.

    Returns:
        The `runs`, oldest first, each with its folder as `run`, its `state` and its best `validation` scores.
        `ListedRun` has the other keys. If some records cannot be read, `notices` says why.

    Example:
        >>> api.runs("penguins.gradwire")["runs"][0]["state"]
        'finished'
    """
    parent = paths.runs_folder(Path(graph))
    if not Path(graph).exists() and not parent.exists():
        raise GradwireError(f"{graph} does not exist. Check the name and the folder.")
    folders = RunFolder.all_in(parent)
    result: RunsResult = {
        "runs": [{**summary_of(folder), "checkpoints": [one.step for one in leading_to(folder)]} for folder in folders]
    }
    if notices := [folder.record["reason"] for folder in folders if folder.record.get("state") == "unreadable"]:
        result["notices"] = notices
    return result


def compare_runs(first: PathLike, second: PathLike) -> CompareRunsResult:
    """List what differs between two runs' graphs, settings, devices and data, as they were at their ends.

    Args:
        first: One run's folder.
        second: The other's.

    Returns:
        The `differences`, each as a line of text.

    Example:
        >>> first, second = (api.train("penguins.gradwire", epochs=epochs)["run"] for epochs in (1, 2))
        >>> len(api.compare_runs(first, second)["differences"])
        1
    """
    folders = find_run(first), find_run(second)
    found = [change.text for change in changes(*(folder.latest_graph() for folder in folders))]
    before, after = (folder.record for folder in folders)
    found += [
        f"{key} {before.get(key)} → {after.get(key)}"
        for key in ("device", "threads")
        if before.get(key) != after.get(key)
    ]
    if before.get("data") != after.get("data"):
        found.append("other data")
    return {"differences": found}


def name_run(run: PathLike, name: str) -> None:
    """Give a run a name, by which commands and jobs can then refer to it.

    Args:
        run: The run's folder.
        name: The name. An empty one removes the run's name.

    Raises:
        GradwireError: If the name is a number or "last", which already refer to runs.

    Example:
        >>> api.name_run("penguins.runs/0001", "first try")
    """
    name = one_line(name)[:100]
    if name == "last" or name.isdecimal():
        raise GradwireError(
            f'"{name}" cannot be a name, since numbers and "last" already refer to runs. Add a word to it.'
        )
    find_run(run).update({"name": name or None})


def delete_run(run: PathLike) -> None:
    """Delete a run permanently, with all its checkpoints.

    Args:
        run: The run's folder.

    Raises:
        GradwireError: If the run is training.

    Example:
        >>> api.delete_run(api.train("penguins.gradwire", epochs=1)["run"])
    """
    find_run(run, unreadable_too=True).delete()


def check_epochs_left(folder: RunFolder, settings: Mapping[str, Any]) -> None:
    """Refuse to resume a run with settings under which it would not take a step."""
    graph = (last := latest(folder)).graph()
    set_settings(graph, settings)
    done, epochs = read_position(last.file).epoch, TrainingSettings.parse_leniently(graph.training).epochs
    if done >= epochs:
        raise GradwireError(
            f"{capitalized(folder.title)} has done {counted(done, 'epoch')}, so a total of "
            f"{epochs:,} leaves nothing to train. --epochs counts from the run's start: give more than {done:,}."
        )


def save_curves(run: PathLike, output: PathLike) -> None:
    """Save a run's losses and validation scores as a CSV file, with a row for each step.

    Args:
        run: The run's folder.
        output: The file to write.

    Raises:
        GradwireError: If the file cannot be written, or is data that the network reads.

    Example:
        >>> api.save_curves("penguins.runs/0001", "curves.csv")
    """
    check_writable(Path(output))
    folder = find_run(run)
    protect_data(output, *graphs_around(folder))
    folder.history().save(Path(output))
