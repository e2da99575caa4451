"""The views under the canvas: the list of activities, and one or two panes with the views of the present one."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from ...worker.messages import Started
from ..state.activities import ACTIVITIES, BUILD, EVALUATE, TRAIN, TRY, Activity
from ..state.document import Document
from ..state.own_runs import has_runs
from ..state.run_session import RunSession
from ..state.run_state import Phase
from ..state.study_controller import StudyController
from ..views.compare import ComparePage
from ..views.costs import CostsPage
from ..views.curves import CurvesPage
from ..views.evaluation.page import EvaluationPage
from ..views.evaluation.samples import SamplesPage
from ..views.experiment import ExperimentPage
from ..views.inspection.activations import ActivationsPage
from ..views.inspection.gradients import GradientsPage
from ..views.inspection.try_it import TryItPage
from ..views.inspection.weights import WeightsPage
from ..views.pane import Pane
from ..views.predicted import PredictedPage
from ..views.problems import ProblemsPage
from ..views.rows import RowsPage
from ..views.runs import RunsPage
from ..views.studies.charts_page import StudyChartsPage
from ..views.studies.page import StudyPage
from ..widgets.icon_button import IconButton
from ..widgets.layouts import row
from ..widgets.toast import Toast
from .activity_bar import ActivityBar

_CHARTED = {"Compare": "Runs", "Charts": "Study"}
"""Views on the right that come and go with one on the left."""


class ViewArea(QWidget):
    """Holds all views, and shows those of the present activity in a left and a right pane."""

    activity_changed = Signal(object)
    experiment: ExperimentPage

    def __init__(self, document: Document, session: RunSession, study_controller: StudyController) -> None:
        super().__init__()
        self._document, self._session = document, session
        self.activity = BUILD
        self._last_titles: dict[Activity, tuple[str, str]] = {}
        """What each activity had in its two panes when the user left it."""
        self._left_shares: dict[Activity, float] = {}
        """Where the user has dragged the line between the panes."""
        self._opened: Started | None = None
        self._awaits_curve = False
        """Whether Try it is up for want of a curve, and not by the user's choice."""

        self.bar = ActivityBar()
        self.left, self.right = Pane(document), Pane(document)
        self.enlarge = IconButton("enlarge", "Enlarge", "quiet", height=24)
        self._splitter = QSplitter(Qt.Orientation.Horizontal, handleWidth=1, childrenCollapsible=False)
        self._splitter.addWidget(self.left)
        self._splitter.addWidget(self.right)
        row(self, self.bar, self._splitter, grow=self._splitter)
        self.toast = Toast(self)
        """For messages while the canvas, which usually shows them, is out of view."""
        self._add_pages(study_controller)
        self._list_pages(None, None)

        self.bar.chosen.connect(self.show_activity)
        self._splitter.splitterMoved.connect(self._keep_share)
        self.left.tab_requested.connect(self.show_view)
        self.right.tab_requested.connect(self.show_view)
        self.left.tabs.currentChanged.connect(self._follow_left)
        document.analyzed.connect(self._count_problems)
        document.replaced.connect(self._start_over)
        session.state.cleared.connect(self._follow_start)
        session.state.changed.connect(self._follow_opening)
        study_controller.switched.connect(
            lambda: self.left.set_page_available(self.study, study_controller.results is not None, switch=False)
        )
        self.evaluation.samples_requested.connect(partial(self.right.show_page, self.samples))
        self.evaluation.answered.connect(self._follow_evaluation)
        self.samples.opened.connect(partial(self.right.show_page, self.activations))
        self.experiment.tab_requested.connect(partial(self.left.set_page_available, self.experiment))
        self.predicted.tab_requested.connect(partial(self.left.set_page_available, self.predicted))

    def _add_pages(self, study_controller: StudyController) -> None:
        document, session, left, right = self._document, self._session, self.left, self.right
        self.curves, self.evaluation = CurvesPage(document, session), EvaluationPage(document, session)
        self.try_it, self.runs = TryItPage(document, session), RunsPage(document, session)
        self.costs, self.rows, self.experiment = (
            CostsPage(document, session),
            RowsPage(document),
            ExperimentPage(document, session.experiments),
        )
        self.activations, self.weights = ActivationsPage(document, session), WeightsPage(document, session)
        self.gradients, self.samples = (
            GradientsPage(document, session),
            SamplesPage(self.evaluation, session.state, session.watch),
        )
        self.compare = ComparePage(document, self.runs)
        self.predicted = PredictedPage(document, session.state, session.job_queue)
        self.study = StudyPage(document, session, study_controller)
        self.charts = StudyChartsPage(study_controller, self.study)
        self.problems = ProblemsPage(document)
        left.add_page("Problems", self.problems)
        left.add_page("Rows", self.rows, self.rows.caption)
        left.add_page("Costs", self.costs)
        left.add_page("Curves", self.curves)
        left.add_page("Experiment", self.experiment)
        left.add_page("Evaluation", self.evaluation)
        left.add_page("Try it", self.try_it)
        left.add_page("Predictions", self.predicted)
        left.add_page("Runs", self.runs)
        left.add_page("Study", self.study)
        right.add_page("Samples", self.samples)
        right.add_page("Activations", self.activations)
        right.add_page("Weights", self.weights)
        right.add_page("Gradients", self.gradients)
        right.add_page("Compare", self.compare)
        right.add_page("Charts", self.charts)
        for page in (self.experiment, self.study, self.predicted):
            left.set_page_available(page, False)

    def show_activity(self, activity: Activity, view: str | None = None) -> None:
        """Show an activity as the user left it, but with `view` in front if one is named."""
        before, self._awaits_curve = self.activity, False
        self._last_titles[before] = self.left.title, self.right.title
        left, right = self._last_titles.get(activity, (None, None))
        self.activity = activity
        if activity is not before:
            # Beside scores and predictions, Activations must show the weights that those come from.
            self._session.watch.show_page("best", activity in (EVALUATE, TRY))
            self.activity_changed.emit(activity)  # The room comes first, so that the pages are laid out only once.
        self._list_pages(view if view in activity.left else left, view if view in activity.right else right)

    def show_view(self, title: str) -> None:
        """Show the view with this title, in the present activity if that has it."""
        title = _CHARTED.get(title, title)
        if title in self.left.pages:
            self.left.set_page_available(self.left.pages[title], True, switch=False)
        self.show_activity(next(one for one in (self.activity, *ACTIVITIES) if title in one.left + one.right), title)

    def show_problems(self) -> None:
        """Show the list of problems, and give it the focus."""
        self.show_view("Problems")
        self.problems.take_focus()

    def show_enlarged(self, enlarged: bool) -> None:
        """Make the button offer to enlarge the views, or to go back."""
        self.enlarge.set_face(*(("shrink", "Back (Esc)") if enlarged else ("enlarge", "Enlarge")))
        self.toast.hide()

    def _list_pages(self, left: str | None, right: str | None) -> None:
        activity = self.activity
        self.bar.mark(activity)
        self.right.setVisible(bool(activity.right))
        self.left.set_tabs(activity.left, left)
        self.right.set_tabs(activity.right, right)
        self._follow_left()
        last = self.right if activity.right else self.left
        if self.enlarge.parentWidget() is not last:
            last.header.addWidget(self.enlarge)
            self.enlarge.show()
            QWidget.setTabOrder(last.save, self.enlarge)
        share = self._left_shares.get(activity, activity.left_share)
        self._splitter.setSizes([round(10_000 * share), round(10_000 * (1 - share))])

    def _keep_share(self) -> None:
        left, right = self._splitter.sizes()
        self._left_shares[self.activity] = left / (left + right)

    def _count_problems(self) -> None:
        analysis = self._document.analysis
        count = len(analysis.problems) if self._document.graph.nodes else 0
        text = "99+" if count > 99 else str(count or "")
        self.bar.show_problems(text, has_errors=bool(analysis.errors))
        index, title = list(self.left.pages).index("Problems"), f"Problems {text}".strip()
        if title != self.left.tabs.tabText(index):
            self.left.tabs.setTabText(index, title)

    def _start_over(self) -> None:
        """Open a graph that has been trained on its curves, and any other on Build."""
        self.show_view("Curves" if has_runs(self._document.path) else "Problems")
        self._last_titles.clear()

    def _follow_start(self) -> None:
        if self._session.state.active and self.activity is BUILD:
            self.show_activity(TRAIN, "Curves")

    def _follow_opening(self) -> None:
        """Show Try it for weights that come from a file, since they have no curve."""
        session = self._session
        if (run := session.state.run) and run.opened and run is not self._opened:
            self._opened = run
            if self.left.page in (self.curves, self.problems) and not session.state.history.last_step:
                self.show_view("Try it")
                self._awaits_curve = True
        elif self._awaits_curve and session.state.phase is Phase.RUNNING:
            self.show_view("Curves")

    def _follow_evaluation(self) -> None:
        """A network with no scores, such as an autoencoder, has no worst samples, and is judged by its pictures."""
        answer = self.evaluation.answer
        if answer and answer.charts is None and self.right.page is self.samples:
            self.right.show_page(self.activations)

    def _follow_left(self) -> None:
        """Show the chart that belongs to Runs or to Study beside it."""
        self._awaits_curve = False
        if self.left.page in (self.runs, self.study):
            self.right.set_tabs(["Compare" if self.left.page is self.runs else "Charts"], None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.toast.arrange()
