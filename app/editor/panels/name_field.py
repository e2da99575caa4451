"""The inspector's heading, in which a node is named."""

from __future__ import annotations

from ....nodes.document import SetLabel
from ..state.document import Document
from ..widgets.controls import LineEdit
from ..widgets.escape import EscapeFilter

_LOOK = """
QLineEdit { font-size: 17px; font-weight: bold; padding: 2px 3px; }
QLineEdit:!focus:!hover, QLineEdit:read-only { background: transparent; border-color: transparent; }
"""


class NameField(LineEdit):
    """Edits a node's label, and shows its type's title if it has none. Emptying it removes the label."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._path, self._title = document, "", ""
        self.setStyleSheet(_LOOK)
        self.setAccessibleName("Name")
        self.setMaxLength(200)
        self.editingFinished.connect(self._finish)
        EscapeFilter(self, self._revert)

    def show_node(self, path: str, title: str) -> None:
        """Show the node at this path, unless its name is being typed. `title` is that of its type."""
        if not self.isModified() or path != self._path:
            self._path, self._title = path, title
            self.setReadOnly(not self._document.place.editable)
            self.setToolTip("" if self.isReadOnly() else "Click to give this node a name of your own")
            self._revert()

    def _revert(self) -> None:
        node = self._document.node_at(self._path)
        self.setText((node and node.label) or self._title)
        self.setCursorPosition(0)

    def _finish(self) -> None:
        document, text = self._document, self.text().strip()
        if not self.isModified():
            return
        self.setModified(False)
        node = document.place.graph.nodes.get(self._path.removeprefix(document.place.prefix))
        if node and node.label != (label := "" if text == self._title else text):
            document.do_here("rename", SetLabel(node.id, label))
        self._revert()
