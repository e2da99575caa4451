"""The Charts tab, beside a study's table."""

from __future__ import annotations

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ..panels.widgets import Picker, column, row
from ..plots.text import draw_text
from ..theme import font
from . import charts
from .conductor import Conductor
from .page import StudyPage

_CHARTS = {
    "sweep": {"Curves": charts.curves, "Parallel coordinates": charts.parallel, "Score and size": charts.sizes},
    "ablation": {"Curves": charts.curves, "Differences": charts.differences},
    "cross_validation": {"Folds": charts.folds, "Curves": charts.curves},
}
_REACH = 14


class _Chart(QWidget):
    clicked = Signal(int)

    def __init__(self, conductor: Conductor, page: StudyPage, kinds: Picker) -> None:
        super().__init__()
        self._conductor, self._page, self._kinds = conductor, page, kinds
        self.spots: list[tuple[QPointF, int]] = []
        self.setAccessibleName("Chart of the study")

    def paintEvent(self, event: QPaintEvent) -> None:
        if (standings := self._conductor.standings) is None:
            return
        chosen = one.candidate.number if (one := self._page.selected) and one.candidate else None
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            sheet = charts.Sheet(painter, QRectF(self.rect()).adjusted(6, 2, -12, 0), standings, chosen)
            paint = _CHARTS[standings.plan["kind"]].get(self._kinds.currentText(), charts.curves)
            if not paint(sheet):
                hint = "It is drawn as the scores come in."
                draw_text(painter, sheet.room, hint, font(13), "muted", Qt.AlignmentFlag.AlignCenter)
        self.spots = sheet.spots

    def mousePressEvent(self, event: QMouseEvent) -> None:
        near = [((spot - event.position()).manhattanLength(), number) for spot, number in self.spots]
        if near and min(near)[0] < _REACH:
            self.clicked.emit(min(near)[1])


class ChartsPage(QWidget):
    def __init__(self, conductor: Conductor, page: StudyPage) -> None:
        super().__init__()
        self._conductor, self.kinds = conductor, Picker("Chart")
        self.kinds.setMaximumWidth(180)
        self.figure = _Chart(conductor, page, self.kinds)
        column(self, row(None, self.kinds, None, margins=(16, 4)), self.figure).setStretch(1, 1)
        self.figure.clicked.connect(page.select)
        for signal in (self.kinds.currentIndexChanged, page.chosen):
            signal.connect(self._redraw)
        conductor.turned.connect(self._turn)
        self._turn()

    def _redraw(self) -> None:
        self.figure.update()

    def _turn(self) -> None:
        standings = self._conductor.standings
        self.kinds.offer(list(_CHARTS[standings.plan["kind"] if standings else "sweep"]), 0)
