"""The inspector's parts for the open block: its title, its own settings, and exposing more."""

from __future__ import annotations

import json
from functools import partial

from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from ....nodes.declaration import NodeType
from ....nodes.declaration.expressions import takes_expression
from ....nodes.document import Block
from ..state import block_edits
from ..state.document import Document
from ..widgets.controls import LineEdit, button, label, paragraph
from ..widgets.escape import EscapeFilter
from ..widgets.layouts import Part, row

_HINT = (
    "You can also select a node and expose one of its settings. Settings inside the block can be expressions that use "
    "these and the input's sizes, such as channels // 4."
)


def _definition(document: Document, start: str, name: str, text: str = "") -> LineEdit:
    """Return a field that defines a setting of the open block. `start` goes before the typed text."""

    def commit() -> None:
        if entry.isModified() and entry.text().strip():
            entry.setModified(False)
            block_edits.define(document, start + entry.text())

    entry = LineEdit()
    entry.setText(text)
    entry.setAccessibleName(name)
    entry.editingFinished.connect(commit)
    EscapeFilter(entry, partial(entry.setText, text))
    return entry


def block_parts(document: Document, block: Block) -> list[Part]:
    """Return the widgets that edit a block's title and its own settings."""
    title = LineEdit()
    title.setText(block.title)
    title.setAccessibleName("Block title")
    title.editingFinished.connect(lambda: block_edits.retitle(document, title.text().strip()))
    EscapeFilter(title, partial(title.setText, block.title))
    parts: list[Part] = [label("Block", "section"), title, label("Block settings", "section")]
    for exposed in block.settings:
        line, withdraw = QWidget(), partial(block_edits.withdraw, document, exposed.name)
        written = exposed.default if isinstance(exposed.default, str) else json.dumps(exposed.default)
        default = _definition(document, f"{exposed.name} = ", f"Default of {exposed.name}", written)
        default.setFixedWidth(110)
        remove = button("×", withdraw, "small", f"Remove the setting {exposed.name}")
        row(line, label(exposed.name, wrap=True), default, remove, spacing=4)
        parts.append(line)
    another = _definition(document, "", "New setting")
    another.setPlaceholderText("Add one: reduction = 4")
    return [
        *parts,
        another,
        paragraph(_HINT),
        button("Save to my library", partial(block_edits.keep_in_library, document)),
    ]


def expose_button(document: Document, kind: type[NodeType]) -> QPushButton:
    """Return a button whose menu makes a setting of the selected node a setting of the open block."""
    chooser = button("Expose a setting", None, "", "Make one of these a setting of the block")
    menu = QMenu(chooser)
    for info in kind.declared().values():
        if takes_expression(kind, info.name):
            menu.addAction(info.title).triggered.connect(lambda *_, name=info.name: block_edits.expose(document, name))
    chooser.setMenu(menu)
    chooser.setEnabled(not menu.isEmpty())
    return chooser
