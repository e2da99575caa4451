"""What a network's heads give on some rows, and their scores beside those of a trivial model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..heads import Head, middle
from ..metrics import intervals
from ..metrics.classification import class_metrics, label_metrics, with_unknown_class
from ..metrics.estimates import Estimate
from ..metrics.regression import number_metrics, pinball, quantile_metrics
from ..metrics.table import Metrics
from .inference import Dataset, Inference


@dataclass(frozen=True)
class Outcome:
    """A head's predictions and targets for some rows, in the network's units."""

    head: Head
    prediction: NDArray[Any]
    target: NDArray[Any]
    """Among class indices, -1 is a class that the model does not know. It is always predicted wrongly."""
    weights: NDArray[Any] | None = None
    """By row, or by value. What has the weight 0 is not scored."""
    level: NDArray[Any] | None = None
    spread: NDArray[Any] | None = None
    naive: NDArray[Any] | None = None
    """The trivial model's prediction, if that is not the mean."""
    target_unseen: NDArray[np.bool_] | None = None
    """With several labels a row, the rows that also have one that the model does not know. It is always missed."""

    @classmethod
    def of(cls, head: Head, results: Mapping[str, NDArray[Any]]) -> Outcome:
        parts = {
            name.rpartition(":")[2]: values for name, values in results.items() if name.startswith(f"{head.name}:")
        }
        return cls(head, **{name: values for name, values in parts.items() if name != "loss"})

    @property
    def value_weights(self) -> NDArray[Any]:
        weights = np.ones(1) if self.weights is None else self.weights
        return np.broadcast_to(
            weights.reshape(weights.shape + (1,) * (self.target.ndim - weights.ndim)), self.target.shape
        )

    @property
    def known(self) -> NDArray[np.bool_]:
        return self.value_weights > 0

    @property
    def truth(self) -> NDArray[np.float64]:
        return self.head.in_units(self.target, self.level, self.spread)

    @property
    def bands(self) -> NDArray[np.float64]:
        return self.head.bands(self.prediction, self.level, self.spread)

    def trivial(self) -> Outcome:
        """The outcome of always giving the classes' shares, the mean, or the seasonal repeat."""
        if self.head.shares:
            guess = np.broadcast_to(np.array(self.head.shares), self.prediction.shape)
            return replace(self, head=replace(self.head, threshold=0.5), prediction=guess)
        guess = np.zeros_like(self.target) if self.naive is None else self.naive
        return replace(self, prediction=np.repeat(guess, len(self.head.quantiles) or 1, axis=-1))

    def baseline(self) -> Metrics:
        trivial = self.trivial()
        # Under class weights, the least loss that ignores the inputs comes from even chances.
        even = replace(trivial, prediction=np.broadcast_to(1 / len(self.head.shares or [1]), trivial.prediction.shape))
        loss = (even if self.head.class_weights else trivial).loss() if self.head.plain else None
        return {"loss": loss, **trivial.metrics()}

    def losses(self) -> NDArray[Any]:
        """For each value of the target, before any weight."""
        head = self.head
        if head.kind == "classes":
            given = np.take_along_axis(self.prediction, self.target[..., None], -1)[..., 0].astype(np.float64)
            return np.asarray(-np.log(np.maximum(np.where(self.target < 0, 0, given), 1e-12)))
        prediction = self.prediction.astype(np.float64)
        if head.kind == "labels":
            return np.asarray(-np.log(np.maximum(np.where(self.target > 0, prediction, 1 - prediction), 1e-12)))
        if head.quantiles:
            return np.asarray(
                pinball(prediction.reshape(*self.target.shape, -1), self.target, head.quantiles).sum(axis=-1)
            )
        return np.asarray(np.square(prediction - self.target))

    def loss(self) -> float:
        """The mean loss. That of an unknown class would be infinite, so such rows are left out of it."""
        by_class = np.array(self.head.class_weights)[self.target] if self.head.class_weights else 1
        losses = self.losses() * self.value_weights * by_class
        if self.head.kind == "classes" and (self.target >= 0).any():
            losses = losses[self.target >= 0]
        return self.head.weight * float(np.mean(losses))

    def errors(self) -> NDArray[Any]:
        """How badly each row is predicted: for numbers the mean distance in the target's units, else the loss."""
        found = np.abs(self.head.point(self.bands) - self.truth) if self.head.kind == "numbers" else self.losses()
        flat = (len(found), -1)
        return np.asarray((found * self.known).reshape(flat).sum(1) / np.maximum(self.known.reshape(flat).sum(1), 1))

    @property
    def _scored(self) -> NDArray[np.bool_]:
        """Which values of the target count: those with a weight or, if none has one, all."""
        known = self.known
        return known if known.any() else ~known

    def _probabilities(self) -> NDArray[Any]:
        """A row for each scored value. With many classes they are large, so they are copied only if they must be."""
        scored = self._scored
        return self.prediction if scored.ndim == 1 and scored.all() else self.prediction[scored]

    def metrics(self) -> Metrics:
        head, known = self.head, self._scored
        if head.kind == "classes":
            pair = self._probabilities(), self.target[known]
            return class_metrics(*pair, head.positive, head.threshold, pixels=head.pixels)
        if head.kind == "labels":
            return self._of_labels()
        bands, truth = self.bands, self.truth
        found = self._of_numbers(bands[known], truth[known])
        if len(head.columns) > 1:
            columns = {
                name: self._of_numbers(bands[..., place, :][rows], truth[..., place][rows])
                for place, name in enumerate(head.columns)
                if (rows := known[..., place]).any()
            }
            # Pooled over columns of different levels, it would give credit for telling the columns apart.
            shares = [scores["r2"] for scores in columns.values() if scores["r2"] is not None]
            found |= {"r2": float(np.mean(shares)) if shares else None, "columns": columns}
        return found

    def _labels(self) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The scored rows' probabilities and truths. Unseen labels count as one more, with a probability of 0."""
        rows = self._scored[:, 0]
        probabilities, truth = self.prediction[rows], self.target[rows] > 0
        if self.target_unseen is None:
            return probabilities, truth
        return np.pad(probabilities, ((0, 0), (0, 1))), np.column_stack([truth, self.target_unseen[rows]])

    def _of_labels(self) -> Metrics:
        probabilities, truth = self._labels()
        found = label_metrics(probabilities, truth, self.head.threshold)
        if self.target_unseen is not None:
            # The rows without an unseen label would make the model look better for not predicting it.
            right = self.head.decide(probabilities[:, :-1]) == truth[:, :-1]
            found["accuracy"] = float(right.sum() / (right.size + truth[:, -1].sum()))
        return found

    def _of_numbers(self, bands: NDArray[Any], truth: NDArray[Any]) -> Metrics:
        found = number_metrics(self.head.point(bands), truth)
        return found | quantile_metrics(bands, truth, self.head.quantiles) if self.head.quantiles else found

    def _influence(self, metric: str) -> intervals.Influence:
        """Of each scored value on a headline metric or, with several labels, of each scored row."""
        head, scored = self.head, self._scored
        if head.kind == "labels":
            probabilities, has_label = self._labels()
            return intervals.auc_influence(has_label, probabilities)
        if head.kind == "numbers":
            predicted, truth = head.point(self.bands)[scored], self.truth[scored]
            if metric == "rmse":
                return intervals.rmse_influence(predicted - truth)
            losses = pinball(predicted[:, None], truth, [head.quantiles[middle(head.quantiles)]])[:, 0]
            return intervals.ratio_influence(2 * losses, np.abs(truth))
        probabilities, classes = self._probabilities(), self.prediction.shape[-1]
        labels = with_unknown_class(self.target[scored], classes)
        if metric == "roc_auc":
            ranked = np.array([head.positive]) if classes == 2 else np.arange(classes)
            return intervals.auc_influence(labels[:, None] == ranked, probabilities[:, ranked])
        influence_on = {
            "accuracy": intervals.accuracy_influence,
            "balanced_accuracy": intervals.balanced_accuracy_influence,
            "iou": intervals.iou_influence,
        }
        return influence_on[metric](labels, head.decide(probabilities))

    def _estimate(self, metric: str, scores: Metrics, clusters: NDArray[np.intp] | None) -> Estimate:
        scored = self._scored[:, :1] if self.head.several else self._scored
        counts = scored.reshape(len(scored), -1).sum(axis=1)
        if clusters is None and counts.max() > 1:  # The pixels of a mask depend on each other.
            clusters = np.arange(len(counts))
        by_value = None if clusters is None else np.repeat(clusters, counts)
        rows, baseline = int(np.count_nonzero(counts)), scores["baseline"][metric]
        if metric == "accuracy" and self.head.kind == "classes":
            # The commonest class of training may be rare among these rows, and a blind guess must not win for that.
            baseline = max(baseline, 1 / len(self.head.shares))
        influence = self._influence(metric)
        if self.naive is not None and baseline:
            # A hard period is hard for the baseline too. That spread says nothing of the forecast, so it is taken out.
            shared = scores[metric] / baseline * self.trivial()._influence(metric).values
            influence = replace(influence, values=influence.values - shared)
        return Estimate.of(metric, scores[metric], baseline, rows, influence, by_value)

    def assessment(self, clusters: NDArray[np.intp] | None = None, headline: str = "") -> Metrics:
        """The metrics, the baseline's, and the estimate of the head's headline metric, or of that `headline`.

        `clusters` has a number for each row, which rows that depend on each other share.
        """
        with np.errstate(all="ignore"):
            scores: Metrics = self.metrics() | {"baseline": self.baseline()}
            metric = headline or self.head.headline
            if scores.get(metric) is not None and math.isfinite(scores[metric]):
                scores["estimate"] = self._estimate(metric, scores, clusters).as_data()
        return scores


