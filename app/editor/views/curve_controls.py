"""The row of controls above a chart of curves."""

from __future__ import annotations

from typing import get_args

from PySide6.QtWidgets import QCheckBox, QWidget

from ...formatting import curve_title
from ...runs.history import Axis
from ..plots.curve_chart import CurveChart
from ..widgets.combo_boxes import CompactComboBox
from ..widgets.layouts import row

_AXES = dict(zip(("By step", "By epoch", "By time"), get_args(Axis), strict=True))

_WINDOWS = {"No smoothing": 1, **{f"Mean of {steps:,}": steps for steps in (5, 25, 100, 1000)}}


class CurveControls(QWidget):
    """Chooses a `CurveChart`'s metric, x axis, smoothing and scale. `extras` stand after the choice of metric."""

    def __init__(self, chart: CurveChart, *extras: QWidget) -> None:
        super().__init__()
        self._chart, self._names = chart, ["loss"]
        self.names = CompactComboBox("Curve")
        self.axis = CompactComboBox("Axis")
        self.smoothing = CompactComboBox("Smoothing, in steps")
        self.log = QCheckBox("Log")
        self.log.setChecked(chart.logarithmic)
        self.axis.set_choices(list(_AXES), 0)
        self.smoothing.set_choices(list(_WINDOWS), list(_WINDOWS.values()).index(chart.window_steps))
        row(self, 16, self.names, *extras, None, self.axis, self.smoothing, 4, self.log, 8, spacing=4)
        self.names.activated.connect(self._follow_name)
        for signal in (self.smoothing.activated, self.log.toggled):
            signal.connect(self._apply)
        self.axis.textActivated.connect(self._choose_axis)

    @property
    def name(self) -> str:
        """The name of the chosen curve."""
        return self._names[max(self.names.currentIndex(), 0)]

    def set_names(self, names: list[str]) -> None:
        """List these curves. One that the user has chosen stays so if it is among them."""
        name = self.name if self.names.currentIndex() > 0 else ""
        self._names = names
        self.names.set_choices(list(map(curve_title, names)), names.index(name) if name in names else 0)
        self._follow_name()

    def _follow_name(self) -> None:
        self._chart.name = self.name
        self.log.setVisible(self.name.endswith("loss"))

    def _choose_axis(self, title: str) -> None:
        self._chart.x_unit = _AXES[title]
        self._chart.redraw()

    def _apply(self) -> None:
        self._chart.logarithmic = self.log.isChecked()
        self._chart.window_steps = _WINDOWS[self.smoothing.currentText()]
        self._chart.redraw()
