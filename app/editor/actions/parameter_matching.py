"""The dialog that gives a graph as many parameters as a baseline has."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QFormLayout, QSpinBox, QTableWidgetItem, QWidget

from ....nodes.data import DataReport, Source, describe
from ....nodes.declaration import DataNode
from ....nodes.lowering import analyze
from ....nodes.storage import paths
from ....nodes.storage.file_names import GRAPH_SUFFIX, MODEL_SUFFIX
from ...authoring.graphs import copy_of
from ...authoring.parameter_matching import SizeOption, size_options
from ...formatting import capitalized
from ...jobs.model import open_subject
from ...models.bundles.archive import BUNDLE_SUFFIX
from ...runs.run_folder import RunFolder
from ..state.document import Document
from ..widgets.combo_boxes import ComboBox
from ..widgets.controls import button, paragraph, set_role
from ..widgets.dialogs import ask_path
from ..widgets.layouts import column, row
from ..widgets.lists import read_only_table
from ..widgets.timers import delay_timer
from .context import ActionContext

_JOB = "sizing"
_LATEST_RUNS = 12
_NUMBER, _FILE = "A number", "A graph or a model in a file…"
_COLUMNS = "Setting", "Change", "Parameters", "Off by"


def _baselines(context: ActionContext) -> list[tuple[str, int]]:
    """Return titles and parameter counts of the other open graphs, and of this one's latest runs."""
    documents = [one.document for one in context.window_list.windows if one.document is not context.document]
    found = [(f"The open graph {one.name}", one.analysis.parameters) for one in documents if not one.analysis.errors]
    runs = RunFolder.all_in(paths.runs_folder(context.document.path))[: -_LATEST_RUNS - 1 : -1]
    found += [
        (capitalized(run.title), run.record["parameters"]) for run in runs if type(run.record.get("parameters")) is int
    ]
    return [(title, count) for title, count in found if count not in (0, context.document.analysis.parameters)]


def _count_in(path: Path) -> tuple[str, int]:
    graph, model, _ = open_subject(path)
    analysis = model.analyze(graph) if model else analyze(graph, describe)
    analysis.raise_errors()
    return path.name, analysis.parameters


def _reports(document: Document) -> dict[Source, DataReport | None]:
    """Return what is known of the graph's data, so that no trial reads it again."""
    return {
        kind.parse_leniently(node.settings).source(): document.report_of(name)
        for name, node in document.graph.nodes.items()
        if (kind := document.type_of(name)) and issubclass(kind, DataNode)
    }


