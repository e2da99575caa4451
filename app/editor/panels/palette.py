"""The palette: every node type, to search and to drag onto the canvas."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QKeyEvent, QMouseEvent, QPainter, QPixmap
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from ....nodes.declaration import Family, NodeType
from ..chaining import add_next
from ..document import Document
from ..matching import rank_of
from ..theme import family_color, font
from ..wording import tooltip
from .widgets import column, label

if TYPE_CHECKING:
    from ..canvas import Canvas

_TYPE_NAME = Qt.ItemDataRole.UserRole


def _swatch(tint: QColor) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(tint)
        painter.drawRoundedRect(QRectF(6, 8, 16, 16), 4, 4)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


class NodeList(QListWidget):
    """Drags by following the mouse itself, so that the canvas can show the very card that will land."""

    def __init__(self, document: Document, canvas: Canvas) -> None:
        super().__init__()
        self._document, self._canvas = document, canvas
        self._held: str | None = None
        self.kinds: dict[str, type[NodeType]] = {}
        self.setIconSize(QSize(16, 16))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setAccessibleName("Node types")

    def add_current(self) -> None:
        if self.currentRow() >= 0 and (name := self.currentItem().data(_TYPE_NAME)):
            add_next(self._canvas, name, self._canvas.pointer)
            self._canvas.setFocus()

    def _let_go(self) -> None:
        self._held = None
        self._canvas.cancel_gesture()
        self.viewport().unsetCursor()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton:
            self._held = self.indexAt(event.position().toPoint()).data(_TYPE_NAME)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held:
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self._canvas.carry(self._held, self.kinds[self._held], event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        super().mouseReleaseEvent(event)
        if self._held and self._canvas.gesture:
            self._canvas.finish_gesture()
            self.clearSelection()
            self._canvas.setFocus()
        self._let_go()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.indexAt(event.position().toPoint()).data(_TYPE_NAME):
            self.add_current()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.add_current()
        elif event.key() == Qt.Key.Key_Escape:
            self._let_go()
            self.clearSelection()
            self._canvas.setFocus()
        else:
            super().keyPressEvent(event)


class PalettePanel(QWidget):
    def __init__(self, document: Document, canvas: Canvas) -> None:
        super().__init__()
        self._document, self._canvas = document, canvas
        self.search = QLineEdit(placeholderText="Search nodes", clearButtonEnabled=True)
        self.list = NodeList(document, canvas)
        self.search.setAccessibleName("Search nodes")
        self._nothing = label("No node matches.", "muted")
        column(self, self.search, self._nothing, self.list, spacing=4, margins=(6, 12))
        self.setMinimumWidth(170)
        self.search.textChanged.connect(self._fill)
        document.replaced.connect(self.search.clear)
        self.search.returnPressed.connect(self._add_found)
        for signal in (document.moved, document.analyzed, document.library_changed):
            signal.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        """Offer what may lie in the place that is open."""
        if (kinds := self._document.offered()) != self.list.kinds:
            self.list.kinds = kinds
            self._fill(self.search.text())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._fill(self.search.text())
        super().changeEvent(event)

    def start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _add_found(self) -> None:
        self.list.add_current()
        self.search.clear()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Gets the keys that the search field has no use for."""
        if event.key() == Qt.Key.Key_Escape:
            self.search.clear()
            self._canvas.setFocus()
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.list.keyPressEvent(event)

    def _fill(self, query: str) -> None:
        self.list.clear()
        kinds = self.list.kinds
        if query.strip():
            ranks = {key: rank for key, kind in kinds.items() if (rank := rank_of(kind, query)) is not None}
            self._add_section("Found", sorted(ranks, key=ranks.__getitem__))
            self.list.setCurrentRow(1)
        else:
            for family in Family:
                self._add_section(family, [key for key, kind in kinds.items() if kind.family is family])
        self._nothing.setVisible(not self.list.count())

    def _add_section(self, title: str, keys: list[str]) -> None:
        if not keys:
            return
        header = QListWidgetItem(title.upper(), self.list)
        header.setFlags(Qt.ItemFlag.NoItemFlags)
        header.setFont(font(11, True))
        header.setTextAlignment(Qt.AlignmentFlag.AlignBottom)
        header.setSizeHint(QSize(0, 30))
        for key in keys:
            kind = self.list.kinds[key]
            item = QListWidgetItem(_swatch(family_color(kind.family)), kind.title, self.list)
            item.setData(_TYPE_NAME, key)
            item.setToolTip(tooltip(kind.help()[0]))
            item.setSizeHint(QSize(0, 25))
