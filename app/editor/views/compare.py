"""The Compare tab: the validation curves of the runs that are selected in the Runs tab, and how the runs differ."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ...jobs import runs
from ...runs.history import History
from ...runs.run_folder import RunFolder
from ..plots.curve_chart import CurveChart, RunCurve
from ..state.document import Document
from ..widgets.layouts import column, row
from .curve_controls import CurveControls
from .runs import RunsPage

_MAX_COMPARED = 8


@dataclass(frozen=True)
class _Comparison:
    histories: list[tuple[str, History]]
    """Each run's title and curves."""
    differences: list[str]
    headline: str = "loss"
    """The metric that all the runs are ranked by."""


def _read(paths: list[Path]) -> _Comparison:
    folders = [RunFolder(path) for path in paths[:_MAX_COMPARED]]
    lines: list[str] = []
    for first, second in pairwise(folders):
        found = runs.compare_runs(first.path, second.path)["differences"] or ["the same graph, settings and data"]
        heading = f"From {first.title} to {second.title}:"
        lines += [f"{heading} {', '.join(found)}"] if len(folders) > 2 else [heading, *found]
    headlines = {folder.record.get("headline") or "loss" for folder in folders}
    headline = headlines.pop() if len(headlines) == 1 else "loss"
    return _Comparison([(folder.title, folder.history()) for folder in folders], lines, headline)


class ComparePage(QWidget):
    """Overlays the selected runs' validation curves, above a list of their differences."""

    def __init__(self, document: Document, runs: RunsPage) -> None:
        super().__init__()
        self._document, self._runs = document, runs
        self._histories: list[tuple[str, History]] = []
        self.chart = CurveChart()
        self.chart.hint.setText("Select runs in the list to see their validation curves together.")
        self.controls, self.differences = CurveControls(self.chart), QPlainTextEdit(readOnly=True)
        self.controls.smoothing.hide()
        self.differences.setMaximumHeight(74)
        self.differences.setAccessibleName("Differences")
        column(self, 4, self.controls, self.chart, row(None, self.differences, margins=(12, 4)), grow=self.chart)
        self.controls.names.activated.connect(self._draw)
        runs.selection_changed.connect(self._load)
        self._show(_Comparison([], []))

    def _load(self) -> None:
        self._document.background.submit("compare", partial(_read, self._runs.selected), self._show)

    def _show(self, result: _Comparison | Exception) -> None:
        comparison = _Comparison([], [str(result)]) if isinstance(result, Exception) else result
        self._histories = comparison.histories
        text = "\n".join(comparison.differences)
        self.differences.setVisible(bool(comparison.differences))
        if text != self.differences.toPlainText():
            self.differences.setPlainText(text)
        # The headline comes first, since variants may have losses that cannot be compared.
        names = [name for _, one in self._histories for name in one.validation]
        first = comparison.headline if comparison.headline in names else "loss"
        self.controls.set_names(list(dict.fromkeys([first, "loss", *names])))
        self._draw()

    def _draw(self) -> None:
        name = self.controls.name
        self.chart.curves = [
            RunCurve(title, one, one.validation[name], at)
            for at, (title, one) in enumerate(self._histories)
            if name in one.validation
        ]
        self.chart.run = [title for title, _ in self._histories]
        self.chart.redraw()
