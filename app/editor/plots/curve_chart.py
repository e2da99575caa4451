"""Curves over a run, with its edits marked."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.metrics.table import metric_named
from ....nodes.numerals import number_text
from ...formatting import curve_title, metric_text
from ...runs.curve import CurveData
from ...runs.history import Axis as XUnit
from ...runs.history import History
from ..charts import (
    Axis,
    Chart,
    ChartLayer,
    ChartSpec,
    Color,
    Line,
    Rule,
    Span,
    TipLine,
    Viewport,
    percent_text,
    span_of,
)
from ..charts.table import table_float

_POINTS = 220
_MAX_MARKS, _MAX_MARKERS = 200, 12
_X_TITLES = {"step": "Step", "epoch": "Epoch", "seconds": "Seconds of training"}


@dataclass(frozen=True)
class RunCurve:
    """One logged series of a run. A `dimmed` one belongs to the run that this one branched from."""

    title: str
    history: History
    series: CurveData
    color: Color
    noisy: bool = False
    """Whether it has a value for each step, and is drawn smoothed."""
    dimmed: bool = False


@dataclass(frozen=True)
class Trace:
    """The points that are drawn of a curve, either `raw` or smoothed."""

    curve: RunCurve
    xs: NDArray[Any]
    ys: NDArray[Any]
    raw: bool


def _in_view(traces: Sequence[Trace]) -> NDArray[Any]:
    """The values that the axis must hold."""
    # The raw curve's dips would squeeze the trend, but its spikes must stay in view.
    live = [trace.ys.max(keepdims=True) if trace.raw else trace.ys for trace in traces if not trace.curve.dimmed]
    reach = 10 * np.abs(np.concatenate(live)).max() if live else math.inf
    # An old curve that diverged would flatten the new one.
    return np.concatenate([*live, *(trace.ys[np.abs(trace.ys) <= reach] for trace in traces if trace.curve.dimmed)])


def _line(trace: Trace, ys: NDArray[Any]) -> Line:
    curve = trace.curve
    if trace.raw or curve.dimmed:
        opacity = 0.27 if trace.raw else 0.37
        return Line(trace.xs, ys, width=1, name=curve.title, color=curve.color, opacity=opacity)
    return Line(trace.xs, ys, width=1.8, markers=len(ys) <= _MAX_MARKERS, name=curve.title, color=curve.color)


class CurveChart(Chart):
    """A chart of losses or metrics over training. Call `redraw` after changing its attributes.

    Only the few hundred points that can be told apart are drawn.
    """

    def __init__(self) -> None:
        super().__init__("Curves")
        self.curves: Sequence[RunCurve] = ()
        self.marks: Sequence[tuple[int, str]] = ()
        self.name = "loss"
        self.x_unit: XUnit = "step"
        self.logarithmic, self.window_steps = True, 25
        self.run: object = None
        """Anything that stands for the run. The zoom lasts until this changes."""
        self.checkpoints: Sequence[int] = ()
        """The steps on offer while the user is choosing one to rewind to."""
        self.traces: list[Trace] = []
        self.setMinimumSize(200, 100)
        self.set_source(self._describe)

    def step_at(self, x: float) -> float:
        """Return the first curve's step at a value of the x axis."""
        return self.curves[0].history.step_at(self.x_unit, x)

    def _x_of(self, step: float) -> float:
        return float(self.curves[0].history.along(self.x_unit, step))

    def _edited_steps(self, curve: RunCurve) -> list[int]:
        """The marks are the first run's, and include the starts of its stages."""
        marks = self.marks if curve.history is self.curves[0].history else ()
        return [step for step, _ in (*marks, *curve.history.marks)]

    def _trace(self, span: Span, width: int) -> Iterator[Trace]:
        for curve in self.curves:
            series, history = curve.series, curve.history
            if not series:
                continue
            first, last = (history.step_at(self.x_unit, end) for end in span)
            if curve.noisy and not curve.dimmed:
                steps, ys = series.peaks(max(width // 3, 1), first, last)
                yield Trace(curve, history.along(self.x_unit, steps), ys, raw=True)
            if curve.noisy:
                # Less than the steps between two points of the line would show as flicker, not as detail.
                window = max(self.window_steps, int((min(last, series.steps[-1]) - first) / _POINTS))
                steps, ys = series.smoothed(_POINTS, window, first, last, self._edited_steps(curve))
            else:
                steps, ys = series.peaks(max(width // 2, 1), first, last)
            yield Trace(curve, history.along(self.x_unit, steps), ys, raw=False)

    @property
    def _metric(self) -> str:
        """The curve's metric, without the name of the loss that may precede it."""
        return self.name.rpartition(" ")[2]

    def _value_axis(self, shown: NDArray[Any]) -> Axis:
        title = curve_title(self.name)
        if self.logarithmic and self.name.endswith("loss") and shown.min() >= 0 and shown.max() > 0:
            floor = max(shown[shown > 0].min() / 100, 1e-30)
            low, high = span_of(np.log10(shown.clip(floor, 1e300)))
            return Axis(f"{title} (log scale)", (10**low, 10 ** min(high, 305)), log=True, titled_on_screen=False)
        text = percent_text if metric_named(self._metric).in_percent else None
        return Axis(title, span_of(shown), text=text, titled_on_screen=False)

    def _describe(self, viewport: Viewport) -> ChartSpec | None:
        logged = [curve for curve in self.curves if curve.series]
        ends = [float(curve.history.along(self.x_unit, curve.series.steps[-1])) for curve in logged]
        whole = 0.0, max([*ends, 10.0 if self.x_unit == "step" else 1e-3]) * 1.01
        self.traces = [trace for trace in self._trace(viewport.x_span or whole, viewport.width) if len(trace.ys)]
        if not self.traces:
            return None
        switched_on = [trace for trace in self.traces if trace.curve.title not in self.hidden_series]
        y_axis = self._value_axis(_in_view(switched_on or self.traces))
        assert y_axis.span is not None
        layers: list[ChartLayer] = []
        for trace in sorted(self.traces, key=lambda trace: (not trace.raw, not trace.curve.dimmed)):
            # A loss of exactly 0 runs out of a log axis at the bottom.
            layers.append(_line(trace, np.where(trace.ys > 0, trace.ys, y_axis.span[0]) if y_axis.log else trace.ys))
        for step, mark_text in self.marks[-_MAX_MARKS:]:
            layers.append(Rule(x=self._x_of(step), dashed=True, label=mark_text, color="muted", opacity=0.7))
        layers += [Rule(x=self._x_of(step), color="accent", opacity=0.45) for step in self.checkpoints]
        text = (lambda seconds: f"{number_text(seconds, 6)} s") if self.x_unit == "seconds" else None
        return ChartSpec(
            f"{curve_title(self.name)} over training",
            Axis(_X_TITLES[self.x_unit], whole, text=text, whole=self.x_unit == "step", titled_on_screen=False),
            y_axis,
            layers,
            caption="Click a checkpoint." if self.checkpoints else "",
            subject=(self.run, self.name, self.x_unit, y_axis.log),
            shared_x=True,
            readout=self._readout,
            follows_zoom=True,
            table=partial(self._table, self.curves),
        )

    def _readout(self, x: float) -> list[TipLine]:
        step = self.step_at(x)
        lines = [TipLine(f"Step {max(step, 0):,.0f}")]
        for curve in self.curves:
            own_step = curve.history.step_at(self.x_unit, x)
            if not curve.series or curve.title in self.hidden_series or own_step > curve.history.last_step + 1:
                continue
            if curve.dimmed and curve.noisy:
                continue
            window = self.window_steps if curve.noisy else 1
            index = np.array([curve.series.nearest(own_step)])
            value = curve.series.means_at(index, window, self._edited_steps(curve))[0]
            lines.append(TipLine(f"{curve.title}  {metric_text(self._metric, value)}", curve.color))
        if self.checkpoints:
            lines.append(TipLine(f"Click to rewind to step {min(self.checkpoints, key=lambda one: abs(one - step)):,}"))
        return lines

    def _table(self, curves: Sequence[RunCurve]) -> Iterator[Sequence[object]]:
        """Every value as it was logged, without smoothing."""
        yield "series", "step", "epoch", "seconds", curve_title(self.name)
        for curve in curves:
            if curve.title in self.hidden_series:
                continue
            name = f"{curve.title}, {'training' if curve.noisy else 'validation'}" if curve.dimmed else curve.title
            steps, history = curve.series.steps, curve.history
            columns = steps, history.along("epoch", steps), history.along("seconds", steps), curve.series.values
            for step, epoch, seconds, value in np.column_stack(columns).tolist():
                yield name, int(step), round(epoch, 4), round(seconds, 4), table_float(value)
