"""Finding a learning rate, and overfitting one batch. Neither leaves a run behind."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ...engine.training import Snapshot
from ...nodes.document import Graph
from ...nodes.runtime.progress import report_progress
from ..authoring.graphs import PathLike, set_settings
from ..models.model_file import TrainedModel, open_subject
from ..models.weights.priors import prior_of
from ..runs import experiments
from ..runs.launcher import weights_for
from ..runs.training_setup import TrainingSetup

Subject = Graph | TrainedModel | PathLike
Trial = Callable[[TrainingSetup, Snapshot | None], Iterator[experiments.Result]]


def _outcome(
    trial: Trial, subject: Subject, settings: Mapping[str, Any] | None, device: str, threads: int | None
) -> experiments.Result:
    graph, model, _ = open_subject(subject)
    set_settings(graph, settings or {})
    setup = TrainingSetup.of(graph, device, threads, prior_of(model, "model") if model else None)
    for last in trial(setup, weights_for(setup, model) if model else None):
        report_progress("Training", last["done"])
    return {key: value for key, value in last.items() if key not in ("trial", "done")}


def find_rate(
    subject: Subject, *, settings: Mapping[str, Any] | None = None, device: str = "auto", threads: int | None = None
) -> dict[str, Any]:
    """The smoothed `losses` at rising `rates`, the `suggested` rate or None, and a `verdict`."""
    return _outcome(experiments.find_rate, subject, settings, device, threads)


def overfit_batch(
    subject: Subject, *, settings: Mapping[str, Any] | None = None, device: str = "auto", threads: int | None = None
) -> dict[str, Any]:
    """The `losses` of training on a few rows alone, whether they were `learned`, and a `verdict`."""
    return _outcome(experiments.overfit_batch, subject, settings, device, threads)
