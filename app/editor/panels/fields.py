"""An editor for each kind of setting. What the user types is kept even if it is wrong; the node then says why."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton, QWidget

from ....nodes.data import NAMED_PREFIXES
from ....nodes.declaration import FOLLOW_TARGET, SettingInfo, Settings
from ....nodes.document import UNSET
from ....nodes.storage.strict_json import parse_json
from ...authoring.sample_data import SampleData
from ..widgets.combo_boxes import ComboBox
from ..widgets.controls import LineEdit, button, set_role
from ..widgets.dialogs import DATA_PATTERN, ask_path
from ..widgets.escape import EscapeFilter
from ..widgets.layouts import column, row
from ..widgets.text import split_names, tooltip
from .stages import StagesDialog

Commit = Callable[[Any], None]

MIXED = "mixed"


class SettingField(QWidget):
    """The base class of a setting's editor. It calls `commit` with each new value, or with UNSET for the default.

    A `role` is the style sheet's look for a value: "changed", "faulty" or "".
    """

    editor: QWidget

    def __init__(self, info: SettingInfo, commit: Commit) -> None:
        super().__init__()
        self.info, self.commit = info, commit

    def leave_on_escape(self) -> None:
        """Make Escape revert the field and return the focus to the canvas."""
        for part in self.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly):
            if not part.isWindow():
                EscapeFilter(part, self.revert)

    def revert(self) -> None:
        """Give up what has been typed and not entered."""

    def show_values(self, values: Sequence[Any], role: str) -> None:
        """Show the setting's value for one node or several, or "mixed" if they differ."""
        if any(value != values[0] for value in values):
            self.show_mixed(role)
        else:
            self.show_value(values[0], role)

    def show_value(self, value: Any, role: str) -> None:
        """Show one value."""
        set_role(self.editor, role)

    def show_mixed(self, role: str) -> None:
        """Show that the selected nodes have different values."""
        raise NotImplementedError


class FlagField(SettingField):
    """A check box."""

    editor: QCheckBox

    def __init__(self, info: SettingInfo, commit: Commit) -> None:
        super().__init__(info, commit)
        self.editor = QCheckBox()
        self.editor.setMinimumHeight(28)
        self.editor.clicked.connect(lambda: commit(self.editor.isChecked()))
        row(self, self.editor)

    def show_value(self, value: Any, role: str) -> None:
        self.editor.setChecked(bool(value))
        self.editor.setText(value.replace("&", "&&") if isinstance(value, str) else "")

    def show_mixed(self, role: str) -> None:
        self.editor.setChecked(False)
        self.editor.setText(MIXED)


class ChoiceField(SettingField):
    """A drop-down of the setting's choices."""

    editor: ComboBox

    def __init__(self, info: SettingInfo, commit: Commit) -> None:
        super().__init__(info, commit)
        self.editor = ComboBox(info.choices)
        self.editor.textActivated.connect(commit)
        row(self, self.editor)

    def show_value(self, value: Any, role: str) -> None:
        super().show_value(value, role)
        self.editor.setPlaceholderText(str(value))
        self.editor.setCurrentIndex(self.editor.findText(str(value)))

    def show_mixed(self, role: str) -> None:
        set_role(self.editor, role if role == "faulty" else "")
        self.editor.setPlaceholderText(MIXED)
        self.editor.setCurrentIndex(-1)


class TextField(SettingField):
    """A line edit for numbers, lists and text. Emptying it restores the default."""

    editor: LineEdit

    def __init__(self, info: SettingInfo, commit: Commit) -> None:
        super().__init__(info, commit)
        self.editor, self._shown = LineEdit(), ""
        self.editor.editingFinished.connect(self._finish)
        self.line = row(None, self.editor, spacing=4)
        self.lines = column(self, self.line, spacing=2)

    def _finish(self) -> None:
        if self.editor.isModified():
            self.editor.setModified(False)
            text = self.editor.text().strip()
            self.commit(self.read(text) if text else UNSET)

    def read(self, text: str) -> Any:
        """Return the value that a typed text stands for, or the text itself if it cannot be parsed."""
        if self.info.kind == "text":
            return text
        for spelling in (text, f"0{text}"):  # People write .5
            with suppress(ValueError):
                return parse_json(spelling)
        return text

    def write(self, value: Any) -> str:
        """Return the text that stands for a value."""
        if self.info.kind == "pair" and isinstance(value, list | tuple):
            return " × ".join(map(str, value))
        if self.info.kind in ("quantiles", "integers", "numbers") and isinstance(value, list | tuple):
            return ", ".join(map(str, value))
        return value if isinstance(value, str) else json.dumps(value)

    def show_value(self, value: Any, role: str) -> None:
        super().show_value(value, role)
        self._show(self.write(value), "")

    def show_mixed(self, role: str) -> None:
        set_role(self.editor, role if role == "faulty" else "")
        self._show("", MIXED)

    def show_found(self, value: int) -> None:
        """Show the number that the data gives a setting which is left at 0."""
        self._show("", f"auto: {value:,}")

    def _show(self, text: str, placeholder: str) -> None:
        self._shown = text
        self.editor.setPlaceholderText(placeholder)
        if not self.editor.isModified() and text != self.editor.text():
            self.revert()

    def revert(self) -> None:
        self.editor.setText(self._shown)
        if not self.editor.hasFocus() and self.info.kind != "path":
            self.editor.setCursorPosition(0)


