"""The gallery's classes, each with its key and its count, under the field in which a label is typed."""

from __future__ import annotations

from PySide6.QtCore import QRectF, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QLineEdit, QListView, QStyle, QStyleOptionViewItem, QWidget

from ...charts.colors import resolve_color, text_color_on
from ...state.labelling.labels import Labels
from ...widgets.controls import LineEdit, paragraph, show_text
from ...widgets.layouts import column
from ...widgets.lists import Delegate, Index
from ...widgets.painting import draw_box, inset
from ...widgets.shortcuts import ENTER_KEYS
from ...widgets.text_painting import CENTER, RIGHT, draw_text, exact_width, write_text
from ...widgets.theme import color, font
from .tiles import class_place

_KEYS = tuple("1234567890")


def class_keys(labels: Labels) -> dict[str, str]:
    """Return the classes by their number keys, as far as those go. A class that is named by a digit has that key."""
    own = {labels.name_of(label): label for label in labels.classes if labels.name_of(label) in _KEYS}
    others = (label for label in labels.classes if label not in own.values())
    return own | dict(zip((key for key in _KEYS if key not in own), others, strict=False))


class _Rows(Delegate["ClassList"]):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, 32)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        labels, label, area = self.owner.labels, self.owner.shown[index.row()], QRectF(option.rect)
        place, count = class_place(labels, label), f"{labels.counts[label]:,}"
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & (QStyle.StateFlag.State_MouseOver | QStyle.StateFlag.State_HasFocus):
            draw_box(painter, inset(area, 1), 6, color("raised"))
        key = QRectF(area.left() + 6, area.center().y() - 10, 20, 20)
        draw_box(painter, key, 5, resolve_color(place))
        digit = next((digit for digit, one in class_keys(labels).items() if one == label), "")
        write_text(painter, key, digit, font(12, True), text_color_on(place), CENTER)
        line = area.adjusted(35, 0, -8, 0)
        draw_text(painter, line, count, font(12), "muted", RIGHT)
        draw_text(painter, line.adjusted(0, 0, -exact_width(count, 12) - 8, 0), labels.name_of(label), font(13), "text")


class ClassList(QWidget):
    """Lists the classes that match what is typed. One is chosen by a click, or by its name and Enter."""

    chosen = Signal(str)
    refused = Signal(str)
    dismissed = Signal()

    def __init__(self, labels: Labels) -> None:
        super().__init__()
        self.labels, self.shown = labels, list[str]()
        self.field: QLineEdit = LineEdit(placeholderText="Type a label, then Enter")
        self.field.setAccessibleName("Label")
        self._hint = paragraph()
        self._names = QStringListModel(self)
        self.list = QListView()
        self.list.setObjectName("classes")
        self.list.setAccessibleName("Labels")
        self.list.setModel(self._names)
        self.list.setItemDelegate(_Rows(self))
        self.list.setUniformItemSizes(True)
        self.list.setMouseTracking(True)
        self.list.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.list.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        column(self, self.field, self._hint, self.list, spacing=8, grow=self.list)
        self.list.clicked.connect(lambda index: self._choose(self.shown[index.row()]))
        self.field.textChanged.connect(self._refresh)
        labels.changed.connect(self._refresh)
        labels.listed.connect(self._refresh)

    def begin_typing(self, text: str) -> None:
        """Put the focus in the field, with the first letter of a label."""
        self.field.setFocus()
        self.field.clear()
        self.field.insert(text)

    def _refresh(self) -> None:
        labels, typed = self.labels, self.field.text().strip().casefold()
        shown = [label for label in labels.classes if typed in labels.name_of(label).casefold()]
        if shown != self.shown:
            self.shown = shown
            self._names.setStringList(list(map(labels.name_of, shown)))
        self.list.viewport().update()
        if typed and all(typed != labels.name_of(label).casefold() for label in shown):
            hint = "Enter adds this as a new label." + (" ↓ picks one below." if shown else "")
        else:
            hint = "" if labels.classes else "Each label that you type gets a number key, and is listed here."
        show_text(self._hint, hint)

    def _choose(self, label: str) -> None:
        self.field.clear()
        self.chosen.emit(label)

    def _choose_typed(self) -> None:
        text = self.field.text().strip()
        if "|" in text and not any("|" in label for label in self.labels.classes):
            self.refused.emit('A "|" would make that several labels. Leave it out.')
        elif text:
            self._choose(self.labels.add_class(text))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS and self.list.hasFocus():
            if self.list.currentIndex().isValid():
                self._choose(self.shown[self.list.currentIndex().row()])
        elif event.key() in ENTER_KEYS:
            self._choose_typed()
        elif event.key() == Qt.Key.Key_Down and self.field.hasFocus() and self.shown:
            self.list.setFocus()
            self.list.setCurrentIndex(self._names.index(0))
        elif event.key() == Qt.Key.Key_Escape:
            self.field.clear()
            self.dismissed.emit()
