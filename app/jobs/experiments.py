"""Finding a learning rate, and overfitting one batch. Neither leaves a run behind."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypedDict, cast

from ...engine.training import Snapshot
from ...nodes.runtime.progress import report_progress
from ..authoring.graphs import set_settings
from ..models.weights.priors import prior_of
from ..runs import experiments
from ..runs.launcher import weights_for
from ..runs.training_setup import TrainingSetup
from .model import Subject, open_subject
from .runner import job

Experiment = Callable[[TrainingSetup, Snapshot | None], Iterator[experiments.ExperimentState]]


class FindRateResult(TypedDict):
    """What `find_rate` returns."""

    rates: list[float]
    losses: list[float]
    suggested: float | None
    verdict: str


class OverfitBatchResult(TypedDict):
    """What `overfit_batch` returns."""

    losses: list[float]
    learned: bool
    verdict: str


def _run_experiment(
    experiment: Experiment, subject: Subject, settings: Mapping[str, Any] | None, device: str, threads: int | None
) -> experiments.ExperimentState:
    graph, model, _ = open_subject(subject)
    set_settings(graph, settings or {})
    setup = TrainingSetup.of(graph, device, threads, prior_of(model, "model") if model else None)
    for last in experiment(setup, weights_for(setup, model) if model else None):
        report_progress("Training", last["done"])
    del last["done"]
    return last


@job("Trying learning rates")
def find_rate(
    subject: Subject, *, settings: Mapping[str, Any] | None = None, device: str = "auto", threads: int | None = None
) -> FindRateResult:
    """Run the learning-rate finder: train briefly at increasing learning rates, and suggest one. No run is saved.

    Args:
        subject: A graph, or a model to start from its weights, or the path of either.
        settings: Settings to override for this call, by `ID.SETTING`, such as `{"dense_1.units": 32}`.
        device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
        threads: The number of CPU threads. By default, chosen for the processor.

    Returns:
        The smoothed `losses` at the `rates` that were tried, the `suggested` rate, and a `verdict` in words.
        If the loss did not fall at any learning rate, `suggested` is None.

    Example:
        >>> rate = api.find_rate("penguins.gradwire")["suggested"]
        >>> result = api.train("penguins.gradwire", epochs=1, settings={"training.learning_rate": rate})
    """
    return cast(FindRateResult, _run_experiment(experiments.find_rate, subject, settings, device, threads))


@job("Training")
def overfit_batch(
    subject: Subject, *, settings: Mapping[str, Any] | None = None, device: str = "auto", threads: int | None = None
) -> OverfitBatchResult:
    """Check that the network can overfit one small batch, as a working network should. No run is saved.

    Args:
        subject: A graph, or a model to start from its weights, or the path of either.
        settings: Settings to override for this call, by `ID.SETTING`, such as `{"dense_1.units": 32}`.
        device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
        threads: The number of CPU threads. By default, chosen for the processor.

    Returns:
        The `losses` of each step, whether the batch was `learned`, and a `verdict` in words.

    Example:
        >>> api.overfit_batch("penguins.gradwire")["learned"]
        True
    """
    return cast(OverfitBatchResult, _run_experiment(experiments.overfit_batch, subject, settings, device, threads))
