"""The ROC and precision–recall curves, with the threshold as a dot on them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.metrics.roc_auc import Ranking
from ....nodes.numerals import number_text
from ..charts import Axis, ChartLayer, ChartSpec, Line, Points, percent_text
from ..charts.spec import fixed_percent_text
from ..charts.table import table_float

UNIT_SPAN = -0.03, 1.03
"""The span of an axis from 0 to 100 %."""


@dataclass(frozen=True)
class ThresholdCurve:
    """A ROC or precision–recall curve.

    A place on it is an index into the ranking's thresholds, from the highest down. At -1, no row reaches the threshold.
    """

    ranking: Ranking
    is_roc: bool

    @property
    def points(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The x and y of each place, from -1 on."""
        ranking = self.ranking
        if self.is_roc:
            return np.append(0, ranking.false_positive_rate), np.append(0, ranking.recall)
        return np.append(0, ranking.recall), np.append(ranking.precision[0], ranking.precision)

    def place_of(self, threshold: float) -> int:
        """Return the place on the curve that a threshold gives."""
        return int(np.sum(self.ranking.thresholds.astype(np.float64) >= threshold)) - 1

    def threshold_at(self, place: int) -> float:
        """Return a threshold that gives this place, or the nearest one that exists."""
        return max(self.ranking.threshold_at(min(max(place, 0), len(self.ranking.true_positives) - 1)), 1e-12)

    def _rates(self, place: int) -> dict[str, float]:
        ranking = self.ranking
        if self.is_roc:
            false_rate = ranking.false_positive_rate[place]
            return {"true positive rate": ranking.recall[place], "false positive rate": false_rate}
        return {"precision": ranking.precision[place], "recall": ranking.recall[place]}

    def _describe(self, place: int, threshold: float | None = None) -> str:
        if place < 0:
            return "No row reaches the threshold"
        threshold = self.threshold_at(place) if threshold is None else threshold
        lines = [f"Threshold: {number_text(threshold, 3)}"]
        lines += [f"{name.capitalize()}: {fixed_percent_text(rate)}" for name, rate in self._rates(place).items()]
        true, false = self.ranking.true_positives[place], self.ranking.false_positives[place]
        lines.append(f"{true:,} true and {false:,} false positives")
        return "\n".join(lines)

    def _caption(self, threshold: float) -> str:
        place = self.place_of(threshold)
        if place < 0:
            return f"No row reaches the threshold of {number_text(threshold, 3)}"
        rates = ", ".join(f"{name} {100 * rate:.0f} %" for name, rate in self._rates(place).items())
        return f"Threshold {number_text(threshold, 3)}: {rates}"

    def _table(self) -> Iterator[list[object]]:
        ranking = self.ranking
        rate_titles = "true positive rate", "false positive rate", "precision"
        yield ["threshold", "true positives", "false positives", *rate_titles]
        rates = np.column_stack([ranking.recall, ranking.false_positive_rate, ranking.precision]).round(7).tolist()
        for place, threshold in enumerate(ranking.thresholds.tolist()):
            counts = int(ranking.true_positives[place]), int(ranking.false_positives[place])
            yield [table_float(threshold), *counts, *rates[place]]

    def chart(self, name: str, threshold: float | None, is_adjustable: bool) -> ChartSpec:
        """Describe the curve of the class `name`, with a dot at the threshold if one decides. The dot may be
        adjustable.
        """
        (xs, ys), ranking = self.points, self.ranking
        if self.is_roc:
            kind, titles = "ROC curve", ("False positive rate", "True positive rate")
            score, chance = f"ROC AUC {ranking.roc_auc:.3f}", [0.0, 1.0]
        else:
            kind, titles = "Precision–recall curve", ("Recall", "Precision")
            score, chance = f"average precision {ranking.average_precision:.3f}", [float(ranking.precision[-1])] * 2
        layers: list[ChartLayer] = [
            Line([0, 1], chance, 1, dashed=True, name="chance", color="faint", pickable=False),
            Line(xs, ys, 1.8, describe=lambda index: self._describe(index - 1)),
        ]
        if threshold is not None:
            place = self.place_of(threshold)
            dot = slice(place + 1, place + 2)
            tip = self._describe(place, threshold) + ("\nDrag it to set the threshold" if is_adjustable else "")
            handle = Points(xs[dot], ys[dot], 12, draggable=is_adjustable, color="validation", describe=lambda _: tip)
            layers.append(handle)
        return ChartSpec(
            f"{kind} for {name} ({score})",
            Axis(titles[0], UNIT_SPAN, text=percent_text),
            Axis(titles[1], UNIT_SPAN, text=percent_text),
            layers,
            caption=f"One-vs-rest: {score}" if threshold is None else self._caption(threshold),
            subject=(kind, name),
            table=self._table,
        )
