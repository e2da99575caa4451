"""A study as charts: curves with their spread, score against size, folds, and paired differences.

Each function gets the results and the number of the selected candidate, and gives None while there is nothing to
draw. A layer's `key` holds the candidate's number for each of its points, so that a click can select it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.metrics.estimates import Estimate
from ....engine.metrics.table import metric_named
from ....nodes.numerals import number_text
from ...formatting import capitalized, count_text, metric_text, metric_title
from ...studies.results import Candidate, StudyResults
from ..charts import Axis, Band, ChartLayer, ChartSpec, Color, Line, Points, Rule, Span, percent_text, span_of
from .setting_text import setting_text

MAX_DRAWN = 200
_MAX_COLORED, _MAX_POINTS = 5, 120


def _score_axis(results: StudyResults, title: str, span: Span | None = None) -> Axis:
    return Axis(capitalized(title), span, text=percent_text if metric_named(results.metric).in_percent else None)


def candidate_text(results: StudyResults, candidate: Candidate) -> str:
    """Return a candidate's number, score and settings, a line each."""
    score = f"{metric_title(results.metric)} {metric_text(results.metric, candidate.score)}"
    lines = [f"Trial {candidate.number + 1}: {score}"]
    for address, value in candidate.settings.items():
        lines.append(f"{address.removeprefix('training.')} = {setting_text(value)}")
    return "\n".join(lines)


