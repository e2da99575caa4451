"""The gallery's grid of images. Only the tiles in view cost anything, however many there are."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable
from itertools import groupby

from PySide6.QtCore import QEvent, QItemSelection, QItemSelectionModel, QRectF, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QListView, QStyle, QStyleOptionViewItem, QToolTip

from ...widgets.lists import Delegate, Index
from ...widgets.text import tooltip
from ...widgets.text_painting import CENTER, WRAPPED, write_text
from ...widgets.theme import color, font
from .shelves import Shelf
from .thumbnails import Thumbnails, frame_height
from .tiles import PADDING, caption_height, paint_tile

_MOVING_KEYS = {
    *(Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down),
    *(Qt.Key.Key_Home, Qt.Key.Key_End, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown),
}


class _Tiles(Delegate["Grid"]):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self.owner.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        grid, state = self.owner, option.state
        margin = (option.rect.width() - grid.side - 2 * PADDING) // 2
        tile = QRectF(option.rect.left() + margin, option.rect.top(), grid.side + 2 * PADDING, option.rect.height())
        ground, edge = None, 1 if state & QStyle.StateFlag.State_HasFocus else 0
        if state & QStyle.StateFlag.State_Selected:
            ground, edge = color("accent", 60), 2
        row = grid.shelf.rows[index.row()]
        paint_tile(painter, tile, grid.shelf, row, grid.thumbnails.get(row), ground, edge)


class Grid(QListView):
    """Shows a shelf's images, which are selected as files are. Keys that it has no use for go to its parent."""

    selection_changed = Signal()

    def __init__(self, shelf: Shelf) -> None:
        super().__init__()
        self.shelf, self.side, self.hint = shelf, 128, ""
        """`hint` is shown while there are no images."""
        self.thumbnails = Thumbnails(self)
        self._ratio = 0.0
        # Qt asks a model about every row when it lays them out, which one written in Python makes slow.
        self._names = QStringListModel(self)
        self.setModel(self._names)
        self.setItemDelegate(_Tiles(self))
        self.setAccessibleName("Images")
        self.setObjectName("gallery")
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setSelectionRectVisible(True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # An opaque viewport is scrolled by moving its pixels, so that only the strip that comes into view is painted.
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setViewportMargins(10, 6, 2, 0)
        self.selectionModel().selectionChanged.connect(self.selection_changed)
        self.thumbnails.arrived.connect(self._repaint_rows)

    def show_shelf(self, shelf: Shelf) -> None:
        """Show other images from the top, with the first one selected."""
        self.shelf = shelf
        self._names.setStringList([shelf.labels.images.keys[row] for row in shelf.rows])
        self._fit_columns()
        self.scrollToTop()
        self._go_to(0)
        self.selection_changed.emit()

    def set_side(self, side: int) -> None:
        """Show the images at another size."""
        self.side = side
        self.reload_pictures()
        self._fit_columns()
        self.scrollTo(self.currentIndex())

    def reload_pictures(self) -> None:
        """Decode the images anew."""
        self._ratio = self.devicePixelRatioF()
        self.thumbnails.reset(self.shelf.labels.images, self.side, self._ratio)
        self.viewport().update()

    def _selected_places(self) -> list[int]:
        spans = self.selectionModel().selection()
        runs = (range(spans.at(one).top(), spans.at(one).bottom() + 1) for one in range(spans.count()))
        return sorted({place for run in runs for place in run})

    @property
    def selected_rows(self) -> list[int]:
        """The selected images, in the order in which they are shown."""
        return [self.shelf.rows[place] for place in self._selected_places()]

    def select_rows(self, rows: Iterable[int]) -> None:
        """Select those of some images that are on the shelf, if any, and bring the first into view."""
        wanted, selection = set(rows), QItemSelection()
        places = [place for place, row in enumerate(self.shelf.rows) if row in wanted]
        for _, run in groupby(enumerate(places), lambda pair: pair[1] - pair[0]):
            span = [place for _, place in run]
            selection.select(self._names.index(span[0]), self._names.index(span[-1]))
        if places:
            self._go_to(places[0])
            self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def advance(self) -> None:
        """Select the image after the last selected one. At the end, nothing stays selected, and nothing scrolls."""
        places = self._selected_places()
        if places and places[-1] + 1 < len(self.shelf.rows):
            self._go_to(places[-1] + 1)
        else:
            self.clearSelection()

    def _go_to(self, place: int) -> None:
        command = QItemSelectionModel.SelectionFlag.ClearAndSelect
        self.selectionModel().setCurrentIndex(self._names.index(place), command)

    def _fit_columns(self) -> None:
        """Spread the tiles over the width. Qt keeps some of that back when it wraps them."""
        room = self.viewport().width() - self.style().pixelMetric(QStyle.PixelMetric.PM_ScrollBarExtent)
        tile = self.side + 2 * PADDING
        height = frame_height(self.shelf.labels.images, self.side) + 2 * PADDING + caption_height(self.shelf)
        self.setGridSize(QSize(max(room // max(1, room // tile), tile), height))

    def places_in_view(self) -> range:
        """Return the places on the shelf whose tiles can be seen."""
        places, height = range(len(self.shelf.rows)), self.gridSize().height()

        def top_of(place: int) -> int:
            return self.visualRect(self._names.index(place)).top()

        return places[bisect(places, -height, key=top_of) : bisect(places, self.viewport().height(), key=top_of)]

    def _repaint_rows(self, rows: list[int]) -> None:
        for place in self.places_in_view():
            if self.shelf.rows[place] in rows:
                self.update(self._names.index(place))

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self.verticalScrollBar().setSingleStep(40)  # Qt would have a notch of the wheel jump three rows.

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_columns()
        super().resizeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._ratio != self.devicePixelRatioF():
            self.reload_pictures()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), color("canvas"))
        super().paintEvent(event)
        seen, rows = self.places_in_view(), self.shelf.rows
        ahead, behind = rows[seen.start : seen.stop + len(seen)], rows[max(0, seen.start - len(seen)) : seen.start]
        self.thumbnails.want(ahead + behind[::-1])
        if not rows:
            with QPainter(self.viewport()) as painter:
                area = self.viewport().rect().adjusted(80, 0, -80, -40)
                write_text(painter, area, self.hint, font(14), "muted", CENTER | WRAPPED)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_plain = not event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if event.key() in _MOVING_KEYS or (not is_plain and event.key() in (Qt.Key.Key_A, Qt.Key.Key_Space)):
            super().keyPressEvent(event)
        else:
            event.ignore()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ToolTip:
            return super().viewportEvent(event)
        assert isinstance(event, QHelpEvent)
        index = self.indexAt(event.pos())
        text = self._describe(self.shelf.rows[index.row()]) if index.isValid() else ""
        QToolTip.showText(event.globalPos(), tooltip(text), self.viewport(), self.visualRect(index))
        return True

    def _describe(self, row: int) -> str:
        labels = self.shelf.labels
        lines = [labels.images.keys[row], f"Label: {labels.name_of(labels.of_rows[row]) or 'none'}"]
        if labels.is_suggested(row):
            lines.append("It is an accepted suggestion, so it is trained on but not scored.")
        if suggestion := self.shelf.suggestion(row):
            lines.append(f"Suggested: {labels.name_of(suggestion.label)}, {min(suggestion.probability, 0.99):.0%}")
        return "\n".join(lines)
