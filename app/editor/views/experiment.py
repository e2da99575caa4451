"""The page for the learning-rate finder and for overfitting one batch."""

from __future__ import annotations

from typing import Literal

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ....nodes.numerals import number_text
from ...runs.experiments import ExperimentState
from ..charts import Chart
from ..plots.experiment import experiment_chart
from ..state.document import Document
from ..state.experiments import Experiments
from ..widgets.controls import button, label
from ..widgets.layouts import column, row

_PREPARING = "Preparing a copy of the network. New kinds of layers take some seconds the first time."
_TRAINING = "Training a copy of the network. Your run's weights are not changed."


class ExperimentPage(QWidget):
    """Plots an experiment's losses as they come in, and offers the learning rate that it suggests."""

    tab_requested = Signal(bool)
    """Whether the page wants a tab, which it has only from the start of an experiment until it is closed."""

    def __init__(self, document: Document, experiments: Experiments) -> None:
        super().__init__()
        self._document, self._experiments = document, experiments
        self.result: ExperimentState = {}
        self.chart, self.verdict = Chart("Losses of the experiment"), label("", wrap=True)
        self.use, self.dismiss = button("", self._use, "primary"), button("Close", self._close)
        header = row(None, self.verdict, self.use, self.dismiss, spacing=8, margins=(16, 6), grow=self.verdict)
        column(self, header, self.chart, grow=self.chart)
        experiments.progressed.connect(self._show)
        document.replaced.connect(self._close)

    def start(self, kind: Literal["rate", "batch"]) -> None:
        """Start the learning-rate finder or the overfitting of one batch, if the graph can be trained."""
        if self._document.check_trainable():
            self._experiments.run(kind)
            self._show({"done": 0})
            self.tab_requested.emit(True)

    def _show(self, result: ExperimentState) -> None:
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
