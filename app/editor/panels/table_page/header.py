"""The grid's header: each column's name, role, type, plot, blanks and relation to the target.

It is painted, and has no widgets, so only the columns in view cost anything.
"""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QWidget

from .....nodes.runtime.tables.summaries import ColumnInfo
from ....authoring.table_setup.choices import IGNORE, INPUT, TARGET
from ....authoring.table_setup.relations import relation_text
from ....authoring.table_setup.survey import SurveyedColumn
from ...state.table_setup import TableSetup
from ...widgets.collapsible import draw_chevron
from ...widgets.painting import draw_box, inset, use_fill
from ...widgets.text_painting import draw_text, whole_width
from ...widgets.theme import color, font

COLUMN_WIDTH = 164
_HEIGHT, _PLAIN_HEIGHT, _MARGIN, _LINE = 150, 30, 10, 16
_BUTTONS_TOP, _BUTTON_HEIGHT, _PLOT_TOP, _PLOT_HEIGHT = 30, 22, 60, 30
_GRIP = 5
"""So near to a column's edge, the mouse resizes it."""


def role_tint(role: str) -> str:
    """Return the name of the theme's colour for a role."""
    return {TARGET: "validation", IGNORE: "faint", INPUT: "accent"}.get(role, "gradient")


def blanks_text(info: ColumnInfo, rows: int) -> str:
    """Say how many of a column's cells are blank."""
    if not info.missing:
        return "no blanks"
    share = info.missing / rows
    return f"{info.missing:,} blank ({f'{share:.0%}' if share >= 0.01 else '<1%'})"


def paint_bars(painter: QPainter, area: QRectF, bars: Sequence[int], tint: str) -> None:
    """Paint a small histogram on a base line."""
    painter.fillRect(QRectF(area.left(), area.bottom(), area.width(), 1), color("raised"))
    pitch = min(area.width() / max(len(bars), 1), 24)
    for place, count in enumerate(bars):
        height = max(1.0, area.height() * count / max(bars)) if count else 0
        left, right = (round(area.left() + edge * pitch) for edge in (place, place + 1))
        painter.fillRect(QRectF(left, area.bottom() - height, right - left - 1, height), color(tint, 200))


def paint_relation(painter: QPainter, area: QRectF, strength: float, tint: str) -> None:
    """Paint a relation's strength as a level bar in the middle of an area."""
    track = QRectF(area.left(), area.center().y() - 2, area.width(), 4)
    draw_box(painter, track, 2, color("raised"))
    if strength:
        draw_box(painter, QRectF(track.left(), track.top(), max(4, strength * track.width()), 4), 2, color(tint))


