"""A table's columns in the Data tab, each with its histogram, type and role."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from ....nodes.document import UNSET
from ....nodes.library.sources import ReadsTable
from ....nodes.runtime.inputs import COLUMN_KINDS, OWN_PORTS
from ....nodes.runtime.tables.summaries import ColumnInfo
from ..state.document import Document
from ..widgets.combo_boxes import ComboBox
from ..widgets.containers import DynamicBox
from ..widgets.controls import label, paragraph
from ..widgets.layouts import Part, column, row
from ..widgets.text import tooltip
from ..widgets.text_painting import RIGHT, draw_text, whole_width
from ..widgets.theme import color, font

_MAX_COLUMNS = 200
_LINE = 17
_FURTHER_TARGET = "+ target"


def _roles(settings: ReadsTable) -> tuple[str, ...]:
    """Return the roles that a column can have. Each is the name of the setting that lists its columns."""
    return "target", *settings.column_roles, "ignore"


def _columns_with(settings: ReadsTable, role: str) -> list[str]:
    """Return the columns that have a role."""
    value = getattr(settings, role)
    return list(filter(None, [value])) if isinstance(value, str) else list(value)


def _summary(info: ColumnInfo) -> str:
    blanks = f"{info.missing:,} blank" if info.missing else ""
    return " · ".join(filter(None, [info.about, blanks]))


class ColumnHistogram(QWidget):
    """A small bar chart of a column's values."""

    def __init__(self) -> None:
        super().__init__()
        self.info = ColumnInfo("", "number", 0)
        self.tint = "accent"
        self.setFixedHeight(16)
        self.setMinimumWidth(40)

    def paintEvent(self, event: QPaintEvent) -> None:
        bars, area = self.info.bars, QRectF(self.rect())
        with QPainter(self) as painter:
            pitch = min((area.width() - 6) / max(len(bars), 1), 14)
            for place, count in enumerate(bars):
                height = max(1.0, 15 * count / max(bars)) if count else 0
                painter.fillRect(QRectF(place * pitch, 16 - height, pitch - 1, height), color(self.tint, 190))


class _Heading(QWidget):
    """A column's name and its summary, which goes on a second line if the first has no room for both."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self._summary = name, ""
        self.setAccessibleName(name)
        self.setToolTip(tooltip(name))
        self._fit()

    def set_summary(self, summary: str) -> None:
        self._summary = summary
        self.setAccessibleDescription(summary)
        self._fit()
        self.update()

    def _fit(self) -> None:
        needed = whole_width(self._name, 13) + 8
        needed += whole_width(self._summary, 11)
        self.setFixedHeight(2 * _LINE if self._summary and needed > self.width() else _LINE)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_text(painter, QRectF(0, 0, self.width(), _LINE), self._name, font(13), "text")
            last_line = QRectF(0, self.height() - _LINE, self.width(), _LINE)
            draw_text(painter, last_line, self._summary, font(11), "muted", RIGHT)


class ColumnList(DynamicBox):
    """A table's columns, each with a histogram and drop-downs that change its type and its role."""

    target_changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.roles: dict[str, ComboBox] = {}
        self.types: dict[str, ComboBox] = {}
        self.histograms: dict[str, ColumnHistogram] = {}
        self._headings: dict[str, _Heading] = {}

    def show_columns(self, node: str, settings: object, columns: Sequence[ColumnInfo]) -> None:
        """Show a data node's columns, or nothing if its settings are not those of a table."""
        if not isinstance(settings, ReadsTable):
            self.show_for(None, list)
            return
        shown = columns[:_MAX_COLUMNS]
        key = node, type(settings), [info.name for info in columns]
        self.show_for(key, partial(self._make, node, settings, shown, len(columns) - len(shown)))
        for info in shown:
            has = (
                role
                for role in _roles(settings)
                if info.name.casefold() in map(str.casefold, _columns_with(settings, role))
            )
            role, histogram = next(has, "input"), self.histograms[info.name]
            self.roles[info.name].setCurrentText(role)
            self.types[info.name].setCurrentText(info.type)
            histogram.info, histogram.tint = info, {"target": "validation", "ignore": "faint"}.get(role, "accent")
            histogram.update()
            self._headings[info.name].set_summary(_summary(info))

    def _make(self, node: str, settings: ReadsTable, columns: Sequence[ColumnInfo], more: int) -> list[Part]:
        self.roles, self.types, self.histograms, self._headings = {}, {}, {}, {}
        parts: list[Part] = [label("Columns", "section")] if columns else []
        for name in (info.name for info in columns):
            heading = self._headings[name] = _Heading(name)
            kind = self.types[name] = ComboBox(list(COLUMN_KINDS))
            role = self.roles[name] = ComboBox(["input", "target", _FURTHER_TARGET, *_roles(settings)[1:]])
            role.setToolTip(tooltip(settings.roles_help))
            for choice, what in ((kind, "Type"), (role, "Role")):
                choice.setProperty("role", "tight")
                choice.setAccessibleName(f"{what} of {name}")
                choice.textActivated.connect(partial(self._change, node, name))
            self.histograms[name] = ColumnHistogram()
            controls = row(None, self.histograms[name], kind, role, spacing=4)
            controls.setStretch(0, 1)
            parts.append(column(None, heading, controls, 2, spacing=2))
        if more:
            parts.append(paragraph(f"and {more:,} more, whose roles the Node tab sets"))
        return parts

    def _change(self, node: str, name: str, choice: str) -> None:
        """Give a column a type or a role. Names that are no longer columns of the file are dropped in the same step."""
        document, kind = self._document, self._document.type_of(node)
        assert kind is not None and issubclass(kind, ReadsTable)
        settings, report = kind.parse_leniently(document.graph.nodes[node].settings), document.report_of(node)
        columns = [info.name for info in report.preview.columns] if report else list(self.roles)
        others = {other.casefold() for other in columns if other != name}
        types = {other: given for other, given in settings.types.items() if other.casefold() in others or other == name}
        changes: dict[str, Any] = {}
        if choice in COLUMN_KINDS or (choice == "input" and self.types[name].currentText() in OWN_PORTS):
            types[name] = self.types[name].currentText()
        for role in () if choice in COLUMN_KINDS else _roles(settings):
            names = [other for other in _columns_with(settings, role) if other.casefold() in others]
            if choice == role == "target":
                names = [name]
            elif choice == role or (role == "target" and choice == _FURTHER_TARGET):
                names.append(name)
            if names != _columns_with(settings, role):
                changes[role] = (names[-1] if names else UNSET) if settings.takes_one(role) else names
        if choice not in COLUMN_KINDS:
            # A column that the user has brought back must stay when the network is made anew.
            kept = [other for other in settings.keep if other.casefold() in others]
            was_set_aside = "ignore" in changes or "group" in changes or "time" in changes
            if choice == "input" and (was_set_aside or name in settings.keep):
                kept.append(name)
            if kept != list(settings.keep):
                changes["keep"] = kept or UNSET
        if self.roles[name].currentText() == "input" and name not in types and not getattr(settings, "features", True):
            changes["features"] = UNSET
        if choice == _FURTHER_TARGET:
            self.roles[name].setCurrentText("target")
        document.configure(node, changes | ({"types": types} if types != settings.types else {}))
        if changes.get("target"):
            self.target_changed.emit()
