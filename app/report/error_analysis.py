"""The sections on where the network errs: confusions, residuals and forecasts, and the worst samples."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from ...engine.metrics.confidence import ConfidenceCurve
from ...engine.metrics.roc_auc import Ranking
from ...nodes.runtime.tasks.categorical import CategoricalTask
from ...nodes.runtime.tasks.numbers import Regression
from ...nodes.runtime.tasks.task import Task
from ..evaluation.chart_data import ChartData, SamplePrediction
from ..figures.drawing import INK, Point
from ..figures.plots import BLUE, GREY, ORANGE, PALE_BLUE, Plot
from ..formatting import answered_text
from .curves import PLOT_SIZE
from .embedding import inline_image, inline_svg
from .report_data import ReportData

_MAX_IN_MATRIX, _MAX_PAIRS = 20, 12
_MAX_DOTS, _MAX_POINTS, _MAX_FORECASTS = 500, 400, 6
_RESIDUAL_BINS = 20


@dataclass(frozen=True)
class ErrorsSection:
    """What `errors.html` shows."""

    title: str
    matrix: list[list[int]] | None
    """The confusion matrix, if there are few classes."""
    confusions: list[tuple[str, str, str]] | None
    """If there are many classes, the commonest errors: the true class, the predicted one and their count."""
    plots: list[Markup]
    caption: str


@dataclass(frozen=True)
class WorstSection:
    """What `worst_samples.html` shows. Without tiles, it lists the samples in a table."""

    tiles: list[tuple[SamplePrediction, Markup]]
    css_class: str = ""
    legend: str = ""


def _commonest_confusions(counts: NDArray[Any], names: tuple[str, ...]) -> list[tuple[str, str, str]]:
    wrong = counts * (1 - np.eye(len(counts), dtype=int))
    cells = (divmod(int(cell), len(names)) for cell in np.argsort(-wrong, axis=None, kind="stable")[:_MAX_PAIRS])
    return [(names[row], names[column], f"{wrong[row, column]:,}") for row, column in cells if wrong[row, column]]


def _ranking(ranking: Ranking, name: str) -> Markup:
    kept = np.unique(np.linspace(0, len(ranking.true_positives) - 1, _MAX_POINTS).astype(int))
    plot = Plot(PLOT_SIZE, [[0, 1]], [[0, 1]], "recall", f"Precision for {name}")
    plot.hline(float(ranking.precision[-1]), GREY)
    plot.line(np.append(0, ranking.recall[kept]), ranking.precision[[0, *kept]], BLUE)
    plot.legend(("baseline", GREY, True))
    return inline_svg(plot.drawing, f"Precision–recall curve for {name}")


def _confidence(curve: ConfidenceCurve, min_confidence: float) -> Markup:
    shares, accuracies = 100 * curve.shares, 100 * curve.accuracies
    plot = Plot(
        PLOT_SIZE, [[0, 100]], [accuracies, [100]], "rows answered, most confident first, in %", "Accuracy, in %"
    )
    plot.line(shares[curve.places], accuracies[curve.places], BLUE)
    if min_confidence:
        own = [curve.place_of(min_confidence)]
        plot.dots(shares[own], accuracies[own], ORANGE, 4)
    return inline_svg(plot.drawing, "Accuracy by the fraction of rows answered")


def _residuals(pairs: NDArray[Any], name: str) -> Iterator[Markup]:
    predicted, truth = pairs[:: len(pairs) // _MAX_DOTS | 1].T
    plot = Plot(PLOT_SIZE, [predicted, truth], [predicted, truth], f"predicted {name}", f"True {name}")
    ends = [min(predicted.min(), truth.min()), max(predicted.max(), truth.max())]
    plot.line(ends, ends, GREY, 1, dashed=True)
    plot.dots(predicted, truth, BLUE, 1.7)
    yield inline_svg(plot.drawing, "True against predicted values")
    plot = Plot(PLOT_SIZE, [predicted], [truth - predicted, [0]], f"predicted {name}", "Residual: true − predicted")
    plot.hline(0, GREY)
    plot.dots(predicted, truth - predicted, BLUE, 1.7)
    yield inline_svg(plot.drawing, "Residuals against predicted values")


def _residual_histogram(pairs: NDArray[Any], name: str) -> Markup:
    """Unlike a dot for each sample, it shows no row's value."""
    residuals = pairs[:, 1].astype(np.float64) - pairs[:, 0]
    counts, edges = np.histogram(residuals, _RESIDUAL_BINS)
    shares = 100 * counts / len(residuals)
    plot = Plot(PLOT_SIZE, [edges], [shares, [0]], f"true − predicted {name}", "Percentage of the residuals")
    outline, heights = np.repeat(edges, 2)[1:-1], np.repeat(shares, 2)
    plot.band(outline, np.zeros(len(outline)), heights, PALE_BLUE)
    plot.line(outline, heights, BLUE, 1)
    return inline_svg(plot.drawing, "Histogram of the residuals")


