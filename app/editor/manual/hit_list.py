"""The results of a search in the manual."""

from __future__ import annotations

import html
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QTextDocument
from PySide6.QtWidgets import QListWidget

from ...manual.search import MARK, Hit
from ..widgets.lists import Delegate, Index
from ..widgets.painting import draw_box
from ..widgets.text_painting import draw_text
from ..widgets.theme import color, font

_ROW_HEIGHT, _EXCERPT_LINES = 82, 2


def _excerpt(hit: Hit, width: float) -> QTextDocument:
    pieces = [html.escape(piece) for piece in hit.excerpt.split(MARK)]
    pieces[1::2] = [f'<b style="color: {color("text").name()}">{word}</b>' for word in pieces[1::2]]
    document = QTextDocument()
    document.setDefaultFont(font(12))
    document.setDocumentMargin(0)
    document.setHtml(f'<span style="color: {color("muted").name()}">{"".join(pieces)}</span>')
    document.setTextWidth(width)
    return document


class _Rows(Delegate["HitList"]):
    def sizeHint(self, option: Any, index: Index) -> QSize:
        return QSize(0, _ROW_HEIGHT)

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        hit, area = self.owner.hits[index.row()], QRectF(option.rect).adjusted(0, 1, -2, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if index.row() == self.owner.currentRow():
            draw_box(painter, area, 6, color("accent", 40))
        line = QRectF(area.left() + 9, area.top() + 6, area.width() - 18, 16)
        draw_text(painter, line, hit.place, font(11), "accent")
        draw_text(painter, line.translated(0, 17), hit.heading, font(13, True), "text")
        excerpt = _excerpt(hit, line.width())
        layout = excerpt.firstBlock().layout()
        excerpt.size()  # It lays the lines out.
        height = sum(layout.lineAt(number).height() for number in range(min(_EXCERPT_LINES, layout.lineCount())))
        painter.translate(line.left(), line.top() + 37)
        excerpt.drawContents(painter, QRectF(0, 0, line.width(), height))
        painter.restore()


class HitList(QListWidget):
    """Lists each section that was found with its page and an excerpt. Going to a row opens it."""

    chosen = Signal(Hit)

    def __init__(self) -> None:
        super().__init__()
        self.hits: Sequence[Hit] = ()
        self.setAccessibleName("Search results")
        self.setItemDelegate(_Rows(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.currentRowChanged.connect(self._choose)
        self.clicked.connect(lambda index: self._choose(index.row()))

    def show_hits(self, hits: Sequence[Hit]) -> None:
        """List these results, with none chosen."""
        self.clear()
        self.hits = hits
        self.addItems([f"{hit.heading}, {hit.place}. {hit.excerpt.replace(MARK, '')}" for hit in hits])

    def step(self, rows: int) -> None:
        """Go down by some rows, or up, as far as there are any."""
        self.setCurrentRow(max(0, min(self.currentRow() + rows, self.count() - 1)))

    def _choose(self, row: int) -> None:
        if row >= 0:
            self.chosen.emit(self.hits[row])
