"""The table's notices, in a card for each column, with a button for each fix."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame

from .....nodes.runtime.wording import listed
from ....authoring.table_setup.notices import TableNotice, by_column
from ...state.table_setup import TableSetup
from ...views.problem_cards import FixButton
from ...widgets.containers import DynamicBox
from ...widgets.controls import label, paragraph
from ...widgets.layouts import Part, column
from .fields import PageField

_MAX_CARDS, _MAX_NAMED = 30, 3
_SEVERITIES = ("error", "warning", "notice")
_BUTTONS = {"filter": "Change the filter…"}
"""For the settings whose fields have no noun for a title."""


def _gravest(notices: Sequence[TableNotice]) -> str:
    return min((notice.severity for notice in notices), key=_SEVERITIES.index)


class _Card(QFrame):
    def __init__(self, severity: str, parts: Sequence[Part], pressed: Callable[[], object] | None) -> None:
        super().__init__()
        self._pressed = pressed
        self.setProperty("role", severity)
        column(self, *parts, spacing=4, margins=(11, 9))
        if pressed:
            self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._pressed:
            self._pressed()


class NoticeList(DynamicBox):
    """A card for the file, and one for each column that has notices. A click on one goes to its column."""

    columns_wanted = Signal(object)
    setting_wanted = Signal(str)

    def __init__(self, setup: TableSetup, fields: Mapping[str, PageField]) -> None:
        """`fields` are the page's, by the name of their setting."""
        super().__init__()
        self._setup, self._fields = setup, fields
        self.groups: dict[tuple[str, ...], list[TableNotice]] = {}

    def marks(self) -> dict[str, str]:
        """Return the colour of each column's gravest notice."""
        tints = {"error": "error", "warning": "warning", "notice": "accent"}
        groups = sorted(self.groups.items(), key=lambda group: -_SEVERITIES.index(_gravest(group[1])))
        return {name: tints[_gravest(notices)] for names, notices in groups for name in names}

    def refresh(self) -> None:
        """Show the notices of the latest survey."""
        self.groups = by_column(self._setup.survey.notices())
        self.show_for((self.groups, self._setup.can_undo), self._cards)

    def _cards(self) -> list[Part]:
        shown = list(self.groups.items())[:_MAX_CARDS]
        parts: list[Part] = [label("Notices", "section")] if shown else []
        parts += [self._card(names, notices) for names, notices in shown]
        if more := len(self.groups) - len(shown):
            parts.append(paragraph(f"{more:,} more columns have notices, and are marked with a dot."))
        return parts

    def _card(self, names: tuple[str, ...], notices: list[TableNotice]) -> QFrame:
        title = f"{len(names):,} columns" if len(names) > _MAX_NAMED else listed(names)[:120]
        parts: list[Part] = [label(title or "The file", "strong", wrap=True)]
        path = self._setup.path
        for notice in notices:
            parts.append(paragraph(notice.text.replace(str(path), path.name)))
            parts += [FixButton(text, partial(self._setup.change, fix)) for text, fix in notice.fixes.items()]
            for name in filter(self._fields.__contains__, notice.settings):
                text = _BUTTONS.get(name) or f"Set the {self._fields[name].editor.accessibleName().lower()}…"
                parts.append(FixButton(text, partial(self.setting_wanted.emit, name)))
            if notice.severity == "error" and self._setup.can_undo:
                parts.append(FixButton("Undo the last change", self._setup.undo))
            parts.append(4)
        return _Card(_gravest(notices), parts[:-1], partial(self.columns_wanted.emit, names) if names else None)
