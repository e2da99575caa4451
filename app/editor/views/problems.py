"""The Problems tab: every problem of the graph, and beside them the chosen one in full."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QShowEvent
from PySide6.QtWidgets import QApplication, QStyleOptionViewItem, QWidget

from ....nodes.lowering import Problem
from ....nodes.storage.csv_files import write_csv
from ..state.document import Document
from ..widgets.containers import DynamicBox, ScrollPage
from ..widgets.controls import paragraph
from ..widgets.layouts import Part, row
from ..widgets.lists import Delegate, Index, Role, RowTable, TableModel, paint_row
from ..widgets.painting import use_fill
from ..widgets.text_painting import draw_text
from ..widgets.theme import color, font
from .problem_cards import ProblemFixes, problem_title


class _Model(TableModel[Problem]):
    titles = ("Problem",)

    def __init__(self, parent: QWidget, document: Document) -> None:
        super().__init__(parent)
        self.document = document

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role != Role.DisplayRole:
            return None
        problem = self.rows[index.row()]
        return f"{problem.severity}, {problem_title(self.document, problem)}: {problem.message}"


class _Delegate(Delegate[_Model]):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        problem, area = self.owner.rows[index.row()], paint_row(painter, option)
        use_fill(painter, color(problem.severity))
        centre = area.topLeft() + QPointF(13, 13)
        # The two differ in form too, for those who cannot tell their colours apart.
        if problem.severity == "error":
            painter.drawEllipse(centre, 4.5, 4.5)
        else:
            painter.drawPolygon([centre + QPointF(x, y) for x, y in ((0, -5), (5.5, 4.5), (-5.5, 4.5))])
        line = QRectF(area.left() + 26, area.top() + 4, area.width() - 32, 17)
        draw_text(painter, line, problem_title(self.owner.document, problem), font(12, True), "text")
        draw_text(painter, line.translated(0, 16), problem.message, font(11), "muted")


class ProblemsPage(QWidget):
    """Lists the errors and then the warnings, beside the cause and the fixes of the current one."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._model = document, _Model(self, document)
        self.list = RowTable("Problems", self._model, _Delegate(self._model), 42)
        self.list.horizontalHeader().hide()
        self.list.horizontalHeader().setStretchLastSection(True)
        self.current: Problem | None = None
        self._detailed: Problem | None = None
        self.remedies: ProblemFixes | None = None
        self._details, self._side = DynamicBox(), ScrollPage()
        self._side.fill(self._details, margins=(12, 4))
        self._side.setMinimumWidth(180)
        self._side.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = row(self, self.list, self._side)
        layout.setContentsMargins(12, 8, 0, 4)
        for place, stretch in enumerate((2, 3)):
            layout.setStretch(place, stretch)
        self.list.chosen.connect(self._choose)
        self.list.entered_row.connect(self._go_to_fixes)
        document.analyzed.connect(self._refresh)
        document.selection_changed.connect(self._follow_selection)

    def take_focus(self) -> None:
        """Start at the selected node's problem, or else go to the current one's node."""
        self.list.setFocus()
        if self.current and self.current.node:
            self._document.reveal(self.current.node)

    def save_table(self, path: Path) -> None:
        """Write the problems as CSV."""
        rows = ((one.severity, one.node, one.message) for one in self._model.rows)
        write_csv(path, [("severity", "node", "message"), *rows])

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()
        self._follow_selection()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        document, place = self._document, max(self.list.currentIndex().row(), 0)
        found = document.analysis.problems if document.graph.nodes else []
        problems = [one for severity in ("error", "warning") for one in found if one.severity == severity]
        with self.list.refilling():
            self._model.rows = problems
        if document.graph.nodes:
            self.list.hint = "The data is being read." if document.analysis.waiting else "No problems. Press Train."
        else:
            self.list.hint = "Add nodes. Any problems that prevent training are listed here."
        self._side.setVisible(bool(problems))
        # When one is mended, the next takes its place.
        node = self.current.node if self.current and self.current.node == document.current else None
        same = [at for at, one in enumerate(problems) if one.node == node]
        if place not in same:
            place = same[0] if same else min(place, len(problems) - 1)
        self._show(place, scroll=False)

    def _follow_selection(self) -> None:
        if not self.isVisible() or (self.current and self.current.node == self._document.current):
            return
        if self._document.current and (own := self._document.analysis.problems_at.get(self._document.current)):
            self._show(next((at for at, one in enumerate(self._model.rows) if one is own[0]), 0))

    def _show(self, place: int, scroll: bool = True) -> None:
        problem = self.current = self._model.rows[place] if 0 <= place < len(self._model.rows) else None
        self.list.mark(place if problem else None, scroll)

        def parts() -> list[Part]:
            self.remedies = ProblemFixes(self._document, problem) if problem else None
            return [paragraph(problem.message), self.remedies] if problem else []

        focused = QApplication.focusWidget()
        if focused and self._side.isAncestorOf(focused) and problem != self._detailed:
            self.list.setFocus()
        self._detailed = problem
        self._details.show_for(problem, parts)

    def _choose(self, place: int) -> None:
        self._show(place)
        if self.current and self.current.node:
            self._document.reveal(self.current.node)

    def _go_to_fixes(self) -> None:
        if self.remedies:
            self.remedies.find_fixes()
            if self.remedies.fixes:
                self.remedies.fixes[0].setFocus()
