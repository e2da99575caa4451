"""The templates as tiles in groups, each with a picture of its result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QEvent, QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QPushButton, QScrollArea, QWidget

from ...authoring.graphs import load_template
from ...authoring.template_gallery import GalleryEntry, TemplatePreview
from ..widgets.controls import label
from ..widgets.painting import draw_box, smooth_painter
from ..widgets.text import tooltip
from ..widgets.text_painting import draw_text
from ..widgets.theme import color, font
from .template_pictures import paint_preview

_MIN_WIDTH, _HEIGHT, _GAP, _MARGIN = 216, 158, 14, 28
_PICTURE_HEIGHT, _TITLE_HEIGHT = 98, 30


class TemplateTile(QPushButton):
    """A template's button. It reads its picture after its first paint, so that the first frame does not wait."""

    def __init__(self, entry: GalleryEntry) -> None:
        super().__init__()
        self.template, self._entry = entry.template, entry
        self.preview: TemplatePreview | None = None
        self._asked = False
        self.setProperty("role", "tile")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName(f"{entry.title}, template {entry.template}")
        self.setAccessibleDescription(entry.summary)
        self.setAutoDefault(True)  # So that Enter presses it.

    def _read_preview(self) -> None:
        self.preview = TemplatePreview.load(self.template)
        self.update()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and not self.toolTip():
            self.setToolTip(tooltip(f"{self.template}\n{load_template(self.template).description}"))
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        picture = QRectF(7, 7, self.width() - 14, _PICTURE_HEIGHT)
        line = QRectF(13, picture.bottom() + 6, self.width() - 22, 20)
        with smooth_painter(self) as painter:
            draw_text(painter, line, self._entry.title, font(13, True), "text")
            draw_text(painter, line.translated(0, 19), self._entry.summary, font(12), "muted")
            draw_box(painter, picture, 6, color("canvas"))
            if self.preview:
                paint_preview(painter, picture, self.preview)
        if not self._asked:
            self._asked = True
            QTimer.singleShot(0, self, self._read_preview)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down):
            event.ignore()
        else:
            super().keyPressEvent(event)


class TileGrid(QScrollArea):
    """Groups of tiles under their titles. A small group shares a row if it fits. The arrow keys move among tiles."""

    def __init__(self, heading: QWidget, groups: Mapping[str, Sequence[TemplateTile]]) -> None:
        super().__init__()
        self._heading = heading
        self._groups = [(label(title, "section"), tiles) for title, tiles in groups.items()]
        self._tiles = [tile for tiles in groups.values() for tile in tiles]
        self._content = QWidget()
        self._content.setObjectName("welcome")
        for part in (heading, *(title for title, _ in self._groups), *self._tiles):
            part.setParent(self._content)
        self.setWidget(self._content)
        self.setObjectName("welcome")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def minimumSizeHint(self) -> QSize:
        return QSize(_MIN_WIDTH + 2 * _MARGIN, _HEIGHT)

    def resizeEvent(self, event: QResizeEvent) -> None:
        room = self.viewport().width() - 2 * _MARGIN
        # The groups are made for rows of four, so a wide window gets wider tiles until eight fit.
        fitting = max(1, (room + _GAP) // (_MIN_WIDTH + _GAP))
        columns = fitting if fitting < 4 else fitting // 4 * 4
        pitch = (room + _GAP) // columns
        self._heading.setGeometry(_MARGIN, _MARGIN - 6, room, self._heading.heightForWidth(room))
        # It starts as if below a full row.
        top, column = self._heading.geometry().bottom() - _HEIGHT, columns
        for title, tiles in self._groups:
            if column + len(tiles) > columns:
                top, column = top + _HEIGHT + _TITLE_HEIGHT + 8, 0
            width = min(len(tiles), columns) * pitch - _GAP
            title.setGeometry(_MARGIN + column * pitch + 2, top - _TITLE_HEIGHT + 2, width, _TITLE_HEIGHT - 4)
            for tile in tiles:
                if column == columns:
                    top, column = top + _HEIGHT + _GAP, 0
                tile.setGeometry(_MARGIN + column * pitch, top, pitch - _GAP, _HEIGHT)
                column += 1
            if len(tiles) > columns:
                column = columns  # The group's last row has no room for another's title above it.
        self._content.resize(self.viewport().width(), self._tiles[-1].geometry().bottom() + _MARGIN)
        super().resizeEvent(event)

    def _neighbor(self, tile: TemplateTile, key: int) -> TemplateTile | None:
        """Return the tile that a key leads to, which is the same one at an edge, or None for any other key."""
        place = self._tiles.index(tile)
        if key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            sign = 1 if key == Qt.Key.Key_Down else -1
            beyond = [other for other in self._tiles if sign * (other.y() - tile.y()) > 0]
            return min(beyond, key=lambda other: (sign * other.y(), abs(other.x() - tile.x())), default=tile)
        last = len(self._tiles) - 1
        places: dict[int, int] = {
            Qt.Key.Key_Left: max(place - 1, 0),
            Qt.Key.Key_Right: min(place + 1, last),
            Qt.Key.Key_Home: 0,
            Qt.Key.Key_End: last,
        }
        return self._tiles[places[key]] if key in places else None

    def keyPressEvent(self, event: QKeyEvent) -> None:
        focused = next((tile for tile in self._tiles if tile.hasFocus()), None)
        tile = self._neighbor(focused, event.key()) if focused else None
        if tile is None:
            super().keyPressEvent(event)
        else:
            tile.setFocus(Qt.FocusReason.ShortcutFocusReason)
            self.ensureWidgetVisible(tile, 0, 110)