class ParameterMatchingDialog(QDialog):
    """Lists the changes of one setting that bring the graph closest to a baseline's number of parameters."""

    def __init__(self, parent: QWidget, document: Document, baselines: list[tuple[str, int]]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Match a parameter count")
        self._document = document
        chosen = [document.trail[1].owner] if document.trail[1:] else list(document.selected)
        self._nodes = chosen or list(document.graph.nodes)
        named = ", ".join(chosen) if len(chosen) < 4 else "the selected layers"
        self._layers_text = named or "any layer"
        self.found: list[SizeOption] = []
        self.baseline = ComboBox([_NUMBER, _FILE])
        self.target = QSpinBox(minimum=1, maximum=2**31 - 1, value=document.analysis.parameters)
        self.target.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.table = read_only_table("Changes that match it", _COLUMNS)
        self.table.doubleClicked.connect(self.accept)
        self.message = paragraph()
        self.apply, cancel = button("Apply", self.accept, "primary"), button("Cancel", self.reject)
        self.apply.setDefault(True)
        cancel.setAutoDefault(False)
        form = QFormLayout()
        form.addRow("Baseline", self.baseline)
        form.addRow("Parameters", self.target)
        about = (
            f"This graph has {document.analysis.parameters:,} parameters. "
            f"Each line changes one setting of {self._layers_text}, to come as close to the baseline as it can."
        )
        foot = row(None, self.message, cancel, self.apply, spacing=8, grow=self.message)
        column(self, paragraph(about), form, self.table, foot, spacing=10, margins=(18, 16))
        self.resize(540, 360)
        self._pause = delay_timer(self, self._search, 200)
        self.target.valueChanged.connect(self._follow_target)
        self.baseline.activated.connect(self._choose)
        self._follow_target()
        for baseline in reversed(baselines):
            self._show_matches(baseline)
        self.target.setFocus()
        self.target.selectAll()

    def _show_message(self, text: str, role: str = "muted") -> None:
        self.message.setText(text)
        set_role(self.message, role)

    def _show_matches(self, baseline: tuple[str, int] | Exception) -> None:
        if isinstance(baseline, Exception):
            self._show_message(str(baseline), "warning")
            return
        title, count = baseline
        self.baseline.insertItem(0, f"{title}  ·  {count:,}", count)
        self.baseline.setCurrentIndex(0)
        self.target.setValue(count)

    def _choose(self) -> None:
        if count := self.baseline.currentData():
            self.target.setValue(count)
        elif self.baseline.currentText() == _FILE:
            self.baseline.setCurrentText(_NUMBER)
            pattern = f"Graphs, models and bundles (*{GRAPH_SUFFIX} *{MODEL_SUFFIX} *{BUNDLE_SUFFIX})"
            if path := ask_path(self, "Choose the baseline", self._document.folder, pattern):
                self._document.background.submit((_JOB, path), partial(_count_in, path), self._show_matches)

    def _drop_jobs(self) -> None:
        self._document.background.drop(lambda key: isinstance(key, tuple) and key[0] == _JOB)

    def _follow_target(self) -> None:
        if self.baseline.currentData() != self.target.value():
            self.baseline.setCurrentText(_NUMBER)
        self._drop_jobs()
        self._list([])
        if self.target.value() == self._document.analysis.parameters:
            self._pause.stop()
            self._show_message("Choose a baseline, or type its parameter count.")
        else:
            self._show_message("Counting…")
            self._pause.start()

    def _search(self) -> None:
        document = self._document
        job = partial(size_options, copy_of(document.graph), self._nodes, self.target.value(), _reports(document).get)
        document.background.submit((_JOB,), job, self._show)

    def _show(self, found: list[SizeOption] | Exception) -> None:
        if isinstance(found, Exception):
            self._show_message(str(found), "warning")
        elif found:
            self._list(found)
            self._show_message("")
        else:
            advice = "Select other layers, or expose a layer's width as a setting of its block."
            self._show_message(f"No setting of {self._layers_text} comes closer. {advice}", "warning")

    def _list(self, found: list[SizeOption]) -> None:
        self.found = found
        self.table.setRowCount(len(found))
        for line, one in enumerate(found):
            off = one.parameters / self.target.value() - 1
            texts = f"{one.node}.{one.setting}", f"{one.present:,} → {one.value:,}", f"{one.parameters:,}"
            for place, text in enumerate((*texts, f"{off:+.1%}" if off else "exact")):
                self.table.setItem(line, place, QTableWidgetItem(text))
        self.table.selectRow(0)
        self.apply.setEnabled(bool(found))

    def done(self, result: int) -> None:
        """Close the dialog, and give up its background work."""
        self._pause.stop()
        self._drop_jobs()
        super().done(result)


def match_parameters(context: ActionContext) -> None:
    """Open the dialog, and apply the change that the user chooses."""
    document = context.document
    if document.analysis.errors or document.analysis.waiting:
        document.refused.emit("The graph's parameters cannot be counted yet. F8 lists its problems.")
        return
    dialog = ParameterMatchingDialog(context.parent, document, _baselines(context))
    if dialog.exec():
        chosen, target = dialog.found[dialog.table.currentRow()], dialog.target.value()
        document.reveal(chosen.node)
        document.configure(chosen.node, {chosen.setting: chosen.value})
        document.informed.emit(f"The graph now has {chosen.parameters:,} parameters, and the baseline {target:,}.")
    dialog.deleteLater()
