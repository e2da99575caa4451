"""Small widgets that panels share. All of them show text as plain text."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import QEvent, QRect, QSize, Qt, QTimer
from PySide6.QtGui import (
    QAccessible,
    QAccessibleAnnouncementEvent,
    QFontMetrics,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QTabBar,
    QToolTip,
    QWidget,
)

from .text import tooltip
from .theme import font

Part = QWidget | QLayout | int | None
"""Of a row or column: a number is a gap, and None stretches."""
_PICKER_FRAME = 26
"""The width of a picker's border, padding and arrow."""


def set_role(widget: QWidget, role: str) -> None:
    """The style sheet picks a widget's look by its role."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    result = QLabel(text.upper() if role == "section" else text)
    result.setTextFormat(Qt.TextFormat.PlainText)
    result.setProperty("role", role)
    result.setWordWrap(wrap)
    result.setIndent(0)
    if wrap:
        result.setMinimumWidth(1)  # A long path must not widen the panel.
    return result


def hint_label(text: str = "") -> QLabel:
    """What an empty view says in its middle."""
    result = label(text, "muted", wrap=True)
    result.setAlignment(Qt.AlignmentFlag.AlignCenter)
    result.setMargin(12)
    return result


def announce(widget: QWidget, text: str) -> None:
    """Have a screen reader say what appears away from the focus."""
    if QAccessible.isActive():
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(widget, text))


def button(text: str, pressed: Callable[[], object] | None = None, role: str = "", tip: str = "") -> QPushButton:
    result = QPushButton(text)
    result.setProperty("role", role)
    result.setToolTip(tooltip(tip))
    result.setAccessibleDescription(tip)
    if text and not any(map(str.isalnum, text)):
        result.setAccessibleName(tip)
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if pressed:
        result.clicked.connect(lambda: pressed())
    return result


def tab_bar(*titles: str) -> QTabBar:
    bar = QTabBar(expanding=False, usesScrollButtons=False)
    bar.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    for title in titles:
        bar.addTab(title)
    return bar


def _box(
    direction: QBoxLayout.Direction,
    owner: QWidget | None,
    parts: Sequence[Part],
    spacing: int,
    margins: tuple[int, int],
) -> QBoxLayout:
    layout = QBoxLayout(direction, owner)
    layout.setContentsMargins(*margins, *margins)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, int):
            layout.addSpacing(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def row(owner: QWidget | None, *parts: Part, spacing: int = 0, margins: tuple[int, int] = (0, 0)) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, owner, parts, spacing, margins)


def column(owner: QWidget | None, *parts: Part, spacing: int = 0, margins: tuple[int, int] = (0, 0)) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, owner, parts, spacing, margins)


class Page(QScrollArea):
    """A tab of the inspector."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(280)

    def fill(self, *parts: Part, margins: tuple[int, int] = (16, 14)) -> None:
        content = QWidget()
        column(content, *parts, None, spacing=8, margins=margins)
        self.setWidget(content)
        content.setAutoFillBackground(False)


class Slot(QWidget):
    """Holds widgets that are replaced as a whole, and hides itself when there are none."""

    def __init__(self) -> None:
        super().__init__()
        self._layout = column(self)
        self._content: QWidget | None = None
        self._key: object = self

    def show_for(self, key: object, parts: Callable[[], Sequence[Part]]) -> None:
        """Make the parts anew, unless they were made for an equal key."""
        if key == self._key:
            return
        self._key = key
        if self._content:
            self._content.hide()
            self._content.deleteLater()
        self._content, made = QWidget(), parts()
        column(self._content, *made, spacing=8)
        self._layout.addWidget(self._content)
        self.setVisible(bool(made))


class Facts(Slot):
    """A heading over names and their values."""

    def show_facts(self, title: str, facts: Mapping[str, str]) -> None:
        def parts() -> list[Part]:
            rows = [
                row(None, ElidedLabel(text=name), label(value if len(value) < 26 else f"…{value[-24:]}"), spacing=8)
                for name, value in facts.items()
            ]
            return [label(title, "section"), *rows] if facts else []

        self.facts = dict(facts)
        self.show_for((title, self.facts), parts)


