"""The dialogs that plan a sweep, an ablation and a cross-validation."""

from __future__ import annotations

from functools import partial
from itertools import pairwise

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QBoxLayout, QCheckBox, QDialog, QFormLayout, QLineEdit, QSpinBox, QWidget

from ....engine.errors import GradwireError
from ....nodes.numerals import counted
from ...formatting import capitalized, metric_title
from ...jobs.cross_validate import USUAL_FOLDS
from ...studies.ablation import ablated_graph, changed_addresses, without_repeat_numbers
from ...studies.comparability import check_scoring, comparability_warnings, has_folds, ranking_metrics
from ...studies.ranges import parse_range
from ...studies.results import StudyPlan
from ...studies.sampler import resolve_method
from ...studies.trials import training_errors
from ..panels.sweep_marks import VALUES_HELP, suggestion, variable_settings
from ..state.document import Document
from ..widgets.combo_boxes import ComboBox
from ..widgets.controls import button, label, paragraph, set_role
from ..widgets.layouts import column, row
from ..widgets.text import tooltip

_METHODS = {
    "auto": "Automatic",
    "grid": "Grid search",
    "random": "Random search",
    "tpe": "TPE (Bayesian optimisation)",
}
_WIDTH = 500


def _spin_box(minimum: int, maximum: int, value: int, tip: str, at_least: str = "") -> QSpinBox:
    box = QSpinBox(minimum=minimum, maximum=maximum, value=value)
    box.setSpecialValueText(at_least)
    box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    box.setToolTip(tooltip(tip))
    return box


class _StudyDialog(QDialog):
    """The base of the dialogs that plan a study. It shows how many runs the plan makes, or why it cannot work."""

    def __init__(self, parent: QWidget, document: Document, title: str, about: str, min_seeds: int) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self._document = document
        self.entries: dict[str, QLineEdit] = {}
        self._before_seeds: list[QWidget] = []
        self.subjects, self.options = QFormLayout(), QFormLayout()
        self.seeds = _spin_box(1, 1000, min_seeds, "The number of random seeds to train each configuration with")
        self.folds = _spin_box(
            1, 100, 1, "For small data sets: score each configuration by cross-validation with this many folds", "None"
        )
        known, headline = ranking_metrics(document.graph)
        self._metrics = ["", *(name for name in known if name != headline)]
        self.judge = ComboBox([capitalized(metric_title(name or headline)) for name in self._metrics])
        self._notices: list[str] = []
        self.heading = label("Runs", "section")
        self.message = paragraph()
        self.start, cancel = button("Start", self.accept, "primary"), button("Cancel", self.reject)
        self.start.setDefault(True)
        cancel.setAutoDefault(False)
        for name, part in (("Seeds", self.seeds), ("Folds", self.folds), ("Metric", self.judge)):
            self.options.addRow(name, part)
        self.options.setRowVisible(self.folds, has_folds(document.graph))
        parts = paragraph(about), self.subjects, self.heading, self.options, self.message
        column(self, *parts, None, row(None, None, cancel, self.start, spacing=8), spacing=10, margins=(18, 16))
        self.setMinimumWidth(_WIDTH)
        for box in (self.seeds, self.folds):
            box.valueChanged.connect(self._check)
        self.judge.currentIndexChanged.connect(self._check)

    def _own_plan(self) -> tuple[StudyPlan, int]:
        """Return the part of the plan that depends on the kind of study, and its number of candidates."""
        raise NotImplementedError

    def plan(self) -> tuple[StudyPlan, int]:
        """Return the study's plan and its number of runs, or raise GradwireError if it cannot work."""
        self._notices = []
        (own, count), seeds, graph = self._own_plan(), self.seeds.value(), self._document.graph
        folds, metric = self.folds.value() if self.folds.value() > 1 else None, self._metrics[self.judge.currentIndex()]
        check_scoring(graph, folds, "")
        changed = changed_addresses(own["stand_ins"], {}) if own["kind"] == "ablation" else self.entries
        self._notices += comparability_warnings(graph, changed, folds, metric)
        return own | {"seeds": seeds, "folds": folds, "metric": metric}, count * seeds * (folds or 1)

    def _entry(self, name: str, text: str, placeholder: str) -> QLineEdit:
        entry = self.entries[name] = QLineEdit(text, placeholderText=placeholder)
        entry.setAccessibleName(name)
        entry.textChanged.connect(self._check)
        return entry

    def _line_up(self) -> None:
        """Give the two forms one column of labels, and make Tab go down them."""
        role = QFormLayout.ItemRole.LabelRole
        found = (form.itemAt(at, role) for form in (self.subjects, self.options) for at in range(form.rowCount()))
        names = [name for item in found if item and (name := item.widget())]
        for name in names:
            name.setMinimumSize(max(one.sizeHint().width() for one in names), 28)
        parts = [*self.entries.values(), *self._before_seeds, self.seeds, self.folds, self.judge]
        for first, second in pairwise(parts):
            self.setTabOrder(first, second)

    def _check(self) -> None:
        self._line_up()
        try:
            plan, runs = self.plan()
            judged = "each scored on its held-out fold" if plan["folds"] else "scored on the validation set"
            text, is_valid = f"{counted(runs, 'run')}, {judged}.", True
            text = " ".join([text, *self._notices[:1]])
        except GradwireError as error:
            text, is_valid = str(error), False
        self.message.setText(text)
        set_role(self.message, "muted" if is_valid and not self._notices else "warning")
        self.start.setEnabled(is_valid)

    def event(self, event: QEvent) -> bool:
        """Grow with new rows and long messages, which would otherwise squeeze the fields."""
        handled = super().event(event)
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Show):
            self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
        return handled


