"""The loss curves, and the headline metric on validation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QWidget

# isort: split
import pyqtgraph  # After PySide6, or it may choose another Qt binding.

from ...api.worker import messages
from ..panels.pane import Pane
from ..panels.widgets import Legend, label, row
from ..theme import color, font
from ..trainer import Trainer
from ..wording import METRIC_TITLES, capitalized
from .axes import even_ticks
from .series import Points, Series

_SMALLEST_LOSS = 1e-12


def _log_ticks(low: float, high: float) -> list[float]:
    """Round values between two powers of ten, about five of them."""
    decades = range(math.floor(low), math.ceil(high) + 1)
    for factors in (
        np.arange(1, 10, 0.1),
        np.arange(1, 10, 0.5),
        range(1, 10),
        (1, 1.5, 2, 3, 5, 7),
        (1, 2, 5),
        (1, 3),
        (1,),
    ):
        ticks = [decade + math.log10(factor) for decade in decades for factor in factors]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= 6:
            return ticks
    return ticks[:: math.ceil(len(ticks) / 6)]


class CurvesPanel(Pane):
    def __init__(self, trainer: Trainer) -> None:
        super().__init__()
        self._trainer = trainer
        self.plot = pyqtgraph.PlotWidget(background=color("panel"), enableMenu=False)
        self.plot.hideButtons()
        self.plot.setMouseEnabled(False, False)
        self.plot.disableAutoRange()
        self.plot.getPlotItem().setContentsMargins(4, 10, 18, 4)
        for side in ("left", "bottom"):
            axis = self.plot.getAxis(side)
            axis.setPen(color("panel"))
            axis.setTickPen(color("line"))
            axis.setTextPen(color("muted"))
            axis.setStyle(tickFont=font(11), tickLength=0, tickTextOffset=6, hideOverlappingLabels=False)
            axis.setZValue(-1000)
        self.plot.getAxis("left").setWidth(54)
        self.plot.getAxis("left").setGrid(200)
        self.raw = self._curve(color("accent", 70), 1)
        self.training = self._curve(color("accent"), 2)
        self.validation = self._curve(color("validation"), 2)
        self._dots = [
            pyqtgraph.ScatterPlotItem(size=6, pen=None, brush=color(tint)) for tint in ("accent", "validation")
        ]
        for dots in self._dots:
            self.plot.addItem(dots)

        hint = label("Press Train to see the loss fall.", "muted")
        hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.page = QStackedWidget()
        self.page.addWidget(hint)
        self.page.addWidget(self.plot)
        self._legend = Legend("training", "accent"), Legend("validation", "validation")
        legends = QWidget()
        row(legends, None, *self._legend, 8)
        for title in ("Loss", "Score"):
            self.add_page(title, self.page, legends)
        self.tabs.currentChanged.connect(self._draw)
        trainer.cleared.connect(self._clear)
        trainer.received.connect(self._take)
        trainer.changed.connect(self._draw_if_new)
        self._clear()

    def _curve(self, tint: Any, width: int) -> Any:
        # Wide antialiased lines are very slow on noisy data, so the raw curve is thin and the others are short.
        curve = pyqtgraph.PlotCurveItem(pen=pyqtgraph.mkPen(tint, width=width), antialias=width > 1)
        self.plot.addItem(curve)
        return curve

    def _clear(self) -> None:
        self.losses, self.validation_losses, self.scores = Series(), Series(), Series()
        self._as_share = True
        self.tabs.setTabText(1, "Score")
        self.tabs.setTabVisible(1, True)
        self._draw()

    def _take(self, event: messages.Event) -> None:
        if isinstance(event, messages.Progress):
            self.losses.extend(event.step, event.losses)
        elif isinstance(event, messages.Validated):
            self.validation_losses.extend(event.step, [event.metrics["loss"]])
            name = self._trainer.run.headline if self._trainer.run else "loss"
            if event.metrics[name] is not None:
                self.scores.extend(event.step, [event.metrics[name]])
            self._as_share = name.endswith("accuracy")
            self.tabs.setTabText(1, capitalized(METRIC_TITLES[name]))
            self.tabs.setTabVisible(1, name != "loss")
        else:
            return
        self._stale = True

    def _draw_if_new(self) -> None:
        if self._stale:
            self._draw()

    def _draw(self) -> None:
        self._stale = False
        self.page.setCurrentIndex(int(len(self.losses) > 0))
        losses = self.tabs.currentIndex() == 0
        self._legend[0].setVisible(losses)
        if not self.losses or self.tabs.currentIndex() > 1:
            return
        nothing: Points = np.empty(0), np.empty(0)
        held = self.validation_losses if losses else self.scores
        points = (
            [self.losses.peaks(self.plot.width() // 2), self.losses.smoothed(160)] if losses else [nothing, nothing]
        )
        points.append(held.peaks(100))
        if losses:
            points = [(steps, np.log10(np.maximum(values, _SMALLEST_LOSS))) for steps, values in points]
        for curve, (steps, values) in zip((self.raw, self.training, self.validation), points, strict=True):
            curve.setData(steps, values)
        for dots, (steps, values) in zip(self._dots, points[1:], strict=True):
            dots.setData(*((steps, values) if len(steps) <= 12 else nothing))

        # The raw curve's dips would squeeze the trend, but its spikes must stay in view.
        trend = np.concatenate([points[1][1], points[2][1]])
        low, high = (float(trend.min()), float(np.append(trend, points[0][1]).max())) if trend.size else (0.0, 1.0)
        margin = max((high - low) * 0.1, 0.03 if losses else abs(high) * 0.005 + 1e-12)
        last = max(float(self.losses.steps[-1]), 10.0)
        self.plot.setRange(xRange=(0, last * 1.01), yRange=(low - margin, high + margin), padding=0)
        self._set_ticks("bottom", [(tick, f"{tick:,.0f}") for tick in even_ticks(0, last)])
        if losses:
            self._set_ticks("left", [(tick, f"{10**tick:.3g}") for tick in _log_ticks(low - margin, high + margin)])
        else:
            ticks = even_ticks(low - margin, min(high + margin, 1.0) if self._as_share else high + margin)
            self._set_ticks(
                "left", [(tick, f"{100 * tick:.4g} %" if self._as_share else f"{tick:.4g}") for tick in ticks]
            )

    def _set_ticks(self, side: str, ticks: Sequence[tuple[float, str]]) -> None:
        self.plot.getAxis(side).setTicks([ticks])
