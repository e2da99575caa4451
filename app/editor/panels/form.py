"""A form for a node's settings or the training settings, made from their declaration."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from ....nodes.declaration import Settings, SettingsError
from ....nodes.declaration.expressions import expressions_in
from ....nodes.document import UNSET
from ..document import Document
from ..wording import tooltip
from .fields import FIELDS, Field, NamesField
from .widgets import button, label, set_role


class SettingsForm(QWidget):
    def __init__(
        self, document: Document, node: str | None, kind: type[Settings], sections: Sequence[str] = ()
    ) -> None:
        """Of all settings, or of those in `sections`."""
        super().__init__()
        self._document, self._node, self._kind = document, node, kind
        self.fields: dict[str, Field] = {}
        self._titles = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 4, 0, 0)
        grid.setVerticalSpacing(7)
        grid.setColumnStretch(0, 1)
        section = ""
        infos = kind.declared().values()
        for info in [info for wanted in sections for info in infos if info.section == wanted] or infos:
            if info.kind in FIELDS:
                name = info.name
                if info.section != section:
                    section = info.section
                    grid.addWidget(label(section, "section"), grid.rowCount(), 0, 1, 2)
                place = grid.rowCount()
                field = self.fields[name] = FIELDS[info.kind](info, partial(self._commit, name))
                title = self._titles[name] = label(info.title)
                field.setFixedWidth(144)
                field.editor.setAccessibleName(info.title)
                title.setMinimumHeight(28)
                for part in (field, title):
                    part.setToolTip(tooltip(info.help))
                grid.addWidget(title, place, 0, Qt.AlignmentFlag.AlignTop)
                grid.addWidget(field, place, 1)
        self._forget = button("Remove unknown settings", self._remove_unknown)
        grid.addWidget(self._forget, grid.rowCount(), 0, 1, 2)
        self.refresh()

    @property
    def _raw(self) -> dict[str, Any]:
        if self._node is None:
            return dict(self._document.graph.training)
        return dict(node.settings) if (node := self._document.node_at(self._node)) else {}

    def _commit(self, name: str, value: Any) -> None:
        if self._node is None or self._document.node_at(self._node):
            self._document.configure(self._node, {name: value})
            self.refresh()

    def _remove_unknown(self) -> None:
        self._document.configure(self._node, dict.fromkeys(self._raw.keys() - self._kind.declared().keys(), UNSET))

    def refresh(self) -> None:
        raw, faults = self._raw, {}
        worked_out = expressions_in(self._kind, raw) if "/" in (self._node or "") else []
        try:
            self._kind.parse({name: value for name, value in raw.items() if name not in worked_out})
        except SettingsError as error:
            faults = error.faults
        valid = self._kind.parse_leniently(raw)
        report = self._document.report_of(self._node) if self._node else None
        for name, field in self.fields.items():
            value = raw[name] if name in raw and (name in faults or name in worked_out) else getattr(valid, name)
            changed = value != field.info.default
            field.show_value(value, "faulty" if name in faults else "changed" if changed else "")
            set_role(self._titles[name], "" if changed else "muted")
            if isinstance(field, NamesField) and report:
                field.offer([column.name for column in report.preview.columns])
        self._forget.setVisible(bool(raw.keys() - self._kind.declared().keys()))
