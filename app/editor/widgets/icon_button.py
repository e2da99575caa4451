"""A button with an icon, a title and, under that, a caption that says what pressing it means."""

from __future__ import annotations

from PySide6.QtCore import QPointF, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPaintEvent
from PySide6.QtWidgets import QPushButton, QStyle, QStyleOptionButton, QStylePainter

from .icons import ICON_SIZE, paint_icon
from .text import tooltip
from .text_painting import whole_width
from .theme import color, font

_PADDING, _GAP, _ARROW_WIDTH = 9, 6, 17
_CAPTION_PIXELS = 10
_QUIET_ROLES = ("activity", "quiet")


class IconButton(QPushButton):
    """A push button with an icon, a title and an optional caption. The style sheet draws its background by role."""

    def __init__(self, icon: str, title: str, role: str = "", tip: str = "", height: int = 34) -> None:
        super().__init__(title)
        self.icon_name, self.caption, self.shows_title = icon, "", True
        self.setProperty("role", role)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFixedHeight(height)
        self.set_tip(tip)

    def set_tip(self, tip: str) -> None:
        """Set the tooltip, which is also what a screen reader says."""
        if tip != self.accessibleDescription():
            self.setToolTip(tooltip(tip))
            self.setAccessibleDescription(tip)

    def set_face(self, icon: str, title: str, caption: str = "") -> None:
        """Change the icon, the title and the caption."""
        if (icon, title, caption) != (self.icon_name, self.text(), self.caption):
            self.icon_name, self.caption = icon, caption
            self.setText(title)
            self.updateGeometry()
            self.update()

    def show_title(self, shown: bool) -> None:
        """Show or hide the texts, which leaves the icon alone."""
        if shown != self.shows_title:
            self.shows_title = shown
            self.updateGeometry()
            self.update()

    def _title_font(self) -> QFont:
        role = self.property("role")
        return font(12 if role == "quiet" else 13, role == "primary")

    def width_for(self, title: str, caption: str = "") -> int:
        """Return the width that the button would need for these texts."""
        title_width = QFontMetrics(self._title_font()).horizontalAdvance(title)
        text_width = max(title_width, whole_width(caption, _CAPTION_PIXELS))
        width = 2 * _PADDING + ICON_SIZE
        if text_width:
            width += _GAP + text_width
        if self.menu():
            width += _ARROW_WIDTH
        return width

    def sizeHint(self) -> QSize:
        width = self.width_for(self.text(), self.caption) if self.shows_title else self.width_for("")
        return QSize(width, self.minimumHeight())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def _tints(self) -> tuple[QColor, QColor, QColor]:
        """Return the colours of the icon, the title and the caption."""
        role = self.property("role")
        if not self.isEnabled():
            names = "faint", "faint", "faint"
        elif role == "primary":
            names = "on_accent", "on_accent", "on_accent"
        elif self.isChecked() and role == "activity":
            names = "accent", "text", "muted"
        elif role in _QUIET_ROLES and not self.underMouse():
            names = "muted", "muted", "muted"
        else:
            names = "text", "text", "muted"
        return color(names[0]), color(names[1]), color(names[2])

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionButton()
        self.initStyleOption(option)
        icon_tint, title_tint, caption_tint = self._tints()
        with (painter := QStylePainter(self)):
            painter.drawControl(QStyle.ControlElement.CE_PushButtonBevel, option)
            paint_icon(painter, self.icon_name, QPointF(_PADDING, (self.height() - ICON_SIZE) // 2), icon_tint)
            if not self.shows_title:
                return
            left, middle = _PADDING + ICON_SIZE + _GAP, self.height() // 2
            line = QRect(left, middle - (15 if self.caption else 9), self.width() - left, 18)
            painter.setFont(self._title_font())
            painter.setPen(title_tint)
            painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, self.text())
            painter.setFont(font(_CAPTION_PIXELS))
            painter.setPen(caption_tint)
            painter.drawText(line.translated(0, 13), Qt.AlignmentFlag.AlignVCenter, self.caption)
