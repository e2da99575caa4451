"""The inspector's Data tab: rows, classes, and each column's role and type."""

from __future__ import annotations

from functools import partial
from typing import Any, get_args

from ....engine.errors import GradwireError
from ....nodes.data import ColumnInfo, ColumnType, DataReport
from ....nodes.library.sources import Table
from ...api.graphs import data_node
from ..document import Document
from ..wording import tooltip
from .problems import ProblemList
from .widgets import Choice, ElidedLabel, Facts, Page, Part, Slot, label, row

_MOST_CLASSES = 20
_MOST_COLUMNS = 200


class DataPanel(Page):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.roles: dict[str, Choice] = {}
        self.types: dict[str, Choice] = {}
        self._title, self._about = label("", "heading", wrap=True), label("", "muted", wrap=True)
        self._problems, self._columns, self.rows, self._classes = ProblemList(), Slot(), Facts(), Facts()
        self.read_as = Facts()
        self.fill(self._title, self._about, self._columns, self._problems, self.rows, self._classes, self.read_as)
        document.analyzed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        document = self._document
        try:
            node = document.analysis.data_node or data_node(document.graph)
        except GradwireError:
            node = None
        kind = document.type_of(node) if node else None
        settings = kind.parse_leniently(document.graph.nodes[node].settings) if node and kind else None
        report = document.report_of(node) if node else DataReport()
        self._title.setText(settings.caption() if settings else "No data yet")
        self._about.setText(
            kind.help()[0] if kind else "Drag Table, Images or Toy data from the palette to the canvas."
        )
        if report is None:
            self._about.setText("Reading…")
            return
        self._problems.show_problems(
            document, [problem for problem in document.analysis.problems if node and problem.node == node]
        )
        self.rows.show_facts("Rows", {part.capitalize(): f"{count:,}" for part, count in report.rows.items()})
        self.read_as.show_facts("Read as", {name.capitalize(): value for name, value in report.preview.read_as.items()})
        labels = next((field.labels for field in report.schema.fields if field.labels), None) if report.schema else None
        shares = list(zip(labels.names, labels.shares, strict=True))[:_MOST_CLASSES] if labels else []
        self._classes.show_facts("Classes in training", {name: f"{100 * share:.1f} %" for name, share in shares})

        columns = list(report.preview.columns[:_MOST_COLUMNS])
        self._columns.show_for(
            (node, [column.name for column in columns]), partial(self._make_columns, node or "", columns)
        )
        if isinstance(settings, Table):
            for column in columns:
                role = (
                    "target"
                    if column.name in settings.target
                    else "ignore"
                    if column.name in settings.ignore
                    else "input"
                )
                self.roles[column.name].setCurrentText(role)
                self.types[column.name].setCurrentText(column.type)

    def _make_columns(self, node: str, columns: list[ColumnInfo]) -> list[Part]:
        self.roles, self.types = {}, {}
        parts: list[Part] = [label("Columns", "section")] if columns else []
        for column in columns:
            title = ElidedLabel(text=column.name)
            title.setProperty("role", "")
            title.setToolTip(tooltip(f"{column.name}: {column.missing:,} blank"))
            kind = self.types[column.name] = Choice(get_args(ColumnType))
            role = self.roles[column.name] = Choice(["input", "target", "ignore"])
            for choice in (kind, role):
                choice.setProperty("role", "tight")
                choice.textActivated.connect(partial(self._change, node, column.name))
            parts.append(row(None, title, kind, role, spacing=4))
        return parts

    def _change(self, node: str, name: str, choice: str) -> None:
        """Names that are no longer columns of the file go at the same time."""
        table = Table.parse_leniently(self._document.graph.nodes[node].settings)
        report = self._document.report_of(node)
        known = {column.name for column in report.preview.columns} if report else set(self.roles)
        changes: dict[str, Any] = {"types": {column: kind for column, kind in table.types.items() if column in known}}
        if choice in get_args(ColumnType):
            changes["types"][name] = choice
        else:
            for role, names in (("target", table.target), ("ignore", table.ignore)):
                changes[role] = [other for other in names if other in known and other != name] + [name] * (
                    choice == role
                )
        present = {"types": table.types, "target": list(table.target), "ignore": list(table.ignore)}
        self._document.configure(
            node, {setting: value for setting, value in changes.items() if value != present[setting]}
        )
