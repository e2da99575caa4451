"""All of a table's rows as they were read. A cell is turned into text only when it comes into view."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QTableView

from .....nodes.numerals import cell_text
from .....nodes.runtime.columns import Categorical
from .....nodes.runtime.inputs import COLUMN_KINDS
from .....nodes.runtime.parsing.dates import clock_text, date_text
from ....authoring.table_setup.choices import FURTHER_TARGET, IGNORE, INPUT, TARGET, TableChoices
from ....authoring.table_setup.relations import relation_text
from ....authoring.table_setup.survey import SurveyedColumn, TableSurvey
from ...state.table_setup import TableSetup
from ...widgets.lists import ROOT, Index, Role, set_up_table
from ...widgets.text import tooltip
from ...widgets.text_painting import CENTER, RIGHT, WRAPPED, whole_width, write_text
from ...widgets.theme import color, font
from .header import COLUMN_WIDTH, ColumnHeader, blanks_text

ROLES = {
    TARGET: "the column to predict",
    FURTHER_TARGET: "another column to predict",
    INPUT: "a feature to learn from",
    IGNORE: "not used",
    "weight": "the row's sample weight",
    "ids": "identifies the row",
    "group": "each group stays on one side of the split",
    "time": "the row's time; the latest rows are held out",
    "series": "identifies the series",
    "known": "known in advance for future steps",
    "static": "constant within a series",
}
_ROLE_KEYS: dict[int, str] = {Qt.Key.Key_T: TARGET, Qt.Key.Key_I: INPUT, Qt.Key.Key_Delete: IGNORE}
_WIDTHS = {"text": 420, "date": 180}
_LONGEST_CELL, _DAY = 200, 86_400


def roles_for(choices: TableChoices) -> list[str]:
    """List the roles that a column can be given."""
    return [TARGET, FURTHER_TARGET, INPUT, IGNORE, *choices.kind.column_roles]


def _has_times_of_day(column: SurveyedColumn) -> bool:
    values = column.values
    return not isinstance(values, Categorical) and bool(np.nansum(values[:1000] % _DAY))


def _cell(column: SurveyedColumn, row: int) -> str | None:
    """Return a cell's text, or None for a blank."""
    values = column.values
    if isinstance(values, Categorical):
        return " ".join(values.labels[values.codes[row]][:_LONGEST_CELL].split()) or None
    value = float(values[row])
    if math.isnan(value):
        return None
    if column.info.type != "date":
        return cell_text(value, 10)
    if column.info.is_clock:
        return clock_text(value)
    text = date_text(value).replace("T", " ")
    return f"{text} 00:00:00" if " " not in text and _has_times_of_day(column) else text


class _Rows(QAbstractTableModel):
    def __init__(self, setup: TableSetup, parent: QTableView) -> None:
        super().__init__(parent)
        self._setup, self.survey = setup, setup.survey

    def show_survey(self, survey: TableSurvey) -> None:
        self.beginResetModel()
        self.survey = survey
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.survey.lines) or len(self.survey.raw_lines)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.survey.columns) or min(len(self.survey.raw_lines), 1)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if not self.survey.columns:
            line = self.survey.raw_lines[index.row()][: 2 * _LONGEST_CELL]
            return line.replace("\t", " → ") if role == Role.DisplayRole else None
        column = self.survey.columns[index.column()]
        if role == Role.DisplayRole:
            return _cell(column, index.row()) or "blank"
        if role == Role.TextAlignmentRole:
            return RIGHT if column.info.type == "number" else None
        if role == Role.ForegroundRole:
            is_faint = self._setup.role_of(column.info.name) == IGNORE or _cell(column, index.row()) is None
            return color("faint") if is_faint else None
        if role == Role.BackgroundRole and self._setup.role_of(column.info.name) == TARGET:
            return color("validation", 22)
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical:
            if role == Role.TextAlignmentRole:
                return RIGHT
            line = self.survey.lines[section] if section < len(self.survey.lines) else section + 1
            return f"{line:,}" if role == Role.DisplayRole else None
        if section >= len(self.survey.columns) or role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        column = self.survey.columns[section]
        info = column.info
        if role == Role.DisplayRole:
            return info.name
        lines = [info.name, info.about, blanks_text(info, len(column.values))]
        if column.relation is not None:
            lines.append(f"{relation_text(column.relation)} to the target (Cramér's V {column.relation:.2f})")
        return tooltip("\n".join(lines))


