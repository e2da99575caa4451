"""The colour bar beside a map."""

from __future__ import annotations

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QTransform

from ..colors import lookup_table
from ..spec import Axis, ColorScale, span_of
from .axes import ChartAxis
from .labels import PlacedText

_GAP, _WIDTH, _TITLE_WIDTH = 10, 9, 14


class ColorBar:
    """The strip of colours, with its own axis, that explains a `ColorScale`."""

    def __init__(self, scene: Any) -> None:
        self.scale: ColorScale | None = None
        self.strip, self.axis = pg.ImageItem(axisOrder="row-major"), ChartAxis("right")
        self._depth = 0.0
        scene.addItem(self.strip)
        scene.addItem(self.axis)

    def measure(self, scale: ColorScale | None, height: float) -> float:
        """Take a scale, or none. Returns the width that the bar needs."""
        self.scale = scale
        self.strip.setVisible(scale is not None)
        self.axis.setVisible(scale is not None)
        if scale is None:
            return 0
        span = (scale.low, scale.high) if scale.high > scale.low else span_of([scale.low, scale.low + 1], margin=0)
        self.axis.setRange(*span)
        self._depth = self.axis.choose_ticks(Axis(text=scale.text), span, height, 80)
        return _GAP + _WIDTH + self._depth + (_TITLE_WIDTH if scale.title else 0)

    def place(self, beside: QRectF) -> list[PlacedText]:
        """Stand to the right of an area. Returns the title to write."""
        if self.scale is None:
            return []
        left = beside.right() + _GAP
        self.strip.setImage(lookup_table(self.scale)[:, None], autoLevels=False, levels=None)
        self.strip.setTransform(QTransform(_WIDTH, 0, 0, -beside.height() / 256, left, beside.bottom()))
        self.axis.place(QRectF(left + _WIDTH, beside.top(), self._depth, beside.height()))
        title_area = QRectF(left + _WIDTH + self._depth, beside.top(), _TITLE_WIDTH, beside.height())
        return [PlacedText(self.scale.title, title_area, upright=True)] if self.scale.title else []
