"""Cross-validation: how well a graph does when each row is scored by a network that never saw it."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from ...engine.errors import GradwireError
from ...engine.metrics.scores import Scores
from ...engine.metrics.table import Metrics
from ...nodes.data.memory.given import Data
from ...nodes.document import Graph
from ...nodes.storage.file_names import PathLike
from ..studies.scheduler import run_study
from ..studies.study import Study
from .runner import job
from .study_setup import open_study

USUAL_FOLDS = 5


class FoldScores(Scores):
    """The scores on one fold, which is numbered from 1."""

    fold: int
    run: str


class CrossValidateResult(Scores):
    """What `cross_validate` returns."""

    study: str
    """The study's folder."""
    metric: str
    rows: int
    folds: list[FoldScores]
    notices: list[str]


def _mean_scores(folds: Sequence[Metrics]) -> Metrics:
    """Each metric's mean over the folds that define it, also for the baseline and for each head and column."""
    means: Metrics = {}
    for name in dict.fromkeys(name for fold in folds for name in fold if name != "estimate"):
        values = [fold[name] for fold in folds if fold.get(name) is not None]
        if not values:
            means[name] = None
        elif isinstance(values[0], dict):
            means[name] = _mean_scores(values)
        else:
            means[name] = statistics.fmean(values)
    return means


@job("Preparing")
def cross_validate(
    graph: Graph | PathLike,
    *,
    data: Data | None = None,
    folds: int = USUAL_FOLDS,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    workers: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    _runs: Path | None = None,
    _watch: Callable[[Study], None] = lambda study: None,
) -> CrossValidateResult:
    """Run k-fold cross-validation: train a graph once per fold, and score each run on its held-out fold.

    Each run chooses its best epoch and its threshold on a validation set taken from the other folds.

    Args:
        graph: A graph, or the path of one.
        data: Data to use instead of the graph's: a path, data in memory, or a pair of features and targets.
        folds: The number of folds.
        settings: Settings to override for this call, by `ID.SETTING`, such as `{"dense_1.units": 32}`.
        device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
        workers: The number of parallel runs. By default, one per core or GPU.
        threads: The total number of CPU threads for all workers. By default, all.
        scheduler: The address of a Dask cluster to train on.

    Returns:
        Each metric's mean over the folds, by name, beside the `baseline`'s. `estimate` has the interval of the main
        `metric`, and `folds` has each fold's run and scores.

    Raises:
        GradwireError: If the graph has errors, or a fold's run does not finish.

    Example:
        >>> result = api.cross_validate("penguins.gradwire", folds=3, settings={"training.epochs": 1}, workers=1)
        >>> result["rows"], len(result["folds"])
        (344, 3)
    """
    if not isinstance(folds, int) or folds < 2:
        raise GradwireError(f"Cross-validation needs at least 2 folds, but got {folds}. The usual number is 5.")
    options = {"device": device, "workers": workers, "threads": threads, "scheduler": scheduler}
    study = open_study(graph, data, settings, _runs, seeds=1, folds=folds, watch=_watch, **options)
    results = run_study(study, {"kind": "cross_validation"}, 1, lambda number: {}, lambda trial: study.graph)
    if failure := results.failed_fold():
        raise GradwireError(failure)
    estimate = results.estimate(results.candidates()[0])
    if estimate is None:
        raise GradwireError(
            f"The {results.metric} is undefined on most folds, as when they have one class only. Use fewer folds."
        )
    result = {
        "study": str(results.folder),
        "metric": results.metric,
        "rows": estimate.rows,
        **_mean_scores([trial.scores for trial in study.trials]) | {estimate.metric: estimate.score},
        "estimate": estimate.as_data(),
        "folds": [{"fold": trial.fold, "run": trial.run, **trial.scores} for trial in study.trials],
        "notices": study.notices,
    }
    return cast(CrossValidateResult, result)
