"""Gathering the scores of all of a network's heads."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..heads import Head, Outputs
from ..metrics.table import Metrics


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
    if "baseline" in metrics:  # One head's baseline says nothing about the total loss.
        metrics["baseline"] = metrics["baseline"] | {"loss": None}
    return metrics | {"heads": scores}
