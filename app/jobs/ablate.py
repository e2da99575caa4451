"""An ablation: whether some nodes help."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from ...engine.errors import GradwireError
from ...nodes.data.memory.given import Data
from ...nodes.document import Graph
from ...nodes.storage.file_names import PathLike
from ..authoring.graphs import copy_of
from ..studies.ablation import ablated_graph, changed_addresses, without_repeat_numbers
from ..studies.comparability import comparability_warnings
from ..studies.results import Comparison, StudyPlan
from ..studies.scheduler import run_study
from ..studies.study import Study
from ..studies.trials import TrialSummary, training_errors
from .runner import job
from .study_setup import open_study


class AblateResult(Comparison):
    """What `ablate` returns."""

    study: str
    """The study's folder."""
    metric: str
    scored_on: Literal["validation", "test"]
    """In a study with folds, each run's fold is its test part."""
    trials: list[TrialSummary]
    notices: list[str]


@job("Preparing")
def ablate(
    graph: Graph | PathLike,
    nodes: Sequence[str] = (),
    *,
    data: Data | None = None,
    seeds: int = 5,
    folds: int | None = None,
    stand_ins: Mapping[str, str] | None = None,
    instead: Mapping[str, Any] | None = None,
    metric: str = "",
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    workers: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    _runs: Path | None = None,
    _watch: Callable[[Study], None] = lambda study: None,
) -> AblateResult:
    """Run an ablation study: train with and without some nodes on the same seeds, and compare the paired scores.

    After Ctrl+C, the same call resumes the study.

    Args:
        graph: A graph, or the path of one.
        nodes: The ids of the nodes to bypass. A node inside a block is `BLOCK/ID`.
        data: Data to use instead of the graph's: a path, data in memory, or a pair of features and targets.
        seeds: The number of seeds. Each is trained with and without the nodes.
        folds: If given, both variants are scored by cross-validation with this many folds.
        stand_ins: Replacements for nodes that cannot be bypassed, by id, such as `{"gate": "dense 32"}`.
        instead: Settings to change in the ablated runs only, by `ID.SETTING`.
        metric: The metric to compare by. By default, the task's main metric.
        settings: Settings to override for this call, by `ID.SETTING`, such as `{"dense_1.units": 32}`.
        device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
        workers: The number of parallel runs. By default, one per core or GPU.
        threads: The total number of CPU threads for all workers. By default, all.
        scheduler: The address of a Dask cluster to train on.

    Returns:
        The mean score `with` and `without` the nodes, the `difference` and its 95% `interval`, the number of `pairs`,
        and a `verdict`: "helps", "hurts", "unclear" or "no effect". `trials` has every run.

    Raises:
        GradwireError: If the graph cannot train without the nodes, or fewer than two pairs of runs finish.

    Example:
        >>> short = {"training.epochs": 1}
        >>> api.ablate("penguins.gradwire", ["dense_1"], seeds=2, settings=short, workers=1)["pairs"]
        2
    """
    nodes = [nodes] if isinstance(nodes, str) else list(nodes)
    stand_ins, instead = stand_ins or {}, instead or {}
    if not (nodes or stand_ins or instead):
        raise GradwireError("Name the nodes to leave out, such as dropout_1 or encoder/gate.")
    if seeds * (folds or 1) < 2:
        raise GradwireError("One pair of runs cannot show whether a difference is due to chance. Use at least 2 seeds.")
    options = {"metric": metric, "device": device, "workers": workers, "threads": threads}
    study = open_study(
        graph, data, settings, _runs, seeds=seeds, folds=folds, watch=_watch, scheduler=scheduler, **options
    )
    sides = copy_of(study.graph), ablated_graph(study.graph, nodes, stand_ins, instead)
    if fault := training_errors(sides[1], {}):
        bypassed = [without_repeat_numbers(path) for path in nodes if path not in stand_ins][:1]
        advice = (
            f' If the shapes do not allow a bypass, give a stand-in, as in --stand-in "{one}=dense 32".'
            for one in bypassed
        )
        raise GradwireError(f"Without them, the graph cannot train. {fault}{''.join(advice)}")
    study.notices += comparability_warnings(study.graph, changed_addresses(stand_ins, instead), folds, metric)
    plan: StudyPlan = {"kind": "ablation", "nodes": nodes, "stand_ins": dict(stand_ins), "instead": dict(instead)}
    results = run_study(study, plan, 2, lambda side: {"ablated": bool(side)}, lambda trial: sides[trial.candidate])
    if (comparison := results.comparison()) is None:
        why = next((trial.why for trial in study.trials if trial.why), f"They have no {results.metric}.")
        raise GradwireError(f"Too few pairs of runs finished to compare them. {why}")
    if lost := results.repeats - comparison["pairs"]:
        study.notices.append(
            f"{lost} of {results.repeats} pairs are left out, since a run did not finish. That may bias the result."
        )
    return {
        "study": str(results.folder),
        "metric": results.metric,
        "scored_on": "test" if results.scores_test else "validation",
        **comparison,
        "trials": [trial.as_data() for trial in study.trials],
        "notices": study.notices,
    }
