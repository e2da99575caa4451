"""The inspector's card of shapes and costs."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from ..widgets.controls import label, show_text
from ..widgets.layouts import column, row
from ..widgets.painting import draw_box, smooth_painter
from ..widgets.text import tooltip
from ..widgets.theme import color, font

_MAX_TILES = 4


class CostCard(QWidget):
    """A node's shapes over up to four figures. The labels are reused, since their texts change after every edit."""

    def __init__(self) -> None:
        super().__init__()
        self.facts: dict[str, str] = {}
        self.shapes = label("", "strong", wrap=True)
        self.shapes.setAccessibleName("Shapes")
        self._tiles = [(label(), label("", "muted")) for _ in range(_MAX_TILES)]
        for value, name in self._tiles:
            name.setFont(font(11))
            value.setFont(font(12))
        tiles = row(None, *(column(None, *tile) for tile in self._tiles), spacing=6)
        column(self, self.shapes, tiles, spacing=5, margins=(10, 8))

    def show_figures(self, shapes: str, facts: Mapping[str, tuple[str, str]]) -> None:
        """Show the shapes and the figures. `facts` has each figure's text and its tooltip, by name."""
        self.facts = {name: value for name, (value, _) in facts.items()}
        show_text(self.shapes, shapes)
        names = list(facts)
        for place, tile in enumerate(self._tiles):
            if shown := place < len(names):
                text, meaning = facts[names[place]]
                tile[0].setText(text)
                tile[1].setText(names[place])
            for part in tile:
                part.setToolTip(tooltip(meaning) if shown else "")
                part.setVisible(shown)
        self.setVisible(bool(shapes or facts))

    def paintEvent(self, event: QPaintEvent) -> None:
        with smooth_painter(self) as painter:
            draw_box(painter, QRectF(self.rect()), 8, color("card"))
