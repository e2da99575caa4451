"""Opening and saving, with the dialogs that go with them."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from ...engine.errors import GradwireError
from ...nodes.data.idx import holds_images
from ...nodes.document import AddNode, AddWire, Batch, Edit, Graph, configure, delete
from ..api.graphs import GRAPH_SUFFIX, data_node, save_graph
from ..api.models import MODEL_SUFFIX, open_subject
from ..api.starters import new
from .document import Document
from .trainer import Trainer

DATA_PATTERN = "Data (*.csv *.tsv *.txt *.data *.gz *.xlsx *.xls *.ods *.parquet *.jsonl);;All files (*)"


def ask_path(
    parent: QWidget, title: str, start: Path, pattern: str = "", *, save_as: str = "", folder: bool = False
) -> Path | None:
    """`save_as` is the suffix of a file to write. The dialog adds it before it warns of overwriting."""
    dialog = QFileDialog(parent, title, str(start.parent if save_as else start), pattern)
    dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFile)
    if save_as:
        dialog.setFileMode(QFileDialog.FileMode.AnyFile)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(save_as.lstrip("."))
        dialog.selectFile(start.name)
    chosen = dialog.selectedFiles() if dialog.exec() == QDialog.DialogCode.Accepted else []
    dialog.deleteLater()
    if not chosen or not save_as or chosen[0].endswith(save_as):
        return Path(chosen[0]) if chosen else None
    # The dialog takes the end of a name like "bank.v1" for a suffix. If the full name is taken, it has to ask again.
    path = Path(chosen[0] + save_as)
    return ask_path(parent, title, path, pattern, save_as=save_as) if path.exists() else path


class Files:
    def __init__(self, window: QWidget, document: Document, trainer: Trainer) -> None:
        self._window, self._document, self._trainer = window, document, trainer

    @property
    def _folder(self) -> Path:
        return self._document.path.parent if self._document.path else Path.cwd()

    def _message(self, text: str, buttons: QMessageBox.StandardButton) -> int:
        box = QMessageBox(QMessageBox.Icon.Warning, "Gradwire", text, buttons, self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        answer = box.exec()
        box.deleteLater()
        return answer

    def may_leave(self) -> bool:
        """Offer to save unsaved changes. False if the user would rather stay."""
        if self._document.history.isClean():
            return True
        button = QMessageBox.StandardButton
        answer = self._message(
            f"Save the changes to {self._document.name}?", button.Save | button.Discard | button.Cancel
        )
        return self.save() if answer == button.Save else answer == button.Discard

    def new(self, template: str | None = None) -> None:
        if self.may_leave():
            self._document.open(new(template=template), name=template or "untitled")

    def new_from_data(self) -> None:
        if path := ask_path(self._window, "Choose your data", self._folder, DATA_PATTERN):
            self.start_from(path)

    def start_from(self, data: Path) -> None:
        """Open a starter network for this data, once it has been read."""
        self._document.informed.emit(f"Reading {data.name}…")
        self._document.background.submit("starter", partial(new, data=data), partial(self._open_starter, data))

    def _open_starter(self, data: Path, graph: Graph | Exception) -> None:
        if not self.may_leave():
            return
        if isinstance(graph, Exception):
            # The data node alone, so that the guess at fault can be overridden in its settings.
            self._document.open(new(), name=data.stem)
            self._document.add_node("images" if holds_images(data) else "table", (0, 0), {"path": str(data)})
            self._document.refused.emit(f"{graph} Then choose Make a starter network in the Graph menu.")
            return
        self._document.open(graph, name=data.stem)
        self._document.informed.emit(f"{graph.description} The Data tab has each column's role. Press Train.")

    def rebuild(self) -> None:
        """Replace the network by a starter for the data node's present settings, as one undo step."""
        document = self._document
        try:
            node = document.graph.nodes[data_node(document.graph)]
            if not node.settings.get("path"):
                raise GradwireError("A starter network needs a Table or Images node with a file.")
        except GradwireError as error:
            document.refused.emit(str(error))
            return
        job = partial(new, data=node.settings["path"], settings=node.settings)
        document.background.submit("starter", job, partial(self._replace_network, document.graph))

    def _replace_network(self, asked_for: Graph, starter: Graph | Exception) -> None:
        document = self._document
        if isinstance(starter, Exception):
            document.refused.emit(str(starter))
        elif document.graph is asked_for:
            cleared = delete(asked_for, asked_for.nodes), configure(asked_for, None, starter.training)
            added: list[Edit] = [*map(AddNode, starter.nodes.values()), *map(AddWire, starter.wires)]
            document.do("make a starter network", Batch((*cleared, *added)))

    def take(self, path: Path) -> None:
        """Open a graph or a model, or start from data."""
        try:
            if path.suffix not in (GRAPH_SUFFIX, MODEL_SUFFIX):
                self.start_from(path)
            elif self.may_leave():
                self.load(path)
        except GradwireError as error:
            self._message(str(error), QMessageBox.StandardButton.Ok)

    def load(self, path: Path) -> None:
        graph, model, _ = open_subject(path)
        self._document.open(graph, None if model else path.absolute(), path.stem)
        if model:
            self._document.informed.emit(
                "This is the model's graph, as a new document. Train starts from fresh weights."
            )

    def open(self) -> None:
        path = ask_path(
            self._window, "Open", self._folder, f"Graphs and models (*{GRAPH_SUFFIX} *{MODEL_SUFFIX});;All files (*)"
        )
        if path:
            self.take(path)

    def save(self) -> bool:
        return self._write(self._document.path) if self._document.path else self.save_as()

    def save_as(self) -> bool:
        start = self._folder / f"{self._document.name}{GRAPH_SUFFIX}"
        path = ask_path(self._window, "Save graph", start, f"Graphs (*{GRAPH_SUFFIX})", save_as=GRAPH_SUFFIX)
        return path is not None and self._write(path)

    def _write(self, path: Path) -> bool:
        try:
            save_graph(self._document.graph, path)
        except GradwireError as error:
            self._message(f"{error} Your graph is still open.", QMessageBox.StandardButton.Ok)
            return False
        self._document.saved_as(path)
        return True

    def save_model(self, *, best: bool) -> None:
        if self._trainer.run is None:
            self._document.refused.emit("There are no weights to save yet. Press Train first.")
            return
        start = self._folder / f"{self._document.name}{MODEL_SUFFIX}"
        if path := ask_path(self._window, "Save model", start, f"Models (*{MODEL_SUFFIX})", save_as=MODEL_SUFFIX):
            self._trainer.save_model(path, best=best)

    def predict(self) -> None:
        if self._trainer.run is None:
            self._document.refused.emit("There is no model to predict with yet. Press Train first.")
        elif data := ask_path(self._window, "Choose the rows to predict", self._folder, DATA_PATTERN):
            start = data.with_name(f"{data.stem} predicted.csv")
            if output := ask_path(self._window, "Save the predictions", start, "CSV (*.csv)", save_as=".csv"):
                self._trainer.predict(data, output)
