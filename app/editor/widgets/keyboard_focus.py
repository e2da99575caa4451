"""Where the keyboard is: moving it into a part of the window, and showing it."""

from __future__ import annotations

from functools import cache

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QPaintEvent, QPen, QRegion
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit, QSplitter, QWidget

from .painting import inset, smooth_painter
from .theme import color

_BY_KEYBOARD = Qt.WidgetAttribute.WA_KeyboardFocusChange
_BAND = 8


class FocusRing(QWidget):
    """A ring inside the widget that the keyboard has reached, so that no widget needs its own focus style."""

    def __init__(self, owner: QWidget) -> None:
        super().__init__(owner)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        owner.installEventFilter(self)
        self._fit(owner)
        self.show()

    def _fit(self, owner: QWidget) -> None:
        area = owner.rect()
        self.setGeometry(area)
        # What is repainted in the middle need not pass through here.
        self.setMask(QRegion(area).subtracted(QRegion(area.adjusted(_BAND, _BAND, -_BAND, -_BAND))))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self._fit(watched)
        elif event.type() in (QEvent.Type.FocusOut, QEvent.Type.MouseButtonPress):
            watched.removeEventFilter(self)
            self.hide()
            self.deleteLater()
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with smooth_painter(self) as painter:
            # The inner line sets it off from a button of its own colour.
            for tint, margin, width in (("panel", 2.5, 1), ("accent", 1, 2)):
                painter.setPen(QPen(color(tint), width))
                painter.drawRoundedRect(inset(self.rect(), margin), 6 - margin, 6 - margin)


def _mark(_: QWidget | None, widget: QWidget | None) -> None:
    if widget is not None and widget.window().testAttribute(_BY_KEYBOARD):
        widget.window().setAttribute(_BY_KEYBOARD, False)  # Qt sets it at Tab or a shortcut, and never clears it.
        if not isinstance(widget, QLineEdit | QComboBox):  # Their borders light up.
            FocusRing(widget)


@cache
def show_focus() -> None:
    """Draw a ring on whatever gets the focus by keyboard, from now on and in every window and dialog."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.focusChanged.connect(_mark)


def tab_stops(part: QWidget) -> list[QWidget]:
    """Return the widgets within a part that Tab can reach, in the order of its layouts."""
    if not part.isVisible() or not part.isEnabled():
        return []
    own = [part] if part.focusPolicy() & Qt.FocusPolicy.TabFocus and not part.focusProxy() else []
    inner = [child for child in part.children() if isinstance(child, QWidget) and not child.isWindow()]
    if isinstance(part, QSplitter):  # It raises its widgets, which changes their order as children.
        inner.sort(key=part.indexOf)
    return own + [stop for child in inner for stop in tab_stops(child)]


def holds_focus(part: QWidget) -> bool:
    """Return whether a widget or one of its descendants has the focus."""
    focused = QApplication.focusWidget()
    return focused is not None and (focused is part or part.isAncestorOf(focused))


def move_focus(part: QWidget) -> None:
    """Give the focus to the first widget within a part that takes it."""
    if stops := tab_stops(part):
        if not part.isActiveWindow() or QApplication.activeWindow() is not part.window():
            part.activateWindow()
        stops[0].clearFocus()  # So that the ring shows even if it is there already.
        stops[0].setFocus(Qt.FocusReason.ShortcutFocusReason)
