"""Scoring a network on some samples, with the baseline and an interval that allows for dependent samples."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...engine.heads import Head, Outputs
from ...engine.metrics.estimates import Estimate
from ...engine.metrics.table import Metrics
from ...engine.training import score
from ...nodes.data.history.learned import validated_samples
from ...nodes.data.history.row_history import RowHistory
from ...nodes.runtime.samples import Samples

_LOSS_PARTS = 20


def _loss_estimate(loss: float, samples: Samples, loss_on: Callable[[Samples], float]) -> Estimate:
    """A network gives only its mean loss, so the spread comes from running it on several parts of the samples."""
    clusters = samples.clusters()
    units = np.arange(len(samples)) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    parts = units % _LOSS_PARTS
    sizes = np.bincount(parts)
    losses = np.array([loss_on(samples.only(parts == part)) for part in range(len(sizes))])
    return Estimate.of_loss(loss, losses, sizes)


def score_samples(
    run: Callable[[Samples], Outputs],
    samples: Samples,
    heads: Sequence[Head],
    main: str | None,
    results: Outputs | None = None,
) -> Metrics:
    """Score the samples. `run` gives the network's outputs on any of them; `results` are those on all, if at hand.

    The headline is that of the head `main`. If that has no target to be scored on, the headline is the loss.
    """
    scores = score(results or run(samples), heads, main, clusters=samples.clusters())

    def loss_on(part: Samples) -> float:
        return float(score(run(part), heads, main, baseline=False)["loss"])

    if "baseline" not in scores and np.isfinite(scores["loss"]):
        scores["estimate"] = _loss_estimate(scores["loss"], samples, loss_on).as_data()
    return scores


def chose_the_weights(samples: Samples, history: RowHistory) -> bool:
    """Whether most of another file's samples are validation rows, on which the weights were picked."""
    return bool(validated_samples(samples, history).mean() > 0.5)


def independent_tries(validations: int) -> float:
    """Estimate how many independent candidates the best of so many validations was picked from."""
    # Successive weights are alike, so the independent tries grow only with the logarithm of their number.
    return 1 + math.log(max(validations, 1))


def as_best_of(scores: Metrics, validations: int) -> Metrics:
    """Let the intervals allow for weights that were picked on the scored rows, among so many validations."""
    tries = independent_tries(validations)
    if estimate := Estimate.within(scores):
        scores = scores | {"estimate": estimate.best_of(tries).as_data()}
    if "heads" in scores:
        scores = scores | {"heads": {name: as_best_of(own, validations) for name, own in scores["heads"].items()}}
    return scores


def without_verdict(scores: Metrics) -> Metrics:
    """Remove the verdicts from scores that include learned rows, and so say nothing against the baseline."""
    if "estimate" in scores:
        scores = scores | {"estimate": scores["estimate"] | {"verdict": None}}
    if "heads" in scores:
        scores = scores | {"heads": {name: without_verdict(own) for name, own in scores["heads"].items()}}
    return scores
