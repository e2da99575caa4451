"""The Compare tab: the validation curves of the runs that are selected in the Runs tab, and how the runs differ."""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ...jobs import runs
from ...runs.history import History
from ...runs.run_folder import RunFolder
from ..plots.curve_chart import Curve, CurveChart
from ..state.document import Document
from ..widgets.layouts import column, row
from .curves import CurveControls
from .runs import RunsPage

_MOST_COMPARED = 8

_Read = tuple[list[tuple[str, History]], list[str], str]
"""The runs' titles and curves, the lines that say how they differ, and the metric that they are all ranked by."""


def _read(paths: list[Path]) -> _Read:
    folders, lines = list(map(RunFolder, paths[:_MOST_COMPARED])), list[str]()
    for first, second in pairwise(folders):
        found = runs.compare_runs(first.path, second.path)["differences"] or ["the same graph, settings and data"]
        heading = f"From {first.title} to {second.title}:"
        lines += [f"{heading} {', '.join(found)}"] if folders[2:] else [heading, *found]
    headlines = {folder.record.get("headline") or "loss" for folder in folders}
    headline = headlines.pop() if len(headlines) == 1 else "loss"
    return [(folder.title, folder.history()) for folder in folders], lines, headline


class ComparePage(QWidget):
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
        column(self, 4, self.controls, self.chart, row(None, self.differences, margins=(12, 4))).setStretch(2, 1)
        self.controls.names.activated.connect(self._draw)
        runs.selection_changed.connect(self._load)
        self._show(([], [], "loss"))

    def _load(self) -> None:
        self._document.background.submit("compare", partial(_read, self._runs.selected), self._show)

    def _show(self, read: _Read | Exception) -> None:
        self._histories, lines, headline = ([], [str(read)], "loss") if isinstance(read, Exception) else read
        self.differences.setVisible(bool(lines))
        if (text := "\n".join(lines)) != self.differences.toPlainText():
            self.differences.setPlainText(text)
        # The headline comes first, since variants may have losses that cannot be compared.
        names = [name for _, one in self._histories for name in one.validation]
        self.controls.set_names(list(dict.fromkeys([*[headline] * (headline in names), "loss", *names])))
        self._draw()

    def _draw(self) -> None:
        name = self.controls.name
        self.chart.curves = [
            Curve(title, one, one.validation[name], at)
            for at, (title, one) in enumerate(self._histories)
            if name in one.validation
        ]
        self.chart.run = [title for title, _ in self._histories]
        self.chart.redraw()
