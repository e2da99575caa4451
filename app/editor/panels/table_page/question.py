"""The question at the top of the page: what to predict, as what, and for a forecast how far ahead."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from .....nodes.library.sources import Series
from .....nodes.numerals import counted
from .....nodes.runtime.schema import column_names
from .....nodes.runtime.series.clock import step_text
from .....nodes.runtime.wording import listed
from ....authoring.starters.decisions import names_in
from ....authoring.table_setup.choices import FORECAST, TARGET
from ....authoring.table_setup.survey import TableSurvey
from ...state.table_setup import TableSetup
from ...widgets.containers import DynamicBox
from ...widgets.controls import button, label
from ...widgets.layouts import Part, column, row
from ...widgets.text import menu_text
from .fields import CONTROL_HEIGHT, EntryField, Picker

_TASKS = {"classify": "classes", "regress": "a number", "multilabel": "several labels", FORECAST: "a forecast"}
_FORECAST_OFFER = (
    "The rows have dates. Forecast the target's future values from its past ones, instead of predicting each row on "
    "its own"
)
_OTHERS_SHOWN, _NAME_LENGTH = 3, 18


def _task_of(setup: TableSetup) -> str:
    """Return the task that is chosen or, once the table is checked, the one that its target calls for."""
    task, survey = setup.choices.settings.get("task", "auto"), setup.survey
    if task != "auto" or survey.settings.get("task"):
        return str(survey.settings["task"] if task == "auto" else task)
    if survey.report and survey.report.schema:
        return "regress" if survey.report.schema.targets[0].number else "classify"
    types = {column.info.type for column in survey.columns if column.info.name in setup.targets}
    return {"number": "regress", "category": "classify"}.get(types.pop(), "") if types else ""


def plan_text(survey: TableSurvey) -> str:
    """Say what a checked table will be trained to do, and on how much."""
    if survey.report is None or survey.report.schema is None:
        return ""
    schema, parts = survey.report.schema, survey.report.rows
    held = f"{parts['training']:,} for training and {parts['validation']:,} for validation"
    if timeline := schema.timeline:
        ahead, back = (step_text(timeline.clock, steps) for steps in (timeline.horizon, timeline.past))
        return f"Forecasts {ahead} ahead, looking back {back}. Windows: {held}."
    first = schema.targets[0]
    what = "a number" if first.number else "several labels"
    if len(schema.targets) > 1:
        what = counted(len(schema.targets), "target")
    elif first.labels:
        what = f"one of {len(first.labels.classes):,} classes"
    return f"Predicts {what} from {counted(len(column_names(schema.inputs)), 'column')}. Rows: {held}."


class Question(QWidget):
    """The target with the other candidates, the task, and a forecast's time and horizon."""

    def __init__(self, setup: TableSetup) -> None:
        super().__init__()
        self._setup = setup
        self.target = Picker("Target", self._choose_target, 220)
        self.target.setProperty("role", "changed")
        self.task = Picker("Task", setup.set_task, 132)
        self.forecast = button("Forecast it", partial(setup.set_task, FORECAST), "raised", _FORECAST_OFFER)
        self.time = Picker("Time", self._choose_time, 150)
        self.horizon, self.past = (
            EntryField(Series.declared()[name], partial(setup.set_setting, name), title)
            for name, title in (("horizon", "Steps ahead"), ("past", "Steps back"))
        )
        self._series, self.others = QWidget(), DynamicBox()
        for part in (self.forecast, self.others):
            part.setFixedHeight(CONTROL_HEIGHT)
        self.others.setMinimumWidth(1)  # Long names must not widen the window.
        for field in (self.horizon, self.past):
            field.setMaximumWidth(92)
        row(self._series, self._titled("Time", self.time), self.horizon, self.past, spacing=10)
        answers = self._titled("Column", self.target), self._titled("As", self.task)
        layout = row(self, *answers, self.forecast, self._series, self.others, None, spacing=10)
        for part in (self.forecast, self.others):
            layout.setAlignment(part, Qt.AlignmentFlag.AlignBottom)

    @staticmethod
    def _titled(title: str, part: QWidget) -> Part:
        return column(None, label(title, "caption"), part, spacing=3)

    def _choose_target(self, name: str) -> None:
        self._setup.set_role([name], TARGET)

    def _choose_time(self, name: str) -> None:
        self._setup.set_role([name], "time")

    def _other_targets(self, names: list[str]) -> list[Part]:
        links = [
            button(
                menu_text(name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 1]}…"),
                partial(self._choose_target, name),
                "link",
                f"Predict {name}",
            )
            for name in names
        ]
        return [row(None, label("This is a guess. Or:", "muted"), *links, spacing=4)] if links else []

    def refresh(self) -> None:
        """Show the present answers."""
        setup, survey = self._setup, self._setup.survey
        names = {column.info.name: column.info.name for column in survey.columns}
        is_series = setup.choices.kind is Series
        self.setEnabled(bool(names))
        self.target.offer(names, setup.targets[0] if len(setup.targets) == 1 else "", listed(setup.targets, 3))
        self.task.offer(_TASKS, _task_of(setup))
        self.forecast.setVisible(survey.may_be_series and not is_series)
        is_guess = TARGET not in setup.choices.settings and not is_series
        others = list(survey.likely_targets[1 : 1 + _OTHERS_SHOWN]) if is_guess else []
        self.others.show_for(others, partial(self._other_targets, others))
        self._series.setVisible(is_series)
        if is_series:
            times = names_in(setup.choices.settings, "time") or names_in(survey.settings, "time")
            self.time.offer(names, times[0] if len(times) == 1 else "", " + ".join(times))
            timeline = survey.report.schema.timeline if survey.report and survey.report.schema else None
            for name, field in (("horizon", self.horizon), ("past", self.past)):
                field.show_value(setup.choices.settings.get(name), f"{getattr(timeline, name):,}" if timeline else "")
