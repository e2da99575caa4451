"""Choosing the evaluation that suits some samples."""

from __future__ import annotations

from ...engine.heads import Outputs
from ...nodes.lowering import Network
from ...nodes.runtime.samples import Samples
from ...nodes.runtime.series.windows import Windows
from ...nodes.runtime.tasks.outcome import Outcome
from ...nodes.runtime.tasks.task import Task
from .error_analysis import Evaluation
from .forecast_analysis import ForecastEvaluation

_EVALUATIONS: dict[type[Samples], type[Evaluation]] = {Windows: ForecastEvaluation}
"""For the samples that have charts of their own, what gathers them."""


def evaluation_of(task: Task, network: Network, outputs: Outputs, samples: Samples) -> Evaluation:
    """Evaluate one of a network's tasks, given the network's outputs on the samples."""
    kind = _EVALUATIONS.get(type(samples), Evaluation)
    return kind(task, Outcome.of(task.name, outputs), network.targets[task.name], samples)