def mean_curve(candidate: Candidate) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Return fractions of the run, and at each the mean and standard deviation over the trials that got so far."""
    curves = [np.array(trial.curve, float).T for trial in candidate.trials if trial.curve]
    shares = np.unique(np.concatenate([curve[0] for curve in curves])) if curves else np.zeros(0)
    shares = shares[np.unique(np.linspace(0, len(shares) - 1, min(len(shares), _MAX_POINTS)).round().astype(int))]
    resampled = [np.interp(shares, curve[0], curve[1], left=np.nan, right=np.nan) for curve in curves]
    scores = np.ma.masked_invalid(resampled or [[]])
    return shares, scores.mean(axis=0).filled(np.nan), scores.std(axis=0, ddof=1).filled(0)


def _curve_name(results: StudyResults, number: int) -> str:
    if results.is_cross_validation:
        return "mean of the folds"
    return ("with", "without")[number] if results.is_ablation else f"trial {number + 1}"


def curves_chart(results: StudyResults, chosen: int | None) -> ChartSpec | None:
    """Describe the validation curves. The selected and the best are coloured, in a band of one standard deviation."""
    everyone = {one.number: one for one in results.candidates() if any(trial.curve for trial in one.trials)}
    leading = [] if results.is_ablation else [chosen, *(one.number for one in results.ranking())]
    order = [number for number in dict.fromkeys([*leading, *everyone]) if number is not None and number in everyone]
    if not order:
        return None
    colored: list[ChartLayer] = []
    others: list[ChartLayer] = []
    late = []
    for place, number in enumerate(order[:MAX_DRAWN]):
        shares, mean, spread = mean_curve(everyone[number])
        numbers, name = [number] * len(shares), _curve_name(results, number)
        if place >= _MAX_COLORED:
            text = candidate_text(results, everyone[number])
            line = Line(shares, mean, 1, name="others", color="muted", opacity=0.3, key=numbers, describe=_always(text))
            others.append(line)
            continue
        if spread.any():
            low, high = mean - spread, mean + spread
            colored.append(Band(shares, low, high, name=name, color=place, opacity=0.18, key=numbers))
        width = 2 if number == chosen or results.is_ablation else 1.2
        colored.append(Line(shares, mean, width, name=name, color=place, key=numbers))
        # The first validations would take up the scale, and the late differences are what matters.
        late += [(mean - spread)[len(mean) // 8 :], (mean + spread)[len(mean) // 8 :]]
    title = f"validation {metric_title(results.metric)}"
    return ChartSpec(
        f"{capitalized(title)} over training",
        Axis("Fraction of the run", (0, 1), text=percent_text),
        _score_axis(results, title, span_of(np.concatenate(late))),
        [*others, *colored],
    )


def size_chart(results: StudyResults, chosen: int | None) -> ChartSpec | None:
    """Describe score against number of parameters. The dashed line is the Pareto front."""
    if not (ranked := results.ranking()):
        return None
    xs = np.array([max(one.best.parameters or 1, 1) for one in ranked])
    ys, spreads = np.array([one.score or 0.0 for one in ranked]), np.array([one.deviation or 0.0 for one in ranked])
    merits = metric_named(results.metric).sign * ys
    order = np.lexsort((-merits, xs))
    front = order[np.unique(np.maximum.accumulate(merits[order]), return_index=True)[1]]

    def points(places: list[int], size: float, color: Color) -> Points:
        return Points(
            xs[places],
            ys[places],
            size,
            interval=((ys - spreads)[places], (ys + spreads)[places]),
            labels=[f"trial {ranked[place].number + 1}" for place in places],
            color=color,
            key=[ranked[place].number for place in places],
            describe=lambda index: (
                f"{candidate_text(results, ranked[places[index]])}\n{xs[places[index]]:,} parameters"
            ),
        )

    return ChartSpec(
        "Score vs. size",
        Axis("Parameters", (xs.min() / 1.25, xs.max() * 1.25), log=True, text=count_text),
        _score_axis(results, f"{results.part_title} {metric_title(results.metric)}"),
        [
            Line(xs[front], ys[front], 1, dashed=True, name="best for their size", color="muted", pickable=False),
            points([place for place, one in enumerate(ranked) if one.number != chosen], 7, "accent"),
            points([place for place, one in enumerate(ranked) if one.number == chosen], 10, "validation"),
        ],
    )


def _level(span: Span, value: float, interval: Sequence[float] | None, name: str) -> list[ChartLayer]:
    """A line across the chart, in the band of its interval."""
    line = Line(span, [value, value], 1.2, name=name)
    if not interval:
        return [line]
    return [Band(span, [interval[0]] * 2, [interval[1]] * 2, name="95% interval", opacity=0.2), line]


def folds_chart(results: StudyResults, chosen: int | None) -> ChartSpec | None:
    """Describe each fold's score with its interval, over the overall score and the baseline."""
    finished = (trial for trial in results.trials if trial.state == "finished")
    found = {trial.fold or 0: estimate for trial in finished if (estimate := Estimate.within(trial.scores))}
    if not found:
        return None
    span = 0.5, results.repeats + 0.5
    layers: list[ChartLayer] = []
    if overall := results.estimate(results.candidates()[0]):
        layers += _level(span, overall.score, overall.interval, "all folds")
        if overall.baseline is not None:
            layers.append(Line(span, [overall.baseline] * 2, 1.2, dashed=True, name="baseline", color="muted"))
    low, high = np.array([one.interval or (one.score, one.score) for one in found.values()]).T
    scores = [one.score for one in found.values()]
    layers.append(Points(list(found), scores, 7, interval=(low, high), name="fold", color="validation"))
    title = metric_title(results.metric)
    x_axis, y_axis = Axis("Fold", span, whole=True), _score_axis(results, title)
    return ChartSpec(f"{capitalized(title)} by fold", x_axis, y_axis, layers)


def differences_chart(results: StudyResults, chosen: int | None) -> ChartSpec | None:
    """Describe an ablation as a dot for each pair of runs, over the mean difference and its interval."""
    if (found := results.comparison()) is None:
        return None
    ys = np.array([one - other for one, other in results.paired_scores()])
    span = 0.5, len(ys) + 0.5
    low, high = found["interval"]
    margin = 0.15 * (high - low)  # Or the band would fill the chart.
    in_percent = metric_named(results.metric).in_percent
    in_points = (lambda share: f"{number_text(100 * share)} points") if in_percent else None
    return ChartSpec(
        f"{capitalized(results.part_title)} {metric_title(results.metric)}: difference (with − without)",
        Axis("Pair of runs", span, whole=True),
        Axis("With − without", span_of(np.append(ys, [0, low - margin, high + margin])), text=in_points),
        [
            Rule(y=0, dashed=True, color="muted"),
            *_level(span, found["difference"], (low, high), "mean"),
            Points(np.arange(len(ys)) + 1, ys, 7, name="pair", color="validation"),
        ],
    )


def _always(text: str) -> Callable[[int], str]:
    return lambda index: text
