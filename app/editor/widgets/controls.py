"""Labels, buttons and line edits. All of them show text as plain text."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import (
    QAccessible,
    QAccessibleAnnouncementEvent,
    QFontMetrics,
    QHelpEvent,
    QKeyEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import (
    QLabel,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QTabBar,
    QToolTip,
    QWidget,
)

from .text import tooltip
from .text_painting import CENTER, WRAPPED
from .theme import font


def set_role(widget: QWidget, role: str) -> None:
    """Set the property by which the style sheet picks a widget's look, and restyle the widget."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Return a label that shows plain text, in the look of a style sheet `role`."""
    result = QLabel(text.upper() if role == "section" else text)
    result.setTextFormat(Qt.TextFormat.PlainText)
    result.setProperty("role", role)
    result.setWordWrap(wrap)
    result.setIndent(0)
    if wrap:
        result.setMinimumWidth(1)  # A long path must not widen the panel.
    return result


def paragraph(text: str = "") -> QLabel:
    """Return a label for explanatory text, which is muted and wraps."""
    return label(text, "muted", wrap=True)


def hint_label(text: str = "") -> QLabel:
    """Return a centred, muted label, for what an empty view says."""
    result = paragraph(text)
    result.setAlignment(CENTER)
    result.setMargin(12)
    return result


def show_text(widget: QLabel, text: str) -> None:
    """Give a label a text, and hide it while that is empty."""
    widget.setText(text)
    widget.setVisible(bool(text))


def announce(widget: QWidget, text: str) -> None:
    """Have a screen reader say what appears away from the focus."""
    if QAccessible.isActive():
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(widget, text))


def button(text: str, pressed: Callable[[], object] | None = None, role: str = "", tip: str = "") -> QPushButton:
    """Return a push button that calls `pressed` with no arguments. `tip` is also what a screen reader says."""
    result = QPushButton(text)
    result.setProperty("role", role)
    result.setToolTip(tooltip(tip))
    result.setAccessibleDescription(tip)
    if text and not any(map(str.isalnum, text)):
        result.setAccessibleName(tip)
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if pressed:
        result.clicked.connect(lambda: pressed())
    return result


def sample_arrows(step: Callable[[int], object]) -> tuple[QPushButton, QPushButton]:
    """Return the buttons for the previous and the next validation sample, which call `step` with -1 and 1."""
    previous = button("‹", partial(step, -1), "flat", "The previous validation sample")
    return previous, button("›", partial(step, 1), "flat", "The next validation sample")


def tab_bar(*titles: str) -> QTabBar:
    """Return a bar of tabs with these titles."""
    bar = QTabBar(expanding=False, usesScrollButtons=False)
    bar.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    for title in titles:
        bar.addTab(title)
    return bar


class ElidedLabel(QLabel):
    """A label that takes whatever width it is given. A long text shrinks and wraps if it can, or else is elided."""

    def __init__(self, align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft, text: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", "muted")
        self.setAlignment(align | Qt.AlignmentFlag.AlignVCenter)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def set_text_and_tip(self, text: str) -> None:
        """Set the text, and repeat it in the tooltip."""
        self.setText(text)
        self.setToolTip(tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(20, self.fontMetrics().height())

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            area, text = self.contentsRect(), self.text()
            if not self._fits_one_line():
                wrapping = self.alignment() | WRAPPED
                for face in (font(11), font(10)):
                    if area.contains(QFontMetrics(face).boundingRect(area, wrapping, text)):
                        painter.setFont(face)
                        painter.drawText(area, wrapping, text)
                        return
            text = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area, self.alignment() | Qt.TextFlag.TextSingleLine, text)

    def _fits_one_line(self) -> bool:
        return self.fontMetrics().horizontalAdvance(self.text()) < self.contentsRect().width()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and not self.toolTip() and not self._fits_one_line():
            assert isinstance(event, QHelpEvent)
            QToolTip.showText(event.globalPos(), tooltip(self.text()), self)
            return True
        return super().event(event)


class LineEdit(QLineEdit):
    """A line edit that leaves undo and redo to the graph's history, unless it holds text that is not yet entered."""

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and not self.isModified():
            with_control = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if with_control and event.key() in (Qt.Key.Key_Z, Qt.Key.Key_Y):
                return False
        return super().event(event)