class ColumnHeader(QHeaderView):
    """A tall header in which a click selects a column, or asks for the menu of its role or its type."""

    column_clicked = Signal(int, object)
    """With the keyboard's modifiers."""
    menu_wanted = Signal(int, str, QPoint)
    """The column, "role" or "type", and where on the screen."""

    def __init__(self, setup: TableSetup, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        self._setup = setup
        self.columns: Sequence[SurveyedColumn] = ()
        self.selected: frozenset[int] = frozenset()
        self.marks: dict[str, str] = {}
        """For each column that has notices, the colour of the gravest."""
        self.setAccessibleName("Columns")
        self.setDefaultSectionSize(COLUMN_WIDTH)
        self.setMinimumSectionSize(COLUMN_WIDTH)

    def sizeHint(self) -> QSize:
        return QSize(COLUMN_WIDTH, _HEIGHT if self.columns else _PLAIN_HEIGHT)

    def sectionSizeFromContents(self, logicalIndex: int) -> QSize:
        return self.sizeHint()

    def _button_texts(self, place: int) -> dict[str, str]:
        info = self.columns[place].info
        return {"role": self._setup.role_of(info.name), "type": self.columns[place].type}

    def buttons(self, place: int) -> dict[str, QRectF]:
        """Return where the buttons for a column's role and type are."""
        left, found = self.sectionViewportPosition(place) + _MARGIN, {}
        for name, text in self._button_texts(place).items():
            width = whole_width(text, 11) + 26
            found[name] = QRectF(left, _BUTTONS_TOP, width, _BUTTON_HEIGHT)
            left += width + 5
        return found

    def paintSection(self, painter: QPainter, rect: QRect, logicalIndex: int) -> None:
        painter.save()
        painter.fillRect(rect, color("card" if logicalIndex in self.selected else "panel"))
        painter.fillRect(rect.right(), 0, 1, rect.height(), color("line"))
        painter.fillRect(rect.left(), rect.bottom(), rect.width(), 1, color("line"))
        line = QRectF(rect.left() + _MARGIN, 8, rect.width() - 2 * _MARGIN, _LINE + 2)
        if logicalIndex < len(self.columns):
            self._paint_column(painter, rect, line, logicalIndex)
        else:
            draw_text(painter, line, "The file's first lines, as they are written", font(12), "muted")
        painter.restore()

    def _paint_column(self, painter: QPainter, rect: QRect, line: QRectF, place: int) -> None:
        column = self.columns[place]
        info, role = column.info, self._setup.role_of(column.info.name)
        tint, is_ignored = role_tint(role), role == IGNORE
        if place in self.selected or role == TARGET:
            painter.fillRect(rect.left(), 0, rect.width() - 1, 2, color("validation" if role == TARGET else "accent"))
        paint_bars(painter, QRectF(line.left(), _PLOT_TOP, line.width(), _PLOT_HEIGHT), info.bars, tint)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if mark := self.marks.get(info.name):
            use_fill(painter, color(mark))
            painter.drawEllipse(QPointF(line.right() - 4, line.center().y()), 4, 4)
        name = " ".join(info.name.split())
        draw_text(painter, line.adjusted(0, 0, -12, 0), name, font(13, True), "muted" if is_ignored else "text")
        self._paint_buttons(painter, place, role)
        line = QRectF(line.left(), _PLOT_TOP + _PLOT_HEIGHT + 5, line.width(), _LINE)
        draw_text(painter, line, info.about, font(11), "muted")
        line.translate(0, _LINE)
        blanks = blanks_text(info, len(column.values))
        draw_text(painter, line, blanks, font(11), "warning" if info.missing and not is_ignored else "muted")
        line.translate(0, _LINE)
        if role == TARGET:
            draw_text(painter, line, "to be predicted", font(11), tint)
        elif column.relation is not None:
            draw_text(painter, line, relation_text(column.relation), font(11), "muted")
            bar = line.adjusted(line.width() - 40, 0, 0, 0)
            paint_relation(painter, bar, column.relation, "faint" if is_ignored else "validation")

    def _paint_buttons(self, painter: QPainter, place: int, role: str) -> None:
        texts = self._button_texts(place)
        for name, area in self.buttons(place).items():
            if name == "role" and role not in (INPUT, IGNORE):
                draw_box(painter, inset(area, 0.5), 6, color(role_tint(role), 45), color(role_tint(role)))
            else:
                draw_box(painter, inset(area, 0.5), 6, color("field"), color("line"))
            draw_text(painter, area.adjusted(7, 0, 0, 0), texts[name], font(11), "muted" if role == IGNORE else "text")
            draw_chevron(painter, QPointF(area.right() - 10, area.center().y()), True)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        x = round(event.position().x())
        place = self.logicalIndexAt(x)
        if not 0 <= place < len(self.columns) or self.logicalIndexAt(x - _GRIP) != self.logicalIndexAt(x + _GRIP):
            super().mousePressEvent(event)
            return
        for name, area in self.buttons(place).items():
            if area.contains(event.position()):
                self.menu_wanted.emit(place, name, self.viewport().mapToGlobal(area.bottomLeft().toPoint()))
                return
        if event.button() == Qt.MouseButton.RightButton:
            self.menu_wanted.emit(place, "role", event.globalPosition().toPoint())
        else:
            self.column_clicked.emit(place, event.modifiers())
