"""A problem as a card, with its cause and its fixes. A click on one selects its node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy, QStyle, QStyleOptionButton, QWidget

from ....nodes.lowering import Problem
from ...authoring.quickfix.causes import cause_of
from ..state.document import Document
from ..state.problem_fixes import most_severe, remedies_for
from ..widgets.containers import DynamicBox
from ..widgets.controls import button, label, paragraph
from ..widgets.escape import EscapeFilter
from ..widgets.host_window import run_command
from ..widgets.layouts import Part, column, row
from ..widgets.text_painting import CENTER, WRAPPED
from ..widgets.theme import color
from ..widgets.timers import delay_timer

_MAX_SHOWN = 3
_DELAY_MS = 120
"""Milliseconds before fixes are looked for, so that edits in quick succession do not wait for that."""


def problem_title(document: Document, problem: Problem) -> str:
    """Return the name of what a problem is about: its node, or the whole graph."""
    if problem.node is None:
        return "The whole graph"
    node = document.node_at(problem.node)
    return f"{node.label} ({problem.node})" if node and node.label else problem.node


class FixButton(QPushButton):
    """A button that wraps its text, which names nodes and so may be long."""

    _FLAGS = CENTER | WRAPPED

    def __init__(self, text: str, pressed: Callable[[], object]) -> None:
        super().__init__(text.replace("&", "&&"))
        self._text = text
        self.setProperty("role", "fix")
        self.setAutoDefault(True)  # So that Return presses it.
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.clicked.connect(lambda: pressed())
        EscapeFilter(self)

    def heightForWidth(self, width: int) -> int:
        return self.fontMetrics().boundingRect(QRect(0, 0, width - 16, 0), self._FLAGS, self._text).height() + 17

    def sizeHint(self) -> QSize:
        return QSize(200, self.heightForWidth(1000))

    def minimumSizeHint(self) -> QSize:
        return QSize(40, self.heightForWidth(1000))

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionButton()
        self.initStyleOption(option)
        with QPainter(self) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_PushButtonBevel, option, painter, self)
            painter.setPen(color("text"))
            painter.drawText(self.rect().adjusted(8, 4, -8, 0), self._FLAGS, self._text)


class ProblemFixes(QWidget):
    """A problem's cause and fixes, which are looked for only while this is in view."""

    def __init__(self, document: Document, problem: Problem) -> None:
        super().__init__()
        self._document, self._problem = document, problem
        self.cause, self._buttons = label("", wrap=True), DynamicBox()
        self.fixes: list[FixButton] = []
        self.show_cause = button("", self._reveal_cause, "link")
        self.show_cause.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.show_cause.setStyleSheet("text-align: left; padding: 0;")
        column(self, self.cause, self.show_cause, self._buttons, spacing=4)
        self._timer = delay_timer(self, self.find_fixes, _DELAY_MS)
        document.analyzed.connect(self._refresh)
        self._buttons.hide()
        self._explain()

    def _current_problem(self) -> Problem | None:
        """The problem as the latest analysis has it."""
        problems = self._document.analysis.problems_at.get(self._problem.node, ())
        return next((problem for problem in problems if problem == self._problem), None)

    def _explain(self) -> None:
        problem = self._current_problem()
        self._cause = cause = problem and cause_of(self._document.graph, self._document.analysis, problem)
        self.cause.setText(cause.sentence if cause else "")
        self.show_cause.setText(f"Show {cause.step.site.id}" if cause else "")
        for part in (self.cause, self.show_cause):
            part.setVisible(cause is not None)

    def _reveal_cause(self) -> None:
        if self._cause:
            self._document.reveal(self._cause.node)

    def _refresh(self) -> None:
        if self.isVisible():
            self._explain()
            self._timer.start()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _offered(self) -> dict[str, Callable[[], object]]:
        problem = self._current_problem()
        return remedies_for(self._document, problem) if problem else {}

    def _press(self, text: str) -> None:
        if remedy := self._offered().get(text):
            remedy()

    def find_fixes(self) -> None:
        """Search for the fixes now, and show a button for each."""

        def parts() -> list[Part]:
            self.fixes = [FixButton(text, partial(self._press, text)) for text in labels]
            return [column(None, *self.fixes)] if labels else []

        if self.isVisible():
            labels = list(self._offered())
            self._buttons.show_for(labels, parts)


class ProblemCard(QFrame):
    """A problem's message under the name of its node. `more` goes below the message."""

    def __init__(self, document: Document, problem: Problem, *more: Part, titled: bool = True) -> None:
        super().__init__()
        self._document, self.problem = document, problem
        self.setProperty("role", problem.severity)
        title = [label(problem_title(document, problem), "strong", wrap=True)] if problem.node and titled else []
        self.message = paragraph(problem.message)
        column(self, *title, self.message, *more, spacing=4, margins=(11, 9))
        if title:
            self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.problem.node:
            self._document.reveal(self.problem.node)


class ProblemList(DynamicBox):
    """Cards for the most severe few of some problems, for the inspector."""

    def show_problems(self, document: Document, problems: Sequence[Problem], own: str | None = None) -> None:
        """Show these problems. `own` is the node that the page is about, which the cards need not name."""
        shown = most_severe(problems, _MAX_SHOWN)

        def parts() -> list[Part]:
            cards = [ProblemCard(document, one, ProblemFixes(document, one), titled=one.node != own) for one in shown]
            more = len(problems) - len(shown)
            return [*cards, row(None, button(f"and {more:,} more", self._list_all, "link"), None)] if more else [*cards]

        self.show_for((shown, len(problems), own), parts)

    def _list_all(self) -> None:
        run_command(self, "problems")
