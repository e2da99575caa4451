"""What the worker does for the window besides training: saving a model, and predicting."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....nodes.runtime.predictions.writing import unsure_text
from ...worker import messages
from .document import Document
from .worker_process import WorkerProcess

JobEvent = messages.Saved | messages.Predicting | messages.PredictionsWritten | messages.NotPredicted

_MAX_NOTICES = 2


class JobQueue(QObject):
    """Asks the worker to save models and write predictions, and tells the user how each has gone."""

    progressed = Signal(object)
    """The stage of the first prediction and the share of it that is done, or None when all are over."""
    predicted = Signal(object)
    """An excerpt of the file that has been written."""

    def __init__(self, document: Document, worker: WorkerProcess) -> None:
        super().__init__(worker)
        self._document, self._worker = document, worker
        self._exports: dict[Path, tuple[Path | None, Callable[[int], None]]] = {}
        """By the model that it waits for, each one's file and what starts it."""
        self.predictions: list[Path] = []
        """The files that are yet to be written. The first is under way."""

    @property
    def unfinished(self) -> list[Path]:
        """The files of all predictions and exports that are yet to be written."""
        writing = (key for key in self._document.exports.pending if isinstance(key, Path))
        return [*self.predictions, *writing, *(file for file, _ in self._exports.values() if file)]

    def save_model(self, path: Path, *, best: bool) -> None:
        """Save the run's best or latest weights as a model."""
        self._worker.send(messages.SaveModel(path, best))

    def save_for_export(self, model: Path, file: Path | None, then: Callable[[int], None]) -> None:
        """Save the best weights as `model` for an export to `file`, and then call `then` with their step.

        With no `file`, the model is for a job that writes none, and so does not keep the window from closing.
        """
        self._exports[model] = file, then
        self.save_model(model, best=True)

    def is_for_export(self, model: Path) -> bool:
        """Return whether a model is only being saved for an export."""
        return model in self._exports

    def predict(self, data: Path, output: Path, model: Path | None = None, sheet: str = "") -> None:
        """Write predictions for a file, with the run's best weights or those of `model`."""
        self._worker.start().send(messages.Predict(data, output, model, sheet))
        self.predictions.append(output)
        if len(self.predictions) == 1:
            self._show_next()

    def cancel(self) -> None:
        """Cancel the prediction that is under way."""
        for output in self.predictions[:1]:
            self._worker.send(messages.CancelPrediction(output))

    def cancel_all(self) -> None:
        """Cancel all predictions."""
        for output in self.predictions:
            self._worker.send(messages.CancelPrediction(output))

    def _show_next(self) -> None:
        self.progressed.emit((f"Preparing {self.predictions[0].name}", 0.0) if self.predictions else None)

    def _end(self, output: Path) -> None:
        if output in self.predictions:
            self.predictions.remove(output)
        self._show_next()

    def handle(self, event: JobEvent) -> None:
        """Show the progress or the outcome of a job."""
        inform = self._document.informed.emit
        match event:
            case messages.Saved(path, step) if path in self._exports:
                self._exports.pop(path)[1](step)
            case messages.Saved(path, step):
                inform(f"Saved the weights of step {step:,} to {path}.")
            case messages.Predicting(output, stage, share):
                if output not in self.predictions:  # It has outlived a failed run.
                    self.predictions.append(output)
                self.progressed.emit((stage, share))
            case messages.NotPredicted(output, ""):
                self._end(output)
                inform(f"The prediction was cancelled, and {output.name} was not written.")
            case messages.NotPredicted(output, reason):
                self._end(output)
                self._document.refused.emit(reason)
            case messages.PredictionsWritten(result, excerpt):
                self._end(excerpt.path)
                notices = list(filter(None, [unsure_text(result), *result["notices"][:_MAX_NOTICES]]))
                if len(result["notices"]) > _MAX_NOTICES:
                    notices.append("Hover over the Predictions tab's caption for the other notices.")
                inform(" ".join([f"Wrote {result['rows']:,} rows to {result['file']}.", *notices]))
                self.predicted.emit(excerpt)

    def forget_predictions(self) -> None:
        """Clear the list after a run has failed, perhaps in a prediction. Any still to come will report again."""
        self.predictions = []
        self._show_next()

    def give_up(self) -> None:
        """Tell the user which files will not be written, since the worker is gone."""
        if names := " and ".join(output.name for output in self.predictions):
            self.forget_predictions()
            self._document.refused.emit(
                f"The prediction was interrupted, and {names} could not be written. Try it again."
            )
        exports, self._exports = self._exports, {}
        if any(file for file, _ in exports.values()):
            self._document.refused.emit(
                "The weights for the export could not be read, so nothing was written. Try it again."
            )
