"""What F1 is about: the node, the view or the page that the user is at."""

from __future__ import annotations

from PySide6.QtCore import QObject, QPointF
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QApplication, QWidget

from ....nodes.declaration import NodeType
from ..canvas import Canvas
from ..state.document import Document
from ..views.pane import Pane
from .palette import PalettePanel

Topic = type[NodeType] | Pane | str
"""A node type, the view that a pane shows, or an address in the manual."""

_EDITOR = "reference/editor.md"


class HelpTopics(QObject):
    """Finds the topic at the pointer if that has moved since the focus or the selection did, and else at the focus."""

    def __init__(self, document: Document, canvas: Canvas, addresses: dict[QWidget, str]) -> None:
        """`addresses` gives the place in the manual for parts of the window that are about no single node."""
        super().__init__(canvas)
        self._document, self._canvas, self.addresses = document, canvas, addresses
        self._pointer_at_focus = QCursor.pos()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._note_pointer)
        document.selection_changed.connect(self._note_pointer)

    def _note_pointer(self) -> None:
        self._pointer_at_focus = QCursor.pos()

    def find(self) -> Topic:
        """Return the topic that help should open."""
        window, pointer = QApplication.activeWindow(), QCursor.pos()
        has_moved = pointer != self._pointer_at_focus
        pointed = window.childAt(window.mapFromGlobal(pointer)) if window and has_moved else None
        widget = pointed or QApplication.focusWidget()
        while widget is not None:
            if isinstance(widget, Pane):
                return widget
            if widget in self.addresses:
                return self.addresses[widget]
            if isinstance(widget, PalettePanel):
                return widget.list.kind_at(pointer if pointed else None) or _EDITOR
            widget = widget.parentWidget()
        if not self._canvas.isVisible():
            return next((address for page, address in self.addresses.items() if page.isVisible()), _EDITOR)
        return self._node_type(is_pointed=pointed is self._canvas) or _EDITOR

    def _node_type(self, is_pointed: bool) -> type[NodeType] | None:
        """Return the type of the node under the pointer, or of the selected one, or of the block that is open."""
        document, canvas = self._document, self._canvas
        under_pointer = canvas.scene.node_at(canvas.to_scene(QPointF(canvas.mapFromGlobal(QCursor.pos()))))
        if is_pointed and under_pointer:
            return document.type_of(document.place.prefix + under_pointer)
        return document.type_of(document.current or document.place.owner)
