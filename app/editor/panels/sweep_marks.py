"""Marking settings as varied, for a sweep."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from ....engine.errors import GradwireError
from ....nodes.declaration import Settings, SettingsError, TrainingSettings
from ...authoring.graphs import nodes_by_path
from ...studies.ablation import without_repeat_numbers
from ...studies.ranges import format_range, parse_range
from ..state.document import Document
from ..widgets.controls import LineEdit, button, set_role
from ..widgets.host_window import run_command
from ..widgets.layouts import row
from ..widgets.text import tooltip

VALUES_HELP = "Write the values as A, B, C, or a range as LOW:HIGH or LOW:HIGH:log."

_SEED = "training.seed"
_WITHOUT_EFFECT = ".inner", ".label", ".class_names"
_BY_DECADES = "learning_rate", "weight_decay", "l1"


def variable_settings(document: Document) -> list[str]:
    """Return the addresses, such as "dense_1.units", of the settings that a sweep can vary here and in blocks."""
    kinds: dict[str, type[Settings] | None] = {"training": TrainingSettings}
    for path, node in nodes_by_path(document.place.graph):
        kinds[without_repeat_numbers(document.place.prefix + path)] = document.graph.registry.get(node.type)
    found = (f"{owner}.{name}" for owner, kind in kinds.items() if kind for name in kind.declared())
    return [address for address in found if address != _SEED and not address.endswith(_WITHOUT_EFFECT)]


def _path_of(document: Document, owner: str) -> str:
    """Return the path of the node that an address names, in its first repeat."""
    return next((path for path in document.analysis.nodes if without_repeat_numbers(path) == owner), owner)


def suggestion(document: Document, address: str) -> str:
    """Return values to sweep around a setting's present one, as the user would type them."""
    owner, _, name = address.rpartition(".")
    kind: type[Settings] | None = TrainingSettings
    raw: Mapping[str, Any] = document.graph.training
    if owner != "training":
        path = _path_of(document, owner)
        if (node := document.node_at(path)) is None:
            return ""
        kind, raw = document.type_of(path), document.analysis.resolved.get(path, node.settings)
    if kind is None or name not in kind.declared():
        return ""
    info, now = kind.declared()[name], kind.parse_leniently(raw).model_dump(mode="json")[name]
    values: list[Any] = [now]
    if info.choices or info.kind == "flag":
        values = [now, *info.choices][:6] if info.choices else [False, True]
    elif name in _BY_DECADES:
        return f"{(now or 1e-4) / 10:g}:{(now or 1e-4) * 10:g}:log"
    elif info.kind == "pair":
        values = [max(now[0] - 2, 1), now[0], now[0] + 2]
    elif isinstance(now, int):
        values = [now // 2 or now, now, 2 * now or 1]
    elif isinstance(now, float):
        values = sorted(float(f"{factor * now:.3g}") for factor in (0.5, 1, 2)) if now else [0, 0.1, 0.3]
    valid = {}
    for value in values:
        with suppress(SettingsError):
            kind.parse({name: value})
            valid[repr(value)] = value
    return format_range([value for value in valid.values() if value != ""])


class SweepMarks(QObject):
    """Offers a button beside the setting under the pointer, and keeps a line of values under each that is varied.

    There is one button for the whole form, and lines are made when they are needed, since forms are made often.
    """

    def __init__(self, form: QWidget, document: Document, owner: Callable[[], str | None]) -> None:
        super().__init__(form)
        self._form, self._document, self._owner = form, document, owner
        self._places: dict[str, tuple[QGridLayout, int, QLabel]] = {}
        self._names: dict[QObject, str] = {}
        self._lines: dict[str, QWidget] = {}
        self.entries: dict[str, LineEdit] = {}
        self._offered = ""
        self.vary_button = button("Vary", self._mark, "offer", "Try several values in a sweep")
        self.vary_button.setParent(form)
        self.vary_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.vary_button.hide()
        form.installEventFilter(self)
        document.varied_changed.connect(self.refresh)

    def add(self, name: str, grid: QGridLayout, line: int, title: QLabel, field: QWidget) -> None:
        """Make a setting variable. `line` is the row of the grid that is free for its values."""
        self._places[name] = grid, line, title
        for part in (title, field):
            self._names[part] = name
            part.installEventFilter(self)

    def _address(self, name: str) -> str:
        """Return a setting's address, or "" if the form has several nodes."""
        return f"{without_repeat_numbers(owner)}.{name}" if (owner := self._owner()) else ""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave and watched is self._form:
            self.vary_button.hide()
        elif event.type() == QEvent.Type.Enter and (name := self._names.get(watched)):
            title, self._offered = self._places[name][2], name
            self.vary_button.adjustSize()
            corner = QPoint(
                title.width() - self.vary_button.width(), (title.minimumHeight() - self.vary_button.height()) // 2
            )
            self.vary_button.move(title.mapTo(self._form, corner))
            self.vary_button.setVisible(self._address(name) not in ("", _SEED, *self._document.varied))
            self.vary_button.raise_()
        return False

    def _mark(self) -> None:
        name, address = self._offered, self._address(self._offered)
        self.vary_button.hide()
        self._document.vary(self._document.varied | {address: suggestion(self._document, address)})
        self.entries[name].setFocus()
        self.entries[name].selectAll()

    def _unmark(self, name: str) -> None:
        self._document.vary({key: text for key, text in self._document.varied.items() if key != self._address(name)})

    def _enter(self, name: str) -> None:
        if (entry := self.entries[name]).isModified() and self._address(name) in self._document.varied:
            entry.setModified(False)
            self._document.vary(self._document.varied | {self._address(name): entry.text()})

    def _sweep(self, name: str) -> None:
        self._enter(name)
        run_command(self._form, "sweep")

    def _make_line(self, name: str) -> None:
        grid, place, title = self._places[name]
        entry = self.entries[name] = LineEdit()
        entry.setAccessibleName(f"Values of {title.text()}")
        entry.editingFinished.connect(partial(self._enter, name))
        start = button(
            "Sweep…", partial(self._sweep, name), "link", "Start a hyperparameter sweep over the marked settings"
        )
        remove = button("×", partial(self._unmark, name), "flat", f"Do not vary {title.text()}")
        line = self._lines[name] = QWidget()
        row(line, start, 4, entry, remove)
        grid.addWidget(line, place, 0, 1, 2)

    def refresh(self) -> None:
        """Show a line of values under each setting that the document varies."""
        varied: Mapping[str, str] = self._document.varied
        for name in self._places if varied else self._lines:
            address = self._address(name)
            if (text := varied.get(address)) is not None:
                if name not in self._lines:
                    self._make_line(name)
                self._show(self.entries[name], address, text)
            if name in self._lines:
                self._lines[name].setVisible(text is not None)

    def _show(self, entry: LineEdit, address: str, text: str) -> None:
        if entry.property("shown") == f"{address}={text}":
            return
        fault = ""
        try:
            if not self._document.analysis.errors and not self._document.analysis.waiting:
                parse_range(self._document.graph, address, text, [])
        except GradwireError as error:
            fault = str(error)
        entry.setProperty("shown", f"{address}={text}")
        entry.setText(text)
        entry.setToolTip(tooltip(fault or VALUES_HELP))
        set_role(entry, "faulty" if fault else "varied")
