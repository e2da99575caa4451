"""The selected columns' settings, and the columns that go most closely with the target."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton, QWidget

from .....nodes.library.sources import ReadsTable
from .....nodes.runtime.columns import Categorical
from .....nodes.runtime.inputs import COLUMN_KINDS
from .....nodes.runtime.tables.options import DATE_FORMATS
from ....authoring.table_setup.choices import IGNORE, TableChoices
from ....authoring.table_setup.relations import relation_text
from ....authoring.table_setup.survey import SurveyedColumn
from ...state.table_setup import TableSetup
from ...widgets.containers import DynamicBox
from ...widgets.controls import label
from ...widgets.layouts import Part, column, row
from ...widgets.painting import smooth_painter
from ...widgets.text_painting import RIGHT, draw_text
from ...widgets.theme import color, font
from .fields import CodesField, ExampleField, Picker
from .grid import RowGrid, roles_for
from .header import paint_bars, paint_relation, role_tint

_RELATED_SHOWN, _VALUES_SHOWN = 6, 4
_LINE = 19


def _shared(values: set[str]) -> str:
    return values.pop() if len(values) == 1 else ""


class _Spread(QWidget):
    """A column's commonest categories with their shares or, for any other type, its histogram."""

    def __init__(self) -> None:
        super().__init__()
        self._column: SurveyedColumn | None = None
        self._shares: list[tuple[str, float]] = []
        self._tint = "accent"

    def show_column(self, shown: SurveyedColumn | None, tint: str) -> None:
        self._column, self._tint, self._shares = shown, tint, []
        values = shown.values if shown and shown.info.type == "category" else None
        if isinstance(values, Categorical):
            counts = np.bincount(values.codes)
            commonest = [code for code in np.argsort(-counts)[:_VALUES_SHOWN].tolist() if counts[code]]
            self._shares = [(values.labels[code] or "blank", counts[code] / len(values)) for code in commonest]
        self.setAccessibleName(", ".join(f"{name} {share:.0%}" for name, share in self._shares) or "Histogram")
        self.setFixedHeight(_LINE * (len(self._shares) or 3))
        self.setVisible(shown is not None)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for place, (name, share) in enumerate(self._shares):
                line = QRectF(0, place * _LINE, self.width() - 48, _LINE - 2)
                painter.fillRect(QRectF(0, line.top(), max(1, share * line.width()), _LINE - 2), color(self._tint, 70))
                draw_text(painter, line.adjusted(4, 0, 0, 0), " ".join(name[:200].split()), font(12), "text")
                draw_text(painter, line.adjusted(0, 0, 48, 0), f"{share:.1%}", font(11), "muted", RIGHT)
            if self._column and not self._shares:
                info = self._column.info
                paint_bars(painter, QRectF(0, 0, self.width(), 2 * _LINE), info.bars, self._tint)
                draw_text(painter, QRectF(0, 2 * _LINE + 2, self.width(), _LINE - 2), info.about, font(11), "muted")


class ColumnCard(QWidget):
    """The role, the type, the codes for blanks and the date format of the selected columns."""

    def __init__(self, setup: TableSetup, grid: RowGrid) -> None:
        super().__init__()
        self._setup, self._grid = setup, grid
        declared = ReadsTable.declared()
        self.title = label("", "heading", wrap=True)
        self.role, self.type = Picker("Role", grid.set_role, 130), Picker("Type", grid.set_type, 130)
        self.missing = CodesField(
            declared["missing_in"],
            partial(self._enter, "missing_in"),
            "Missing-value codes in this column",
            hint="such as -1",
        )
        self.date_format = ExampleField(
            declared["date_formats"], partial(self._enter, "date_formats"), "Date format", DATE_FORMATS
        )
        pickers = (
            column(None, label(picker.accessibleName(), "caption"), picker, spacing=3)
            for picker in (self.role, self.type)
        )
        self._spread = _Spread()
        roles = row(None, *pickers, None, spacing=8)
        column(self, self.title, self._spread, roles, self.missing, self.date_format, spacing=8)
        self._names: list[str] = []
        grid.selection_changed.connect(self.refresh)

    def _enter(self, setting: str, value: Any) -> None:
        self._setup.change(partial(TableChoices.with_entry, setting=setting, columns=self._names, value=value))

    def refresh(self) -> None:
        """Show the selected columns."""
        setup, infos = self._setup, [one.info for one in self._grid.selected]
        self._names = names = [info.name for info in infos]
        self.setVisible(bool(names))
        if not names:
            return
        self.title.setText(names[0][:120] if len(names) == 1 else f"{len(names):,} columns")
        self._spread.show_column(
            self._grid.selected[0] if len(names) == 1 else None, role_tint(setup.role_of(names[0]))
        )
        roles = {role: role for role in roles_for(setup.choices)}
        self.role.offer(roles, _shared({setup.role_of(name) for name in names}), "mixed")
        types = {column.type for column in self._grid.selected}
        self.type.offer({name: name for name in COLUMN_KINDS}, _shared(types), "mixed")
        settings = setup.survey.settings if setup.survey.choices == setup.choices else setup.choices.settings
        self.missing.show_value(settings.get("missing_in", {}).get(names[0]), "")
        self.date_format.show_value(settings.get("date_formats", {}).get(names[0]), "")
        self.date_format.setVisible(all(info.type == "date" for info in infos))


class _RelationLine(QPushButton):
    def __init__(self, name: str, strength: float, is_ignored: bool, pressed: Callable[[], object]) -> None:
        super().__init__()
        self._name, self._strength, self._is_ignored = " ".join(name.split()), strength, is_ignored
        self.setProperty("role", "line")
        self.setFixedHeight(24)
        self.setAccessibleName(f"{name}: {relation_text(strength)}")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAutoDefault(True)  # So that Enter presses it.
        self.clicked.connect(lambda: pressed())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        area = QRectF(self.rect())
        with smooth_painter(self) as painter:
            draw_text(
                painter, area.adjusted(0, 0, -130, 0), self._name, font(12), "faint" if self._is_ignored else "text"
            )
            bar = QRectF(area.right() - 122, 0, 86, area.height())
            paint_relation(painter, bar, self._strength, "faint" if self._is_ignored else "validation")
            draw_text(painter, area, f"{self._strength:.2f}", font(11), "muted", RIGHT)


class RelatedColumns(DynamicBox):
    """The few columns that go most closely with the target. A click on one goes to it."""

    def __init__(self, setup: TableSetup, grid: RowGrid) -> None:
        super().__init__()
        self._setup, self._grid = setup, grid

    def refresh(self) -> None:
        """Show those of the latest survey."""
        related = {one.info.name: one.relation for one in self._setup.survey.columns if one.relation}
        names = sorted(related, key=lambda name: -related[name])[:_RELATED_SHOWN]
        lines = [(name, related[name], self._setup.role_of(name) == IGNORE) for name in names]

        def parts() -> list[Part]:
            buttons = [_RelationLine(*line, partial(self._grid.reveal, [line[0]])) for line in lines]
            return [label("Most related to the target", "section"), column(None, *buttons)] if lines else []

        self.show_for(lines, parts)
