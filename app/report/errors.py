"""The sections on where the network errs: confusions, residuals and forecasts, and the worst samples."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.heads import Head
from ...engine.metrics.roc_auc import Ranking
from ..evaluation.chart_data import ChartData, SamplePrediction
from ..figures.drawing import INK, Point
from ..figures.plots import BLUE, GREY, PALE_BLUE, Plot
from ..figures.text_metrics import elided
from .curves import PLOT_SIZE
from .markup import Content, Markup, aside, drawn, picture, section, table, tag
from .report_data import ReportData

_MOST_IN_MATRIX, _MOST_PAIRS = 20, 12
_MOST_DOTS, _MOST_POINTS, _MOST_FORECASTS = 500, 400, 6
_RESIDUAL_BINS = 20
_MOST_FACTS, _LONGEST_FACT = 16, 300


def _matrix(counts: NDArray[Any], names: tuple[str, ...]) -> Markup:
    """A cell's shade is its share of its row, so that rare classes count as much as common ones."""

    def cell(row: int, column: int) -> Markup:
        count = int(counts[row, column])
        share, tint = count / max(counts[row].sum(), 1), "20 99 207" if row == column else "214 84 0"
        style = f"background: rgb({tint} / {0.06 + 0.5 * share**0.6:.2f})"
        return tag("td", f"{count:,}", style=style) if count else tag("td", "·", kind="aside")

    places, upright = range(len(names)), len(names) > 4 and max(map(len, names)) > 3
    titles = (tag("th", tag("span", elided(name, 1, 11)), scope="col", kind="upright" * upright) for name in names)
    rows = (
        tag(
            "tr",
            tag("th", elided(names[row], 1, 14), scope="row"),
            (cell(row, column) for column in places),
            tag("td", f"{counts[row, row] / total:.0%}" if (total := counts[row].sum()) else "–", kind="aside"),
        )
        for row in places
    )
    head = tag("tr", tag("th", "true ↓ predicted →", kind="aside"), titles, tag("th", "recall", kind="aside"))
    return tag("div", tag("table", head, rows, kind="matrix"), kind="wide")


def _confusions(counts: NDArray[Any], names: tuple[str, ...]) -> Markup:
    """Of too many classes for a matrix, the commonest."""
    wrong = counts * (1 - np.eye(len(counts), dtype=int))
    cells = (divmod(int(cell), len(names)) for cell in np.argsort(-wrong, axis=None, kind="stable")[:_MOST_PAIRS])
    rows = [(names[row], names[column], f"{wrong[row, column]:,}") for row, column in cells if wrong[row, column]]
    return table(["True", "Predicted", "Count"], rows, left=2) if rows else aside("No class is taken for another.")


def _ranking(ranking: Ranking, name: str) -> Markup:
    kept = np.unique(np.linspace(0, len(ranking.hits) - 1, _MOST_POINTS).astype(int))
    plot = Plot(PLOT_SIZE, [[0, 1]], [[0, 1]], "recall", f"Precision for {name}")
    plot.level(float(ranking.precision[-1]), GREY)
    plot.line(np.append(0, ranking.recall[kept]), ranking.precision[[0, *kept]], BLUE)
    plot.key(("baseline", GREY, True))
    return drawn(plot.drawing, f"Precision by recall for {name}")


