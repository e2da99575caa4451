"""The first page: ways to start, recent files, and the templates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from ....nodes.storage.file_names import GRAPH_SUFFIX
from ...authoring.template_gallery import GALLERY
from ..widgets.containers import DynamicBox, ScrollPage
from ..widgets.controls import button, label, paragraph
from ..widgets.layouts import Part, column, row
from ..widgets.shortcuts import native_key_text
from ..widgets.text import folder_text, tooltip
from ..widgets.text_painting import RIGHT, draw_text
from ..widgets.theme import font, icon
from ..widgets.toast import Toast
from .template_tiles import TemplateTile, TileGrid

_STARTS = {
    "new": "Empty canvas",
    "from_data": "Start from a file…",
    "from_folder": "Start from a folder…",
    "download": "Download data…",
    "open": "Open a graph…",
    "manual": "Read the manual",
}


class _Line(QPushButton):
    def __init__(self, text: str, pressed: Callable[[], object]) -> None:
        super().__init__(text)
        self.setProperty("role", "line")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAutoDefault(True)  # So that Enter presses it.
        self.clicked.connect(lambda: pressed())


class _Start(_Line):
    """A button that triggers an action, and shows its key at the right."""

    def __init__(self, text: str, command: QAction) -> None:
        super().__init__(text, command.trigger)
        self._command = command
        command.changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        area = QRectF(self.rect()).adjusted(self.fontMetrics().horizontalAdvance(self.text()) + 18, 0, -10, 0)
        with QPainter(self) as painter:
            draw_text(painter, area, native_key_text(self._command.shortcut()), font(11), "muted", RIGHT)


class RecentFile(_Line):
    """A button with a recent file's name and folder."""

    def __init__(self, path: Path, pressed: Callable[[], object]) -> None:
        super().__init__("", pressed)
        self.path = path
        self.setFixedHeight(42)
        self.setAccessibleName(f"Recent file {path.name}")
        self.setAccessibleDescription(str(path.parent))
        self.setToolTip(tooltip(str(path)))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        line = QRectF(10, 4, self.width() - 20, 18)
        with QPainter(self) as painter:
            draw_text(painter, line, self.path.name.removesuffix(GRAPH_SUFFIX), font(13), "text")
            painter.setFont(font(11))
            folder = folder_text(self.path.parent)
            folder = painter.fontMetrics().elidedText(folder, Qt.TextElideMode.ElideMiddle, int(line.width()) - 2)
            draw_text(painter, line.translated(0, 16), folder, font(11), "muted")


class _Logo(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedSize(QSize(44, 44))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            icon().paint(painter, self.rect())


def _indented(part: QWidget) -> Part:
    return row(None, part, margins=(10, 2))


class Welcome(QFrame):
    """The page that a window shows until it has a graph."""

    template_chosen = Signal(str)
    recent_chosen = Signal(object)

    def __init__(self, commands: Mapping[str, QAction], go_back: Callable[[], None]) -> None:
        super().__init__()
        self.setObjectName("welcome")
        groups = {job: [TemplateTile(entry) for entry in entries] for job, entries in GALLERY.items()}
        self.tiles = {tile.template: tile for tiles in groups.values() for tile in tiles}
        for name, tile in self.tiles.items():
            tile.clicked.connect(partial(lambda chosen, *_: self.template_chosen.emit(chosen), name))
        heading = QWidget()
        about = "Choose a network or drop a table or a folder of photos here, press Train, and watch it learn."
        column(heading, label("Templates", "heading"), paragraph(about), spacing=4)
        self.shelf = TileGrid(heading, groups)

        starts = {name: _Start(text, commands[name]) for name, text in _STARTS.items()}
        self.empty, self.back = starts["new"], button("Back to the open graph", go_back, "primary")
        self.back.setAutoDefault(True)
        self.recent: list[RecentFile] = []
        self._recent, side = DynamicBox(), ScrollPage()
        side.setObjectName("start")
        side.setFixedWidth(290)
        side.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        side.fill(
            row(None, _Logo(), label("Gradwire", "banner"), None, spacing=10, margins=(8, 6)),
            self.back,
            _indented(label("Start", "section")),
            column(None, *starts.values()),
            _indented(label("Recent", "section")),
            self._recent,
        )
        row(self, side, self.shelf)
        self.toast = Toast(self)
        self.back.hide()

    def show_recent(self, paths: Sequence[Path]) -> None:
        """List these recent files."""

        def parts() -> list[Part]:
            self.recent = [RecentFile(path, partial(self.recent_chosen.emit, path)) for path in paths]
            if not paths:
                return [_indented(paragraph("Graphs that you open or save are listed here."))]
            return [column(None, *self.recent)]

        self._recent.show_for(list(paths), parts)

    def take_focus(self) -> None:
        """Put the focus on the first template."""
        next(iter(self.tiles.values())).setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.back.isVisible():
            self.back.click()
        else:
            super().keyPressEvent(event)
