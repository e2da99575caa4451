"""The reliability diagram: how often what is predicted comes true."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ....engine.metrics.calibration import BINS, CalibrationPoint, expected_error
from ...evaluation.chart_data import ChartData
from ...formatting import count_text
from ..charts import Axis, Bars, ChartLayer, ChartSpec, Line, PointLabels, Points, percent_text
from ..charts.spec import fixed_percent_text
from .threshold_curves import UNIT_SPAN

_WITH_COUNTS = -0.095, UNIT_SPAN[1]
"""The vertical span, with a strip below 0 for the bins' counts."""


def _describe(points: list[CalibrationPoint], unit: str, index: int) -> str:
    point = points[index]
    if point.bin is None:
        lines = [f"Quantile p{100 * point.stated:g}, on {point.count:,} values"]
        lines.append(f"At or below it: {fixed_percent_text(point.observed)}")
    else:
        first, last = 100 * point.bin // BINS, 100 * (point.bin + 1) // BINS
        lines = [f"{unit.capitalize()} from {first} to {last} %: {point.count:,}"]
        lines += [f"Predicted: {fixed_percent_text(point.stated)}", f"Observed: {fixed_percent_text(point.observed)}"]
    return "\n".join([*lines, f"95% interval {fixed_percent_text(point.low)} to {fixed_percent_text(point.high)}"])


def _table(points: list[CalibrationPoint], stated: str) -> Iterator[list[object]]:
    yield [stated.lower(), "observed", "low", "high", "count"]
    for point in points:
        yield [*(round(share, 7) for share in (point.stated, point.observed, point.low, point.high)), point.count]


def _bins(points: list[CalibrationPoint], unit: str) -> list[ChartLayer]:
    """How the rows are spread over the bins, as bars and as numbers."""
    middles = [((point.bin or 0) + 0.5) / BINS for point in points]
    counts = np.array([point.count for point in points])
    texts = [f"{count:,}" if count < 10_000 else count_text(count) for count in counts.tolist()]
    shares = counts / counts.sum()
    name, describe = f"{unit} in each bin", partial(_describe, points, unit)
    return [
        PointLabels(middles, [_WITH_COUNTS[0] / 2] * len(points), texts, size=10, color="muted", name=name),
        Bars(middles, shares, thickness=0.92 / BINS, name=name, color="muted", opacity=0.22, describe=describe),
    ]


def calibration_chart(charts: ChartData, index: int | None) -> ChartSpec:
    """Describe the reliability diagram of the class, label or column `index`, or by default of all together."""
    points, task = charts.calibration, charts.task
    titles = task.calibration_titles(charts.names, index)
    unit = titles.binned
    xs, ys = [point.stated for point in points], [point.observed for point in points]
    interval = [point.low for point in points], [point.high for point in points]
    layers: list[ChartLayer] = [
        *(_bins(points, unit) if unit else ()),
        Line([0, 1], [0, 1], 1, dashed=True, name="calibrated", color="faint", pickable=False),
        Line(xs, ys, 1.2, name="model", opacity=0.6, pickable=False),
        Points(xs, ys, 7, interval=interval, name="model", describe=partial(_describe, points, unit)),
    ]
    return ChartSpec(
        f"Calibration of {titles.subject}, with 95% intervals",
        Axis(titles.stated, UNIT_SPAN, text=percent_text),
        Axis(titles.observed, _WITH_COUNTS if unit else UNIT_SPAN, text=percent_text),
        layers,
        caption=f"Calibration error {fixed_percent_text(expected_error(points))}" if unit else "With 95% intervals",
        subject=("calibration", task.name, titles.subject),
        table=partial(_table, points, titles.stated),
    )
