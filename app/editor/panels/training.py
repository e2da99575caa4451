"""The inspector's Training tab: the settings, and the run's results."""

from __future__ import annotations

from PySide6.QtGui import QShowEvent

from ....engine.metrics.scores import Scores
from ....engine.metrics.table import METRICS, Metrics
from ....nodes.declaration import TrainingSettings
from ...formatting import capitalized, metric_text, metric_title
from ..state.document import Document
from ..state.run_state import RunState
from ..views.problem_cards import ProblemList
from ..widgets.containers import DynamicBox, KeyValueList, ScrollPage
from ..widgets.controls import label, paragraph
from ..widgets.layouts import Part
from .form import SettingsForm


def _facts(scores: Scores | None) -> dict[str, str]:
    known: Metrics = dict(scores or {})
    facts = {capitalized(metric_title(name)): metric_text(name, known[name]) for name in METRICS if name in known}
    for head, own in known.get("heads", {}).items():
        name = next(name for name in ("accuracy", "rmse", "loss") if name in own)
        facts[f"{head}, {metric_title(name)}"] = metric_text(name, own[name])
    return facts


class TrainingPanel(ScrollPage):
    """The inspector's Training tab: the training settings, and the scores and folder of the run."""

    def __init__(self, document: Document, state: RunState) -> None:
        super().__init__()
        self._document, self._state = document, state
        self.form = SettingsForm(document, None, TrainingSettings, folds={})
        self._problems, self.validation, self._test, self._run = (
            ProblemList(),
            KeyValueList(),
            KeyValueList(),
            DynamicBox(),
        )
        self.fill(self._problems, self.form, self.validation, self._test, self._run)
        document.analyzed.connect(self._show_settings)
        state.changed.connect(self._show_run)
        self._show_run()

    def showEvent(self, event: QShowEvent) -> None:
        self._show_settings()
        super().showEvent(event)

    def _show_settings(self) -> None:
        if self.isVisible():
            self.form.refresh()
            self._hide_unused()
            problems = self._document.analysis.problems_at.get(None, ())
            self._problems.show_problems(
                self._document, [one for one in problems if one.message.startswith("Training:")]
            )

    def _hide_unused(self) -> None:
        """Hide the settings that the optimisers and the schedule do not read, unless they are set or varied."""
        document, form = self._document, self.form
        own = {node.learning.optimizer for node in document.analysis.nodes.values()}
        unused = TrainingSettings.parse_leniently(document.graph.training).unused(own)
        for name, field in form.fields.items():
            shown = name not in unused or not form.resets[name].isHidden() or f"training.{name}" in document.varied
            for part in (field, form.titles[name]):
                part.setVisible(shown)

    def _show_run(self) -> None:
        run, result, error = self._state.run, self._state.result, self._state.error
        step, validation = (result["best_step"], result["validation"]) if result else (0, None)
        self.validation.show_facts(f"Validation, best at step {step:,}", _facts(validation))
        self._test.show_facts("Test, same weights", _facts(result.get("test") if result else None))

        def parts() -> list[Part]:
            lines = [f"On {run.device}. {run.device_note}"] if run else []
            lines += [f"Saved in {run.folder}"] if run and run.folder else []
            lines += [run.start] if run and run.start else []
            labels = [paragraph(line) for line in lines]
            labels += [label(error, "warning", wrap=True)] if error else []
            return [label("Run", "section"), *labels] if labels else []

        self._run.show_for((run, error), parts)
