"""A chart that shows a picture, histograms over time, or else a hint."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication

from ....nodes.declaration import Family
from ...inspection.pictures import Example, Picture
from ...runs.diagnostics.layer_stats import Histogram
from ..charts import Chart, ChartSpec, Hit, Image, Points, Viewport
from ..charts.notes import note_height
from ..widgets.timers import delay_timer
from .pictures import PictureOptions, histograms_chart, picture_chart
from .pictures.overlays import CHOOSER
from .pictures.scatter import example_at
from .pictures.tiling import ImageTiling

_MARGINS, _CAPTION_HEIGHT = (24, 8), 22
"""About how many pixels of a chart are not drawn in."""


class PictureChart(Chart):
    """A chart of a `Picture`, or of histograms over time. Set its attributes first, and then call `set_picture`."""

    sample_chosen = Signal(int)
    """The number of the sample whose point was clicked."""
    tile_chosen = Signal(int, float, float)
    """The map, filter or head that was clicked, and where: down and across, from 0 to 1."""
    pixel_chosen = Signal(float, float)
    """Where an enlarged map, or the map beside kernels, was clicked."""

    def __init__(self, title: str = "", quantity: str = "Value") -> None:
        """`quantity` is what the histograms are of."""
        super().__init__(title or "Picture")
        self.picture: Picture | None = None
        self.histograms: Sequence[Histogram] = ()
        self.title, self.quantity = title, quantity
        self.heading = ""
        """The title of a saved chart, if the one on the screen does not say enough."""
        self.subject: object = None
        """The zoom is reset when this changes, or the picture's kind or shape."""
        self.family: Family | None = None
        """Whose colour bars have."""
        self.click_hint = ""
        self.head: int | None = None
        self.all_heads = False
        self._shown_state: object = None
        self._held_click: Hit | None = None
        self._click_timer = delay_timer(self, self._release_click)
        self.clicked.connect(self._on_click)

    def set_picture(self, picture: Picture | None = None, histograms: Sequence[Histogram] = (), hint: str = "") -> None:
        """Show a picture, or else histograms, or else the hint. It draws only if something has changed."""
        texts = hint, self.title, self.heading, self.quantity, self.click_hint
        presented = texts, self.subject, self.family, self.head, self.all_heads, tuple(map(id, histograms))
        if picture is not self.picture or presented != self._shown_state:
            self.picture, self.histograms, self._shown_state = picture, histograms, presented
            self.setAccessibleName(self.title or self.heading or "Picture")
            super().set_source(self._spec if picture or histograms else None, hint)

    def _spec(self, viewport: Viewport) -> ChartSpec:
        picture, subject = self.picture, self.subject
        if picture is None:
            spec = histograms_chart(self.histograms, self.quantity)
        else:
            note, width = picture.note, viewport.width - _MARGINS[0]
            height = viewport.height - _MARGINS[1] - note_height(note, width) - (_CAPTION_HEIGHT if self.title else 0)
            tint = self.family.name if self.family else "accent"
            options = PictureOptions(max(width, 40), max(height, 20), tint, self.click_hint, self.head, self.all_heads)
            spec = replace(picture_chart(picture, options), note=note)
            subject = subject, picture.kind, picture.values.shape, self.all_heads
        return replace(spec, title=self.heading or self.title or spec.title, caption=self.title, subject=subject)

    def example_at(self, hit: Hit | None) -> Example | None:
        """Return the sample whose point was hit, if there is one."""
        if self.picture and hit and isinstance(hit.layer, Points):
            return example_at(self.picture, hit.layer, hit.index)
        return None

    def _on_click(self, hit: Hit) -> None:
        if any(self.zoom):  # It may be the first half of a double-click, which only resets the zoom.
            self._held_click = hit
            self._click_timer.start(QApplication.doubleClickInterval())
        else:
            self._choose(hit)

    def _release_click(self) -> None:
        if self._held_click and any(self.zoom):
            self._choose(self._held_click)
        self._held_click = None

    def _choose(self, hit: Hit) -> None:
        key = hit.layer.key if hit.layer else None
        if example := self.example_at(hit):
            self.sample_chosen.emit(example.place)
        elif isinstance(key, ImageTiling) and (place := key.locate(hit.index)):
            tile, row, column = place
            self.tile_chosen.emit(tile, (row + 0.5) / key.height, (column + 0.5) / key.width)
        elif key == CHOOSER and isinstance(hit.layer, Image):
            (row, column), shape = hit.cell, hit.layer.values.shape
            self.pixel_chosen.emit((row + 0.5) / shape[0], (column + 0.5) / shape[1])
