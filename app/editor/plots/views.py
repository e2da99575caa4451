"""The two panes under the canvas: the run on the left, and the selected node or chosen samples on the right."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter

from ..document import Document
from ..panels import RowsPage
from ..panels.pane import Pane
from ..trainer import Trainer
from .activations import ActivationsPage, GradientsPage, WeightsPage
from .costs import CostsPage
from .curves import CurvesPage
from .evaluation import EvaluationPage
from .experiment import ExperimentPage
from .runs import ComparePage, RunsPage
from .samples import SamplesPage
from .try_it import TryPage

_ROOMY_WIDTH = 600


class Views(QSplitter):
    room_wanted = Signal()
    experiment: ExperimentPage

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__(Qt.Orientation.Horizontal, handleWidth=1, childrenCollapsible=False)
        self.left, self.right = left, right = Pane(document), Pane(document)
        self.curves, self.evaluation = CurvesPage(document, trainer), EvaluationPage(document, trainer)
        self.try_it, self.runs = TryPage(document, trainer), RunsPage(document, trainer)
        self.costs, self.rows, self.experiment = (
            CostsPage(document, trainer),
            RowsPage(document),
            ExperimentPage(document, trainer),
        )
        self.activations, self.weights = ActivationsPage(document, trainer), WeightsPage(document, trainer)
        self.gradients, self.samples = GradientsPage(document, trainer), SamplesPage(self.evaluation, trainer)
        self.compare = ComparePage(document, self.runs)
        for title, page in {
            "Curves": self.curves,
            "Evaluation": self.evaluation,
            "Try it": self.try_it,
            "Runs": self.runs,
            "Costs": self.costs,
        }.items():
            left.add_page(title, page)
        left.add_page("Rows", self.rows, self.rows.caption)
        left.add_page("Trial", self.experiment)
        for title, page in {
            "Activations": self.activations,
            "Weights": self.weights,
            "Gradients": self.gradients,
            "Samples": self.samples,
            "Compare": self.compare,
        }.items():
            right.add_page(title, page)
        left.offer_page(self.experiment, False)
        right.offer_page(self.compare, False)
        for place, pane in enumerate((left, right)):
            self.addWidget(pane)
            self.setStretchFactor(place, 4 - place)
        self.setSizes([580, 440])

        trainer.cleared.connect(self._leave_rows)
        left.tabs.currentChanged.connect(self._follow_left)
        self.evaluation.samples_wanted.connect(partial(right.show_page, self.samples))
        self.samples.opened.connect(partial(right.show_page, self.activations))
        self.experiment.wanted.connect(partial(left.offer_page, self.experiment))

    def _leave_rows(self) -> None:
        if self.rows.isVisible():
            self.left.show_page(self.curves)

    def _follow_left(self) -> None:
        self.right.offer_page(self.samples, self.left.page is not self.runs, turn=False)
        self.right.offer_page(self.compare, self.left.page is self.runs)
        if self.left.page in (self.evaluation, self.try_it, self.runs):
            self.room_wanted.emit()
            left, right = self.sizes()
            if self.left.page is not self.runs and left < (wanted := min(_ROOMY_WIDTH, left + right - 250)):
                self.setSizes([wanted, left + right - wanted])