def score(
    results: Mapping[str, NDArray[Any]],
    heads: Sequence[Head],
    main: str | None,
    *,
    baseline: bool = True,
    clusters: NDArray[np.intp] | None = None,
) -> Metrics:
    """The total loss and the scores of the head `main`. If that is not all there is, "heads" has each on its own.

    With `baseline`, each head gets the baseline's scores and an estimate, which allows for the rows' `clusters`.
    """
    scores: dict[str, Metrics] = {}
    with np.errstate(all="ignore"):
        for head in heads:
            scores[head.name] = {"loss": float(results[f"{head.name}:loss"])}
            if head.scored:
                outcome = Outcome.of(head, results)
                scores[head.name] |= outcome.assessment(clusters) if baseline else outcome.metrics()
    telling = [scores[head.name]["loss"] for head in heads if head.falls]
    total = sum(telling) if 0 < len(telling) < len(heads) else float(results["loss"])
    metrics: Metrics = (scores[main] if main else {}) | {"loss": total}
    if list(scores) == [main]:
        return metrics
    if "baseline" in metrics:  # One head's baseline says nothing about the total loss.
        metrics["baseline"] = metrics["baseline"] | {"loss": None}
    return metrics | {"heads": scores}


def evaluate(
    inference: Inference, data: Dataset, heads: Sequence[Head], main: str | None, *, baseline: bool = True
) -> Metrics:
    return score(inference.run(data), heads, main, baseline=baseline)
