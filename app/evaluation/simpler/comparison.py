"""Fitting the simpler models for a network, and scoring all of them on the same rows."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits

from ....engine.errors import GradwireError
from ....engine.metrics.estimates import Verdict
from ....engine.metrics.table import METRICS, Metrics, MetricValues
from ....nodes.data import PreparedData
from ....nodes.runtime.progress import report_progress
from ....nodes.runtime.samples import RowSamples, Samples
from ....nodes.runtime.series.windows import Windows
from ....nodes.runtime.tasks.classes import Classification
from ....nodes.runtime.tasks.labels import MultiLabel
from ....nodes.runtime.tasks.numbers import Regression
from ....nodes.runtime.tasks.outcome import Outcome
from ....nodes.runtime.tasks.task import Task
from ....nodes.storage.strict_json import without_nan
from ...models.loaded_model import LoadedModel
from ..prediction_job import ports_read_by
from .results import FittedModel, SimplerModels, SimplerModelScores

Comparable = Classification | MultiLabel | Regression


def has_simpler_models(task: Task | None) -> bool:
    """Return whether there are simpler models for a task. There are none for masks."""
    return isinstance(task, Comparable) and task.unit == "row"


def comparable_task(task: Task | None) -> Comparable:
    """Return a network's task, or raise if there are no simpler models for it."""
    if not has_simpler_models(task):
        raise GradwireError(
            "The simpler models predict classes, labels or numbers, and this network predicts something else, such "
            "as masks or its own input. Evaluate it without them."
        )
    return cast(Comparable, task)


def _table_metrics(scores: Metrics) -> MetricValues:
    return cast(MetricValues, without_nan({name: scores[name] for name in METRICS if name in scores}))


def _overall(verdicts: Sequence[Verdict | None]) -> Verdict | None:
    if None in verdicts:
        return None
    if "worse" in verdicts:
        return "worse"
    return "indistinguishable" if "indistinguishable" in verdicts else "better"


class Comparison:
    """Fits the simpler models for one task of a network to its training `data`, and compares it with them."""

    def __init__(self, loaded: LoadedModel, task: Comparable, data: PreparedData, threads: int | None = None) -> None:
        self._task, self._training_rows = task, len(data.train)
        report_progress("Loading scikit-learn")
        from sklearn.exceptions import ConvergenceWarning

        from .forecasts import fit_to_windows
        from .rows import fit_to_rows

        with threadpool_limits(threads), warnings.catch_warnings():
            # The iterations are limited for speed, and the user has no setting that would answer the warning.
            warnings.simplefilter("ignore", ConvergenceWarning)
            if isinstance(data.train, Windows) and isinstance(task, Regression):
                self.models = fit_to_windows(task, data.schema, data.train)
            else:
                assert isinstance(data.train, RowSamples)
                ports, target = ports_read_by(loaded.network.graph), loaded.network.targets[task.name]
                inputs = [field for field in data.schema.inputs if field.port in ports]
                if not inputs:
                    raise GradwireError("The network reads no input column, so a simpler model has no features.")
                is_balanced = loaded.analysis.training.sampling == "balanced"
                self.models = fit_to_rows(task, data.schema, inputs, target, data.train, is_balanced)

    def _scores(self, outcome: Outcome) -> MetricValues:
        task = self._task
        return _table_metrics({"loss": task.loss(outcome) if task.plain else None, **task.metrics(outcome)})

    def _beside(self, model: FittedModel, network: Outcome, samples: Samples, tries: float) -> SimplerModelScores:
        outcome = replace(network, prediction=model.predict(samples))
        difference = self._task.difference(network, outcome, samples.clusters(), tries)
        interval = difference.interval if difference else None
        return {
            "method": model.method,
            "scores": self._scores(outcome),
            "difference": difference.value if difference else None,
            "interval": list(interval) if interval else None,
            "verdict": difference.verdict if difference else None,
        }

    def on(self, samples: Samples, network: Outcome, tries: float = 1.0) -> SimplerModels:
        """Compare on held-out samples, given the network's outcome on them.

        If they picked the network's weights, `tries` is the effective number of candidates that there were.
        """
        report_progress("Scoring the simpler models")
        with np.errstate(all="ignore"):
            models = {model.kind: self._beside(model, network, samples, tries) for model in self.models}
            return {
                "metric": self._task.headline,
                "rows": len(samples),
                "training_rows": self._training_rows,
                "network": self._scores(network),
                "baseline": _table_metrics(self._task.baseline_scores(network)),
                "models": models,
                "verdict": _overall([scores["verdict"] for scores in models.values()]),
            }
