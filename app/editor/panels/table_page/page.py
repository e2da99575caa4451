"""The page itself, which lays its parts out and takes Enter, Escape and undo."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QComboBox, QFrame, QLineEdit, QProgressBar

from .....nodes.numerals import counted
from ...state.table_setup import TableSetup
from ...widgets.containers import ScrollPage
from ...widgets.controls import ElidedLabel, LineEdit, announce, button, label
from ...widgets.full_page import FullPage
from ...widgets.layouts import column, row
from ...widgets.shortcuts import ENTER_KEYS
from .column import ColumnCard, RelatedColumns
from .fields import CONTROL_HEIGHT, EntryField
from .grid import RowGrid
from .notices import NoticeList
from .question import Question, plan_text
from .reading import ReadingBar

_SIDE_WIDTH = 312


class TablePage(FullPage):
    """Shows a table's rows, and asks what to predict. Enter accepts what it shows."""

    def __init__(self, setup: TableSetup) -> None:
        super().__init__("Table")
        self.setup = setup
        self.question, self.reading, self.grid = Question(setup), ReadingBar(setup), RowGrid(setup)
        self.column, self.related = ColumnCard(setup, self.grid), RelatedColumns(setup, self.grid)
        self._fields = self.reading.fields | {"horizon": self.question.horizon, "past": self.question.past}
        self.notices = NoticeList(setup, self._fields)
        self.caption, self.plan = ElidedLabel(Qt.AlignmentFlag.AlignRight), ElidedLabel()
        self.progress = QProgressBar(textVisible=False, maximum=1000)
        self.progress.setFixedWidth(140)
        self.progress.setAccessibleName("Progress")
        self.search = LineEdit(placeholderText="Find a column")
        self.search.setFixedHeight(CONTROL_HEIGHT)
        self.search.setMaximumWidth(_SIDE_WIDTH - 32)
        self.search.setAccessibleName("Find a column")
        self.cancel = button("Cancel", self.leave, tip="Leave the graph as it is (Escape)")
        self.anew = button("Build a new network", partial(setup.accept, anew=True), tip="Undo restores your network")
        self.accept = button("", setup.accept, "primary", "Accept what this page shows (Enter)")
        for one in (self.cancel, self.anew, self.reading.more, self.question.forecast):
            one.setAutoDefault(True)  # So that Enter presses it.
        self._lay_out()
        self._connect()
        self._refresh()

    def _lay_out(self) -> None:
        top, strip, foot, side = QFrame(), QFrame(), QFrame(), ScrollPage()
        for part, name in ((top, "page_bar"), (strip, "page_bar"), (foot, "page_foot"), (side, "page_side")):
            part.setObjectName(name)
        heading = row(None, label("What do you want to predict?", "question"), self.caption, spacing=16)
        answers = row(None, self.question, self.search, spacing=10, grow=self.question)
        answers.setAlignment(self.search, Qt.AlignmentFlag.AlignBottom)
        column(top, heading, answers, spacing=6, margins=(16, 10))
        column(strip, self.reading, margins=(16, 8))
        side.setFixedWidth(_SIDE_WIDTH)
        side.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        side.fill(self.column, self.notices, self.related, margins=(16, 12))
        row(foot, self.progress, self.plan, self.cancel, self.anew, self.accept, spacing=10, margins=(16, 8))
        self.toast.stay_above(foot)
        body = row(None, column(None, strip, self.grid, grow=self.grid), side)
        column(self, top, body, foot, grow=body)

    def _connect(self) -> None:
        setup = self.setup
        setup.opened.connect(self._begin)
        setup.changed.connect(self._refresh)
        setup.accepted.connect(self.leave)
        setup.background.progressed.connect(self._show_progress)
        self.notices.columns_wanted.connect(self.grid.reveal)
        self.notices.setting_wanted.connect(self._reveal_setting)
        self.search.textEdited.connect(self._find)
        for keys, run in (("Ctrl+Z", setup.undo), ("Ctrl+Shift+Z", setup.redo), ("Ctrl+Y", setup.redo)):
            QShortcut(QKeySequence(keys), self, run)
        QShortcut(QKeySequence("Ctrl+F"), self, self.search.setFocus)

    def _begin(self) -> None:
        self.search.clear()
        self.reading.reset()
        self._refresh()
        self.open()

    def take_focus(self) -> None:
        self.grid.setFocus()

    def _reveal_setting(self, name: str) -> None:
        if name in self.reading.fields:
            self.reading.reveal(name)
        editor = self._fields[name].editor
        editor.setFocus()
        if isinstance(editor, QComboBox):
            editor.showPopup()

    def _find(self, text: str) -> None:
        wanted = text.strip().casefold()
        names = [one.info.name for one in self.setup.survey.columns if wanted and wanted in one.info.name.casefold()]
        if names:
            self.grid.reveal([min(names, key=len)])

    def _refresh(self) -> None:
        setup, survey = self.setup, self.setup.survey
        for part in (self.question, self.reading, self.grid, self.column, self.notices, self.related):
            part.refresh()
        self.grid.header.marks = self.notices.marks()
        sizes = [counted(len(survey.lines), "row"), counted(len(survey.columns), "column")] if survey.columns else []
        self.caption.setText("  ·  ".join([setup.path.name, *sizes]))
        self.search.setVisible(bool(survey.columns))
        has_failed = bool(survey.error) and not setup.is_reading
        if has_failed and not survey.columns:
            self.reading.show_further(True)
        self.progress.setVisible(setup.is_reading)
        if setup.is_reading:
            self.plan.setText("Reading…")
        else:
            self.plan.setText("Resolve the notice in red first." if has_failed else plan_text(survey))
            announce(self, survey.error or self.plan.text())
        if not setup.is_of_graph:
            self.accept.setText("Build the network")
        else:
            self.accept.setText("Apply to my network" if setup.keeps_network else "Update the network")
        self.anew.setVisible(setup.keeps_network)
        for one in (self.accept, self.anew):
            one.setEnabled(not has_failed)

    def _show_progress(self, progress: tuple[str, float] | None) -> None:
        if progress and self.setup.is_reading:
            self.plan.setText(f"{progress[0]}…")
            self.progress.setValue(round(1000 * progress[1]))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        focused = QApplication.focusWidget()
        if isinstance(focused, QLineEdit) and event.key() in (*ENTER_KEYS, Qt.Key.Key_Escape):
            # These keys only end the typing, so that the user sees its effect before going on.
            field = focused.parentWidget()
            if event.key() == Qt.Key.Key_Escape and isinstance(field, EntryField):
                field.revert()
            self.take_focus()
        elif event.key() in ENTER_KEYS:
            self.setup.accept()
        else:
            super().keyPressEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.setup.close()
            self.grid.refresh()
