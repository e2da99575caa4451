"""The Costs tab: a summary of shapes, parameters, FLOPs, memory and time, by node and in total."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QFontMetricsF, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyleOptionViewItem, QWidget

from ....nodes.document import Edit, SetLabel
from ...authoring.cost_summary import CostLine, Row, Summary
from ...formatting import bytes_text, count_text
from ..state.document import Document
from ..state.run_session import RunSession
from ..widgets.collapsible import draw_chevron
from ..widgets.layouts import column
from ..widgets.lists import Delegate, Index, Role, RowTable, SortedTableModel, paint_row
from ..widgets.painting import draw_box
from ..widgets.picture_export import Paintable
from ..widgets.table_picture import PrintedColumn, table_drawing
from ..widgets.text import tooltip
from ..widgets.text_painting import RIGHT, draw_text, exact_width
from ..widgets.theme import color, family_color, font
from .live_page import LivePage

_COLUMNS = {
    "Node": (0, "Click a heading to sort by it."),
    "Type": (170, ""),
    "Output": (130, "Its output shapes, without the batch axis."),
    "Parameters": (96, "The number of its own parameters."),
    "FLOPs": (66, "For one sample's forward pass."),
    "Memory": (78, "In training: its weights, their gradients and optimiser state, and its activations for a batch."),
    "Time": (56, "The fraction of a training step's time that it takes."),
}
"""Each with its width and its meaning. The first takes what room is left."""
_TYPE, _OUTPUT, _FIRST_NUMBER, _TIME = 1, 2, 3, 6
_ROW, _INDENT, _MIN_NAME = 24, 14, 140


def _text(row: Row, place: int) -> str:
    value: Any = row[place]
    if isinstance(value, str):
        return value
    if not value:
        return "" if value is None else "–"
    written = ("{:,}".format, count_text, bytes_text, "{:.0%}".format)[place - _FIRST_NUMBER](value)
    return written.replace("bytes", "B")


class _Model(SortedTableModel[CostLine]):
    titles, tips = tuple(_COLUMNS), tuple(tip for _, tip in _COLUMNS.values())
    number_columns = range(_FIRST_NUMBER, len(_COLUMNS))
    summary: Summary | None = None

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.opened: set[str] = set()

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if self.summary is None or role not in (Role.DisplayRole, Role.ToolTipRole):
            return None
        line = self.rows[index.row()]
        row = self.summary.row(line)
        text = _text(row, index.column())
        if role == Role.DisplayRole:
            return text
        return tooltip(f"{row.type} {line.path}" if index.column() == 0 and line.node else text)


class _Delegate(Delegate[_Model]):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if (summary := self.owner.summary) is None:
            return
        line, place, area = self.owner.rows[index.row()], index.column(), paint_row(painter, option)
        row = summary.row(line)
        text = _text(row, place)
        area.adjust(6, 0, -6, 0)
        if place >= _FIRST_NUMBER:
            value: Any = row[place]
            total: Any = summary.total[place]
            if value and total and (width := area.width() * min(value / total, 1)) >= 1:
                painter.fillRect(QRectF(area.right() - width, area.bottom() - 4, width, 2), color("accent", 170))
            draw_text(painter, area, text, font(12), "text" if value else "faint", RIGHT)
        elif place:
            if place == _OUTPUT and exact_width(text, 12) > area.width() and ", " in text:
                text = f"{text.partition(', ')[0]} +{text.count(', ')}"
            draw_text(painter, area, text, font(12), "muted" if place == _TYPE else "text")
        else:
            depth = line.depth if summary.analysis.bodies else line.depth - 1  # Only blocks need room for a chevron.
            left, middle = area.left() + _INDENT * depth, area.center().y()
            if line.path in summary.analysis.bodies:
                draw_chevron(painter, QPointF(left + 4, middle), line.path in self.owner.opened)
            draw_box(painter, QRectF(left + 14, middle - 4, 8, 8), 2, family_color(summary.family(line)))
            area.setLeft(left + 28)
            # An id's end tells it from its neighbours.
            text = QFontMetricsF(font(12)).elidedText(text, Qt.TextElideMode.ElideMiddle, area.width())
            draw_text(painter, area, text, font(12), "muted" if row.flops is None else "text")


class _Table(RowTable):
    def __init__(self, page: CostsPage, model: _Model) -> None:
        super().__init__("Summary of the network", model, _Delegate(model), _ROW)
        self._page, self._lines = page, model

    def _line_at(self, event: QMouseEvent) -> CostLine | None:
        row = self.rowAt(round(event.position().y()))
        return self._lines.rows[row] if row >= 0 else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        line = self._line_at(event)
        if not (line and event.position().x() < _INDENT * line.depth + 20 and self._page.toggle(line.path)):
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if line := self._line_at(event):
            self._page.toggle(line.path)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            super().keyPressEvent(event)
        elif (row := self.currentIndex().row()) >= 0:
            path = self._lines.rows[row].path
            if (path in self._lines.opened) == (event.key() == Qt.Key.Key_Left):
                self._page.toggle(path)


class _Total(QWidget):
    """Stays in view under the table."""

    def __init__(self, table: RowTable, model: _Model, document: Document) -> None:
        super().__init__()
        self._table, self._model, self._document = table, model, document
        self.setFixedHeight(_ROW + 2)
        self.setAccessibleName("Total")
        document.measured.connect(self.update)
        table.horizontalHeader().sectionResized.connect(self._repaint)

    def _repaint(self, *_: object) -> None:
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (summary := self._model.summary) is None or not self._model.rows:
            return
        table, held = self._table, self._document.memory
        with QPainter(self) as painter:
            painter.fillRect(0, 0, self.width(), 1, color("line"))
            for place in (place for place in range(_FIRST_NUMBER, len(_COLUMNS)) if not table.isColumnHidden(place)):
                area = QRectF(table.columnViewportPosition(place), 2, table.columnWidth(place) - 6, _ROW)
                draw_text(painter, area, _text(summary.total, place), font(12, True), "text", RIGHT)
            area = QRectF(6, 2, table.columnViewportPosition(_FIRST_NUMBER) - 6, _ROW)
            draw_text(painter, area, "Total", font(12, True), "text")
            if held and area.width() > 200:
                draw_text(painter, area.adjusted(46, 0, 0, 0), f"a step needs {bytes_text(held)}", font(12), "muted")


class CostsPage(LivePage):
    """A sortable table of the nodes and their costs, in which blocks open to show their parts."""

    name = "costs"

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__(document, session)
        self.model = _Model(self)
        self.table = _Table(self, self.model)
        self.table.hint = "Add nodes to see their shapes and costs here."
        self._total = _Total(self.table, self.model, document)
        self._places: dict[str, int] = {}
        self._diagnostics: object = None
        self._stale = True
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setHighlightSections(False)
        for place, (width, _) in enumerate(_COLUMNS.values()):
            header.resizeSection(place, width)
        header.sectionClicked.connect(self._sort)
        self.table.chosen.connect(self._reveal)
        column(self, self.table, self._total, margins=(12, 4))
        document.analyzed.connect(self._refresh_if_shown)
        document.edited.connect(self._rename)
        document.replaced.connect(self.model.opened.clear)

    def save_table(self, path: Path) -> None:
        """Write the summary as CSV, with all blocks open."""
        if summary := self.model.summary:
            summary.save(path, summary.lines(summary.analysis.bodies, self.model.sorted_by, self.model.descending))

    def drawing(self) -> Paintable | None:
        """Return the rows that are listed and their total, as a picture."""
        summary, lines = self.model.summary, self.model.rows
        if summary is None or not lines:
            return None
        rows = [*map(summary.row, lines), summary.total]
        names = ["\u2003" * line.depth + _text(row, 0) for line, row in zip(lines, rows, strict=False)]
        columns = [PrintedColumn("Node", [*names, "Total"])]
        for place, title in list(enumerate(_COLUMNS))[1:]:
            cells = [_text(row, place) for row in rows]
            if any(cells):
                columns.append(PrintedColumn(title, cells, is_number=place >= _FIRST_NUMBER))
        return table_drawing("Costs", columns)

    def toggle(self, path: str) -> bool:
        """Open or close a block's row. Returns False if it is no block."""
        if found := path in self._document.analysis.bodies:
            self.model.opened ^= {path}
            self._list()
        return found

    def _rename(self, edit: Edit) -> None:
        """A label changes without a new analysis."""
        if isinstance(edit, SetLabel):
            self._stale = True
            QTimer.singleShot(0, self, self._refresh_if_shown)

    def _sort(self, place: int) -> None:
        """Numbers fall first and names rise. A third click brings the running order back."""
        model, descends_first = self.model, place >= _OUTPUT
        if model.sorted_by != place:
            model.sorted_by, model.descending = place, descends_first
        elif model.descending == descends_first:
            model.descending = not descends_first
        else:
            model.sorted_by, model.descending = None, False
        self._list()

    def _reveal(self, row: int) -> None:
        line = self.model.rows[row]
        if line.node:
            self._document.reveal(line.path)

    def _list(self) -> None:
        if summary := self.model.summary:
            lines = summary.lines(self.model.opened, self.model.sorted_by, self.model.descending)
            with self.table.refilling():
                self.model.rows = lines
            self._places = {line.path: row for row, line in enumerate(lines)}
            self.table.mark(self._places.get(self._document.current or ""), scroll=False)
            self._total.setAccessibleDescription(
                ", ".join(f"{title} {_text(summary.total, at)}" for at, title in enumerate(_COLUMNS) if at > _OUTPUT)
            )
            self._total.update()

    def _fit(self) -> None:
        """Columns give way to the names, the least telling first."""
        timed = bool(self.model.summary and self.model.summary.total.time)
        self.table.setColumnHidden(_TIME, not timed)
        widths = [width for width, _ in _COLUMNS.values()]
        room = self.width() - 32 - sum(widths if timed else widths[:_TIME])
        for place in (_TYPE, _OUTPUT):
            self.table.setColumnHidden(place, room < (_MIN_NAME if place == _TYPE else _MIN_NAME // 2))
            room += widths[place]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def refresh(self) -> None:
        document, summary = self._document, self.model.summary
        diagnostics = self._session.state.diagnostics
        is_current = summary and summary.analysis is document.analysis and diagnostics is self._diagnostics
        if self._stale or not is_current:
            self._diagnostics, self._stale = diagnostics, False
            time_shares = diagnostics.time_shares if diagnostics else {}
            self.model.summary = Summary(document.graph, document.analysis, time_shares)
            self._list()
            self._fit()
        if self._shown != document.current:
            self._shown = document.current
            self.table.mark(self._places.get(document.current or ""))