class WidthField(TextField):
    """A layer's width, with a check box that makes it follow the target."""

    def __init__(self, info: SettingInfo, commit: Commit) -> None:
        super().__init__(info, commit)
        self._number = info.default
        self.follow = QCheckBox("Follow target")
        self.follow.clicked.connect(lambda: commit(FOLLOW_TARGET if self.follow.isChecked() else self._number))
        self.lines.addWidget(self.follow)

    def show_value(self, value: Any, role: str) -> None:
        super().show_value(value, role)
        self.follow.setChecked(value == FOLLOW_TARGET)
        self._number = self._number if value == FOLLOW_TARGET else value

    def show_mixed(self, role: str) -> None:
        super().show_mixed(role)
        self.follow.setChecked(False)


_WEIGHT_PATTERNS = {
    "start_from": "Models (*.gwmodel);;All files (*)",
    "pretrained": "Weights (*.safetensors);;All files (*)",
    "tokenizer": "Tokenizers (*.json);;All files (*)",
}
_WORD_VECTOR_PATTERN = "Word vectors (*.txt *.vec *.gz *.zip);;All files (*)"


class PathField(TextField):
    """A path, with a button that opens a file dialog."""

    def __init__(self, info: SettingInfo, commit: Commit) -> None:
        super().__init__(info, commit)
        self.browse = button("…", self._browse, "small", f"Choose the {info.title.lower()}")
        self.line.addWidget(self.browse)
        self.samples: QPushButton | None = None

    def add_sample_menu(self, samples: Sequence[SampleData], use: Callable[[SampleData], None]) -> None:
        """Add a menu of sample data under the path."""
        menu = QMenu(self)
        menu.setToolTipsVisible(True)
        for sample in samples:
            action = menu.addAction(sample.title)
            action.setToolTip(tooltip(sample.about))
            action.triggered.connect(lambda _=False, sample=sample: use(sample))
        self.samples = button("Samples", None, "", "Use one of the data sets that come with Gradwire")
        self.samples.setMenu(menu)
        self.line.removeWidget(self.browse)
        choosers = row(None, self.samples, self.browse, spacing=4, grow=self.samples)
        self.lines.addLayout(choosers)

    def read(self, text: str) -> Any:
        text = text.strip('"')
        with suppress(RuntimeError):  # An unknown user after the tilde.
            return text if text.startswith(NAMED_PREFIXES) else str(Path(text).expanduser().absolute())
        return text

    def _browse(self) -> None:
        present, folder = Path(self.editor.text()), "folder" in self.info.title.lower()
        start = present.parent if present.is_absolute() else Path.cwd()
        pattern = "" if folder else _WEIGHT_PATTERNS.get(self.info.name, DATA_PATTERN)
        if "vectors" in self.info.title:
            pattern = _WORD_VECTOR_PATTERN
        if path := ask_path(self.window(), f"Choose the {self.info.title.lower()}", start, pattern, folder=folder):
            self.commit(str(path))


class NamesField(TextField):
    """Names separated by commas, which can also be ticked in a menu where the choices are known."""

    def __init__(self, info: SettingInfo, commit: Commit) -> None:
        super().__init__(info, commit)
        self._names: list[str] = []
        self._choices: Sequence[str] = ()
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.chooser = button("", None, "small", "Choose among the columns")
        self.chooser.setAccessibleName(f"Choose {info.title}")
        self.chooser.setMenu(self.menu)
        self.line.addWidget(self.chooser)
        self.set_choices(())

    def set_choices(self, choices: Sequence[str]) -> None:
        """Set the names in the menu. With none, the menu is hidden."""
        self._choices = choices
        self.chooser.setVisible(bool(choices))

    def _fill_menu(self) -> None:
        self.menu.clear()
        for name in self._choices:
            action = self.menu.addAction(name.replace("&", "&&"))
            action.setCheckable(True)
            action.setChecked(name in self._names)
            action.triggered.connect(partial(self._toggle, name))

    def _toggle(self, name: str, *_: object) -> None:
        others = [other for other in self._names if other != name and other in self._choices]
        self.commit(others if name in self._names else [*others, name])

    def read(self, text: str) -> Any:
        return [text] if text in self._choices else split_names(text)

    def write(self, value: Any) -> str:
        self._names = [str(name) for name in (value if isinstance(value, list | tuple) else [value])]
        return ", ".join(self._names)

    def show_mixed(self, role: str) -> None:
        super().show_mixed(role)
        self._names = []


class StagesField(SettingField):
    """A button that opens the dialog of training stages."""

    editor: QPushButton

    def __init__(self, info: SettingInfo, commit: Commit) -> None:
        super().__init__(info, commit)
        self._stages: list[dict[str, Any]] = []
        self.editor = button("", self._edit)
        row(self, self.editor)

    def show_value(self, value: Any, role: str) -> None:
        stages = value if isinstance(value, list | tuple) else []
        self._stages = [dict(stage) for stage in stages if isinstance(stage, dict | Settings)]
        self.editor.setText(f"Edit {len(self._stages)}…" if self._stages else "Add…")

    def _edit(self) -> None:
        dialog = StagesDialog(self.window(), self._stages)
        dialog.accepted.connect(lambda: self.commit(dialog.stages() or UNSET))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()


FIELDS: dict[str, type[SettingField]] = {
    "flag": FlagField,
    "choice": ChoiceField,
    "width": WidthField,
    "path": PathField,
    "names": NamesField,
    "stages": StagesField,
    **dict.fromkeys(("integer", "number", "text", "pair", "quantiles", "integers", "numbers"), TextField),
}
