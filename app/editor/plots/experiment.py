"""The page for the learning-rate finder and for overfitting one batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from ..document import Document
from ..panels.widgets import button, column, label, row
from ..theme import color, font
from ..trainer import Trainer
from .axes import Axes, Ticks, even_ticks, log_ticks, span_of, tick_text
from .colors import fill_sharply
from .text import RIGHT, draw_text

_PREPARING = "Preparing a copy of the network. New kinds of layers take some seconds the first time."
_TRAINING = "Training a copy of the network. Your run's weights stay as they are."


class _LogAxes(Axes):
    """y is a logarithm."""

    def paint(
        self,
        painter: QPainter,
        across: str,
        up: str,
        *,
        powers: bool = False,
        ticks: Ticks | None = None,
        up_text: Callable[[float], str] = tick_text,
    ) -> None:
        area, small, centred = self.area, font(11), Qt.AlignmentFlag.AlignCenter
        for tick in log_ticks(*self.y, max(2, int(area.height() // 28))):
            level = self.point(0, tick).y()
            fill_sharply(painter, QRectF(area.left(), level - 0.5, area.width(), 1), color("line"))
            draw_text(painter, QRectF(area.left() - 58, level - 8, 52, 16), up_text(10**tick), small, "muted", RIGHT)
        for tick in even_ticks(*self.x, max(4, int(area.width() // 56))):
            spot = QRectF(self.point(tick, 0).x() - 30, area.bottom() + 2, 60, 16)
            draw_text(painter, spot, f"{tick:g}", small, "muted", centred)
        draw_text(painter, QRectF(area.left(), area.bottom() + 17, area.width(), 16), across, small, "muted", centred)
        draw_text(painter, QRectF(area.left() - 40, area.top() - 22, area.width() + 40, 16), up, small, "muted")


class _Plot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.result: dict[str, Any] = {}

    @property
    def logarithmic(self) -> bool:
        """One batch's loss falls by decades, and on a linear axis one spike would hide that."""
        losses = np.array(self.result.get("losses", ()))
        return "rates" not in self.result and bool((losses > 0).any() and not (losses < 0).any())

    def paintEvent(self, event: QPaintEvent) -> None:
        losses, rates = np.array(self.result.get("losses", ())), self.result.get("rates")
        if not np.isfinite(losses).any():
            return
        xs = np.log10(rates) if rates else np.arange(len(losses)) + 1.0
        if self.logarithmic:
            shown = losses = np.log10(losses.clip(losses[losses > 0].min()))
        else:
            shown = np.minimum(losses, 1.5 * abs(losses[:20].max())) if rates else np.append(losses, 0)
        axes = (_LogAxes if self.logarithmic else Axes).within(
            QRectF(self.rect()).adjusted(6, 0, -10, 0), (-6, 1) if rates else (0, max(len(xs), 20)), span_of(shown)
        )
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            axes.paint(painter, "learning rate" if rates else "step", "loss", powers=bool(rates))
            painter.setClipRect(axes.area)
            axes.line(painter, xs, losses.clip(None, 2 * abs(axes.y[1])), color("accent"), 1.8)
            if suggested := self.result.get("suggested"):
                painter.setPen(QPen(color("validation"), 1.5, Qt.PenStyle.DashLine))
                painter.drawLine(*(axes.point(np.log10(suggested), level) for level in axes.y))


class ExperimentPage(QWidget):
    wanted = Signal(bool)

    def __init__(self, document: Document, trainer: Trainer) -> None:
        super().__init__()
        self._document, self._trainer = document, trainer
        self.figure, self.verdict = _Plot(), label("", wrap=True)
        self.use, self.dismiss = button("", self._use, "primary"), button("Close", self._close)
        header = row(None, self.verdict, self.use, self.dismiss, spacing=8, margins=(16, 6))
        header.setStretch(0, 1)
        column(self, header, self.figure).setStretch(1, 1)
        trainer.experimented.connect(self._show)
        document.replaced.connect(self._close)

    def start(self, kind: Literal["rate", "batch"]) -> None:
        if self._trainer.is_sound():
            self._trainer.experiment(kind)
            self._show({"done": 0})
            self.wanted.emit(True)

    def _show(self, result: dict[str, Any]) -> None:
        self.figure.result = result
        self.figure.update()
        self.verdict.setText(result.get("verdict", _TRAINING if "losses" in result else _PREPARING))
        self.use.setText(f"Use {result.get('suggested') or 0:g}")
        self.use.setVisible(bool(result.get("suggested")))

    def _use(self) -> None:
        self._document.configure(None, {"learning_rate": self.figure.result["suggested"]})
        self._close()

    def _close(self) -> None:
        if self.figure.result and "verdict" not in self.figure.result:
            self._trainer.experiment(None)
        self.figure.result = {}
        self.wanted.emit(False)
