"""The charts of the learning-rate finder, and of overfitting one batch."""

from __future__ import annotations

import numpy as np

from ...runs.experiments import ExperimentState
from ..charts import Axis, ChartLayer, ChartSpec, Line, Rule, span_of


def experiment_chart(result: ExperimentState) -> ChartSpec | None:
    """Describe the losses so far: over the learning rate for the finder, and over the steps for one batch."""
    losses, rates = np.array(result.get("losses", ())), result.get("rates")
    if not np.isfinite(losses).any():
        return None
    if not rates:
        # One batch's loss falls by decades, and on a linear axis one spike would hide that.
        log = bool((losses > 0).any() and not (losses < 0).any())
        if log:
            losses = losses.clip(losses[losses > 0].min())
        return ChartSpec(
            "Loss on one batch",
            Axis("Step", (0, max(len(losses), 20)), whole=True),
            Axis("Loss", None if log else span_of(np.append(losses, 0)), log=log),
            [Line(np.arange(len(losses)) + 1, losses, 1.8)],
            subject="batch",
        )
    layers: list[ChartLayer] = [Line(rates, losses, 1.8)]
    if suggested := result.get("suggested"):
        layers.append(Rule(x=suggested, dashed=True, width=1.5, color="validation", label="suggested"))
    return ChartSpec(
        "Learning-rate finder",
        Axis("Learning rate", (1e-6, 10), log=True),
        Axis("Loss", span_of(np.minimum(losses, 1.5 * abs(losses[:20].max())))),
        layers,
        subject="rate",
    )
