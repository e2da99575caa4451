"""What the worker does for the window besides training: saving a model, and predicting."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ..api.worker import messages
from .document import Document


class Errands(QObject):
    progressed = Signal(object)
    """The stage of a prediction and the share of it that is done, or None when it is over."""
    predicted = Signal(object)
    """An excerpt of the file that has been written."""

    def __init__(self, parent: QObject, document: Document, send: Callable[[messages.Command], None]) -> None:
        super().__init__(parent)
        self._document, self._send = document, send
        self._after_saving: dict[Path, Callable[[int], None]] = {}
        self.predicting: Path | None = None
        """The file that a prediction is under way for."""

    def save_model(self, path: Path, *, best: bool, then: Callable[[int], None] | None = None) -> None:
        """`then` gets the weights' step, in place of a notice."""
        if then:
            self._after_saving[path] = then
        self._send(messages.SaveModel(path, best))

    def cancel(self) -> None:
        if self.predicting:
            self._send(messages.CancelPrediction(self.predicting))

    def take(self, event: messages.Saved | messages.Predicting | messages.Predicted) -> None:
        inform = self._document.informed.emit
        match event:
            case messages.Saved(path, step) if path in self._after_saving:
                self._after_saving.pop(path)(step)
            case messages.Saved(path, step):
                inform(f"Saved the weights of step {step:,} to {path}.")
            case messages.Predicting(output, progress, cancelled):
                self.predicting = output if progress else None
                self.progressed.emit(progress)
                if cancelled:
                    inform(f"The prediction was cancelled, and {output.name} was not written.")
            case messages.Predicted(result, excerpt):
                inform(" ".join([f"Wrote {result['rows']:,} rows to {result['file']}.", *result["notices"]]))
                self.predicted.emit(excerpt)

    def give_up(self) -> None:
        """The process is gone."""
        output, self.predicting = self.predicting, None
        if output:
            self.progressed.emit(None)
            self._document.refused.emit(f"The prediction broke off before {output.name} was written. Try it again.")
        if self._after_saving:
            self._after_saving.clear()
            self._document.refused.emit("The export did not get its weights, so nothing was written. Try it again.")
