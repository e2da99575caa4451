"""Typing on the canvas: a node's name, a frame's title, a note, or the graph's description."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QPlainTextEdit

from ....nodes.document import Annotate, Annotation, DefineBlock, SetDescription, SetLabel
from ....nodes.document.cards import HEADER, WIDTH, Box, box_around
from ..widgets.shortcuts import ENTER_KEYS
from ..widgets.theme import color
from .annotations import TITLE_HEIGHT, text_size
from .scene_view import SceneView


class TextEditor(QPlainTextEdit):
    """A text field that opens over the thing that it edits.

    Return, or a click elsewhere, keeps the text. Shift+Return begins a line, and Escape drops the change.
    """

    def __init__(self, view: SceneView) -> None:
        super().__init__(view)
        self._view, self._scene = view, view.scene
        self._document = view.scene.document
        self._done: Callable[[str], object] | None = None
        self._has_lines = False
        self.setTabChangesFocus(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.hide()

    def _open(self, box: Box, text: str, prompt: str, has_lines: bool, done: Callable[[str], object]) -> bool:
        if not self._document.may_edit_here():
            return False
        view = self._view
        view.bring_into_view(box, readable=True)
        size = QSizeF(max(box.size[0] * view.zoom, 170), max(box.size[1] * view.zoom, 90) if has_lines else 30)
        self.setGeometry(QRectF(view.from_scene(QPointF(*box.corner)), size).toRect().intersected(view.rect()))
        field, accent = color("field").name(), color("accent").name()
        self.setStyleSheet(f"QPlainTextEdit {{ background: {field}; border: 1px solid {accent}; border-radius: 6px; }}")
        self.setLineWrapMode(self.LineWrapMode.WidgetWidth if has_lines else self.LineWrapMode.NoWrap)
        self.setPlaceholderText(prompt)
        self.setAccessibleName(prompt)
        self.setPlainText(text)
        self.selectAll()
        self.show()
        self.setFocus()
        self._done, self._has_lines = done, has_lines
        return True

    def finish_editing(self, keep: bool = True) -> None:
        """Close the field if it is open, and apply its text unless `keep` is false."""
        done, self._done = self._done, None
        if done:
            if self.hasFocus():
                self._view.setFocus()
            self.hide()
            self._scene.end_preview()
            if keep:
                done(self.toPlainText().strip() if self._has_lines else " ".join(self.toPlainText().split()))

    def edit_label(self, name: str) -> None:
        """Open the field on a node's title."""
        node, title = self._scene.graph.nodes[name], self._scene.nodes[name].card.title.removesuffix(" ›")

        def done(text: str) -> None:
            if text not in (node.label, title):
                self._document.do_here("rename", SetLabel(name, text))

        self._open(Box.at(node.position, WIDTH, HEADER), title, "Name", False, done)

    def edit_annotation(self, annotation: Annotation) -> None:
        """Open the field on a note or a frame's title.

        One that the graph does not have yet is added with its text, as one undo step. An emptied note is removed.
        """
        is_note, before = annotation.kind == "note", self._scene.graph.annotations.get(annotation.id)

        def done(text: str) -> None:
            height = max(annotation.size[1], text_size(text, annotation.size[0])[1]) if is_note else annotation.size[1]
            now = replace(annotation, text=text, size=(annotation.size[0], height)) if text or not is_note else None
            undo_text = f"{'change' if before else 'add'} {annotation.kind}"
            if now != before and self._document.do_here(undo_text, Annotate(annotation.id, now)):
                self._document.select(annotations=[annotation.id] if now else [])

        title = Box.at(annotation.position, min(annotation.size[0], 320), TITLE_HEIGHT)
        box = box_around(annotation) if is_note else title
        if self._open(box, annotation.text, "Note" if is_note else "Title", is_note, done):
            self._scene.preview(annotations=[annotation])

    def edit_description(self) -> None:
        """Open the field on the description of the graph, or of the open block."""
        scene, block = self._scene, self._document.place.block

        def done(text: str) -> None:
            if text != scene.description:
                edit = DefineBlock(block.name, replace(block, description=text)) if block else SetDescription(text)
                self._document.do_here("change the description", edit)

        corner = (scene.description_box or scene.extent or self._view.in_view.grown(-60)).corner
        self._open(Box.at(corner, 520, 60), scene.description, "What is this network for?", True, done)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        breaks_line = self._has_lines and event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.key() == Qt.Key.Key_Escape:
            self.finish_editing(keep=False)
        elif event.key() not in ENTER_KEYS:
            super().keyPressEvent(event)
        elif breaks_line:
            self.insertPlainText("\n")
        else:
            self.finish_editing()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() not in (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason):
            self.finish_editing()
