"""The controls for an autoencoder's code: a slider for each entry, and the two ends of a walk."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QSlider, QSpinBox, QWidget

from .....nodes.numerals import number_text
from ....inspection.pictures import Slider
from ...widgets.containers import VerticalScrollArea
from ...widgets.controls import button, label, sample_arrows, set_role
from ...widgets.layouts import column, row
from ...widgets.text_painting import CENTER, RIGHT

_NOTCHES = 200


class _Track(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        """Leaves the wheel to the list, so that scrolling past a slider does not move it."""
        event.ignore()


class CodeRow(QWidget):
    """The slider for one entry of the latent code, between its name and its value."""

    moved = Signal(int, float)

    def __init__(self) -> None:
        super().__init__()
        self._slider = Slider(-1, 0, 0, 0)
        self.name, self.track, self.figure = label(role="muted"), _Track(Qt.Orientation.Horizontal), label(role="muted")
        self.track.setRange(0, _NOTCHES)
        self.track.setSingleStep(_NOTCHES // 50)
        self.track.setPageStep(_NOTCHES // 10)
        self.track.setMinimumWidth(40)
        self.figure.setAlignment(RIGHT)
        self.figure.setFixedWidth(40)
        row(self, self.name, self.track, self.figure, spacing=4)
        self.track.valueChanged.connect(self._follow_track)

    def set_slider(self, slider: Slider, moved_to: float | None) -> None:
        """Show an entry's range and value, or the value that the user has moved it to."""
        if self.track.isSliderDown():  # Training changes the range, which must not happen under the user's hand.
            return
        if slider.entry != self._slider.entry:
            self.name.setText(f"z{slider.entry + 1}")
            self.track.setAccessibleName(f"Latent dimension {slider.entry + 1}")
        self._slider, value = slider, slider.value if moved_to is None else moved_to
        self.track.setEnabled(slider.high > slider.low)
        with QSignalBlocker(self.track):
            self.track.setValue(round(_NOTCHES * (value - slider.low) / (slider.high - slider.low or 1)))
        self._write(value, is_moved=moved_to is not None)

    def _write(self, value: float, is_moved: bool) -> None:
        self.figure.setText(f"{value:.2f}" if abs(value) < 10 else number_text(value, 3))
        set_role(self.figure, "" if is_moved else "muted")

    def _follow_track(self, notch: int) -> None:
        value = self._slider.low + (self._slider.high - self._slider.low) * notch / _NOTCHES
        self._write(value, is_moved=True)
        self.moved.emit(self._slider.entry, value)


class CodeSliders(QWidget):
    """A scrolling list of sliders for the entries of an autoencoder's latent code."""

    moved = Signal(int, float)
    """An entry of the code, and its new value."""
    reset = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[CodeRow] = []
        self._shown_state: object = None
        self.reset_button = button("Reset", self.reset.emit, "link", "Go back to the sample's own latent code")
        policy = self.reset_button.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # Or the first move of a slider would shift it.
        self.reset_button.setSizePolicy(policy)
        content, area = QWidget(), VerticalScrollArea()
        self._list = column(content, None, spacing=3)
        self._list.setContentsMargins(0, 0, 4, 0)
        area.setAccessibleName("Latent code")
        area.setWidget(content)
        heading = row(None, label("Code", "muted"), None, self.reset_button)
        column(self, heading, area, spacing=2).setContentsMargins(16, 2, 0, 4)
        self.setMinimumWidth(170)
        self.setMaximumWidth(280)

    def set_sliders(self, sliders: Sequence[Slider], moved: Mapping[int, float]) -> None:
        """Show these entries. `moved` has the values that the user has set, which the worker may not know yet."""
        if (sliders, moved) == self._shown_state:
            return
        self._shown_state = sliders, moved
        while len(self.rows) < len(sliders):
            self.rows.append(CodeRow())
            self.rows[-1].moved.connect(self.moved)
            self._list.insertWidget(len(self.rows) - 1, self.rows[-1])
        while len(self.rows) > len(sliders):
            self.rows.pop().deleteLater()
        name_width = self.fontMetrics().horizontalAdvance(f"z{sliders[-1].entry + 1}") + 2
        for one, slider in zip(self.rows, sliders, strict=True):
            one.name.setFixedWidth(name_width)
            one.set_slider(slider, moved.get(slider.entry))
        self.reset_button.setVisible(bool(moved))


class WalkControls(QWidget):
    """Chooses the two samples between whose latent codes the walk interpolates."""

    start_chosen = Signal(int)
    end_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.start, self.end = QSpinBox(), QSpinBox()
        layout = column(self, spacing=3)
        for box, title in ((self.start, "From sample"), (self.end, "To sample")):
            box.setAccessibleName(title)
            box.setKeyboardTracking(False)
            box.setWrapping(True)
            box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
            box.setAlignment(CENTER)
            layout.addWidget(label(title, "muted"))
            layout.addLayout(row(None, box, *sample_arrows(box.stepBy)))
            layout.addSpacing(4)
        layout.addStretch(1)
        layout.setContentsMargins(16, 6, 0, 0)
        self.start.valueChanged.connect(lambda number: self.start_chosen.emit(number - 1))
        self.end.valueChanged.connect(lambda number: self.end_chosen.emit(number - 1))

    def set_samples(self, start: int, end: int, count: int) -> None:
        """Show the indices of the two samples, out of `count`."""
        for box, sample in ((self.start, start), (self.end, end)):
            if (box.value(), box.minimum(), box.maximum()) != (sample + 1, 1, count):  # Or typing would be undone.
                with QSignalBlocker(box):
                    box.setRange(1, count)
                    box.setValue(sample + 1)
