"""A chart of named horizontal bars, which scrolls where it has no room for all of their names."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QScrollBar, QWidget

from ..widgets.layouts import row
from . import Chart, ChartSpec, Viewport

_FRAME_HEIGHT, _BAR_PITCH, _LOOSEST_PITCH = 68, 15, 44
"""In pixels: the caption with the horizontal axis, and the least and most from one bar to the next."""


def _bars_within(height: int, pitch: int = _BAR_PITCH) -> int:
    return max(1, (height - _FRAME_HEIGHT) // pitch)


class ScrollingBarChart(QWidget):
    """A `Chart` beside a scroll bar, which moves a window over the names on its vertical axis."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.chart, self.scroll_bar = Chart(name), QScrollBar(Qt.Orientation.Vertical)
        self._make: Callable[[Viewport], ChartSpec] | None = None
        self._count = 0
        self.scroll_bar.setAccessibleName(f"Scroll {name}")
        self.scroll_bar.hide()
        self.scroll_bar.valueChanged.connect(lambda _: self.chart.redraw())
        row(self, self.chart, self.scroll_bar, 2, grow=self.chart)

    def set_source(self, make: Callable[[Viewport], ChartSpec] | None, count: int = 0, hint: str = "") -> None:
        """Show the chart that `make` returns, with `count` names on its vertical axis, or else the hint."""
        self._make, self._count = make, count
        self.chart.set_source(self._spec if make else None, hint)
        self._fit()

    def _spec(self, viewport: Viewport) -> ChartSpec | None:
        if self._make is None:
            return None
        spec, shown = self._make(viewport), min(_bars_within(viewport.height), self._count)
        first = min(self.scroll_bar.value(), self._count - shown)
        # A few bars stay slim, and leave the rest of the room empty.
        lanes = max(shown, _bars_within(viewport.height, _LOOSEST_PITCH))
        y_axis = replace(spec.y, span=(first - 0.5, first + lanes - 0.5))
        title = spec.title if shown == self._count else f"{spec.title} ({first + 1}–{first + shown} of {self._count:,})"
        return replace(spec, title=title, y=y_axis, subject=(spec.subject, first))

    def _fit(self) -> None:
        shown = _bars_within(self.height())
        self.scroll_bar.setRange(0, max(self._count - shown, 0))
        self.scroll_bar.setPageStep(shown)
        self.scroll_bar.setVisible(self._count > shown)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()
