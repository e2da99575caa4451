"""Asking for a file, or for a choice."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QMessageBox, QWidget

from .host_window import host_of

DATA_PATTERN = (
    "Data (*.csv *.tsv *.txt *.data *.train *.test *.label *.gz *.xlsx *.xls *.ods *.parquet *.jsonl "
    "*.json *.arff *.tab *.zip *.npy *.npz "
    "*.jpg *.jpeg *.png *.tif *.tiff *.bmp *.webp);;All files (*)"
)


def ask_choice(question: str, answers: Sequence[str], *, careful: bool = False) -> int | None:
    """Ask a question with a button for each answer, and return the chosen one's index, or None for Cancel.

    With `careful`, Cancel is the default button, so that a stray Enter does no harm.
    """
    box = QMessageBox(QApplication.activeWindow(), text=question, textFormat=Qt.TextFormat.PlainText)
    for answer in answers:
        box.addButton(answer, QMessageBox.ButtonRole.AcceptRole)
    box.addButton(QMessageBox.StandardButton.Cancel)
    if careful:
        box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    box.deleteLater()
    chosen = clicked.text() if (clicked := box.clickedButton()) else None  # None if the program is ending.
    return answers.index(chosen) if chosen in answers else None


def ask_path(
    parent: QWidget,
    title: str,
    start: Path,
    pattern: str = "",
    *,
    save_as: str = "",
    folder: bool = False,
    new_folder: bool = False,
) -> Path | None:
    """Ask for a file or a folder in a file dialog.

    Args:
        parent: A widget of the window that asks.
        title: The dialog's title.
        start: The folder to start in or, when writing, the path to suggest.
        pattern: Qt's name filter.
        save_as: The suffix of a file to write. It is added before the dialog warns of overwriting.
        folder: Ask for an existing folder.
        new_folder: Ask for the name of a folder to make.

    Returns:
        The path, or None if the user cancels or writing there would destroy the window's data.
    """
    writes = save_as or new_folder
    dialog = QFileDialog(parent, title, str(start.parent if writes else start), "" if folder else pattern)
    dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFile)
    if writes:
        dialog.setFileMode(QFileDialog.FileMode.AnyFile)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(save_as.lstrip("."))
        dialog.selectFile(start.name)
    chosen = dialog.selectedFiles() if dialog.exec() == QDialog.DialogCode.Accepted else []
    dialog.deleteLater()
    if not chosen:
        return None
    path = Path(chosen[0])
    if save_as and not chosen[0].endswith(save_as):
        # The dialog takes the end of a name like "bank.v1" for a suffix. If the full name is taken, it asks again.
        path = Path(chosen[0] + save_as)
        if path.exists():
            return ask_path(parent, title, path, pattern, save_as=save_as)
    host = host_of(parent)
    return None if writes and host and not host.may_write(path) else path
