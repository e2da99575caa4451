"""A headline score with its 95% interval, and the one verdict on it against the baseline."""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from .intervals import Influence, clustered_variance, error_interval, normal_factor, student_factor, wilson_interval
from .table import metric_named

Verdict = Literal["better", "indistinguishable", "worse"]

_MAX_EFFECTIVE_ROWS = 1e12


def _effective_rows(metric: str, score: float, variance: float, max_rows: float) -> float:
    """How many independent rows would measure the score with this variance."""
    unit_variance = score**2 / 2 if metric_named(metric).lower_is_better else score * (1 - score)
    if variance > 0 and unit_variance > 0:
        return min(unit_variance / variance, max_rows)
    return max_rows


class EstimateData(TypedDict):
    """An estimate as JSON has it: its fields, its interval and its verdict."""

    metric: str
    score: float
    rows: int
    baseline: float | None
    effective_rows: float | None
    clusters: int | None
    tries: float
    interval: list[float] | None
    verdict: Verdict | None


@dataclass(frozen=True)
class Estimate:
    """A metric as measured on some rows. It is an error, or else lies between 0 and 1."""

    metric: str
    score: float
    rows: int
    baseline: float | None = None
    effective_rows: float | None = None
    """How many independent rows would give the same precision. None if that cannot be told."""
    clusters: int | None = None
    """If the rows are not independent, the effective number of groups, images or periods that are."""
    tries: float = 1.0
    """If the score was picked as the best on these very rows, the effective number of independent candidates."""

    @classmethod
    def of(
        cls,
        metric: str,
        score: float,
        baseline: float | None,
        rows: int,
        influence: Influence,
        clusters: NDArray[np.intp] | None,
    ) -> Estimate:
        """Make an estimate from the values' influences. `clusters` numbers the values, unless all are independent."""
        if clusters is None:
            variance, count = float(np.sum(influence.values**2)), None
        else:
            variance, count = clustered_variance(influence, clusters)
        return cls(metric, score, rows, baseline, _effective_rows(metric, score, variance, influence.max_rows), count)

    @classmethod
    def of_loss(cls, loss: float, part_losses: NDArray[Any], part_sizes: NDArray[Any]) -> Estimate:
        """Make an estimate from the mean loss on independent parts of the rows. Only one above 0 gets an interval."""
        rows = int(part_sizes.sum())
        if not (loss > 0 and np.isfinite(part_losses).all()):
            return cls("loss", loss, rows)
        deviations = (part_losses - np.average(part_losses, weights=part_sizes)) * part_sizes / rows
        return cls.of("loss", loss, None, rows, Influence(deviations, _MAX_EFFECTIVE_ROWS), np.arange(len(part_sizes)))

    @classmethod
    def of_seeds(cls, runs: Sequence[Estimate]) -> Estimate:
        """Average runs that were scored on the same rows. More runs do not make those rows say more."""
        sizes = [run.effective_rows for run in runs if run.effective_rows]
        return replace(
            runs[0],
            score=statistics.fmean(run.score for run in runs),
            effective_rows=statistics.harmonic_mean(sizes) if len(sizes) == len(runs) else None,
            tries=max(run.tries for run in runs),
        )

    @classmethod
    def of_folds(cls, folds: Sequence[Estimate]) -> Estimate:
        """Average two or more folds of a cross-validation, whose scored rows do not overlap."""
        count, metric = len(folds), folds[0].metric
        scores = [fold.score for fold in folds]
        score, rows = statistics.fmean(scores), sum(fold.rows for fold in folds)
        baselines = [fold.baseline for fold in folds if fold.baseline is not None]
        baseline = statistics.fmean(baselines) if len(baselines) == count else None
        sizes = [fold.effective_rows for fold in folds if fold.effective_rows]
        if len(sizes) < count:
            return cls(metric, score, rows, baseline)
        # The folds train on each other's rows, so their scores are correlated. This is Nadeau and Bengio's correction.
        inflation = 1 + count / (count - 1)
        within = count * statistics.harmonic_mean(sizes)
        effective = _effective_rows(metric, score, statistics.variance(scores) / count, within / inflation)
        clustered = any(fold.clusters for fold in folds)
        clusters = sum(fold.clusters or fold.rows for fold in folds) if clustered else None
        return cls(metric, score, rows, baseline, effective, clusters, max(fold.tries for fold in folds))

    def best_of(self, tries: float) -> Estimate:
        """Return the same score, known to be the best of so many independent candidates."""
        return replace(self, tries=self.tries * tries)

    def _bounds(self, rows: float, confidence: float) -> tuple[float, float]:
        if metric_named(self.metric).lower_is_better:
            return error_interval(self.score, rows, student_factor((self.clusters or self.rows) - 1, confidence))
        if self.clusters is None:
            return wilson_interval(self.score, rows, normal_factor(confidence))
        low, high = wilson_interval(self.score, rows, student_factor(self.clusters - 1, confidence))
        # The rule of three: however well a few clusters agree, they vouch only for this fraction of all clusters.
        seen = math.pow(0.05, 1 / self.clusters)
        return min(low, self.score * seen), max(high, 1 - (1 - self.score) * seen)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval. None where the rows cannot show their spread, as when all are of one group."""
        if not self.effective_rows or (self.clusters or self.rows) == 1:
            return None
        low, high = self._bounds(self.effective_rows, 0.95)
        # The best of several tries owes more to luck, so the worse end gets Bonferroni's correction.
        far_low, far_high = self._bounds(self.effective_rows, 1 - 0.05 / self.tries)
        return (low, far_high) if metric_named(self.metric).lower_is_better else (far_low, high)

    @property
    def is_ahead(self) -> bool:
        """Whether the score is on the better side of the baseline's, be it by chance."""
        if self.baseline is None:
            return False
        return metric_named(self.metric).is_better(self.score, self.baseline)

    @property
    def verdict(self) -> Verdict | None:
        """How the score compares with the baseline's, if any. It differs only if that is outside the interval."""
        if self.baseline is None:
            return None
        interval = self.interval
        if interval is None or interval[0] <= self.baseline <= interval[1]:
            return "indistinguishable"
        return "better" if self.is_ahead else "worse"

    def as_data(self) -> EstimateData:
        """Return the estimate as JSON has it."""
        interval = self.interval
        return EstimateData(
            metric=self.metric,
            score=self.score,
            rows=self.rows,
            baseline=self.baseline,
            effective_rows=self.effective_rows,
            clusters=self.clusters,
            tries=self.tries,
            interval=list(interval) if interval else None,
            verdict=self.verdict,
        )

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Estimate:
        """Rebuild an estimate from what `as_data` gave."""
        return cls(**{field.name: data[field.name] for field in fields(cls) if field.name in data})

    @classmethod
    def within(cls, scores: Mapping[str, Any] | None) -> Estimate | None:
        """Return the estimate among some scores, if there is one. Those of a run that is still training have none."""
        data = (scores or {}).get("estimate")
        return cls.from_data(data) if data else None
