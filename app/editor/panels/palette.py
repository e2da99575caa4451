"""The palette: nodes and sample data to search and to drag onto the canvas, with the rarer ones folded."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QKeyEvent, QMouseEvent, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from ....nodes.declaration import Family, NodeType
from ..canvas import Canvas
from ..canvas.node_placement import add_next
from ..state.catalog import CatalogItem
from ..state.document import Document
from ..widgets.controls import label
from ..widgets.layouts import column
from ..widgets.painting import draw_box, smooth_painter
from ..widgets.shortcuts import ENTER_KEYS
from ..widgets.text import tooltip
from ..widgets.theme import color, family_color, font

ESSENTIALS = (
    *("table", "images"),
    *("dense", "conv2d", "max_pool", "flatten", "dropout", "batch_norm", "relu", "add"),
    *("cross_entropy", "squared_error"),
)
_FIRST_SAMPLES = 4
_OPEN_AT_FIRST = ("Essentials", "Sample data", Family.BLOCK)

_KEY, _SECTION = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
"""A row has the key of an offered item, and a heading has the title of its section."""


def _sections(items: dict[str, CatalogItem]) -> dict[str, list[str]]:
    samples = [key for key, item in items.items() if item.sample]
    sections = {
        "Essentials": [key for key in ESSENTIALS if key in items],
        "Sample data": samples[:_FIRST_SAMPLES],
        Family.BLOCK: [],  # The user's own come before the folded ones.
        "More samples": samples[_FIRST_SAMPLES:],
    }
    for family in Family:
        sections[family] = [key for key, item in items.items() if item.kind.family is family and not item.sample]
    return sections


def _icon(paint: Callable[[QPainter], None]) -> QIcon:
    """Return an icon that looks the same in a selected row."""
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with smooth_painter(pixmap) as painter:
        paint(painter)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


def _paint_chevron(is_open: bool, painter: QPainter) -> None:
    corners = ((7, 13), (14, 20), (21, 13)) if is_open else ((11, 9), (18, 16), (11, 23))
    painter.setPen(QPen(color("muted"), 3, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
    painter.drawPolyline([QPointF(*corner) for corner in corners])


def _paint_swatch(family: Family, painter: QPainter) -> None:
    draw_box(painter, QRectF(6, 8, 16, 16), 4, family_color(family))


class NodeList(QListWidget):
    """The palette's list. It follows the mouse itself during a drag, so that the canvas can show the new card."""

    def __init__(self, document: Document, canvas: Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self._dragged: str | None = None
        self.offered: dict[str, CatalogItem] = {}
        self._open: set[str] = set(_OPEN_AT_FIRST)
        self.setIconSize(QSize(16, 16))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setAccessibleName("Node types")

    def add_section(self, title: str, keys: list[str], *, folds: bool = True) -> None:
        """Append a heading and the offered items with these keys. With `folds`, the heading collapses them."""
        if not keys:
            return
        heading = QListWidgetItem(title, self)
        heading.setFont(font(12, True))
        heading.setForeground(color("muted"))
        heading.setSizeHint(QSize(0, 26))
        families = {self.offered[key].kind.family for key in keys}
        swatches = {family: _icon(partial(_paint_swatch, family)) for family in families}
        for key in keys:
            offered = self.offered[key]
            item = QListWidgetItem(swatches[offered.kind.family], offered.title, self)
            item.setData(_KEY, key)
            item.setToolTip(tooltip(f"{offered.title}\n{offered.about}"))
            item.setSizeHint(QSize(0, 23))
        if folds:
            heading.setData(_SECTION, str(title))
            self._show_section(heading)
        else:
            heading.setFlags(Qt.ItemFlag.NoItemFlags)

    def _show_section(self, heading: QListWidgetItem) -> None:
        is_open = heading.data(_SECTION) in self._open
        heading.setIcon(_icon(partial(_paint_chevron, is_open)))
        heading.setData(Qt.ItemDataRole.AccessibleDescriptionRole, "Expanded" if is_open else "Collapsed")
        for row in range(self.row(heading) + 1, self.count()):
            if not self.item(row).data(_KEY):
                break
            self.item(row).setHidden(not is_open)

    def _fold_or_unfold(self, heading: QListWidgetItem) -> None:
        self._open ^= {heading.data(_SECTION)}
        self._show_section(heading)
        last = self.row(heading)
        while last + 1 < self.count() and self.item(last + 1).data(_KEY):
            last += 1
        self.scrollToItem(self.item(last))
        self.scrollToItem(heading)

    def kind_at(self, on_screen: QPoint | None) -> type[NodeType] | None:
        """Return the type of node in the row at a point of the screen or, with no point, in the current row."""
        index = self.currentIndex() if on_screen is None else self.indexAt(self.viewport().mapFromGlobal(on_screen))
        offered = self.offered.get(index.data(_KEY))
        return offered.kind if offered else None

    def add_current(self) -> None:
        """Add the current row's node to the canvas."""
        if self.currentRow() >= 0 and (name := self.currentItem().data(_KEY)):
            add_next(self._canvas.scene, name, self._canvas.pointer)
            self._canvas.setFocus()

    def _end_drag(self) -> None:
        self._dragged = None
        self._canvas.cancel_gesture()
        self.viewport().unsetCursor()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton:
            index = self.indexAt(event.position().toPoint())
            self._dragged = index.data(_KEY)
            if index.data(_SECTION):
                self._fold_or_unfold(self.item(index.row()))
                self.clearSelection()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged:
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self._canvas.drag_from_palette(self._dragged, self.offered[self._dragged], event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        super().mouseReleaseEvent(event)
        if self._dragged and self._canvas.gesture:
            self._canvas.finish_gesture()
            self.clearSelection()
            self._canvas.setFocus()
        self._end_drag()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.indexAt(event.position().toPoint()).data(_KEY):
            self.add_current()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        on_heading = self.currentRow() >= 0 and self.currentItem().data(_SECTION)
        if on_heading and event.key() in (*ENTER_KEYS, Qt.Key.Key_Space):
            self._fold_or_unfold(self.currentItem())
        elif event.key() in ENTER_KEYS:
            self.add_current()
        elif event.key() == Qt.Key.Key_Escape:
            self._end_drag()
            self.clearSelection()
            self._canvas.setFocus()
        else:
            super().keyPressEvent(event)


class PalettePanel(QWidget):
    """A search field over the list of nodes that can be added."""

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
        if (offered := self._document.offered()) != self.list.offered:
            self.list.offered = offered
            self._fill(self.search.text())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._fill(self.search.text())
        super().changeEvent(event)

    def start_search(self) -> None:
        """Put the focus in the search field."""
        self.search.setFocus()
        self.search.selectAll()

    def _add_found(self) -> None:
        self.list.add_current()
        self.search.clear()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Handle the keys that the search field does not use."""
        if event.key() == Qt.Key.Key_Escape:
            self.search.clear()
            self._canvas.setFocus()
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.list.keyPressEvent(event)

    def _fill(self, query: str) -> None:
        self.list.clear()
        offered = self.list.offered
        if query.strip():
            ranks = {key: rank for key, item in offered.items() if (rank := item.rank(query)) is not None}
            self.list.add_section("Found", sorted(ranks, key=ranks.__getitem__), folds=False)
            self.list.setCurrentRow(1)
        else:
            for title, keys in _sections(offered).items():
                self.list.add_section(title, keys)
        self._nothing.setVisible(not self.list.count())
