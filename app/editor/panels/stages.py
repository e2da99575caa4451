"""The dialog in which training stages are listed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from PySide6.QtWidgets import QDialog, QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from ....nodes.declaration.training import StageSettings
from ....nodes.storage.strict_json import parse_json
from ..widgets.controls import button, paragraph
from ..widgets.layouts import column, row
from ..widgets.text import split_names

_COLUMNS = StageSettings.declared()
_HINT = "List losses and nodes by their ids, separated by commas. An empty cell means all."


class StagesDialog(QDialog):
    """A table with a row for each training stage."""

    def __init__(self, parent: QWidget, stages: Sequence[Mapping[str, Any]]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Stages")
        self.table = QTableWidget(0, len(_COLUMNS))
        self.table.setHorizontalHeaderLabels([info.title for info in _COLUMNS.values()])
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for stage in stages:
            self._append(stage)
        add = button("Add a stage", lambda: self._append({"name": f"stage {self.table.rowCount() + 1}"}))
        remove = button("Remove", lambda: self.table.removeRow(self.table.currentRow()))
        cancel, apply = button("Cancel", self.reject), button("Apply", self.accept, "primary")
        buttons = row(None, add, remove, None, cancel, apply, spacing=6)
        column(self, paragraph(_HINT), self.table, buttons, spacing=10, margins=(16, 16))
        self.resize(680, 320)

    def _append(self, stage: Mapping[str, Any]) -> None:
        line = self.table.rowCount()
        self.table.insertRow(line)
        for place, (name, info) in enumerate(_COLUMNS.items()):
            value = stage.get(name, info.default)
            text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            self.table.setItem(line, place, QTableWidgetItem(text))

    def _cell(self, line: int, place: int, kind: str) -> Any:
        text = item.text().strip() if (item := self.table.item(line, place)) else ""
        if kind == "number":
            with suppress(ValueError):
                return parse_json(text or "1")
        return split_names(text) if kind == "names" else text

    def stages(self) -> list[dict[str, Any]]:
        """Return each row as a stage's raw settings. They are validated later, like any typed setting."""
        self.table.setCurrentCell(-1, -1)  # Ends the typing in a cell.
        return [
            {name: self._cell(line, place, info.kind) for place, (name, info) in enumerate(_COLUMNS.items())}
            for line in range(self.table.rowCount())
        ]
