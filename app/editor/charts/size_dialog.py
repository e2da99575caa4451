"""Asking how large a saved chart is to be, with a preview."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, dataclass

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QDialog, QLabel, QSpinBox, QWidget

from ..widgets.combo_boxes import ComboBox
from ..widgets.controls import button, label
from ..widgets.layouts import column, row
from ..widgets.picture_export import Paintable
from ..widgets.text_painting import CENTER
from ..widgets.timers import delay_timer
from .export import TEXT_ON_SCREEN, PictureSize

_PRESETS = {
    "Slide": PictureSize(1920, 1080, 30),
    "Paper": PictureSize(1500, 1000, 28),
    "Square": PictureSize(1400, 1400, 26),
    "Large, with small text": PictureSize(3000, 3000, 20),
}
_ON_SCREEN, _CUSTOM = "As on the screen", "Custom"
_PREVIEW = QSize(560, 330)
_SHORTEST_SIDE, _LONGEST_SIDE = 200, 8000
_MIN_LINES = 12
"""A picture has room for at least this many lines of its text."""


@dataclass
class _Remembered:
    size: PictureSize = _PRESETS["Slide"]


_remembered = _Remembered()


def last_size() -> PictureSize:
    """Return the size that was last chosen since the program started."""
    return _remembered.size


def _field(name: str, minimum: int, maximum: int) -> QSpinBox:
    field = QSpinBox(minimum=minimum, maximum=maximum, suffix=" px")
    field.setKeyboardTracking(False)
    field.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    field.setAccessibleName(name)
    return field


class SizeDialog(QDialog):
    """Asks for the size of a saved chart, and previews what `draw` makes of it.

    `exec` returns `SAVE`, `COPY`, or 0 if the user cancels.
    """

    SAVE, COPY = 1, 2

    def __init__(self, chart: QWidget, draw: Callable[[PictureSize], Paintable], format_name: str) -> None:
        super().__init__(chart.window())
        self._draw = draw
        width, height = max(2 * chart.width(), _SHORTEST_SIDE), max(2 * chart.height() + 100, _SHORTEST_SIDE)
        on_screen = PictureSize(width, height, 2 * TEXT_ON_SCREEN)
        self._sizes = _PRESETS | {_ON_SCREEN: on_screen}
        self.presets = ComboBox([*self._sizes, _CUSTOM])
        self.presets.setAccessibleName("Size")
        self.width_field = _field("Width", _SHORTEST_SIDE, _LONGEST_SIDE)
        self.height_field = _field("Height", _SHORTEST_SIDE, _LONGEST_SIDE)
        self.text_field = _field("Text size", 8, 200)
        self._fields = self.width_field, self.height_field, self.text_field
        self.preview = QLabel(alignment=CENTER)
        self.preview.setFixedSize(_PREVIEW)
        self.preview.setAccessibleName("Preview")
        self.save = button("Save…", lambda: self._finish(self.SAVE), "primary")
        self.copy = button("Copy", lambda: self._finish(self.COPY))
        self.save.setDefault(True)
        fields = self.width_field, label("×"), self.height_field, 8, label("Text", "muted"), self.text_field
        column(
            self,
            self.preview,
            row(None, self.presets, None, *fields, spacing=6),
            row(None, self.copy, None, button("Cancel", self.reject), self.save, spacing=8),
            spacing=14,
            margins=(18, 16),
        )
        self.setWindowTitle(f"Save the chart as {format_name}")
        self._timer = delay_timer(self, self._show_preview, 150)
        self.presets.textActivated.connect(lambda name: self._fill(self._sizes.get(name, self.chosen_size)))
        for field in self._fields:
            field.valueChanged.connect(self._follow_fields)
        self._fill(last_size())
        self._show_preview()

    @property
    def chosen_size(self) -> PictureSize:
        """The size in the dialog's fields."""
        return PictureSize(self.width_field.value(), self.height_field.value(), self.text_field.value())

    def _fill(self, size: PictureSize) -> None:
        self.text_field.setMaximum(size.text)
        for field, value in zip(self._fields, astuple(size), strict=True):
            with QSignalBlocker(field):
                field.setValue(value)
        self._follow_fields()

    def _follow_fields(self) -> None:
        self.text_field.setMaximum(min(self.width_field.value(), self.height_field.value()) // _MIN_LINES)
        matching = (name for name, size in self._sizes.items() if size == self.chosen_size)
        self.presets.setCurrentText(next(matching, _CUSTOM))
        self._timer.start()

    def _show_preview(self) -> None:
        self._timer.stop()
        sharpness = self.devicePixelRatioF()
        image = self._draw(self.chosen_size).image()
        size = _PREVIEW * sharpness
        image = image.scaled(size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(sharpness)
        self.preview.setPixmap(QPixmap.fromImage(image))

    def _finish(self, choice: int) -> None:
        for field in self._fields:
            field.interpretText()
        _remembered.size = self.chosen_size
        self.done(choice)