def _residuals(pairs: NDArray[Any], name: str) -> Iterator[Markup]:
    predicted, truth = pairs[:: len(pairs) // _MOST_DOTS | 1].T
    plot = Plot(PLOT_SIZE, [predicted, truth], [predicted, truth], f"predicted {name}", f"True {name}")
    ends = [min(predicted.min(), truth.min()), max(predicted.max(), truth.max())]
    plot.line(ends, ends, GREY, 1, dashed=True)
    plot.dots(predicted, truth, BLUE, 1.7)
    yield drawn(plot.drawing, "True by predicted values")
    plot = Plot(PLOT_SIZE, [predicted], [truth - predicted, [0]], f"predicted {name}", "Residual: true − predicted")
    plot.level(0, GREY)
    plot.dots(predicted, truth - predicted, BLUE, 1.7)
    yield drawn(plot.drawing, "Residuals by predicted values")


def _residual_histogram(pairs: NDArray[Any], name: str) -> Markup:
    """Unlike a dot for each sample, it shows no row's value."""
    residuals = pairs[:, 1].astype(np.float64) - pairs[:, 0]
    counts, edges = np.histogram(residuals, _RESIDUAL_BINS)
    shares = 100 * counts / len(residuals)
    plot = Plot(PLOT_SIZE, [edges], [shares, [0]], f"true − predicted {name}", "Share of the residuals, in %")
    outline, heights = np.repeat(edges, 2)[1:-1], np.repeat(shares, 2)
    plot.band(outline, np.zeros(len(outline)), heights, PALE_BLUE)
    plot.line(outline, heights, BLUE, 1)
    return drawn(plot.drawing, "Histogram of the residuals")


def _forecast(head: Head, curves: NDArray[Any], past: NDArray[Any], size: Point, title: str = "") -> Markup:
    """`curves` are steps × the truth, the baseline and each quantile."""
    past = past[-max(2 * len(curves), 24) :]
    skip = 1 + (len(curves) + len(past)) // _MOST_POINTS
    ahead, before = np.arange(1, len(curves) + 1)[::skip], np.arange(1 - len(past), 1)[::skip]
    curves, past = curves[::skip], past[::skip]
    plot = Plot(size, [before, ahead], [past, curves], "step" * bool(title), title, counts=True)
    if head.quantiles:
        plot.band(ahead, curves[:, 2], curves[:, -1], PALE_BLUE)
    plot.line(ahead, curves[:, 1], GREY, 1, dashed=True)
    plot.line(np.append(before, ahead), np.append(past, curves[:, 0]), INK, 1.1)
    plot.line(ahead, head.point(curves[:, 2:]), BLUE)
    if title:
        plot.key(("true", INK, False), ("forecast", BLUE, False), ("baseline", GREY, True))
    return drawn(plot.drawing, title or "A forecast beside the truth")


def _parts(charts: ChartData, with_data: bool) -> Iterator[Markup]:
    head, names = charts.head, charts.names
    if charts.confusion is not None:
        yield (_matrix if len(names) <= _MOST_IN_MATRIX else _confusions)(charts.confusion, names)
    if charts.ranking and (len(names) == 2 or head.several):
        yield _ranking(charts.ranking, names[0 if head.several else head.positive])
    if charts.curves is not None and with_data:
        laid, size = np.concatenate(list(charts.curves)), (2 * PLOT_SIZE[0] + 24, PLOT_SIZE[1])
        yield _forecast(head, laid, np.empty(0), size, "The latest forecasts, end to end")
    if charts.pairs is not None and len(charts.pairs):
        name = next(iter(head.columns), "")
        if with_data:
            yield from _residuals(charts.pairs, name)
        else:
            yield _residual_histogram(charts.pairs, name)


def errors_section(report_data: ReportData) -> Content:
    if (charts := report_data.charts) is None or not (parts := list(_parts(charts, report_data.with_data))):
        return None
    told = f"Of the {charts.rows:,} validation samples" + ", counted by pixel" * charts.head.pixels
    thinned = report_data.with_data and charts.pairs is not None and len(charts.pairs) // _MOST_DOTS > 1
    title = "Residuals" if charts.head.kind == "numbers" else "Confusions"
    return section(
        title, tag("div", parts, kind="plots"), aside(f"{told}." + " The dots are an even selection." * thinned)
    )


def _facts(verdict: SamplePrediction) -> Content:
    facts = list(verdict.card.facts.items())
    shown: list[Content] = [
        [tag("span", f"{name} ", kind="aside"), value[:_LONGEST_FACT] + "…" * (len(value) > _LONGEST_FACT)]
        for name, value in facts[:_MOST_FACTS]
    ]
    return [[tag("span", fact, kind="fact"), " "] for fact in shown], "…" * (len(facts) > _MOST_FACTS)


def _said(verdict: SamplePrediction) -> Markup:
    """A class's probability goes in brackets, since the class may be a number too."""
    text = re.sub(r" (\d+%)$", r" (\1)", verdict.prediction)
    return tag("span", text, kind="wrong" * bool(verdict.truth and not verdict.right))


def _tile(shown: Markup, verdict: SamplePrediction) -> Markup:
    lines: list[Content] = (
        [["true ", tag("b", verdict.truth)], ["predicted ", _said(verdict)]] if verdict.truth else [verdict.prediction]
    )
    name: list[Content] = [[part, Markup("<wbr>")] for part in re.split("(?<=/)", verdict.card.name)]
    caption = [*(tag("div", line) for line in lines), tag("div", name, kind="aside")]
    return tag("figure", shown, tag("figcaption", caption))


def worst_section(report_data: ReportData) -> Content:
    if not report_data.worst or report_data.charts is None:
        return None
    head, told = report_data.charts.head, "The validation samples with the largest error."
    forecasts = [
        _tile(
            _forecast(head, one.curves, np.empty(0) if one.card.past is None else one.card.past[:, 0], (290, 150)), one
        )
        for one in report_data.worst[:_MOST_FORECASTS]
        if one.curves is not None
    ]
    pictures = [
        _tile(picture(one.card.picture, one.card.name), one)
        for one in report_data.worst
        if one.card.picture is not None
    ]
    if forecasts:
        shown = tag("div", forecasts, kind="tiles")
        told += " The truth is black, the forecast blue, and the baseline dashed."
    elif pictures:
        shown = tag("div", pictures, kind="tiles pairs" if head.pixels else "tiles photos")
        told += " The true mask is on the left, and the predicted one on the right." * head.pixels
    else:
        rows = [(one.card.name, one.truth, _said(one), _facts(one)) for one in report_data.worst]
        shown = tag("div", table(["Sample", "True", "Predicted", "Inputs"], rows, left=4), kind="samples")
    return section("Worst samples", shown, aside(told))
