"""A widget that shows a picture, histograms, or else a hint."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QFontMetricsF, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ....nodes.declaration import Family
from ...api.diagnosing import Histogram
from ...api.watching import Picture
from ..theme import color, family_color, font
from ..wording import tooltip
from .histograms import paint_histograms
from .maps import paint_chooser, pixel_chooser
from .pictures import paint_detail
from .text import draw_text

_MOST_NOTE_LINES = 3


class PictureView(QWidget):
    pixel_chosen = Signal(object)

    def __init__(self, title: str = "") -> None:
        super().__init__()
        self.picture: Picture | None = None
        self.histograms: Sequence[Histogram] = ()
        self.title, self.hint = title, ""
        self.family: Family | None = None
        """Whose colour bars have."""
        self.pixel = (0.5, 0.5)
        self.setMinimumSize(100, 80)

    def present(self, picture: Picture | None = None, histograms: Sequence[Histogram] = (), hint: str = "") -> None:
        if picture is not self.picture or (histograms or None) is not (self.histograms or None) or hint != self.hint:
            self.picture, self.histograms, self.hint = picture, histograms, hint
            self.setToolTip(tooltip(picture.note if picture else ""))
            self.setAccessibleName(self.title or "Picture")
            self.setAccessibleDescription(picture.note if picture else hint)
            self.update()

    @property
    def _note_area(self) -> QRectF:
        room, metrics = QRectF(self.rect()).adjusted(16, 0, -4, -4), QFontMetricsF(font(11))
        note = self.picture.note if self.picture else ""
        wanted = metrics.boundingRect(room, Qt.TextFlag.TextWordWrap, note).height() if note else 0
        room.setTop(room.bottom() - min(wanted, _MOST_NOTE_LINES * metrics.lineSpacing()))
        return room

    @property
    def area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(16, 24 if self.title else 6, -12, -max(self._note_area.height() + 8, 10))

    def paintEvent(self, event: QPaintEvent) -> None:
        area, picture = self.area, self.picture
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if picture or self.histograms:
                draw_text(painter, QRectF(16, 4, area.width() + 8, 16), self.title, font(11), "muted")
            if picture:
                painter.setFont(font(11))
                painter.setPen(color("muted"))
                painter.drawText(self._note_area, Qt.TextFlag.TextWordWrap, picture.note)
                if picture.kind == "kernels":
                    paint_chooser(painter, area, picture, self.pixel)
                    area.setLeft(pixel_chooser(area, picture).right() + 14)
                paint_detail(painter, area, picture, family_color(self.family) if self.family else color("accent"))
            elif self.histograms:
                paint_histograms(painter, area, self.histograms)
            else:
                painter.setPen(color("muted"))
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.hint)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (
            self.picture
            and self.picture.kind == "kernels"
            and (frame := pixel_chooser(self.area, self.picture)).contains(event.position())
        ):
            spot = event.position() - frame.topLeft()
            self.pixel = spot.y() / frame.height(), spot.x() / frame.width()
            self.pixel_chosen.emit(self.pixel)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
