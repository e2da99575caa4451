"""The Evaluation tab's metrics, beside the baseline's."""

from __future__ import annotations

import math
from collections.abc import Iterator

from PySide6.QtCore import QRectF
from PySide6.QtGui import QFontMetricsF, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from .....engine.metrics.estimates import Estimate
from .....engine.metrics.table import METRICS, Metrics
from ....evaluation.score_table import score_table
from ....formatting import (
    capitalized,
    explained_estimate_text,
    interval_text,
    metric_text,
    metric_title,
    verdict_text,
    widening_text,
)
from ...widgets.text import tooltip
from ...widgets.text_painting import RIGHT, WRAPPED, draw_text, exact_width, write_text
from ...widgets.theme import font

_MIN_WIDTH, _INDENT, _GAP = 240, 16, 10
_MIN_PITCH, _MAX_PITCH, _NOTE_HEIGHT = 15, 24, 15


def _figure(name: str, value: float | None) -> str:
    # The R² of always giving the mean is 0 but for noise.
    return metric_text(name, round(value, 4) + 0.0 if value and name == "r2" else value)


def _is_behind(name: str, ours: float | None, theirs: float | None) -> bool:
    """Whether the model's score is worse than the baseline's."""
    return ours is not None and theirs is not None and METRICS[name].is_better(theirs, ours)


def _width(text: str, size: int = 12, bold: bool = False) -> int:
    return math.ceil(exact_width(text, size, bold)) + 1


class MetricTable(QWidget):
    """Paints the model's metrics beside the baseline's, with the better of each pair in bold.

    The headline metric comes first, with its interval and the verdict. The table asks for all the room that its texts
    need, so it belongs in a scroll area.
    """

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[str, str, str]] = []
        self.title = self.verdict = self.baseline = ""
        self.estimate: Estimate | None = None
        self._values: list[list[object]] = []
        self._behind: set[int] = set()
        self._baseline_width = 0
        self.setFixedWidth(_MIN_WIDTH)

    def show_metrics(self, metrics: Metrics, headline: str, baseline: str) -> None:
        """Show one part's metrics. `headline` names the main one, and `baseline` says what the baseline predicts."""
        in_order = {name: metrics[name] for name in (*METRICS, "baseline") if name in metrics}
        rows = score_table({"model": in_order}, headline).rows
        self.rows = [
            (capitalized(metric_title(name)), _figure(name, ours), _figure(name, theirs))
            for name, (ours, theirs) in rows.items()
        ]
        self._values = [[metric_title(name), *row] for name, row in rows.items()]
        self._behind = {place for place, (name, row) in enumerate(rows.items()) if _is_behind(name, *row)}
        self.estimate = estimate = Estimate.within(metrics)
        self.baseline = f"Baseline: {baseline}"
        self.verdict = f"{verdict_text(estimate)} on {metric_title(headline)}" if estimate else ""
        summary = [explained_estimate_text("", estimate), self.baseline] if estimate else [self.baseline]
        figures = (f"{name} {ours}, baseline {theirs}" for name, ours, theirs in self.rows)
        self.setAccessibleName("; ".join([*figures, *summary]))
        self.setToolTip(tooltip("\n".join(summary)))
        self._ask_for_room()
        self.update()

    def table(self) -> Iterator[list[object]]:
        """Yield the unrounded metrics, under a header."""
        yield ["metric", "model", "baseline"]
        yield from self._values

    def _notes(self) -> list[tuple[str, str]]:
        """The lines under the headline, each with its colour."""
        if (estimate := self.estimate) is None:
            return []
        verdict = verdict_text(estimate), "accent" if estimate.verdict == "better" else "warning"
        lines = capitalized(interval_text(estimate)), widening_text(estimate)
        return [*((line, "muted") for line in lines if line), verdict]

    def _footer_height(self) -> int:
        room = QRectF(0, 0, self.width() - _INDENT, 1000)
        return math.ceil(QFontMetricsF(font(11)).boundingRect(room, WRAPPED, self.baseline).height()) + 6

    def _ask_for_room(self) -> None:
        self._baseline_width = _GAP + max(_width("baseline", 11), *(_width(row[2], bold=True) for row in self.rows))
        lines = [_width(name) + _width(ours, bold=True) for name, ours, _ in self.rows]
        lines.append(_width(self.title, 11) + _width("model", 11))
        widths = [max(lines) + _GAP + self._baseline_width, *(_width(text, 11) for text, _ in self._notes())]
        self.setFixedWidth(max(_MIN_WIDTH, _INDENT + max(widths)))
        self.setMinimumHeight(_MIN_PITCH * (len(self.rows) + 1) + self._fixed_height())

    def _fixed_height(self) -> int:
        return _NOTE_HEIGHT * len(self._notes()) + self._footer_height()

    def _paint_figures(self, painter: QPainter, line: QRectF, place: int) -> None:
        name, ours, theirs = self.rows[place]
        # Where the verdict finds no difference, no figure may look like the winner.
        has_winner = not self.estimate or self.estimate.verdict != "indistinguishable"
        draw_text(painter, line, name, font(12), "muted" if place else "text")
        is_behind = place in self._behind
        for text, indent, is_ahead in ((ours, self._baseline_width, not is_behind), (theirs, 0, is_behind)):
            bold = has_winner and is_ahead
            area = line.adjusted(0, 0, -indent, 0)
            draw_text(painter, area, text, font(12, bold), "text" if bold else "muted", RIGHT)

    def paintEvent(self, event: QPaintEvent) -> None:
        pitch = min(_MAX_PITCH, (self.height() - self._fixed_height()) / (len(self.rows) + 1))
        line = QRectF(_INDENT, 0, self.width() - _INDENT, pitch)
        with QPainter(self) as painter:
            draw_text(painter, line, self.title, font(11), "muted")
            draw_text(painter, line.adjusted(0, 0, -self._baseline_width, 0), "model", font(11), "muted", RIGHT)
            draw_text(painter, line, "baseline", font(11), "muted", RIGHT)
            for place in range(len(self.rows)):
                line.translate(0, pitch)
                self._paint_figures(painter, line, place)
                for text, tint in self._notes() if place == 0 else ():
                    note = QRectF(_INDENT, line.bottom() - 2, line.width(), _NOTE_HEIGHT)
                    draw_text(painter, note, text, font(11), tint)
                    line.translate(0, _NOTE_HEIGHT)
            footer = QRectF(_INDENT, line.bottom() + 4, line.width(), self._footer_height())
            write_text(painter, footer, self.baseline, font(11), "muted", WRAPPED)
