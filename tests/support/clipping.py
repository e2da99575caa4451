"""Finding text that a window cuts off or elides."""

from contextlib import contextmanager
from unittest import mock

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QFontMetrics, QFontMetricsF, QRegion
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QStyle,
    QStyleOptionComboBox,
    QTabBar,
    QTableView,
    QWidget,
)

from gradwire.app.editor.widgets.theme import font


@contextmanager
def _noting_elisions(found):
    """Our painters, and labels and lists that shorten their text, all ask `elidedText`."""

    def spy(kind):
        original = kind.elidedText

        def elided(metrics, text, *rest):
            shown = original(metrics, text, *rest)
            if shown != text:
                found.append(f"elided: {text!r} as {shown!r}")
            return shown

        return mock.patch.object(kind, "elidedText", elided)

    with spy(QFontMetrics), spy(QFontMetricsF):
        yield


def _sticks_out(widget):
    """Whether a widget around it cuts it off. What can be scrolled into view is not cut off."""
    area, parent = widget.geometry(), widget.parentWidget()
    while parent is not None:
        scroller = parent.parentWidget()
        if isinstance(scroller, QAbstractScrollArea) and parent is scroller.viewport():
            is_too_wide = area.right() > parent.width() or area.left() < 0
            return is_too_wide and not scroller.horizontalScrollBar().isVisible()
        if not parent.rect().contains(area):
            return True
        area, parent = area.translated(parent.pos()), None if parent.isWindow() else scroller
    return False


def _is_cramped(widget):
    width_of = widget.fontMetrics().horizontalAdvance
    if isinstance(widget, QLabel):
        if widget.wordWrap():
            return widget.heightForWidth(widget.width()) > widget.height()
        size = widget.sizeHint()
        return size.width() > widget.width() or size.height() > widget.height()
    if isinstance(widget, QAbstractButton):
        is_sized_by_hand = widget.minimumWidth() == widget.maximumWidth() and type(widget).__name__ != "IconButton"
        return not is_sized_by_hand and widget.sizeHint().width() > widget.width()
    if isinstance(widget, QComboBox):
        option, box = QStyleOptionComboBox(), QStyle.ComplexControl.CC_ComboBox
        widget.initStyleOption(option)
        field = widget.style().subControlRect(box, option, QStyle.SubControl.SC_ComboBoxEditField, widget)
        return not widget.isEditable() and width_of(widget.currentText()) > field.width()
    if isinstance(widget, QLineEdit):
        # A field may hold a path or a list of any length, but a number must be seen whole.
        return _text_of(widget)[:1].isdigit() and width_of(widget.text()) > widget.width() - 18
    areas = [widget.tabRect(at) for at in range(widget.count()) if widget.isTabVisible(at)]
    return widget.sizeHint().width() > widget.width() or not all(map(widget.rect().contains, areas))


def _text_of(widget):
    if isinstance(widget, QTabBar):
        return ", ".join(widget.tabText(at) for at in range(widget.count()) if widget.isTabVisible(at))
    return widget.currentText() if isinstance(widget, QComboBox) else widget.text()


def _cut_cells(table):
    """The titles and the cells in view that are wider than their column."""
    model, header = table.model(), table.horizontalHeader()
    for column in range(model.columnCount() if model else 0):
        if table.isColumnHidden(column):
            continue
        title = str(model.headerData(column, Qt.Orientation.Horizontal) or "")
        if header.isVisible() and QFontMetrics(font(11)).size(0, title).width() > table.columnWidth(column) - 12:
            yield title
        if type(table.itemDelegate()).__module__.startswith("gradwire"):
            continue  # It paints for itself, and is caught if it elides.
        for row in range(min(model.rowCount(), 20)):
            text = str(model.index(row, column).data() or "")
            if (
                table.fontMetrics().horizontalAdvance(text)
                > table.visualRect(model.index(row, column)).width() - 12
                > 0
            ):
                yield text


def clipped_text(part, leaving_out=()):
    """Describes each text in a widget that is not shown whole, except within the widgets `leaving_out`."""
    for _ in range(5):  # Each level of nested layouts may take a turn of the event loop.
        QApplication.processEvents()
    found = []
    for widget in part.findChildren(QWidget):
        if not widget.isVisible() or any(other is widget or other.isAncestorOf(widget) for other in leaving_out):
            continue
        if isinstance(widget, QLabel | QAbstractButton | QComboBox | QLineEdit | QTabBar):
            if _text_of(widget) and (_sticks_out(widget) or _is_cramped(widget)):
                found.append(f"cut off: {type(widget).__name__} {_text_of(widget)!r}")
        elif isinstance(widget, QTableView):
            found += [f"cut off: cell {text!r}" for text in _cut_cells(widget)]
    seen = QRegion(part.rect())
    for other in leaving_out:
        seen -= QRect(other.mapTo(part, QPoint()), other.size())
    with _noting_elisions(found):
        for area in seen:
            part.grab(area)
    return sorted(set(found))
