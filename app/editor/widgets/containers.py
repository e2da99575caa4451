"""Widgets that hold others: a scrolling page, and content that is rebuilt as a whole."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from .controls import ElidedLabel, label
from .layouts import Part, column, row


class VerticalScrollArea(QScrollArea):
    """An area that scrolls only vertically, and whose background shows through its widget."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def setWidget(self, widget: QWidget) -> None:
        super().setWidget(widget)
        widget.setAutoFillBackground(False)


class ScrollPage(VerticalScrollArea):
    """A page that scrolls vertically, such as a tab of the inspector."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumWidth(280)

    def fill(self, *parts: Part, margins: tuple[int, int] = (16, 14)) -> None:
        """Lay these parts out in a column from the top."""
        content = QWidget()
        column(content, *parts, None, spacing=8, margins=margins)
        self.setWidget(content)


class DynamicBox(QWidget):
    """A column of widgets that are rebuilt as a whole. It is hidden while it is empty."""

    def __init__(self) -> None:
        super().__init__()
        self._layout = column(self)
        self._content: QWidget | None = None
        self._key: object = self

    def show_for(self, key: object, parts: Callable[[], Sequence[Part]]) -> None:
        """Replace the content by what `parts` returns, unless it was last built for an equal `key`."""
        if key == self._key:
            return
        self._key = key
        if self._content:
            self._content.hide()
            self._content.deleteLater()
        self._content, made = QWidget(), parts()
        column(self._content, *made, spacing=8)
        self._layout.addWidget(self._content)
        self.setVisible(bool(made))


class KeyValueList(DynamicBox):
    """A heading over rows of names and values."""

    def show_facts(self, title: str, facts: Mapping[str, str]) -> None:
        """Show these values by name. With none, the heading is hidden too."""

        def parts() -> list[Part]:
            rows = [
                row(None, ElidedLabel(text=name), label(value if len(value) < 26 else f"…{value[-24:]}"), spacing=8)
                for name, value in facts.items()
            ]
            return [label(title, "section"), *rows] if facts else []

        self.facts = dict(facts)
        self.show_for((title, self.facts), parts)
