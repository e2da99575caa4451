"""The Curves tab: any loss or metric of the run, and the way back to its checkpoints."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QWidget

from ....engine.errors import GradwireError
from ...runs.run_folder import RunFolder
from ...worker import messages
from ..charts import Hit
from ..plots.curve_chart import CurveChart, RunCurve
from ..state.document import Document
from ..state.rewind import Rewinder
from ..state.run_session import RunSession
from ..state.run_state import Phase
from ..widgets.controls import button
from ..widgets.layouts import column
from .curve_controls import CurveControls

_EACH = "Each loss"


class CurvesPage(QWidget):
    """Plots the run's curves as they come in, and rewinds the run.

    Rewinding takes two steps, so that no stray click does it: the Rewind button or the context menu, then a step.
    """

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__()
        self._document, self._session = document, session
        self.chart, self.rewinder = CurveChart(), Rewinder(document, session)
        self.rewind = button("Rewind…", None, "link", "Go back to an earlier step, with its weights and graph")
        self.rewind.setCheckable(True)
        self.undo = button("Undo rewind", document.history.undo, "link", "Return to the run as it was before")
        self.controls = CurveControls(self.chart, self.rewind, self.undo)
        column(self, 4, self.controls, self.chart, grow=self.chart)
        self._escape = QShortcut(QKeySequence(Qt.Key.Key_Escape), self.chart, self._stop_choosing)
        self._escape.setContext(Qt.ShortcutContext.WidgetShortcut)
        self._escape.setEnabled(False)
        self.controls.names.activated.connect(self._draw)
        self.rewind.toggled.connect(self._set_choosing)
        self.rewinder.changed.connect(self._show_buttons)
        self.chart.clicked.connect(self._choose_step)
        self.chart.menu_opening.connect(self._add_to_menu)
        session.state.cleared.connect(self._clear)
        session.state.received.connect(self._on_event)
        document.analyzed.connect(self._show_hint)
        self._clear()

    def _show_hint(self) -> None:
        first = "Build a network on the canvas, and press"
        if self._document.graph.nodes:
            first = "Fix the graph's problems, and press" if self._document.analysis.errors else "Press"
        can_resume = self._session.own_runs.left_off
        rest = "Resume to continue, or Train to start again" if can_resume else "Train to see the loss fall"
        hint = f"{first} {rest}."
        if self._session.state.phase is Phase.OPENING:
            hint = ""
        elif self._session.state.run and self._session.state.run.opened:
            hint = "A model keeps no curves. Press Resume to train it further."
        self.chart.hint.setText(hint)

    def save_table(self, path: Path) -> None:
        """Write all of the run's curves, with a row for each step."""
        history, run = self._session.state.history, self._session.state.run
        # The log knows where each epoch ends, and the window's curves only where each report does.
        with suppress(GradwireError):
            if run and run.folder and (logged := RunFolder(run.folder).history()).last_step >= history.last_step:
                history = logged
        history.save(path)

    def hideEvent(self, event: QHideEvent) -> None:
        self._stop_choosing()

    def _clear(self) -> None:
        self.chart.run = object()
        self._stop_choosing()
        self._show_hint()
        self._draw()

    def _on_event(self, event: messages.Event) -> None:
        if isinstance(
            event, messages.Opening | messages.Started | messages.Progress | messages.Edited | messages.Ended
        ):
            self._draw()
        if isinstance(event, messages.Ended | messages.Failed):
            self._show_hint()

    def _curves(self, parts: list[str]) -> list[RunCurve]:
        history, run, name = self._session.state.history, self._session.state.run, self.controls.name
        if name == _EACH:
            losses = {part.removesuffix(" loss"): history.training[part] for part in parts}
            return [RunCurve(title, history, losses[title], place, noisy=True) for place, title in enumerate(losses)]
        curves = []
        for earlier, own in [("", history), *([run.parent] if run and run.parent else [])]:
            if name in own.training:
                curves.append(RunCurve(earlier or "training", own, own.training[name], "accent", True, bool(earlier)))
            if name in own.validation:
                series = own.validation[name]
                curves.append(RunCurve(earlier or "validation", own, series, "validation", dimmed=bool(earlier)))
        return curves

    def _draw(self) -> None:
        plan, history = self._session.state.plan, self._session.state.history
        parts = [name for name in history.training if name != "loss"]
        if history.last_step:
            first = ["loss", _EACH] if parts else ["loss"]
            # Where losses take turns or pull against each other, their sum says little.
            if plan and (plan.stages or plan.headline == "loss"):
                first.reverse()
            self.controls.set_names([*first, *history.names[1:]])
        self.controls.setVisible(bool(history.last_step) or self.rewinder.can_undo)
        stages = [stage for stage in plan.stages if stage[0] <= history.last_step] if plan else []
        self.chart.curves, self.chart.marks = self._curves(parts), [*stages, *history.marks]
        self.chart.checkpoints = [one.step for one in self.rewinder.checkpoints()] if self.rewind.isChecked() else ()
        self._show_buttons()
        self.chart.redraw()

    def _show_buttons(self) -> None:
        """Once the branch has trained, rewinding again is the likelier wish. The Edit menu can still undo."""
        run = self._session.state.run
        offers_undo = self.rewinder.can_undo and self._session.state.progress is None and not self.rewind.isChecked()
        self.undo.setVisible(offers_undo)
        self.rewind.setVisible(bool(run and run.folder) and not offers_undo)

    def _set_choosing(self, choosing: bool) -> None:
        self.rewind.setText("Cancel" if choosing else "Rewind…")
        self._escape.setEnabled(choosing)
        if choosing:
            self.rewinder.checkpoints(fresh=True)
            self.chart.setFocus()
        self._draw()

    def _stop_choosing(self) -> None:
        self.rewind.setChecked(False)

    def _choose_step(self, hit: Hit) -> None:
        if self.rewind.isChecked():
            self._stop_choosing()
            self.rewinder.rewind(self.chart.step_at(hit.x))

    def _add_to_menu(self, menu: QMenu, hit: Hit | None) -> None:
        if hit and (point := self.rewinder.nearest(self.chart.step_at(hit.x))):
            menu.addAction(f"Rewind to step {point.step:,}", partial(self.rewinder.rewind, point.step))
        if points := self.rewinder.checkpoints():  # For the keyboard, which points at no step.
            steps = menu.addMenu("Checkpoints")
            for one in reversed(points):
                steps.addAction(f"Rewind to step {one.step:,}", partial(self.rewinder.rewind, one.step))
