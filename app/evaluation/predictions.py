"""A closer look at predictions than the metrics give: confusions, thresholds, residuals and the worst samples."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...engine.heads import Head
from ...engine.training import Inference, Metrics, Outcome, StateStore
from ...engine.training.estimates import Estimate
from ...engine.training.metrics import Ranking
from ...nodes.data import read_samples
from ...nodes.data.history.learned import learned_samples
from ...nodes.data.history.row_history import RowHistory
from ...nodes.data.splitting.clusters import clusters_of
from ...nodes.data.splitting.duplicates import with_copies_grouped
from ...nodes.lowering import Analysis, Network
from ...nodes.numerals import number_text
from ...nodes.runtime.cards import SampleCard, marked
from ...nodes.runtime.new_rows.rows import NewRows
from ...nodes.runtime.progress import report
from ...nodes.runtime.samples import Samples
from ...nodes.runtime.schema import Field, Timeline
from ...nodes.runtime.series.clock import step_text
from ...nodes.runtime.series.windows import Windows
from ...nodes.runtime.tables.options import ReadOptions
from ...nodes.runtime.unseen import UnseenSamples
from ...nodes.runtime.wording import listed
from ...nodes.storage.strict_json import without_nan
from ..authoring.graphs import PathLike
from ..formatting import estimate_text
from ..models.model_file import TrainedModel, read_model, validations_of
from ..models.weights.priors import learned_rows_of
from ..runs.scoring import Results, as_best_of, assess, chose_the_weights, without_verdict
from .calibration import CalibrationPoint, calibration_of
from .class_scores import ClassScore, class_scores
from .forecasts import Forecast, forecast_of
from .prediction_job import ports_read_by

_WORST = 10
_MOST_POINTS, _LARGEST_RESIDUALS = 4000, 200
_MOST_CONFUSED, _MOST_CONFUSED_IN_FILES = 1000, 100
"""The most classes that get a confusion matrix: in a chart, and in a result that is stored or printed."""
_MOST_SERIES = 2000
_AGO = {"1 day": "yesterday", "1 week": "last week", "12 months": "last year", "52 weeks": "last year"}


@dataclass(frozen=True)
class SamplePrediction:
    """A sample with what the model made of it."""

    row: int
    card: SampleCard
    truth: str
    prediction: str
    error: float
    curves: NDArray[Any] | None = None
    """Of a forecast's first target, future steps × the truth, the baseline and each quantile."""
    right: bool = False


@dataclass(frozen=True)
class Selection:
    """Which samples to list. With nothing set, all of them."""

    cell: tuple[int, int] | None = None
    """Those with this truth and this prediction."""
    mistakes: int | None = None
    """Those where this class or label is missed, or is predicted wrongly."""
    row: int | None = None


ALL_SAMPLES = Selection()


@dataclass(frozen=True)
class Residuals:
    """The points of a residual plot. Of very many, they are an even selection and the largest."""

    pairs: NDArray[Any]
    """Rows of prediction and truth."""
    rows: NDArray[np.intp]
    """The sample that each is of."""
    total: int
    names: dict[int, str]
    """Of those samples, such as their lines in the file."""


@dataclass(frozen=True)
class ChartData:
    """What there is to plot of one head. It stays small however many rows there are."""

    head: Head
    names: tuple[str, ...]
    metrics: Metrics
    rows: int
    confusion: NDArray[Any] | None = None
    """Truth by prediction."""
    ranking: Ranking | None = None
    pairs: NDArray[Any] | None = None
    """Rows of prediction and truth. Of very many, they are an even selection."""
    curves: NDArray[Any] | None = None
    """Forecasts laid end to end, as a Verdict has them."""
    starts: tuple[str, ...] = ()
    """The time at which each of those begins."""
    series: str = ""
    """The one that they are of, if there are several."""
    all_series: tuple[str, ...] = ()
    """Those that could be chosen instead, with that one."""
    baseline: str = ""
    """What the baseline predicts, in words."""
    residuals: Residuals | None = None
    forecast: Forecast | None = None
    """The same forecasts as `curves`, with their times and the history before them."""
    class_scores: list[ClassScore] = field(default_factory=list)
    calibration: list[CalibrationPoint] = field(default_factory=list)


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
            both = np.hstack([marked(card.picture, target), gap, marked(card.picture, chosen)])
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


