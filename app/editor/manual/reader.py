"""The pane that shows one page of the manual, and remembers the pages before it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from string import Template
from typing import Any

from PySide6.QtCore import QEvent, Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QFontDatabase,
    QImage,
    QImageReader,
    QMouseEvent,
    QResizeEvent,
    QTextCursor,
    QTextDocument,
)
from PySide6.QtWidgets import QTextBrowser, QTextEdit

from .... import resources
from ...manual.contents import Manual
from ...manual.page import SCHEME
from ..widgets.theme import color, colors_of, shown_theme
from ..widgets.timers import delay_timer

_Resource = QTextDocument.ResourceType
_WIDEST_TEXT, _MARGIN, _ROOM_ABOVE = 900, 22, 12


def address_of(url: QUrl) -> tuple[str, str]:
    """Return the path and the anchor in a URL of the manual."""
    return url.path().lstrip("/"), url.fragment()


@lru_cache(maxsize=20)
def _last_frame(file: Path) -> QImage:
    """Read a picture. Qt's text shows no animation, and the end of a recording says more than its start."""
    reader = QImageReader(str(file))
    for _ in range(reader.imageCount() - 1):
        reader.read()
    return reader.read()


class Reader(QTextBrowser):
    """Shows pages in the theme's colours, with pictures that are scaled down to the width of the text."""

    def __init__(self, manual: Manual) -> None:
        super().__init__(openLinks=False)
        self._manual, self._theme = manual, ""
        self.setObjectName("manual")
        self.setAccessibleName("Page of the manual")
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.document().setDocumentMargin(_MARGIN)
        self._refit = delay_timer(self, self._fit_pictures, 50)
        self.anchorClicked.connect(self._follow_link)
        self._take_theme()

    @property
    def path(self) -> str:
        """The path of the page in view."""
        return address_of(self.source())[0]

    def open(self, address: str) -> None:
        """Show the page or the section at an address."""
        self.setSource(QUrl(f"{SCHEME}:/{address}"), _Resource.HtmlResource)

    def highlight(self, words: Iterable[str]) -> None:
        """Tint these words wherever the page has them, until another address is opened."""
        document, selections = self.document(), []
        for word in words:
            cursor = QTextCursor(document)
            while not (cursor := document.find(word, cursor, QTextDocument.FindFlag.FindWholeWords)).isNull():
                selection = QTextEdit.ExtraSelection()
                selection.cursor = cursor
                selection.format.setBackground(color("accent", 50))
                selections.append(selection)
        self.setExtraSelections(selections)

    def _follow_link(self, url: QUrl) -> None:
        if url.scheme() == SCHEME:
            self.setSource(url, _Resource.HtmlResource)
        elif url.scheme() in ("http", "https"):
            QDesktopServices.openUrl(url)

    def doSetSource(self, name: QUrl | str, type: QTextDocument.ResourceType = _Resource.UnknownResource) -> None:
        self.setExtraSelections([])
        # Going back would take the page for Markdown, by its name.
        super().doSetSource(name, _Resource.HtmlResource)
        self.document().documentLayout().documentSize()  # A long page is laid out lazily, and would not scroll far.
        if anchor := QUrl(name).fragment():
            self.scrollToAnchor(anchor)
            if (bar := self.verticalScrollBar()).value() < bar.maximum():
                bar.setValue(bar.value() - _ROOM_ABOVE)

    def loadResource(self, type: int, name: QUrl | str) -> Any:
        path = address_of(QUrl(name))[0]
        if type == _Resource.ImageResource.value:
            return self._picture(path)
        return f"<html><body>{self._manual.page(path).html}</body></html>"

    def _picture(self, path: str) -> QImage:
        picture, scale = _last_frame(self._manual.folder / path), self.devicePixelRatioF()
        if picture.isNull():
            return picture
        width = min(picture.width(), self.viewport().width() - 2 * _MARGIN - 2)
        picture = picture.scaledToWidth(round(width * scale), Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(scale)
        return picture

    def _fit_pictures(self) -> None:
        document = self.document()
        pictures = self._manual.page(self.path).pictures if self.path else []
        for path in pictures:
            document.addResource(_Resource.ImageResource, QUrl(f"{SCHEME}:/{path}"), self._picture(path))
        if pictures:
            top = self.cursorForPosition(self.viewport().rect().topLeft())
            before = self.cursorRect(top).top()
            document.markContentsDirty(0, document.characterCount())
            bar = self.verticalScrollBar()
            bar.setValue(bar.value() + self.cursorRect(top).top() - before)

    def _take_theme(self) -> None:
        self._theme = shown_theme()
        sheet = Template((resources.THEMES / "manual.css").read_text(encoding="utf-8"))
        fixed = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        self.document().setDefaultStyleSheet(sheet.substitute(colors_of(self._theme), fixed=fixed))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self._theme not in ("", shown_theme()):
            self._take_theme()
            scrolled = self.verticalScrollBar().value()
            self.reload()
            self.verticalScrollBar().setValue(scrolled)

    def resizeEvent(self, event: QResizeEvent) -> None:
        side = max(0, (self.width() - _WIDEST_TEXT) // 2)
        self.setViewportMargins(side, 0, side, 0)
        super().resizeEvent(event)
        self._refit.start()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.BackButton:
            self.backward()
        elif event.button() == Qt.MouseButton.ForwardButton:
            self.forward()
        else:
            super().mousePressEvent(event)
