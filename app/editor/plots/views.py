"""The two panes under the canvas: the run on the left, and the selected node or chosen samples on the right."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter

from ...api.worker.messages import Started
from ..document import Document
from ..panels import RowsPage
from ..panels.pane import Pane
from ..panels.problems_page import ProblemsPage
from ..studies.chart_page import ChartsPage
from ..studies.conductor import Conductor
from ..studies.page import StudyPage
from ..trainer import Phase, Trainer
from .activations import ActivationsPage, GradientsPage, WeightsPage
from .costs import CostsPage
from .curves import CurvesPage
from .evaluation import EvaluationPage
from .experiment import ExperimentPage
from .predicted import PredictedPage
from .runs import ComparePage, RunsPage
from .samples import SamplesPage
from .try_it import TryPage

_ROOMY_WIDTH = 600
_NARROW, _LEAST_WIDTH = 980, 780
_NARROW_TABS = 'QTabBar[role="pane"]::tab { font-weight: normal; }'
_WIDE_TABS = 'QTabBar[role="pane"]::tab { padding-left: 4px; padding-right: 4px; }'


class Views(QSplitter):
    room_wanted = Signal()
    experiment: ExperimentPage

    def __init__(self, document: Document, trainer: Trainer, conductor: Conductor) -> None:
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
        self.predicted = PredictedPage(document, trainer)
        self.study = StudyPage(document, trainer, conductor)
        self.charts = ChartsPage(conductor, self.study)
        for title, page in {
            "Curves": self.curves,
            "Evaluation": self.evaluation,
            "Try it": self.try_it,
            "Runs": self.runs,
            "Costs": self.costs,
        }.items():
            left.add_page(title, page)
        self.problems, self._problems_tab = ProblemsPage(document), left.tabs.count()
        left.add_page("Problems", self.problems)
        left.add_page("Rows", self.rows, self.rows.caption)
        left.add_page("Trial", self.experiment)
        left.add_page("Study", self.study)
        left.add_page("Predicted", self.predicted)
        for title, page in {
            "Activations": self.activations,
            "Weights": self.weights,
            "Gradients": self.gradients,
            "Samples": self.samples,
            "Compare": self.compare,
            "Charts": self.charts,
        }.items():
            right.add_page(title, page)
        for page in (self.experiment, self.study, self.predicted):
            left.offer_page(page, False)
        for page in (self.compare, self.charts):
            right.offer_page(page, False)
        for place, pane in enumerate((left, right)):
            self.addWidget(pane)
            self.setStretchFactor(place, 4 - place)
        self.setSizes([580, 440])

        self._document = document
        self._opened: Started | None = None
        self._awaits_curve = False
        """Whether Try it is up for want of a curve, and not by the user's choice."""
        document.analyzed.connect(self._count_problems)
        conductor.turned.connect(lambda: left.offer_page(self.study, conductor.standings is not None, turn=False))
        trainer.cleared.connect(self._leave_rows)
        document.replaced.connect(self._leave_runs)
        trainer.changed.connect(lambda: self._follow_opening(trainer))
        left.tabs.currentChanged.connect(self._follow_left)
        self.evaluation.samples_wanted.connect(partial(right.show_page, self.samples))
        self.samples.opened.connect(partial(right.show_page, self.activations))
        self.experiment.wanted.connect(partial(left.offer_page, self.experiment))
        self.predicted.wanted.connect(partial(left.offer_page, self.predicted))

    def minimumSizeHint(self) -> QSize:
        """While the tabs are wide, it counts on their closing up."""
        hint = super().minimumSizeHint()
        return hint if self.right.styleSheet() else hint.boundedTo(QSize(_LEAST_WIDTH, hint.height()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Lighter tabs let both bars fit in a window that is 1280 wide."""
        looks = (_NARROW_TABS, _NARROW_TABS) if self.width() < _NARROW else (_WIDE_TABS, "")
        for pane, look in zip((self.left, self.right), looks, strict=True):
            if pane.styleSheet() != look:
                pane.setStyleSheet(look)
                pane.space_tabs()
        super().resizeEvent(event)

    def show_problems(self) -> None:
        """Turn to the list of problems, and give it the focus."""
        self.left.show_page(self.problems)
        self.room_wanted.emit()
        self.problems.take_focus()

    def _count_problems(self) -> None:
        count = len(self._document.analysis.problems) if self._document.graph.nodes else 0
        title = "Problems" + f" {count if count < 100 else '99+'}" * bool(count)
        if title != self.left.tabs.tabText(self._problems_tab):
            self.left.tabs.setTabText(self._problems_tab, title)

    def _leave_rows(self) -> None:
        if self.rows.isVisible():
            self.left.show_page(self.curves)

    def _leave_runs(self) -> None:
        """Those that were being compared belong to the graph before."""
        if self.left.page is self.runs:
            self.left.show_page(self.curves)

    def _follow_opening(self, trainer: Trainer) -> None:
        """Weights that come from a file have no curve to show."""
        if (run := trainer.run) and run.opened and run is not self._opened:
            self._opened = run
            if self.left.page is self.curves and not trainer.history.last_step:
                self.left.show_page(self.try_it)
                self._awaits_curve = True
        elif self._awaits_curve and trainer.phase is Phase.RUNNING:
            self.left.show_page(self.curves)

    def _follow_left(self) -> None:
        self._awaits_curve = False
        self.right.offer_page(self.samples, self.left.page not in (self.runs, self.study), turn=False)
        self.right.offer_page(self.compare, self.left.page is self.runs)
        self.right.offer_page(self.charts, self.left.page is self.study)
        if self.left.page not in (self.curves, self.rows, self.experiment):
            self.room_wanted.emit()
            left, right = self.sizes()
            if self.left.page not in (self.runs, self.study) and left < (
                wanted := min(_ROOMY_WIDTH, left + right - 250)
            ):
                self.setSizes([wanted, left + right - wanted])
