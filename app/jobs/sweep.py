"""A sweep: which settings are best on validation."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from ...engine.errors import GradwireError
from ...engine.metrics.estimates import Estimate, EstimateData
from ...engine.metrics.table import metric_named
from ...nodes.data.memory.given import Data
from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph
from ...nodes.storage.atomic import check_writable
from ...nodes.storage.file_names import PathLike
from ..authoring.graphs import with_settings
from ..data_paths.overwrite_check import protect_data
from ..studies.comparability import comparability_warnings
from ..studies.ranges import parse_range
from ..studies.results import Candidate, StudyPlan
from ..studies.sampler import METHODS, propose, resolve_method
from ..studies.scheduler import run_study
from ..studies.study import Study
from ..studies.trials import Settings, TrialSummary
from .given_data import require_varied_files
from .runner import job
from .study_setup import open_study


class RankedSettings(TypedDict):
    """A set of settings with its mean scores over the seeds and folds."""

    settings: dict[str, Any]
    score: float | None
    deviation: float | None
    """The standard deviation of the score, if there were several runs."""
    loss: float | None
    parameters: int | None
    run: str | None
    """The folder of its best run."""
    estimate: EstimateData | None


class SweepResult(TypedDict):
    """What `sweep` returns."""

    study: str
    """The study's folder."""
    method: str
    metric: str
    scored_on: Literal["validation", "test"]
    """In a study with folds, each run's fold is its test part."""
    trials: list[TrialSummary]
    ranking: list[RankedSettings]
    best: RankedSettings | None
    notices: list[str]


def _texts_in(values: object) -> list[str]:
    """List those values of a varied setting that could be paths of data."""
    if isinstance(values, str):
        return values.split(",")
    listed = values if isinstance(values, Sequence) else []
    return [os.fspath(value) for value in listed if isinstance(value, str | os.PathLike)]


def _ranked(candidate: Candidate, estimate: Estimate | None) -> RankedSettings:
    return {
        "settings": candidate.settings,
        "score": candidate.score,
        "deviation": candidate.deviation,
        "loss": candidate.loss,
        "parameters": candidate.best.parameters,
        "run": candidate.best.run,
        "estimate": estimate.as_data() if estimate else None,
    }


@job("Preparing")
def sweep(
    graph: Graph | PathLike,
    vary: Mapping[str, str | Sequence[Any]],
    *,
    data: Data | None = None,
    trials: int | None = None,
    seeds: int = 1,
    folds: int | None = None,
    method: str = "auto",
    prune: bool = False,
    metric: str = "",
    table: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    workers: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    _runs: Path | None = None,
    _watch: Callable[[Study], None] = lambda study: None,
) -> SweepResult:
    """Run a hyperparameter sweep, and rank the configurations by their validation or cross-validation scores.

    After Ctrl+C, the same call resumes the study.

    Args:
        graph: A graph, or the path of one.
        vary: For each `ID.SETTING`, a list of values, or text such as "16,32" or "0.001:0.1:log".
        data: Data to use instead of the graph's: a path, data in memory, or a pair of features and targets.
        trials: How many configurations to try, each on all seeds and folds. By default, the whole grid, or else 20.
        seeds: The number of seeds for each configuration.
        folds: If given, each configuration is scored by cross-validation with this many folds.
        method: The search method: "grid", "random" or "tpe". "auto" chooses one from `vary` and `trials`.
        prune: Whether to stop the runs that are behind the median.
        metric: The metric to compare by. By default, the task's main metric.
        table: A CSV file to write, with a row for each run.
        settings: Settings to override for this call, by `ID.SETTING`, such as `{"dense_1.units": 32}`.
        device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
        workers: The number of parallel runs. By default, one per core or GPU.
        threads: The total number of CPU threads for all workers. By default, all.
        scheduler: The address of a Dask cluster to train on.

    Returns:
        The `ranking` of the settings whose runs all finished, the `best` of them or None, and every run in `trials`.
        `SweepResult` has the other keys.

    Raises:
        GradwireError: If the graph has errors, or a setting or its values are not valid.

    Example:
        >>> short = {"training.epochs": 1}
        >>> result = api.sweep("penguins.gradwire", {"dense_1.units": [4, 16]}, settings=short, workers=1)
        >>> sorted(one["settings"]["dense_1.units"] for one in result["ranking"])
        [4, 16]
    """
    options = {"metric": metric, "prune": prune, "device": device, "workers": workers, "threads": threads}
    if not vary or "training.seed" in vary:
        raise GradwireError("Name the settings to vary, such as dense_1.units. For several seeds, give their number.")
    require_varied_files(vary)
    if method not in ("auto", *METHODS):
        raise GradwireError(f'There is no method "{method}". Choose one of auto, {", ".join(METHODS)}.')
    if table is not None:
        table = Path(table)
        check_writable(table)
        if table.suffix.lower() != ".csv":
            raise GradwireError(f"{table} is not a CSV file. Choose a name that ends in .csv.")
    study = open_study(
        graph, data, settings, _runs, seeds=seeds, folds=folds, watch=_watch, scheduler=scheduler, **options
    )
    ranges = {address: parse_range(study.graph, address, given, study.notices) for address, given in vary.items()}
    if table is not None:
        varied_files = [text for values in vary.values() for text in _texts_in(values)]
        protect_data(table, study.graph, inputs=varied_files)
    study.notices += comparability_warnings(study.graph, ranges, folds, metric)
    method, count = resolve_method(ranges, method, trials)
    seed = TrainingSettings.parse(study.graph.training).seed

    def next_settings(number: int) -> Settings:
        sign, ended = metric_named(study.results.metric).sign, study.results.candidates()
        ended = [one for one in ended if all(trial.ended for trial in one.trials)]
        scored = [(one.settings, -math.inf if one.score is None else sign * one.score) for one in ended]
        return propose(method, ranges, seed, number, scored)

    given = [(address, one.spec) for address, one in ranges.items()]
    plan: StudyPlan = {"kind": "sweep", "vary": given, "method": method, "trials": count, "prune": prune}
    results = run_study(study, plan, count, next_settings, lambda trial: with_settings(study.graph, trial.settings))
    if table is not None:
        results.save_table(table)
    ranking = [_ranked(candidate, results.estimate(candidate)) for candidate in results.ranking()]
    return {
        "study": str(results.folder),
        "method": method,
        "metric": results.metric,
        "scored_on": "test" if results.scores_test else "validation",
        "trials": [trial.as_data() for trial in study.trials],
        "ranking": ranking,
        "best": ranking[0] if ranking else None,
        "notices": study.notices,
    }