class RowGrid(QTableView):
    """The rows under their tall header. Columns are selected, and get their role and type from a menu or a key."""

    selection_changed = Signal()

    def __init__(self, setup: TableSetup) -> None:
        super().__init__()
        self._setup, self._rows = setup, _Rows(setup, self)
        self.header, self.menu = ColumnHeader(setup, self), QMenu(self)
        self._anchor = 0
        self._revealed: list[int] = []
        """The place of the target that was last brought into view."""
        self.setObjectName("rows")
        self.setHorizontalHeader(self.header)
        self.setModel(self._rows)
        set_up_table(self, "Rows", 24)
        # Qt would walk through a selected column's million cells, so the header keeps the selection.
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setCornerButtonEnabled(False)
        self.setFont(font(12))
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setSectionsClickable(False)
        self.verticalHeader().setAccessibleName("Lines of the file")
        self.header.column_clicked.connect(self._click_column)
        self.header.menu_wanted.connect(self._show_menu)
        self.pressed.connect(lambda index: self.select([index.column()]))

    @property
    def selected(self) -> list[SurveyedColumn]:
        """The selected columns, in the table's order."""
        return [self.header.columns[place] for place in sorted(self.header.selected)]

    def select(self, places: Sequence[int]) -> None:
        """Select the columns at these places."""
        self.header.selected = frozenset(place for place in places if place < len(self.header.columns))
        if len(places) == 1:
            self._anchor = places[0]
        self.header.viewport().update()
        self.selection_changed.emit()

    def reveal(self, names: Sequence[str]) -> None:
        """Select some columns, and scroll to the first."""
        places = self._places_of(names)
        self.select(places)
        if places:
            self._scroll_to(places[0])

    def _places_of(self, names: Sequence[str]) -> list[int]:
        wanted = set(names)
        return [place for place, column in enumerate(self.header.columns) if column.info.name in wanted]

    def _scroll_to(self, place: int) -> None:
        left, bar = self.header.sectionPosition(place), self.horizontalScrollBar()
        bar.setValue(min(left, max(bar.value(), left + self.columnWidth(place) - self.viewport().width())))

    def refresh(self) -> None:
        """Show the latest survey. The selection and the place stay, and a new target is brought into view."""
        survey = self._setup.survey
        if survey.columns is not self.header.columns or survey.raw_lines is not self._rows.survey.raw_lines:
            names = [column.info.name for column in self.selected]
            bars = self.horizontalScrollBar(), self.verticalScrollBar()
            places = [bar.value() for bar in bars]
            self.header.columns, self.header.selected = survey.columns, frozenset()
            self._rows.show_survey(survey)
            self._size_columns(survey)
            self.updateGeometries()
            for bar, place in zip(bars, places, strict=True):
                bar.setValue(place)
            self.select(self._places_of(names) or self._places_of(self._setup.targets[:1]) or [0])
        if (target := self._places_of(self._setup.targets[:1])) != self._revealed:
            self._revealed = target
            QTimer.singleShot(0, self, self._reveal_target)  # By then the scroll bars have taken their room.
        self.header.viewport().update()
        self.viewport().update()

    def _reveal_target(self) -> None:
        if self._revealed:
            self._scroll_to(self._revealed[0])

    def _size_columns(self, survey: TableSurvey) -> None:
        self.header.setStretchLastSection(not survey.columns or survey.columns[-1].info.type == "text")
        self.verticalHeader().setVisible(self._rows.rowCount() > 0)
        for place, column in enumerate(survey.columns):
            name_width = min(whole_width(column.info.name, 13, True) + 36, _WIDTHS["text"])
            width = max(_WIDTHS.get(column.info.type, COLUMN_WIDTH), name_width)
            if width != self.columnWidth(place):
                self.setColumnWidth(place, width)
        last_line = int(survey.lines[-1]) if len(survey.lines) else len(survey.raw_lines)
        self.verticalHeader().setFixedWidth(whole_width(f"{max(last_line, 100):,}", 11) + 22)

    def _click_column(self, place: int, modifiers: Qt.KeyboardModifier) -> None:
        self.setFocus()
        if modifiers & Qt.KeyboardModifier.ShiftModifier:
            self.select(range(min(place, self._anchor), max(place, self._anchor) + 1))
        elif modifiers & Qt.KeyboardModifier.ControlModifier:
            self.select(sorted(self.header.selected ^ {place}))
        else:
            self.select([place])

    def set_role(self, role: str) -> None:
        """Give the selected columns a role."""
        if self.selected:
            self._setup.set_role([column.info.name for column in self.selected], role)

    def set_type(self, column_type: str) -> None:
        """Give the selected columns a type."""
        names = [column.info.name for column in self.selected]
        self._setup.change(partial(TableChoices.with_type, columns=names, column_type=column_type))

    def _show_menu(self, place: int, what: str, spot: QPoint) -> None:
        self.setFocus()
        if place not in self.header.selected:
            self.select([place])
        info = self.header.columns[place].info
        choose: Callable[[str], None]
        if what == "role":
            texts = {role: f"{role}\t{ROLES.get(role, '')}" for role in roles_for(self._setup.choices)}
            present, choose = self._setup.role_of(info.name), self.set_role
        else:
            texts, present, choose = (
                {name: name for name in COLUMN_KINDS},
                self.header.columns[place].type,
                self.set_type,
            )
        self.menu.clear()
        for value, text in texts.items():
            action = self.menu.addAction(text)
            action.setCheckable(True)
            action.setChecked(value == present)
            action.triggered.connect(lambda _=False, value=value: choose(value))
        self.menu.popup(spot)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        last = len(self.header.columns) - 1
        moves: dict[int, int] = {
            Qt.Key.Key_Left: self._anchor - 1,
            Qt.Key.Key_Right: self._anchor + 1,
            Qt.Key.Key_Home: 0,
            Qt.Key.Key_End: last,
        }
        bar = self.verticalScrollBar()
        scrolls: dict[int, int] = {
            Qt.Key.Key_Up: -1,
            Qt.Key.Key_Down: 1,
            Qt.Key.Key_PageUp: -bar.pageStep(),
            Qt.Key.Key_PageDown: bar.pageStep(),
        }
        if event.key() in moves and last >= 0:
            self.select([min(max(moves[event.key()], 0), last)])
            self._scroll_to(self._anchor)
        elif event.key() in scrolls:
            bar.setValue(bar.value() + scrolls[event.key()])
        elif event.key() in _ROLE_KEYS and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.set_role(_ROLE_KEYS[event.key()])
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._rows.rowCount():
            hint = "Reading…" if self._setup.is_reading else "No rows could be read."
            with QPainter(self.viewport()) as painter:
                write_text(painter, self.viewport().rect(), hint, font(13), "muted", CENTER | WRAPPED)