class CrossValidationDialog(_StudyDialog):
    """Asks for the number of folds."""

    def __init__(self, parent: QWidget, document: Document) -> None:
        about = (
            "In k-fold cross-validation, the data is split into k folds. Each fold is scored by a network that was "
            "trained on the others. On a small data set, that is more reliable than a single validation score."
        )
        super().__init__(parent, document, "Cross-validate", about, 1)
        self.heading.hide()
        for part in (self.seeds, self.judge):
            self.options.setRowVisible(part, False)
        self.folds.setSpecialValueText("")
        self.folds.setToolTip("The number of folds, k")
        self.folds.setValue(USUAL_FOLDS)
        self.folds.setMinimum(2)
        self.folds.setFocus()
        self.resize(_WIDTH, 0)  # It then grows to what its rows need.

    def _own_plan(self) -> tuple[StudyPlan, int]:
        return {"kind": "cross_validation"}, 1


class SweepDialog(_StudyDialog):
    """Asks which settings to vary over which values, and by what method."""

    def __init__(self, parent: QWidget, document: Document) -> None:
        super().__init__(
            parent,
            document,
            "Sweep",
            f"Search for the best hyperparameters by training with many values. {VALUES_HELP}",
            1,
        )
        self._known, self._lines = variable_settings(document), dict[str, QBoxLayout]()
        self.adder = ComboBox(["Vary another setting…", *self._known])
        self.adder.setAccessibleName("Vary another setting")
        self.adder.setMaxVisibleItems(16)
        self.subjects.addRow(self.adder)
        self.method = ComboBox(list(_METHODS.values()))
        self.trials = _spin_box(0, 10_000, 0, "The number of configurations to try", "The whole grid, or else 20")
        self.prune = QCheckBox("Stop the trials that are behind the median")
        self._before_seeds = [self.adder, self.method, self.trials]
        self.options.insertRow(0, "Method", self.method)
        self.options.insertRow(1, "Trials", self.trials)
        self.options.addRow("Prune", self.prune)
        owners = {"training", "data", *document.graph.nodes}
        marked = [address for address in document.varied if address.rpartition(".")[0].partition("/")[0] in owners]
        for address in marked or ["training.learning_rate"]:
            self._add(address)
        self.adder.textActivated.connect(self._add)
        self.method.currentIndexChanged.connect(self._check)
        self.trials.valueChanged.connect(self._check)

    def _add(self, address: str) -> None:
        self.adder.setCurrentIndex(0)
        if address not in self.entries and (address in self._known or address in self._document.varied):
            text = self._document.varied.get(address) or suggestion(self._document, address)
            entry = self._entry(address, text, "A, B, C or LOW:HIGH")
            remove = button("×", partial(self._remove, address), "flat", f"Do not vary {address}")
            remove.setAutoDefault(False)
            self._lines[address] = line = row(None, entry, remove)
            self.subjects.insertRow(self.subjects.rowCount() - 1, label(address), line)
            entry.setFocus()
            self._check()

    def _remove(self, address: str) -> None:
        self.subjects.setRowVisible(self._lines.pop(address), False)
        del self.entries[address]
        self._check()

    @property
    def varied(self) -> dict[str, str]:
        """The typed values of each varied setting, by its address."""
        return {address: entry.text() for address, entry in self.entries.items()}

    def _own_plan(self) -> tuple[StudyPlan, int]:
        if not self.entries:
            raise GradwireError("Choose a setting to vary.")
        ranges = {key: parse_range(self._document.graph, key, text, self._notices) for key, text in self.varied.items()}
        method, count = resolve_method(ranges, list(_METHODS)[self.method.currentIndex()], self.trials.value() or None)
        given = [(address, one.spec) for address, one in ranges.items()]
        return {
            "kind": "sweep",
            "vary": given,
            "method": method,
            "trials": count,
            "prune": self.prune.isChecked(),
        }, count


class AblationDialog(_StudyDialog):
    """Asks for a stand-in for each selected node. By default the node is bypassed."""

    def __init__(self, parent: QWidget, document: Document, paths: list[str]) -> None:
        about = (
            "The graph is trained with these nodes and with them bypassed, on the same seeds. Instead of bypassing a "
            'node, you can give a stand-in, such as "dense 32", or a setting, such as "activation=none".'
        )
        super().__init__(parent, document, "Ablation study", about, 5)
        for path in paths:
            name = without_repeat_numbers(path)
            self.subjects.addRow(label(name), self._entry(name, "", "Bypassed"))
        next(iter(self.entries.values())).setFocus()
        self._check()

    def _own_plan(self) -> tuple[StudyPlan, int]:
        nodes, graph = list(self.entries), self._document.graph
        stand_ins = {path: entry.text() for path, entry in self.entries.items() if entry.text().strip()}
        if fault := training_errors(ablated_graph(graph, nodes, stand_ins, {}), {}):
            first = fault.partition("\n")[0]
            raise GradwireError(
                f"That stand-in does not fit. {first}"
                if stand_ins
                else f"The graph cannot train with these nodes bypassed, so give a stand-in. {first}"
            )
        if self.seeds.value() * self.folds.value() < 2:
            raise GradwireError(
                "One pair of runs cannot show whether a difference is due to chance. Use at least 2 seeds."
            )
        return {"kind": "ablation", "nodes": nodes, "stand_ins": stand_ins, "instead": {}}, 2
