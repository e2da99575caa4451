"""The page for the learning-rate finder and for overfitting one batch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ....nodes.numerals import number_text
from ..charts import Axis, Chart, ChartSpec, Layer, Line, Rule, span_of
from ..state.document import Document
from ..state.experiments import Experiments
from ..widgets.controls import button, label
from ..widgets.layouts import column, row

_PREPARING = "Preparing a copy of the network. New kinds of layers take some seconds the first time."
_TRAINING = "Training a copy of the network. Your run's weights stay as they are."


def experiment_chart(result: Mapping[str, Any]) -> ChartSpec | None:
    """The losses so far: over the learning rate for the finder, and over the steps for one batch."""
    losses, rates = np.array(result.get("losses", ())), result.get("rates")
    if not np.isfinite(losses).any():
        return None
    if not rates:
        # One batch's loss falls by decades, and on a linear axis one spike would hide that.
        log = bool((losses > 0).any() and not (losses < 0).any())
        if log:
            losses = losses.clip(losses[losses > 0].min())
        return ChartSpec(
            "Loss on one batch",
            Axis("Step", (0, max(len(losses), 20)), whole=True),
            Axis("Loss", None if log else span_of(np.append(losses, 0)), log=log),
            [Line(np.arange(len(losses)) + 1, losses, 1.8)],
            subject="batch",
        )
    layers: list[Layer] = [Line(rates, losses, 1.8)]
    if suggested := result.get("suggested"):
        layers.append(Rule(x=suggested, dashed=True, width=1.5, color="validation", label="suggested"))
    return ChartSpec(
        "Learning rate finder",
        Axis("Learning rate", (1e-6, 10), log=True),
        Axis("Loss", span_of(np.minimum(losses, 1.5 * abs(losses[:20].max())))),
        layers,
        subject="rate",
    )


class ExperimentPage(QWidget):
    tab_requested = Signal(bool)

    def __init__(self, document: Document, experiments: Experiments) -> None:
        super().__init__()
        self._document, self._experiments = document, experiments
        self.result: dict[str, Any] = {}
        self.chart, self.verdict = Chart("Losses of the trial"), label("", wrap=True)
        self.use, self.dismiss = button("", self._use, "primary"), button("Close", self._close)
        header = row(None, self.verdict, self.use, self.dismiss, spacing=8, margins=(16, 6))
        header.setStretch(0, 1)
        column(self, header, self.chart).setStretch(1, 1)
        experiments.progressed.connect(self._show)
        document.replaced.connect(self._close)

    def start(self, kind: Literal["rate", "batch"]) -> None:
        if self._document.check_trainable():
            self._experiments.run(kind)
            self._show({"done": 0})
            self.tab_requested.emit(True)

    def _show(self, result: dict[str, Any]) -> None:
        self.result = result
        self.chart.set_source(experiment_chart(result))
        self.verdict.setText(result.get("verdict", _TRAINING if "losses" in result else _PREPARING))
        self.use.setText(f"Use {number_text(result.get('suggested') or 0)}")
        self.use.setVisible(bool(result.get("suggested")))

    def _use(self) -> None:
        self._document.configure(None, {"learning_rate": self.result["suggested"]})
        self._close()

    def _close(self) -> None:
        if self.result and "verdict" not in self.result:
            self._experiments.run(None)
        self.result = {}
        self.tab_requested.emit(False)
