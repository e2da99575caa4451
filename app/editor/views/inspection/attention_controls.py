"""The choice of an attention layer and head."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QWidget

from ...widgets.combo_boxes import CompactComboBox
from ...widgets.layouts import column
from ...widgets.text import tooltip

_MEAN, _ALL = "Mean of heads", "All heads"


class AttentionControls(QWidget):
    """Two combo boxes, which choose an attention layer and one head, their mean, or all."""

    layer_chosen = Signal(int)
    head_chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.layers, self.heads = CompactComboBox("Attention layer"), CompactComboBox("Attention head")
        self._paths: Sequence[str] = ()
        self._layout = column(self, self.layers, self.heads, None, spacing=4)
        self._layout.setContentsMargins(14, 4, 0, 0)
        self.layers.activated.connect(self.layer_chosen)
        self.heads.activated.connect(lambda: self.head_chosen.emit())

    def set_horizontal(self, in_a_row: bool) -> None:
        """Put the two boxes side by side, or one above the other."""
        self._layout.setDirection(QBoxLayout.Direction.LeftToRight if in_a_row else QBoxLayout.Direction.TopToBottom)

    @property
    def has_choices(self) -> bool:
        """Whether there is more than one layer or head."""
        return self.layers.count() > 1 or self.heads.count() > 1

    @property
    def all_heads(self) -> bool:
        """Whether all heads are to be shown side by side."""
        return self.heads.currentText() == _ALL

    @property
    def head(self) -> int | None:
        """The index of the chosen head, or None if the mean or all are shown."""
        return self.heads.currentIndex() - 2 if self.heads.currentIndex() >= 2 else None

    def choose_head(self, head: int) -> None:
        """Choose a head, as if the user had."""
        self.heads.setCurrentIndex(head + 2)
        self.head_chosen.emit()

    def set_layers(self, paths: Sequence[str], layer: int, head_count: int) -> None:
        """List the layers at these paths, and the heads of the chosen `layer`. The chosen head stays if it has that."""
        self.layers.set_choices([f"Layer {place + 1}" for place in range(len(paths))], layer)
        if paths != self._paths:
            self._paths = paths
            for place, path in enumerate(paths):
                self.layers.setItemData(place, tooltip(path), Qt.ItemDataRole.ToolTipRole)
        titles = [_MEAN, _ALL, *(f"Head {head + 1}" for head in range(head_count))] if head_count > 1 else [_MEAN]
        self.heads.offer(titles, self.heads.currentText())