class ElidedLabel(QLabel):
    """Takes whatever width it is given. A long text gets smaller letters, on two lines if it has the height."""

    def __init__(self, align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft, text: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", "muted")
        self.setAlignment(align | Qt.AlignmentFlag.AlignVCenter)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, self.fontMetrics().height())

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            area, text = self.contentsRect(), self.text()
            if not self._fits_one_line():
                wrapping = self.alignment() | Qt.TextFlag.TextWordWrap
                for face in (font(11), font(10)):
                    if area.contains(QFontMetrics(face).boundingRect(area, wrapping, text)):
                        painter.setFont(face)
                        painter.drawText(area, wrapping, text)
                        return
            text = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area, self.alignment() | Qt.TextFlag.TextSingleLine, text)

    def _fits_one_line(self) -> bool:
        return self.fontMetrics().horizontalAdvance(self.text()) < self.contentsRect().width()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and not self.toolTip() and not self._fits_one_line():
            assert isinstance(event, QHelpEvent)
            QToolTip.showText(event.globalPos(), tooltip(self.text()), self)
            return True
        return super().event(event)


class Choice(QComboBox):
    """Leaves the wheel to the page, so that scrolling past it changes no setting."""

    def __init__(self, choices: Sequence[str]) -> None:
        super().__init__()
        self.addItems(choices)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Picker(Choice):
    """A small list above a view, which hides while it has no choice to offer."""

    def __init__(self, name: str) -> None:
        super().__init__([])
        self.setProperty("role", "tight")
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setMaximumWidth(140)
        self.setMaxVisibleItems(16)
        self.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.currentIndexChanged.connect(self._follow_choice)

    def _follow_choice(self) -> None:
        self.updateGeometry()

    def minimumSizeHint(self) -> QSize:
        """In a tight row it gives up the room for its other choices, and keeps that for the present one."""
        hint = self.sizeHint()
        needed = self.fontMetrics().horizontalAdvance(self.currentText()) + _PICKER_FRAME
        return QSize(min(needed, hint.width(), self.maximumWidth()), hint.height())

    def offer(self, items: Sequence[str], present: int) -> None:
        if [self.itemText(index) for index in range(self.count())] != list(items):
            self.clear()
            self.addItems(items)
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        if present != self.currentIndex() and not self.view().isVisible():
            self.setCurrentIndex(present)
        self.setVisible(len(items) > 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Qt cuts a text that has no room off, with no sign of it."""
        option, box = QStyleOptionComboBox(), QStyle.ComplexControl.CC_ComboBox
        self.initStyleOption(option)
        room = self.style().subControlRect(box, option, QStyle.SubControl.SC_ComboBoxEditField, self).width()
        option.currentText = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideRight, room)
        with (painter := QStylePainter(self)):
            painter.drawComplexControl(box, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class Entry(QLineEdit):
    """Leaves undo and redo to the graph's history, unless something has been typed and not yet entered."""

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and not self.isModified():
            with_control = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if with_control and event.key() in (Qt.Key.Key_Z, Qt.Key.Key_Y):
                return False
        return super().event(event)


class Toast(QLabel):
    """A message at the foot of its parent, or wherever it `hides` the least. It goes by itself, or at a click."""

    def __init__(self, parent: QWidget, hides: Callable[[QRect], int] = lambda place: 0) -> None:
        super().__init__(parent)
        self._owner, self._hides = parent, hides
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMargin(10)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def inform(self, text: str, role: str = "toast") -> None:
        set_role(self, role)
        self.setText(text)
        self.show()
        self.arrange()
        announce(self, text)
        self._timer.start(4000 + 60 * len(text))

    def alarm(self, text: str) -> None:
        self.inform(text, "alarm")

    def hide_alarm(self) -> None:
        if self.property("role") == "alarm":
            self.hide()

    def arrange(self) -> None:
        width = min(self.fontMetrics().horizontalAdvance(self.text()) + 48, self._owner.width() - 32, 640)
        height = self.heightForWidth(width)
        right, foot = self._owner.width() - width - 16, self._owner.height() - height - 16
        corners = ((right + 16) // 2, foot), (16, foot), (right, foot), (right, 8)
        self.setGeometry(min((QRect(x, y, width, height) for x, y in corners), key=self._hides))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.hide()
