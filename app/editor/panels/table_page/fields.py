"""The page's editors. Each shows what was found in the file for as long as the user has set nothing."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from .....nodes.declaration import SettingInfo
from ...widgets.combo_boxes import ComboBox
from ...widgets.controls import LineEdit, button, label, set_role
from ...widgets.layouts import column, row
from ...widgets.text import menu_text, tooltip

Commit = Callable[[Any], None]
"""Takes a setting's new value, or None for its default."""

CONTROL_HEIGHT = 30
_NARROWEST = 48

_BETWEEN_CODES = re.compile(r";|(?<!\d),|,(?!\d)")
"""A comma between two digits is a decimal mark."""
_CONDITION = re.compile(r'(?:"[^"]*"|[^;])+')


class Picker(ComboBox):
    """A drop-down whose items stand for values. It asks for `width`, however long those are."""

    def __init__(self, name: str, commit: Commit, width: int) -> None:
        super().__init__([])
        self._options: dict[str, str] = {}
        self.setAccessibleName(name)
        self._width = width
        self.setFixedHeight(CONTROL_HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.setMaxVisibleItems(20)
        self.setSizeAdjustPolicy(ComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(lambda index: commit(list(self._options)[index]))

    def sizeHint(self) -> QSize:
        return QSize(self._width, CONTROL_HEIGHT)

    def minimumSizeHint(self) -> QSize:
        return QSize(_NARROWEST, CONTROL_HEIGHT)

    def offer(self, options: Mapping[str, str], present: str, otherwise: str = "") -> None:
        """List the texts of some values, and select one. If it is not among them, `otherwise` is shown."""
        if list(options.items()) != list(self._options.items()):
            self._options = dict(options)
            self.clear()
            self.addItems(list(options.values()))
            widest = self.fontMetrics().horizontalAdvance(max(options.values(), key=len, default=""))
            self.view().setMinimumWidth(min(widest + 40, 480))
        if not self.view().isVisible():
            self.setPlaceholderText(otherwise)
            self.setCurrentIndex(list(options).index(present) if present in options else -1)


class PageField(QWidget):
    """A setting's editor under its title."""

    editor: QWidget

    def __init__(self, info: SettingInfo, title: str, editor: QWidget, *more: QWidget) -> None:
        super().__init__()
        self.info, self.editor = info, editor
        editor.setAccessibleName(title or info.title)
        editor.setAccessibleDescription(info.help)
        self.setToolTip(tooltip(info.help))
        for part in (editor, *more):
            part.setFixedHeight(CONTROL_HEIGHT)
        heading = label(title or info.title, "caption")
        heading.setMinimumWidth(_NARROWEST)
        column(self, heading, row(None, editor, *more, spacing=4), spacing=3)

    def show_value(self, value: Any, found: str) -> None:
        """Show the value that is set or, for None, the one that was `found`."""
        raise NotImplementedError


class OptionField(PageField):
    """A drop-down of a setting's values, the first of which leaves it to be found."""

    editor: Picker

    def __init__(self, info: SettingInfo, commit: Commit, width: int, title: str = "") -> None:
        super().__init__(info, title, Picker(info.title, commit, width))
        self.options = {choice: choice.replace("_", " ") for choice in info.choices if choice != info.default}
        """The text of each value."""

    def show_value(self, value: Any, found: str) -> None:
        is_set = value not in (None, self.info.default)
        options = {"": f"auto: {found.replace('_', ' ')}" if found and not is_set else "auto"} | self.options
        if is_set:
            options.setdefault(value, value)
        self.editor.offer(options, value if is_set else "")
        set_role(self.editor, "changed" if is_set else "")


class EntryField(PageField):
    """A line in which a setting is typed. Emptying it restores the default."""

    editor: LineEdit

    def __init__(self, info: SettingInfo, commit: Commit, title: str = "", *more: QWidget, hint: str = "auto") -> None:
        super().__init__(info, title, LineEdit(), *more)
        self._commit, self._hint, self._shown = commit, hint, ""
        self.editor.editingFinished.connect(self._finish)

    def _finish(self) -> None:
        if self.editor.isModified():
            self.editor.setModified(False)
            text = self.editor.text().strip()
            self._commit(self.read(text) if text else None)

    def read(self, text: str) -> Any:
        """Return the value that a typed text stands for. One that is wrong is kept, so that the error can name it."""
        return int(text) if self.info.kind == "integer" and text.isdecimal() else text

    def write(self, value: Any) -> str:
        """Return the text that stands for a value."""
        return str(value)

    def revert(self) -> None:
        """Give up what has been typed and not entered."""
        self.editor.setText(self._shown)

    def show_value(self, value: Any, found: str) -> None:
        self._shown = "" if value is None else self.write(value)
        self.editor.setPlaceholderText(f"auto: {found}" if found else self._hint)
        if not self.editor.isModified() and self.editor.text() != self._shown:
            self.revert()


class CodesField(EntryField):
    """The values that stand for a blank, with commas between them."""

    def read(self, text: str) -> Any:
        return [code.strip() for code in _BETWEEN_CODES.split(text) if code.strip()]

    def write(self, value: Any) -> str:
        return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


class FilterField(EntryField):
    """The conditions that a row must meet, with semicolons between them."""

    def read(self, text: str) -> Any:
        return [condition.strip() for condition in _CONDITION.findall(text) if condition.strip()]

    def write(self, value: Any) -> str:
        return "; ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


class ExampleField(EntryField):
    """A line in which a pattern is typed, beside a menu of the usual ones by example."""

    def __init__(self, info: SettingInfo, commit: Commit, title: str, examples: Mapping[str, str]) -> None:
        self.chooser = chooser = button("", None, "small", "Choose by example")
        super().__init__(info, commit, title, chooser)
        chooser.setAccessibleName(f"Choose the {title.lower()}")
        menu = QMenu(self)
        chooser.setMenu(menu)
        for pattern, example in examples.items():
            action = menu.addAction(f"{menu_text(example)}\t{pattern}")
            action.triggered.connect(lambda _=False, pattern=pattern: commit(pattern))
