"""The selected node's activations for one validation sample."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ...api.watching import Picture
from ..document import Document
from ..panels.pane import Pane
from ..panels.widgets import ElidedLabel, button, row
from ..theme import color, family_color
from ..trainer import Trainer
from .pictures import paint_detail


class PictureView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self.tint = color("accent")
        self.hint = ""
        self.setMinimumSize(200, 100)

    def paintEvent(self, event: QPaintEvent) -> None:
        area = QRectF(self.rect()).adjusted(16, 10, -16, -12)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.picture:
                paint_detail(painter, area, self.picture, self.tint)
            else:
                painter.setPen(color("muted"))
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.hint)


class ActivationsPanel(Pane):
    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self._document, self._trainer = document, trainer
        self.view = PictureView()
        self.caption = ElidedLabel(Qt.AlignmentFlag.AlignRight)
        self.previous = button("‹", partial(trainer.turn_sample, -1), "flat", "The previous validation sample")
        self.next = button("›", partial(trainer.turn_sample, 1), "flat", "The next validation sample")
        corner = QWidget()
        row(corner, self.caption, 4, self.previous, self.next, 8)
        self.add_page("Activations", self.view, corner)
        trainer.changed.connect(self._refresh)
        document.selection_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        seen, node, view = self._trainer.activations, self._trainer.watched, self.view
        self.previous.setVisible(seen is not None)
        self.next.setVisible(seen is not None)
        if seen is None or node is None or not self._trainer.in_run(node):
            view.picture = None
            view.hint = "Train, and select a node to see what it computes."
            if seen and node:
                changed = node in self._document.analysis.nodes
                view.hint = f"{node} is not in this run as it is now." + " Press Restart to train it." * changed
            self.caption.setText("")
        elif seen.node == node and seen.detail:
            if seen.detail is view.picture:
                return
            kind = self._document.type_of(node)
            view.picture, view.tint = seen.detail, family_color(kind.family if kind else None)
            shown = seen.detail.values.shape[-1]
            part = f" ({shown} of {seen.detail.total:,})" if shown < seen.detail.total else ""
            self.caption.setText(f"{node}{part} · sample {seen.sample + 1}: {seen.truth}")
        view.update()
