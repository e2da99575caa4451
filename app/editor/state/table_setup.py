"""A table while the user sets it up: the choices with their undo history, and what was last found with them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....nodes.library.sources import Series, TableNode
from ...authoring.graphs import stored_settings
from ...authoring.starters.decisions import names_in
from ...authoring.table_setup.choices import FORECAST, INPUT, TARGET, TableChoices, roles_in
from ...authoring.table_setup.survey import TableSurvey, check_survey, survey_table
from ..widgets.dialogs import ask_choice
from .background import Background
from .document import Document
from .starters import Starters


class TableSetup(QObject):
    """Reads a table anew on a thread after each choice. The graph is left alone until the choices are accepted."""

    opened = Signal()
    changed = Signal()
    accepted = Signal()

    def __init__(self, document: Document, starters: Starters) -> None:
        super().__init__(document)
        self._document, self._starters = document, starters
        self.background = Background(self)
        self.close()
        starters.table_found.connect(self.open_file)

    def close(self) -> None:
        """Stop reading, and let go of the table's values."""
        self.background.drop(lambda key: True)
        self.choices = self._at_opening = TableChoices({})
        self.survey = TableSurvey(self.choices, {})
        self.is_reading = False
        self.is_of_graph = False
        """Whether the table is that of the open graph, and not one for a new graph."""
        self.keeps_network = False
        """Whether the open graph's network is the user's own work, which accepting leaves as it is."""
        self._past: list[TableChoices] = []
        self._undone: list[TableChoices] = []
        self._roles: dict[str, str] = {}
        self._once_read: Callable[[], None] | None = None

    def open_file(self, path: Path) -> None:
        """Begin to set up a table for a new graph."""
        self.close()
        self._open(TableChoices(stored_settings(TableNode, {"path": path})))

    @property
    def graph_has_table(self) -> bool:
        """Whether the open graph's data node reads a table."""
        node = self._document.drawn_data_node
        return node is not None and node.type in (TableNode.name, Series.name) and bool(node.settings.get("path"))

    def reopen(self) -> None:
        """Begin to change how the open graph reads its table."""
        node = self._document.drawn_data_node
        if node is None or not self.graph_has_table:
            return
        self.close()
        self.is_of_graph, self.keeps_network = True, not self._starters.is_unedited
        kind = Series if node.type == Series.name else TableNode
        valid = kind.parse_leniently(node.settings).model_fields_set
        settings = {name: value for name, value in node.settings.items() if name in valid}
        task = FORECAST if kind is Series else settings.get("task", "auto")
        self._open(TableChoices(settings | {"task": task}, True, tuple(self._starters.decisions)))

    def _open(self, choices: TableChoices) -> None:
        self._at_opening = choices
        self._read(choices)
        self.opened.emit()

    @property
    def path(self) -> Path:
        """The table's file or folder."""
        return Path(self.choices.settings.get("path", ""))

    @property
    def targets(self) -> list[str]:
        """The columns to predict, as they are chosen or else suggested."""
        return names_in(self.choices.settings, TARGET) or names_in(self.survey.settings, TARGET)

    def role_of(self, column: str) -> str:
        """Return a column's role. One that was just chosen counts before the table has been read with it."""
        return self._roles.get(column.casefold(), INPUT)

    def change(self, change: Callable[[TableChoices], TableChoices]) -> None:
        """Change the choices as one undo step. A suggested target is chosen along, so that it stays as it is shown."""
        shown = self.choices
        if not self.is_reading or self.survey.choices == self.choices:
            guessed = (TARGET, "time", "series") if shown.kind is Series else (TARGET,)
            shown = shown.changed({role: self.survey.settings.get(role) for role in guessed})
        if (choices := change(shown)) != self.choices:
            self._past.append(self.choices)
            self._undone.clear()
            self._read(choices)

    def set_settings(self, changes: Mapping[str, object]) -> None:
        """Change settings of the whole table. One that is None is found. The target is suggested anew."""
        choices = self.choices
        for name, value in changes.items():
            choices = choices.with_setting(name, value)
        self.change(lambda shown: choices)

    def set_setting(self, name: str, value: object) -> None:
        """Change one setting of the whole table."""
        self.set_settings({name: value})

    def set_role(self, columns: Sequence[str], role: str) -> None:
        """Give some columns a role. A date says when a row is by itself, and an hour only with others."""
        infos = [column.info for column in self.survey.columns if column.info.name in columns]
        alone = role == "time" and any(info.type == "date" and not info.is_clock for info in infos)
        self.change(partial(TableChoices.with_role, columns=columns, role=role, alone=alone))

    def set_task(self, task: str) -> None:
        """Choose the task. A forecast is of numbers, so for any other target one is suggested."""
        types = {column.info.type for column in self.survey.columns if column.info.name in self.targets}
        if task == FORECAST and types != {"number"}:
            self.change(lambda shown: shown.with_task(task).changed({TARGET: None}))
        else:
            self.change(partial(TableChoices.with_task, task=task))

    @property
    def can_undo(self) -> bool:
        """Whether a choice has been made that can be taken back."""
        return bool(self._past)

    def undo(self) -> None:
        """Take back the last choice."""
        if self._past:
            self._undone.append(self.choices)
            self._read(self._past.pop())

    def redo(self) -> None:
        """Make the choice again that was last taken back."""
        if self._undone:
            self._past.append(self.choices)
            self._read(self._undone.pop())

    def _read(self, choices: TableChoices) -> None:
        self.choices, self.is_reading, self._once_read = choices, True, None
        self.background.drop(lambda key: True)
        self.background.submit("survey", partial(survey_table, choices), self._take)
        self._announce()

    def _take(self, result: TableSurvey | Exception) -> None:
        if isinstance(result, Exception):
            error = f"The data could not be read ({type(result).__name__}: {result}). Choose another file."
            result = replace(self.survey, choices=self.choices, error=error, report=None)
        self.survey, self.choices = result, result.choices
        self.is_reading = not result.error and result.report is None
        if self.is_reading:
            self.background.submit("check", partial(check_survey, result), self._take)
        self._announce()
        if self._once_read and not self.is_reading:
            self._once_read()

    def _announce(self) -> None:
        if self.survey.choices == self.choices:
            self._roles = roles_in(self.survey.settings)
        else:
            stays = {name: role for name, role in self._roles.items() if role != TARGET}
            self._roles = stays | roles_in({**self.choices.settings, TARGET: self.targets})
        self.changed.emit()

    def accept(self, *, anew: bool = False) -> None:
        """Build the network or change the open graph, once the table is read. With `anew`, any network is replaced."""
        self._once_read = partial(self.accept, anew=anew) if self.is_reading else None
        survey, kind = self.survey, self.choices.kind
        if self.is_reading or survey.error or survey.report is None:
            return
        node = self._document.drawn_data_node
        if not self.is_of_graph or node is None:
            if self._starters.open_for(self.path.stem, kind, survey.settings, survey.report, survey.decisions):
                self.accepted.emit()
            return
        if self.keeps_network and not anew and node.type != kind.name:
            question = "Your network cannot take this task's inputs. Replace it with a new one? Undo brings it back."
            if ask_choice(question, ["Replace the network"], careful=True) is None:
                return
            anew = True
        is_changed = self.choices != self._at_opening
        self.accepted.emit()
        if anew or is_changed:
            self._starters.change_data(kind, survey.settings, survey.report, survey.decisions, anew=anew)
