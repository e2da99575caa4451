"""Bars across the window, for what must stay in view until it is answered. They hold nothing else up."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from .controls import announce, button, label
from .layouts import column, row

Answers = Mapping[str, Callable[[], object]]
"""What each button does, by its text. The first is the primary button."""


class Banner(QFrame):
    """A message with a button for each answer. `role` picks its colour: "notice", "warning" or "error"."""

    def __init__(self, text: str, answers: Answers, role: str) -> None:
        super().__init__()
        self.setProperty("role", role)
        self.message = label(text, wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.buttons = {
            name: button(name, answer, "raised" if place else "primary")
            for place, (name, answer) in enumerate(answers.items())
        }
        for each in self.buttons.values():
            each.setAutoDefault(True)  # So that Enter presses it.
        row(self, self.message, *self.buttons.values(), spacing=8, margins=(12, 6), grow=self.message)


class Banners(QWidget):
    """The stack of banners at the top of a window, with at most one for each topic."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Notices")
        self.shown: dict[Hashable, Banner] = {}
        """The banners by topic."""
        self._layout = column(self, spacing=6, margins=(12, 8))
        self.hide()

    def post(
        self, topic: Hashable, text: str, answers: Answers, *, close: str = "Close", role: str = "warning"
    ) -> None:
        """Show a banner in place of the topic's last one.

        A button titled `close` is added, which removes the banner unless `answers` gives it another meaning.
        """
        if topic in self.shown and self.shown[topic].message.text() == text:
            return
        self.remove(topic)
        answers = {**answers, close: answers.get(close, lambda: self.remove(topic))}
        self.shown[topic] = Banner(text, answers, role)
        self._layout.addWidget(self.shown[topic])
        self.show()
        announce(self, text)

    def remove(self, topic: Hashable) -> None:
        """Remove a topic's banner, if it has one."""
        if banner := self.shown.pop(topic, None):
            banner.hide()
            banner.deleteLater()
            self.setVisible(bool(self.shown))
