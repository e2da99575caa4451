"""The list of problems. A click on one selects its node."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame

from ....nodes.lowering import Problem
from ..document import Document
from .widgets import Part, Slot, column, label

_MOST_SHOWN = 12


class ProblemCard(QFrame):
    def __init__(self, document: Document, problem: Problem, *more: Part) -> None:
        super().__init__()
        self._document, self.problem = document, problem
        self.setProperty("role", problem.severity)
        title = [label(problem.node, "strong", wrap=True)] if problem.node else []
        self.message = label(problem.message, "muted", wrap=True)
        column(self, *title, self.message, *more, spacing=4, margins=(11, 9))
        if problem.node:
            self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.problem.node:
            self._document.reveal(self.problem.node)


class ProblemList(Slot):
    def show_problems(self, document: Document, problems: Sequence[Problem]) -> None:
        ordered = sorted(problems, key=lambda problem: (problem.node != document.current, problem.severity))

        def parts() -> list[Part]:
            more = [label(f"and {len(ordered) - _MOST_SHOWN} more", "muted")] if len(ordered) > _MOST_SHOWN else []
            cards = [ProblemCard(document, problem) for problem in ordered[:_MOST_SHOWN]]
            return [label("Problems", "section"), *cards, *more] if ordered else []

        self.show_for(ordered, parts)
