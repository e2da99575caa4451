"""The Evaluation tab's chart, and the gestures that choose samples and set the threshold in it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QMenu

from .....engine.metrics.confidence import ConfidenceCurve
from .....nodes.runtime.tasks.categorical import CategoricalTask
from ....evaluation.chart_data import ALL_SAMPLES, ChartData, Selection
from ....worker import messages
from ...charts import Chart, ChartSpec, Hit, Span, Viewport
from ...plots.calibration import calibration_chart
from ...plots.confidence import confidence_chart, favoured_class_note
from ...plots.confusion import confusion_chart
from ...plots.forecast import forecast_chart
from ...plots.residuals import residuals_chart
from ...plots.threshold_curves import ThresholdCurve
from .sample_previews import SamplePreviews

CONFUSION, CLASSES, ROC, PRECISION = "Confusion matrix", "By class", "ROC", "Precision–recall"
FORECAST, RESIDUALS, CALIBRATION, IMPORTANCE = "Forecast", "Residuals", "Calibration", "Permutation importance"
CONFIDENCE, SIMPLER = "Confidence", "Simpler models"

_ARROWS = {Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1), Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0)}


def _around(span: Span | None, place: int) -> Span | None:
    """The span, moved as little as brings the cell at this place into it."""
    if span is None:
        return None
    shift = min(place - 0.5 - span[0], 0) or max(place + 0.5 - span[1], 0)
    return span[0] + shift, span[1] + shift


class EvaluationChart(Chart):
    """Shows the confusion matrix, ROC or precision–recall curve, calibration, confidence, residuals or forecast."""

    selected = Signal(object)
    """The `Selection` of samples that the user wants listed."""
    threshold_chosen = Signal(str, float)
    """The loss's setting that the dot stands for, and its new value."""

    def __init__(self, send: Callable[[messages.PreviewSamples], None]) -> None:
        super().__init__("Evaluation chart")
        self.previews = SamplePreviews(send)
        self.charts: ChartData | None = None
        self.view = ""
        self.selection = ALL_SAMPLES
        self.is_adjustable = False
        """Whether the threshold may be set."""
        self._index: int | None = None
        self._held: float | None = None
        """The threshold that is being dragged, or that the worker has yet to confirm."""
        self._is_dragging = False
        self.previews.arrived.connect(self.refresh_tooltip)
        self.hovered.connect(lambda hit: self.previews.request(self._selection_at(hit)))
        self.clicked.connect(self._select_at)
        self.dragged.connect(self._drag_to)
        self.dropped.connect(self._drop_at)
        self.drag_cancelled.connect(self._cancel_drag)
        self.menu_opening.connect(self._add_threshold_action)

    def show_answer(self, answer: messages.Evaluated | None, view: str, selection: Selection) -> None:
        """Draw one view of the worker's evaluation, with the selection marked."""
        charts = answer.charts if answer else None
        if charts is not self.charts:
            self.previews.set_evaluation(answer)
            self._held = self._held if self._is_dragging else None
        if view != self.view:
            self._held = None
        self.charts, self.view, self.selection = charts, view, selection
        self._index = answer.request.index if answer else None
        has_dot = bool(self._confidence or (self.curve and self._has_threshold))
        self.is_adjustable = bool(answer and answer.request.part == "validation" and has_dot)
        self.set_source(self._spec if charts else None, "This curve needs rows of both this class and other classes.")

    def select(self, selection: Selection) -> None:
        """Mark a selection of samples, bring it into view, and send `selected`."""
        if selection.cell and self.renderer:
            truth, predicted = selection.cell
            self.renderer.zoom = _around(self.zoom[0], predicted), _around(self.zoom[1], truth)
        self.selection = selection
        self.redraw()
        self.selected.emit(selection)

    @property
    def _has_threshold(self) -> bool:
        return self.charts is not None and self.charts.task.decision_threshold is not None

    @property
    def curve(self) -> ThresholdCurve | None:
        """The ROC or precision–recall curve, while one is shown."""
        ranking = self.charts.ranking if self.charts and self.view in (ROC, PRECISION) else None
        return ThresholdCurve(ranking, self.view == ROC) if ranking else None

    @property
    def _confidence(self) -> ConfidenceCurve | None:
        return self.charts.confidence if self.charts and self.view == CONFIDENCE else None

    @property
    def _threshold(self) -> float:
        """The value that the dot stands for: the minimum confidence on its own curve, and else the threshold."""
        task = self.charts.task if self.charts else None
        assert isinstance(task, CategoricalTask)
        if self._held is not None:
            return self._held
        return task.min_confidence if self._confidence else task.threshold

    def _spec(self, viewport: Viewport) -> ChartSpec | None:
        charts, index = self.charts, self._index
        assert charts is not None
        if self.view == CONFUSION:
            return confusion_chart(charts, self.selection.cell, self.previews.samples)
        if self.view == RESIDUALS:
            return residuals_chart(charts, index or 0, self.selection.row, self.previews.samples)
        if self.view == FORECAST and charts.forecast:
            return forecast_chart(charts.forecast, viewport)
        if self.view == CALIBRATION:
            return calibration_chart(charts, index)
        if confidence := self._confidence:
            note = favoured_class_note(charts.task, charts.names)
            return confidence_chart(confidence, self._threshold, self.is_adjustable, note)
        if curve := self.curve:
            positive = charts.task.positive_class
            name = charts.names[(index or 0) if positive is None else positive]
            return curve.chart(name, self._threshold if self._has_threshold else None, self.is_adjustable)
        return None

    def _selection_at(self, hit: Hit | None) -> Selection | None:
        if hit is None or hit.layer is None or self.charts is None:
            return None
        if self.view == CONFUSION:
            return Selection(cell=hit.cell)
        if self.view == RESIDUALS and self.charts.residuals:
            return Selection(row=int(self.charts.residuals.rows[hit.index]))
        return None

    def _select_at(self, hit: Hit) -> None:
        """A second click on the same thing, or one on nothing, lists all samples again."""
        selection = self._selection_at(hit)
        if selection and selection != self.selection:
            self.select(selection)
        elif self.view in (CONFUSION, RESIDUALS) and self.selection != ALL_SAMPLES:
            self.select(ALL_SAMPLES)

    def _nearest_threshold(self, x: float, y: float) -> float:
        if confidence := self._confidence:
            places = confidence.places
            return float(confidence.thresholds[places[np.abs(confidence.shares[places] - x).argmin()]])
        curve = self.curve
        assert curve is not None
        (xs, ys), pointer = curve.points, self.coords.pixel(x, y)
        distances = np.hypot(self.coords.x_pixels(xs[1:]) - pointer.x(), self.coords.y_pixels(ys[1:]) - pointer.y())
        return curve.threshold_at(int(distances.argmin()))

    def _next_threshold(self, move: int) -> float:
        """The threshold one point further along the curve. To the right, it is lower."""
        if confidence := self._confidence:
            places = confidence.places
            at = int(np.searchsorted(places, confidence.place_of(self._threshold), "right")) - 1
            return float(confidence.thresholds[places[np.clip(at - move, 0, len(places) - 1)]])
        curve = self.curve
        assert curve is not None
        return curve.threshold_at(curve.place_of(self._threshold) + move)

    def _drag_to(self, x: float, y: float) -> None:
        if self.is_adjustable:
            self._held, self._is_dragging = self._nearest_threshold(x, y), True
            self.redraw()

    def _drop_at(self, x: float, y: float) -> None:
        self._is_dragging = False
        if self.is_adjustable:
            self._choose_threshold(self._nearest_threshold(x, y))

    def _choose_threshold(self, threshold: float) -> None:
        self._held = threshold
        self.redraw()
        self.threshold_chosen.emit("min_confidence" if self._confidence else "threshold", threshold)

    def _cancel_drag(self) -> None:
        self._is_dragging = False
        self.restore_threshold()

    def restore_threshold(self) -> None:
        """Put the dot back to the run's own threshold."""
        self._held = None
        self.redraw()

    def _add_threshold_action(self, menu: QMenu, hit: Hit | None) -> None:
        if hit and self.is_adjustable:
            menu.addAction("Set the threshold here", partial(self._drop_at, hit.x, hit.y))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        move = _ARROWS.get(Qt.Key(event.key()))
        if move and self.charts and self.view == CONFUSION:
            truth, predicted = self.selection.cell or (-move[0], -move[1])
            count = len(self.charts.names)
            self.select(Selection(cell=((truth + move[0]) % count, (predicted + move[1]) % count)))
        elif move and self.is_adjustable:
            self._choose_threshold(self._next_threshold(sum(move)))
        else:
            super().keyPressEvent(event)
