"""A closer look at predictions than the metrics give: confusions, thresholds, residuals and the worst samples."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.heads import Head
from ...engine.metrics.calibration import calibration_of
from ...engine.metrics.class_scores import class_scores
from ...engine.metrics.roc_auc import Ranking
from ...engine.training import Outcome
from ...nodes.data.splitting.clusters import clusters_of
from ...nodes.numerals import number_text
from ...nodes.runtime.cards import overlay_mask
from ...nodes.runtime.inputs.series import Timeline
from ...nodes.runtime.samples import Samples
from ...nodes.runtime.schema import Field
from ...nodes.runtime.series.clock import step_text
from ...nodes.runtime.series.windows import Windows
from ...nodes.runtime.unseen import UnseenSamples
from .chart_data import ALL_SAMPLES, ChartData, Residuals, SamplePrediction, Selection
from .forecasts import forecast_of

_WORST = 10
_MOST_POINTS, _LARGEST_RESIDUALS = 4000, 200
_MOST_CONFUSED, _MOST_CONFUSED_IN_FILES = 1000, 100
"""The most classes that get a confusion matrix: in a chart, and in a result that is stored or printed."""
_MOST_SERIES = 2000
_AGO = {"1 day": "yesterday", "1 week": "last week", "12 months": "last year", "52 weeks": "last year"}


def names_of(target: Field) -> tuple[str, ...]:
    return target.labels.names if target.labels else tuple(target.feature_names)


def _rows_of(outcome: Outcome, rows: list[int]) -> Outcome:
    arrays = {name: values[rows] for name, values in vars(outcome).items() if isinstance(values, np.ndarray)}
    return Outcome(outcome.head, **arrays)


def _repeat_text(timeline: Timeline) -> str:
    clock, season = timeline.clock, timeline.season
    if season == 1:
        return "the last value"
    if clock.unit == "numbers":
        return f"the value {season:,} steps before"
    (count, unit), span = step_text(clock).split(), step_text(clock, season)
    return f"the same {unit if count == '1' else 'time'} {_AGO.get(span, f'{span} before')}"


class Evaluation:
    """One head's outcome on some samples."""

    def __init__(self, outcome: Outcome, target: Field, samples: Samples) -> None:
        self._outcome, self._head, self._samples = outcome, outcome.head, samples
        self._target, self._names, self._is_forecast = target, names_of(target), target.length is not None

    @cached_property
    def _chosen(self) -> NDArray[Any]:
        return self._head.decide(self._outcome.prediction)

    @cached_property
    def _curves(self) -> NDArray[Any]:
        outcome = self._outcome
        truth = np.where(outcome.known, outcome.truth, np.nan)
        return np.concatenate([truth[..., None], outcome.trivial().bands[..., :1], outcome.bands], axis=-1)

    def confusion(self) -> NDArray[Any] | None:
        """Truth by prediction, over the classes that the model knows."""
        count = len(self._names)
        if self._head.kind != "classes" or count > _MOST_CONFUSED:
            return None
        known = self._outcome.known & (self._outcome.target >= 0)
        cells = self._outcome.target[known].astype(np.int64) * count + self._chosen[known]
        return np.bincount(cells, minlength=count * count).reshape(count, count)

    @cached_property
    def _errors(self) -> NDArray[Any]:
        return self._outcome.errors()

    def ranking(self, index: int | None = None) -> Ranking | None:
        """Of one class or label against the rest: by default the positive one, or the first."""
        outcome, head = self._outcome, self._head
        if head.kind == "numbers":
            return None
        index = (head.positive if len(self._names) == 2 and not head.several else 0) if index is None else index
        rows = outcome.known[:, 0] if head.several else outcome.known
        truth = outcome.target[..., index] > 0 if head.several else outcome.target == index
        return Ranking.of(truth[rows], outcome.prediction[..., index][rows])

    def _baseline(self) -> str:
        if isinstance(self._samples, Windows):
            return _repeat_text(self._samples.timeline)
        if self._head.kind == "classes":
            return f"always “{self._names[int(np.argmax(self._head.shares))]}”"
        return "each label's share of the rows" if self._head.several else "always the training mean"

    def charts(
        self, loss: float, index: int | None = None, series: str | None = None, window: int | None = None
    ) -> ChartData:
        """`index` is the class to rank, or the target column to plot.

        The forecasts are the last of a `series`, or the single one of the sample `window`.
        """
        outcome, clusters = self._outcome, clusters_of(self._samples)
        charts = ChartData(
            self._head,
            self._names,
            {"loss": loss, **outcome.assessment(clusters)},
            len(self._samples),
            baseline=self._baseline(),
            class_scores=class_scores(outcome, self._names),
            calibration=calibration_of(outcome, index, clusters),
        )
        if self._head.kind != "numbers":
            ranking = self.ranking(index)
            if ranking and len(ranking.hits) > _MOST_POINTS:
                kept = np.linspace(0, len(ranking.hits) - 1, _MOST_POINTS).astype(int)
                ranking = Ranking(ranking.thresholds[kept], ranking.hits[kept], ranking.false_alarms[kept])
            return replace(charts, confusion=self.confusion(), ranking=ranking)
        charts = self._with_pairs(charts, index or 0)
        if isinstance(self._samples, Windows):
            return self._with_forecasts(charts, self._samples, index or 0, series, window)
        return charts

    def _with_pairs(self, charts: ChartData, column: int) -> ChartData:
        curves = self._curves[..., column, :]
        pairs = np.column_stack([self._head.point(curves[..., 2:]).reshape(-1), curves[..., 0].reshape(-1)])
        places = np.flatnonzero(np.isfinite(pairs).all(axis=1))
        horizon, stride = len(pairs) // len(curves), max(len(places) // _MOST_POINTS, 1)
        while math.gcd(stride, horizon) > 1:  # Or it would meet only some steps of the horizon.
            stride += 1
        even = places[::stride]
        largest = places[np.argsort(np.abs(pairs[places, 1] - pairs[places, 0]))[-_LARGEST_RESIDUALS:]]
        shown = np.union1d(even, largest)
        rows = shown // horizon
        names = {row: self._samples.name(row) for row in np.unique(rows).tolist()}
        residuals = Residuals(pairs[shown], rows, len(places), names)
        return replace(charts, pairs=pairs[even], residuals=residuals)

    def _with_forecasts(
        self, charts: ChartData, windows: Windows, column: int, series: str | None, window: int | None
    ) -> ChartData:
        names, horizon = windows.names(windows.origins), windows.timeline.horizon
        offered = tuple(dict.fromkeys(names))[-_MOST_SERIES:]
        if window is None:
            series = series if series is not None and series in offered else offered[-1]
            laid = [row for row, name in enumerate(names) if name == series][::horizon][-max(2, 120 // horizon) :]
        else:
            series, laid = names[window], [window]
        return replace(
            charts,
            curves=self._curves[laid][..., column, :],
            starts=tuple(windows.card(row).name.rpartition("from ")[2] for row in laid),
            series=series,
            all_series=offered if series in offered else (series, *offered),
            forecast=forecast_of(windows, laid, _rows_of(self._outcome, laid), column),
        )

    def _selected(self, selection: Selection) -> NDArray[np.intp]:
        outcome, wanted = self._outcome, self._outcome.known
        if selection.row is not None:
            return np.array([selection.row])
        if cell := selection.cell:
            wanted = wanted & (outcome.target == cell[0]) & (self._chosen == cell[1])
        elif (index := selection.mistakes) is not None and self._head.several:
            wanted = wanted[:, index] & ((outcome.target[:, index] > 0) != self._chosen[:, index])
        elif index is not None:
            wanted = wanted & ((outcome.target == index) != (self._chosen == index))
        return np.flatnonzero(wanted.reshape(len(wanted), -1).any(axis=1))

    def worst(self, count: int, selection: Selection = ALL_SAMPLES) -> tuple[list[SamplePrediction], int]:
        """The worst of the selected samples, and how many are selected."""
        outcome, errors, rows = self._outcome, self._errors, self._selected(selection)
        # Neighbouring windows overlap, and would show the same miss many times.
        apart, order = outcome.target.shape[1] if self._is_forecast else 1, list[int]()
        for row in rows[np.argsort(-errors[rows], kind="stable")[: 2 * count * apart]].tolist():
            if len(order) < count and all(abs(row - other) >= apart for other in order):
                order.append(row)
        return [self._verdict(row, float(errors[row])) for row in order], len(rows)

    def _verdict(self, row: int, error: float) -> SamplePrediction:
        head, names, card = self._head, self._names, self._samples.card(row)
        if self._is_forecast:
            return SamplePrediction(
                row, card, "", f"off by {number_text(error)} on average", error, self._curves[row, :, 0]
            )
        if head.kind == "numbers":
            truth, _, *bands = self._curves[row, 0].tolist()
            truth *= abs(truth) > 1e-6 * abs(head.centre)  # A 0 comes back from scaling with a rounding error.
            return SamplePrediction(
                row, card, number_text(truth + 0.0), number_text(float(head.point(np.array(bands)))), error
            )
        target, chosen = self._outcome.target[row], self._chosen[row]
        if head.pixels:
            assert card.picture is not None
            gap = np.zeros((len(card.picture), 1 + len(card.picture) // 32, 3), np.uint8)
            both = np.hstack([overlay_mask(card.picture, target), gap, overlay_mask(card.picture, chosen)])
            return SamplePrediction(
                row, replace(card, picture=both), "", f"{np.mean(target == chosen):.0%} of pixels right", error
            )
        if head.several:
            truth, said = (
                ", ".join(names[place] for place in np.flatnonzero(hot)) or "none" for hot in (target, chosen)
            )
            if (unseen := self._outcome.target_unseen) is not None and unseen[row]:
                truth = self._unseen_label(row)
            return SamplePrediction(row, card, truth, said, error, right=truth == said)
        return SamplePrediction(
            row,
            card,
            names[target] if target >= 0 else self._unseen_label(row),
            f"{names[chosen]} {self._outcome.prediction[row, chosen]:.0%}",
            error,
            right=bool(target == chosen),
        )

    def _unseen_label(self, row: int) -> str:
        assert isinstance(self._samples, UnseenSamples)
        return f"{self._samples.label(self._target, row)} (unseen)"

    def details(self) -> dict[str, Any]:
        """As plain data."""
        worst = [
            {"sample": found.card.name, "truth": found.truth, "prediction": found.prediction, "error": found.error}
            for found in self.worst(_WORST)[0]
        ]
        details: dict[str, Any] = {"worst": worst}
        if len(self._names) <= _MOST_CONFUSED_IN_FILES and (confusion := self.confusion()) is not None:
            details["confusion"] = {"classes": list(self._names), "counts": confusion.tolist()}
            if (unseen := self._outcome.known & (self._outcome.target < 0)).any():
                details["confusion"]["unseen"] = np.bincount(self._chosen[unseen], minlength=len(confusion)).tolist()
        return details | decision_of(self._head, self._names)


def decision_of(head: Head, names: tuple[str, ...]) -> dict[str, Any]:
    if head.kind != "classes" or len(names) != 2:
        return {}
    return {"decision": {"positive": names[head.positive], "threshold": head.threshold}}
