"""Gathering the scores of all of a network's heads."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..heads import Head, Outputs
from ..metrics.table import Metrics


def total_baseline_loss(heads: Iterable[Metrics]) -> float | None:
    """Sum the baseline's losses in some heads' scores. None if one has none, since the total would then be unfair."""
    losses = [scores.get("baseline", {}).get("loss") for scores in heads]
    return None if None in losses else float(sum(losses))


def score(
    outputs: Outputs,
    heads: Sequence[Head],
    main: str | None,
    *,
    baseline: bool = True,
    clusters: NDArray[np.intp] | None = None,
) -> Metrics:
    """Return the total loss and the scores of the head `main`. If there are other heads, "heads" has each on its own.

    With `baseline`, each head gets the baseline's scores and an estimate, which allows for the rows' `clusters`.
    """
    scores: dict[str, Metrics] = {}
    with np.errstate(all="ignore"):
        for head in heads:
            loss = float(outputs[f"{head.name}:loss"])
            scores[head.name] = {"loss": loss, **head.scores(outputs, baseline=baseline, clusters=clusters)}
    falling = [scores[head.name]["loss"] for head in heads if head.falls]
    total = sum(falling) if 0 < len(falling) < len(heads) else float(outputs["loss"])
    metrics: Metrics = (scores[main] if main else {}) | {"loss": total}
    if list(scores) == [main]:
        return metrics
    if "baseline" in metrics:
        counted = [head for head in heads if head.falls] or heads
        metrics["baseline"] = metrics["baseline"] | {"loss": total_baseline_loss(scores[one.name] for one in counted)}
    return metrics | {"heads": scores}
