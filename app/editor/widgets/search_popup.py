"""A search field over a list, which floats on the window until something is chosen."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QObject, QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QLineEdit,
    QListWidget,
    QStyleOptionViewItem,
    QWidget,
)

from .controls import paragraph, show_text
from .fuzzy_search import rank
from .layouts import column
from .lists import Delegate, Index
from .painting import draw_box, inset, smooth_painter
from .shortcuts import ENTER_KEYS
from .text_painting import RIGHT, draw_text, exact_width
from .theme import color, font

_ROW, _ROWS_IN_VIEW, _MAX_LISTED, _MAX_FOR_TYPOS = 27, 9, 200, 1000


@dataclass(frozen=True)
class SearchResult:
    """A row of the search popup, with the function that choosing it calls."""

    title: str
    run: Callable[[], object]
    detail: str = ""
    """The text at the right of its row."""
    about: str = ""
    """The text under the list while this row is the current one."""
    names: tuple[str, ...] = ()
    """Other names that it is found by."""
    tint: QColor | None = None


Search = Callable[[str], Sequence[SearchResult]]


def among(choices: Sequence[SearchResult]) -> Search:
    """Return a search that ranks a fixed list of results by fuzzy matching."""

    def search(query: str) -> list[SearchResult]:
        typos = len(choices) <= _MAX_FOR_TYPOS
        ranks = [rank(query, (choice.title, *choice.names), choice.about, typos=typos) for choice in choices]
        return [choices[place] for _, place in sorted((found, at) for at, found in enumerate(ranks) if found)]

    return search


class _Rows(Delegate["SearchPopup"]):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, _ROW)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        choice, row = self.owner.choices[index.row()], QRectF(self.owner.list.visualRect(index))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if index.row() == self.owner.list.currentRow():
            draw_box(painter, row, 5, color("accent", 55))
        if choice.tint:
            draw_box(painter, QRectF(row.left() + 9, row.center().y() - 4, 8, 8), 2, choice.tint)
        row.adjust(25 if choice.tint else 9, 0, -9, 0)
        draw_text(painter, row, choice.title, font(13), "text")
        row.setLeft(row.left() + exact_width(choice.title, 13) + 14)
        if row.width() > 24:
            draw_text(painter, row, choice.detail, font(12), "muted", RIGHT)


class SearchPopup(QWidget):
    """A window's search popup. Escape or a click elsewhere closes it, and the focus returns to where it was."""

    POINTER_INSET = QPoint(24, 24)
    """How far within its top left corner the point lies at which it is opened."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.choices: Sequence[SearchResult] = ()
        self._search: Search = among(())
        self._before: QWidget | None = None
        self.field, self.list, self._about = QLineEdit(), QListWidget(), paragraph()
        self.list.setItemDelegate(_Rows(self))
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setMouseTracking(True)
        self.list.setAccessibleName("Matches")
        self._about.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._about.setContentsMargins(8, 2, 8, 0)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFocusProxy(self.field)
        column(self, self.field, self.list, self._about, spacing=6, margins=(9, 9))
        self.field.installEventFilter(self)
        self.field.textChanged.connect(self._fill)
        self.list.currentRowChanged.connect(self._describe)
        self.list.entered.connect(self.list.setCurrentIndex)
        self.list.clicked.connect(self._choose)
        self.hide()

    def open(self, prompt: str, search: Search, at: QPoint | None = None, width: int = 340) -> None:
        """Show the popup at a point of the window, or at its top. `search` gives the results for each query."""
        window = self.window()
        if not self.isVisible():
            self._before = QApplication.focusWidget()
        self._search = search
        self.field.setPlaceholderText(prompt)
        self.field.setAccessibleName(prompt)
        self.field.clear()
        self.setFixedWidth(width)
        self._fill("")
        corner = QPoint((window.width() - width) // 2, 90) if at is None else at - self.POINTER_INSET
        tallest = _ROW * _ROWS_IN_VIEW + 125
        self.move(
            max(4, min(corner.x(), window.width() - width - 4)), max(4, min(corner.y(), window.height() - tallest))
        )
        self.show()
        self.raise_()
        self.field.setFocus()

    def dismiss(self) -> None:
        """Hide the popup, and give the focus back."""
        before, self._before = self._before, None
        if before is not None and self.field.hasFocus() and before in self.window().findChildren(QWidget):
            before.setFocus()
        self.hide()

    def _fill(self, query: str) -> None:
        self.list.clear()
        self.choices = self._search(query)[:_MAX_LISTED]
        self.list.addItems([f"{choice.title}, {choice.detail}".removesuffix(", ") for choice in self.choices])
        self.list.setCurrentRow(0)
        self.list.setFixedHeight(_ROW * min(len(self.choices), _ROWS_IN_VIEW) + 2)
        self.list.setVisible(bool(self.choices))
        self._describe(0)

    def _describe(self, row: int) -> None:
        about = self.choices[row].about if 0 <= row < len(self.choices) else ""
        show_text(self._about, about if self.choices else "Nothing matches. Try fewer letters.")
        self._about.setFixedHeight(min(self._about.heightForWidth(self.width() - 18) + 2, 56) if about else 22)
        if layout := self.layout():
            layout.activate()
            self.resize(self.width(), layout.minimumSize().height())

    def _choose(self, *_: object) -> None:
        if self.choices:
            choice = self.choices[self.list.currentRow()]
            self.dismiss()
            choice.run()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut and self.isVisible():
            self.hide()
        if event.type() != QEvent.Type.KeyPress or not isinstance(event, QKeyEvent):
            return False
        key = Qt.Key
        steps = {key.Key_Down: 1, key.Key_Tab: 1, key.Key_Up: -1, key.Key_Backtab: -1}
        steps |= {key.Key_PageDown: _ROWS_IN_VIEW, key.Key_PageUp: -_ROWS_IN_VIEW}
        if event.key() in ENTER_KEYS:
            self._choose()
        elif event.key() == key.Key_Escape:
            self.dismiss()
        elif step := steps.get(key(event.key())):
            self.list.setCurrentRow(max(0, min(self.list.currentRow() + step, len(self.choices) - 1)))
        else:
            return False
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        with smooth_painter(self) as painter:
            draw_box(painter, inset(self.rect(), 0.5), 10, color("panel"), color("faint"))
