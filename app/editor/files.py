"""Opening and saving, with the dialogs that go with them."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from ...engine.errors import GradwireError
from ..api.graphs import GRAPH_SUFFIX, new, save_graph
from ..api.models import MODEL_SUFFIX, open_subject
from .document import Document
from .trainer import Trainer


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
        try:
            if path and self.may_leave():
                self.load(path)
        except GradwireError as error:
            self._message(str(error), QMessageBox.StandardButton.Ok)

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
