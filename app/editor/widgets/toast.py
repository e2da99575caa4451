"""A message that floats over a widget for a few seconds."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QLabel, QWidget

from .controls import announce, set_role
from .text_painting import CENTER
from .timers import delay_timer


class Toast(QLabel):
    """A message at the foot of its parent, which goes after a while or at a click.

    `hides` says how much a rectangle would cover. The message takes the corner where that is least.
    """

    def __init__(self, parent: QWidget, hides: Callable[[QRect], int] = lambda place: 0) -> None:
        super().__init__(parent)
        self._owner, self._hides = parent, hides
        self._footer: QWidget | None = None
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMargin(10)
        self.setAlignment(CENTER)
        self._timer = delay_timer(self, self.hide)
        self.hide()

    def stay_above(self, footer: QWidget) -> None:
        """Keep clear of a bar that lies along the parent's foot."""
        self._footer = footer

    def show_message(self, text: str, role: str = "toast") -> None:
        """Show a message, for longer the longer it is."""
        set_role(self, role)
        self.setText(text)
        self.show()
        self.raise_()
        self.arrange()
        announce(self, text)
        self._timer.start(4000 + 60 * len(text))

    def show_error(self, text: str) -> None:
        """Show a message as an error."""
        self.show_message(text, "alarm")

    def hide_error(self) -> None:
        """Hide the message if it is an error."""
        if self.property("role") == "alarm":
            self.hide()

    def arrange(self) -> None:
        """Size and place the message. The parent calls this when it is resized."""
        width = min(self.fontMetrics().horizontalAdvance(self.text()) + 48, self._owner.width() - 32, 640)
        height = self.heightForWidth(width)
        right, foot = self._owner.width() - width - 16, self._owner.height() - height - 16
        if self._footer:
            foot -= self._footer.sizeHint().height()
        corners = ((right + 16) // 2, foot), (16, foot), (right, foot), (right, 8)
        self.setGeometry(min((QRect(x, y, width, height) for x, y in corners), key=self._hides))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.hide()
