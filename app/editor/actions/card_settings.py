"""The list that opens under a card's main setting, to click a usual value in or to type another."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QPoint

from ....nodes.declaration import NodeType, SettingInfo, SettingsError
from ....nodes.declaration.expressions import takes_expression
from ...authoring.main_settings import card_setting, usual_values, valid_value, value_text
from ...authoring.sample_data import samples_for
from ..state.document import Document
from ..widgets.dialogs import DATA_PATTERN, ask_path
from ..widgets.search_popup import SearchResult, among
from .context import ActionContext

_WIDTH = 250
_CURRENT = "current"


class _ValueChoices:
    """The search over a setting's usual values, which also accepts a typed one."""

    def __init__(self, document: Document, name: str, kind: type[NodeType], info: SettingInfo) -> None:
        self._document, self._kind, self._info = document, kind, info
        self._path = document.place.prefix + name
        present = document.place.graph.nodes[name].settings.get(info.name, info.default)
        try:
            self._present = valid_value(kind, info, present)
            values = usual_values(kind, info, present)
        except SettingsError:  # It is an expression, or a mistake.
            self._present = present
            values = [present, *usual_values(kind, info, present)]
        self._usual = [self._choice(value) for value in values]

    def _choice(self, value: Any) -> SearchResult:
        change = partial(_configure, self._document, self._path, {self._info.name: value})
        detail = _CURRENT if value == self._present else ""
        return SearchResult(value_text(self._info, value), change, detail, self._info.help)

    def search(self, typed: str) -> list[SearchResult]:
        """Return what was typed, if it is valid, and then the usual values that it may be the start of."""
        typed = typed.strip()
        if not typed:
            return self._usual
        similar = [one for one in self._usual if any(word.startswith(typed) for word in one.title.split())]
        try:
            own = self._choice(valid_value(self._kind, self._info, typed))
        except SettingsError:
            return similar or [self._not_a_value(typed)]
        return [own, *(one for one in similar if one.title != own.title)]

    def _not_a_value(self, typed: str) -> SearchResult:
        in_block = bool(self._document.place.prefix)
        if in_block and takes_expression(self._kind, self._info.name) and any(map(str.isalpha, typed)):
            return self._choice(typed)
        rule = f"{self._info.title} must be {self._info.rule}."
        return SearchResult(typed, partial(self._document.refused.emit, rule), "not valid", rule)


def _configure(document: Document, path: str, changes: dict[str, Any]) -> None:
    if document.node_at(path):  # An undo may have removed it while the list was open.
        document.configure(path, changes)


def _browse(context: ActionContext, name: str, info: SettingInfo) -> None:
    is_folder = info.title == "Folder"
    pattern = "" if is_folder else DATA_PATTERN
    if path := ask_path(context.parent, f"Choose the {info.title.lower()}", Path.cwd(), pattern, folder=is_folder):
        _configure(context.document, name, {info.name: str(path)})


def _data_choices(context: ActionContext, name: str, info: SettingInfo) -> list[SearchResult]:
    node, what = context.document.graph.nodes[name], info.title.lower()
    choices = [SearchResult(f"Choose a {what}…", partial(_browse, context, name, info), about=info.help)]
    for sample in samples_for(node.type):
        is_current = node.settings.get("path") == sample.settings["path"]
        use = partial(_configure, context.document, name, {} if is_current else sample.changes_from(node.settings))
        choices.append(
            SearchResult(sample.title, use, _CURRENT if is_current else "sample", sample.about, sample.aliases)
        )
    return choices


def _current_row(choices: Sequence[SearchResult]) -> int:
    return next((row for row, choice in enumerate(choices) if choice.detail == _CURRENT), 0)


def choose_main_setting(context: ActionContext, name: str, corner: QPoint) -> None:
    """Open the list for a node on the canvas, with its top left `corner` at a point of the canvas."""
    document = context.document
    node = document.place.graph.nodes[name]
    kind = document.graph.registry[node.type]
    if (info := card_setting(kind, node.settings)) is None or not document.may_edit_here():
        return
    if info.kind == "path":
        prompt, search = "Search the samples", among(_data_choices(context, name, info))
    else:
        prompt, search = f"{info.title}: choose or type", _ValueChoices(document, name, kind, info).search
    at = context.canvas.mapTo(context.parent, corner) + context.search_popup.POINTER_INSET
    context.search_popup.open(prompt, search, at, width=_WIDTH)
    context.search_popup.list.setCurrentRow(_current_row(context.search_popup.choices))