def _forecast(task: Task, curves: NDArray[Any], past: NDArray[Any], size: Point, title: str = "") -> Markup:
    """`curves` are steps × the truth, the baseline and each quantile."""
    assert isinstance(task, Regression)
    past = past[-max(2 * len(curves), 24) :]
    skip = 1 + (len(curves) + len(past)) // _MAX_POINTS
    ahead, before = np.arange(1, len(curves) + 1)[::skip], np.arange(1 - len(past), 1)[::skip]
    curves, past = curves[::skip], past[::skip]
    plot = Plot(size, [before, ahead], [past, curves], "step" if title else "", title, counts=True)
    if task.quantiles:
        plot.band(ahead, curves[:, 2], curves[:, -1], PALE_BLUE)
    plot.line(ahead, curves[:, 1], GREY, 1, dashed=True)
    plot.line(np.append(before, ahead), np.append(past, curves[:, 0]), INK, 1.1)
    plot.line(ahead, task.point(curves[:, 2:]), BLUE)
    if title:
        plot.legend(("true", INK, False), ("forecast", BLUE, False), ("baseline", GREY, True))
    return inline_svg(plot.drawing, title or "A forecast and the true values")


def _plots(charts: ChartData, with_data: bool) -> Iterator[Markup]:
    task, names = charts.task, charts.names
    if charts.ranking and task.decision_threshold is not None:
        yield _ranking(charts.ranking, names[task.positive_class or 0])
    if charts.confidence and isinstance(task, CategoricalTask):
        yield _confidence(charts.confidence, task.min_confidence)
    if charts.curves is not None and with_data:
        joined, size = np.concatenate(list(charts.curves)), (2 * PLOT_SIZE[0] + 24, PLOT_SIZE[1])
        yield _forecast(task, joined, np.empty(0), size, "The latest forecasts, end to end")
    if charts.pairs is not None and len(charts.pairs):
        name = names[0]
        if with_data:
            yield from _residuals(charts.pairs, name)
        else:
            yield _residual_histogram(charts.pairs, name)


def errors_section(report: ReportData) -> ErrorsSection | None:
    """Chart the confusions or residuals of the validation samples. Returns None if there are none."""
    if (charts := report.charts) is None:
        return None
    plots, matrix, confusions = list(_plots(charts, report.with_data)), None, None
    if charts.confusion is None:
        if not plots:
            return None
    elif len(charts.names) <= _MAX_IN_MATRIX:
        matrix = charts.confusion.astype(int).tolist()
    else:
        confusions = _commonest_confusions(charts.confusion, charts.names)
    caption = f"Computed on the {charts.rows:,} validation samples" + (
        "." if charts.task.unit == "row" else f", counted by {charts.task.unit}."
    )
    if report.with_data and charts.pairs is not None and len(charts.pairs) // _MAX_DOTS > 1:
        caption += " The dots are an evenly spaced subsample."
    if charts.confidence and isinstance(charts.task, CategoricalTask) and charts.task.min_confidence:
        caption += f" {answered_text(charts.confidence.at(charts.task.min_confidence))} The dot marks that."
    title = "Residuals" if charts.residuals else "Confusions"
    return ErrorsSection(title, matrix, confusions, plots, caption)


def bracket_share(prediction: str) -> str:
    """Put a class's probability in brackets, since the class may be a number too."""
    return re.sub(r" (\d+%)$", r" (\1)", prediction)


def worst_section(report: ReportData) -> WorstSection | None:
    """Picture the validation samples with the largest error. Returns None if no samples are to be shown."""
    if not report.worst or report.charts is None:
        return None
    task, forecasts = report.charts.task, []
    for sample in report.worst[:_MAX_FORECASTS]:
        if sample.curves is not None:
            past = np.empty(0) if sample.card.past is None else sample.card.past[:, 0]
            forecasts.append((sample, _forecast(task, sample.curves, past, (290, 150))))
    if forecasts:
        return WorstSection(
            forecasts, "tiles", "The true values are black, the forecast blue, and the baseline dashed."
        )
    pictures = [
        (sample, inline_image(sample.card.picture, sample.card.name))
        for sample in report.worst
        if sample.card.picture is not None
    ]
    if pictures and task.pair_legend:
        return WorstSection(pictures, "tiles pairs", task.pair_legend)
    return WorstSection(pictures, "tiles photos")
