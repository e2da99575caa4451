"""Drop-down lists."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox, QStyle, QStyleOptionComboBox, QStylePainter

_FRAME_WIDTH = 26
"""The width of a picker's border, padding and arrow."""


class ComboBox(QComboBox):
    """A combo box that ignores the mouse wheel, so that scrolling past it changes no setting."""

    def __init__(self, choices: Sequence[str]) -> None:
        super().__init__()
        self.addItems(choices)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class CompactComboBox(ComboBox):
    """A narrow combo box for a view's header. It is hidden while it has fewer than two items."""

    def __init__(self, name: str) -> None:
        super().__init__([])
        self.setProperty("role", "tight")
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setMaximumWidth(140)
        self.setMaxVisibleItems(16)
        self.setSizeAdjustPolicy(ComboBox.SizeAdjustPolicy.AdjustToContents)
        self.currentIndexChanged.connect(self._follow_choice)

    def _follow_choice(self) -> None:
        self.updateGeometry()

    def minimumSizeHint(self) -> QSize:
        """In a tight row, ask only for the room of the current item."""
        hint = self.sizeHint()
        needed = self.fontMetrics().horizontalAdvance(self.currentText()) + _FRAME_WIDTH
        return QSize(min(needed, hint.width(), self.maximumWidth()), hint.height())

    def set_choices(self, items: Sequence[str], present: int) -> None:
        """Set the items, and select the one at index `present` unless the list is open."""
        if [self.itemText(index) for index in range(self.count())] != list(items):
            self.clear()
            self.addItems(items)
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        if present != self.currentIndex() and not self.view().isVisible():
            self.setCurrentIndex(present)
        self.setVisible(len(items) > 1)

    def offer(self, items: Sequence[str], present: str = "") -> None:
        """Set the items, and select the one that reads `present`, or else the first."""
        self.set_choices(items, items.index(present) if present in items else 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Elide a text that does not fit, which Qt would cut off with no sign."""
        option, box = QStyleOptionComboBox(), QStyle.ComplexControl.CC_ComboBox
        self.initStyleOption(option)
        room = self.style().subControlRect(box, option, QStyle.SubControl.SC_ComboBoxEditField, self).width()
        option.currentText = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideRight, room)
        with (painter := QStylePainter(self)):
            painter.drawComplexControl(box, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)
