"""The way from the top level to the open block, in the canvas's corner."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QWidget

from ..state import block_edits
from ..state.document import Document
from ..widgets.controls import button, label
from ..widgets.layouts import Part, row


class Breadcrumb(QWidget):
    """Buttons that lead back out of the open block. It is hidden at the top level."""

    def __init__(self, document: Document, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._document = document
        self._line = row(self)
        self._content: QWidget | None = None
        self._shown: object = None
        self.move(8, 6)
        for signal in (document.moved, document.analyzed, document.saved):
            signal.connect(self._refresh)
        self._refresh()

    def _titles(self) -> list[str]:
        owners = (self._document.type_of(place.owner) for place in self._document.trail[1:])
        return [self._document.name, *(kind.title if kind else "" for kind in owners)]

    def _parts(self) -> list[Part]:
        document, place, titles = self._document, self._document.place, self._titles()
        parts: list[Part] = []
        for title, inner in zip(titles, document.trail[1:], strict=False):
            back = partial(document.reveal, inner.owner)
            parts += [button(title[:40].replace("&", "&&"), back, "link", "Go back here"), label("›", "muted"), 6]
        parts += [label(titles[-1][:40], "strong"), 12]
        if place.repeats > 1:
            turn = partial(document.go, f"{place.owner}/{place.repeat % place.repeats + 1}/")
            noun = "member" if place.is_member else "repeat"
            text = f"{noun.capitalize()} {place.repeat} of {place.repeats}"
            parts.append(button(text, turn, "", f"Show the next {noun}"))
        if not place.editable:
            copy = button("Make an editable copy", partial(block_edits.take_copy, document))
            parts += [label("Built in", "muted"), 8, copy]
        return parts

    def _refresh(self) -> None:
        place = self._document.place
        shown = self._titles(), place.prefix, place.repeats, place.is_member, place.editable
        if shown == self._shown:
            return
        if self._content:
            self._content.hide()
            self._content.deleteLater()
        self._shown, self._content = shown, QWidget()
        row(self._content, *self._parts(), spacing=2)
        self._line.addWidget(self._content)
        self._content.show()
        self.resize(self._content.sizeHint())
        self.setVisible(bool(place.prefix))
