"""The table of metrics: each one's name, title, direction and format."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypedDict

Metrics = dict[str, Any]
"""The scores on some rows by metric name, with None where the rows leave one undefined.

"baseline" holds the baseline's Metrics, "heads" those of each loss, and "columns" those of each target column.
"estimate" has the headline metric with its rows, interval and verdict.
"""


@dataclass(frozen=True)
class Metric:
    """How a metric is named, compared and shown."""

    name: str
    """Its key in results, in stored runs and on the command line."""
    title: str
    """What a reader sees, as it is written inside a sentence."""
    lower_is_better: bool = False
    in_percent: bool = False
    ranks_runs: bool = True
    """Whether a study may rank its runs by it."""

    @property
    def sign(self) -> int:
        """The factor, 1 or -1, that makes a higher score the better one."""
        return -1 if self.lower_is_better else 1

    def is_better(self, score: float, other: float) -> bool:
        """Return whether `score` is strictly better than `other`."""
        return score < other if self.lower_is_better else score > other


METRICS = {
    metric.name: metric
    for metric in (
        Metric("loss", "loss", lower_is_better=True),
        Metric("accuracy", "accuracy", in_percent=True),
        Metric("balanced_accuracy", "balanced accuracy", in_percent=True),
        Metric("roc_auc", "ROC AUC"),
        Metric("average_precision", "average precision"),
        Metric("f1", "macro F1"),
        Metric("iou", "IoU"),
        Metric("q_risk", "q-risk", lower_is_better=True),
        Metric("coverage", "coverage", in_percent=True, ranks_runs=False),
        Metric("rmse", "RMSE", lower_is_better=True),
        Metric("mae", "MAE", lower_is_better=True),
        Metric("r2", "R²"),
    )
}
"""All metrics by name, in the order in which the window lists them."""


class MetricValues(TypedDict, total=False):
    """The metrics as keys of a result. Which are present depends on the task. One that is undefined is None."""

    loss: float | None
    accuracy: float | None
    balanced_accuracy: float | None
    roc_auc: float | None
    average_precision: float | None
    f1: float | None
    iou: float | None
    q_risk: float | None
    coverage: float | None
    rmse: float | None
    mae: float | None
    r2: float | None


def metric_named(name: str) -> Metric:
    """Look a metric up. A stored run may name one that the table lacks, which then gets the defaults."""
    return METRICS.get(name) or Metric(name, name.replace("_", " "))
