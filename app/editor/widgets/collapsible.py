"""A section of the inspector that a click on its heading folds away."""

from __future__ import annotations

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QWidget

from .escape import EscapeFilter
from .layouts import column
from .text_painting import RIGHT, draw_text
from .theme import color, font

SectionStates = dict[str, bool]
"""By title, whether the user last left a section open."""


def draw_chevron(painter: QPainter, centre: QPointF, is_open: bool) -> None:
    """Draw the arrow of a collapsible section: down if it is open, and right if it is closed."""
    corners = ((-3.5, -1.75), (0, 1.75), (3.5, -1.75))
    painter.setPen(QPen(color("muted"), 1.5, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
    painter.drawPolyline([centre + (QPointF(x, y) if is_open else QPointF(y, x)) for x, y in corners])


class _Heading(QAbstractButton):
    note = ""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.setText(title)
        self.setCheckable(True)
        self.setFixedHeight(28)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        EscapeFilter(self)

    def paintEvent(self, event: QPaintEvent) -> None:
        area, tint = QRectF(self.rect()), "text" if self.underMouse() else "muted"
        if self.hasFocus():
            tint = "accent"
        with QPainter(self) as painter:
            painter.fillRect(0, 0, self.width(), 1, color("line"))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_chevron(painter, QPointF(5, area.center().y()), self.isChecked())
            draw_text(painter, area.adjusted(16, 0, 0, 0), self.text().upper(), font(11, True), tint)
            if not self.isChecked():
                draw_text(painter, area, self.note, font(11), "muted", RIGHT)


class CollapsibleSection(QWidget):
    """A heading that shows or hides a body when clicked. The user's choice is kept in `folds`."""

    def __init__(self, title: str, body: QWidget, folds: SectionStates) -> None:
        super().__init__()
        self.heading, self._title, self._folds = _Heading(title), title, folds
        column(self, self.heading, body)
        body.setContentsMargins(0, 2, 0, 10)
        body.hide()
        self.heading.toggled.connect(body.setVisible)
        self.heading.clicked.connect(self._remember)

    def _remember(self) -> None:
        self._folds[self._title] = self.heading.isChecked()

    def arrange(self, open_by_default: bool) -> None:
        """Open or close the section as the user last left it, or else by the default."""
        self.heading.setChecked(self._folds.get(self._title, open_by_default))

    def set_note(self, note: str) -> None:
        """Set the text that is shown beside the heading while the section is closed."""
        if note != self.heading.note:
            self.heading.note = note
            self.heading.setAccessibleDescription(note)
            self.heading.update()