def _run_on_finite(inference: Inference, rows: NewRows) -> tuple[Results, Samples, list[str]]:
    """The outputs and their samples, without those whose prediction overflows, and a notice of any such."""
    samples, on_progress = rows.samples, partial(report, "Scoring")
    results, finite = inference.run(samples, on_progress=on_progress), np.ones(len(samples), bool)
    for name, values in results.items():
        if name.endswith(":prediction"):
            finite &= np.isfinite(values).all(axis=tuple(range(1, values.ndim)))
    if finite.all():
        return results, samples, []
    names = listed((samples.card(row).name for row in np.flatnonzero(~finite)[:5].tolist()), 5)
    notice = f"The prediction is not finite for {int((~finite).sum()):,} of {len(samples):,} rows ({names})"
    if not finite.any():
        raise GradwireError(f"{notice}. Look there for values far outside the training data's range.")
    samples = samples.only(finite)
    return inference.run(samples, on_progress=on_progress), samples, [f"{notice}, so they cannot be scored."]


class Scorer:
    """Scores one loaded model on files."""

    def __init__(self, model: TrainedModel, analysis: Analysis, network: Network, store: StateStore) -> None:
        self._model, self._network, self._precision = model, network, analysis.training.precision
        self._inference = Inference(network.graph, store, analysis.training.batch_size)

    @cached_property
    def _history(self) -> RowHistory | None:
        return learned_rows_of(self._model)

    def _learned(self, samples: Samples) -> NDArray[np.bool_]:
        return learned_samples(samples, self._history) if self._history else np.zeros(len(samples), bool)

    def _allowing_for_choice(self, scores: Metrics, samples: Samples) -> Metrics:
        """Widen the interval as the run's own was, if the samples chose the model's epoch."""
        if self._history and chose_the_weights(samples, self._history):
            return as_best_of(scores, validations_of(self._model))
        return scores

    def score(self, data: Path, sheet: str) -> Metrics:
        """What `evaluate` returns."""
        network, ports = self._network, ports_read_by(self._inference)
        rows = read_samples(data, self._model.schema, ports, self._precision, ReadOptions(sheet=sheet))
        results, samples, notices = _run_on_finite(self._inference, rows)
        samples = with_copies_grouped(samples, self._model.schema, self._history)
        metrics = assess(self._inference.run, samples, network.heads, network.main_head, results)
        metrics = self._allowing_for_choice(metrics, samples)
        if head := network.head(network.main_head):
            metrics |= Evaluation(Outcome.of(head, results), network.targets[head.name], samples).details()
        learned = self._learned(samples)
        if learned.any():
            metrics = without_verdict(metrics)
            notices.append(f"The model was trained on {int(learned.sum()):,} of these {len(samples):,} rows.")
        if learned.any() and not learned.all():
            unlearned = samples.only(~learned)
            others = assess(self._inference.run, unlearned, network.heads, network.main_head)
            metrics["unlearned"] = others = self._allowing_for_choice(others, unlearned)
            if "estimate" in others:
                notices[-1] += f" {estimate_text('On the others,', Estimate.from_data(others['estimate']))}"
        position = self._model.state.position
        return {
            "rows": len(samples),
            "unscored": len(rows.usable) - len(samples),
            "learned": int(learned.sum()) if self._history and not self._history.numbers_copies else None,
            **without_nan(metrics),
            "checkpoint": {"step": position.step, "epoch": position.epoch + bool(position.consumed)},
            "notices": rows.notices + notices,
        }


def evaluate(
    model: TrainedModel | PathLike, data: PathLike, *, sheet: str = "", device: str = "auto", threads: int | None = None
) -> dict[str, Any]:
    """Score a model on a table or on images: of a folder, the test part if it has one.

    A class that the model does not know counts as wrong.
    `unscored` counts the rows with no label or no prediction. `learned` counts those that the model was trained on,
    and if some are not, `unlearned` has their scores. `learned` is None where repeats are natural, and for a
    model of format 1 whose training rows cannot be recovered.
    """
    model = model if isinstance(model, TrainedModel) else read_model(model)
    if not model.schema.targets:
        raise GradwireError(
            "An imported model has no target to be scored on. Predict with it, or train it with --data first."
        )
    return Scorer(model, *model.load(device, threads)).score(Path(data), sheet)
