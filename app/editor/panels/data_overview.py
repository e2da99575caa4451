"""Painted parts of the Data tab: class counts by split, and thumbnails."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ..plots.thumbnails import paint_photo
from ..widgets.text_painting import CENTER, RIGHT, draw_text
from ..widgets.theme import color, font

_MAX_CLASSES = 30
_LINE = 21
_TITLES = {"training": "train", "validation": "valid.", "test": "test"}


class ClassCounts(QWidget):
    """A table of the number of rows of each class in each split, with bars for the training split."""

    def __init__(self, names: Sequence[str], counts: Mapping[str, Sequence[int]]) -> None:
        super().__init__()
        self.names, self.counts = names[:_MAX_CLASSES], counts
        self._more = len(names) - len(self.names)
        extra_lines = 2 if self._more else 1
        self.setFixedHeight(_LINE * (len(self.names) + extra_lines))
        self.setAccessibleName(
            ", ".join(f"{name} {count}" for name, count in zip(self.names, counts["training"], strict=False))
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        width = 54 if max(self.counts["training"]) > 9999 else 42
        room = self.width() - width * len(self.counts)
        with QPainter(self) as painter:
            for place, name in enumerate(self.names):
                line = QRectF(0, (place + 1) * _LINE, room, _LINE - 2)
                share = self.counts["training"][place] / max(self.counts["training"])
                painter.fillRect(QRectF(0, line.top(), max(room * share, 1), line.height()), color("accent", 60))
                draw_text(painter, line.adjusted(4, 0, 0, 0), name, font(12), "text")
            for index, (part, counts) in enumerate(self.counts.items()):
                cell = QRectF(room + index * width, 0, width, _LINE - 2)
                draw_text(painter, cell, _TITLES[part], font(11), "muted", RIGHT)
                for place, count in enumerate(counts[: len(self.names)], start=1):
                    draw_text(
                        painter,
                        cell.translated(0, place * _LINE),
                        f"{count:,}",
                        font(12),
                        "muted" if count else "warning",
                        RIGHT,
                    )
            if self._more:
                last = QRectF(0, self.height() - _LINE, self.width(), _LINE)
                draw_text(painter, last, f"and {self._more:,} more", font(11), "muted")


class Thumbnails(QWidget):
    """A grid of pictures with optional captions."""

    COLUMNS = 4

    def __init__(self, pictures: Sequence[NDArray[Any]], captions: Sequence[str] = ()) -> None:
        super().__init__()
        self.pictures, self._captions = pictures, captions
        self._pitch = 80 if any(captions) else 66
        self.setFixedHeight(self._pitch * math.ceil(len(pictures) / self.COLUMNS))

    def paintEvent(self, event: QPaintEvent) -> None:
        width = (self.width() + 4) / self.COLUMNS
        with QPainter(self) as painter:
            for place, picture in enumerate(self.pictures):
                line, index = divmod(place, self.COLUMNS)
                area = QRectF(index * width, line * self._pitch, width - 4, 62)
                paint_photo(painter, area, picture)
                if self._captions:
                    under = QRectF(area.left(), area.bottom(), area.width(), 15)
                    draw_text(painter, under, self._captions[place], font(10), "muted", CENTER)
