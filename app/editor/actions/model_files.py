"""Saving the trained weights, and writing predictions with them, with the dialogs that go with that."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ....nodes.data.locations import locate
from ....nodes.data.sources.series import SeriesSource
from ....nodes.storage.file_names import MODEL_SUFFIX
from ..state.document import Document
from ..state.own_runs import has_runs
from ..state.run_session import RunSession
from ..state.stored_work import StoredWork
from ..widgets.dialogs import DATA_PATTERN, ask_path


class ModelFiles:
    """Writes the files that need a window's trained weights, or says why there are none."""

    def __init__(
        self,
        document: Document,
        session: RunSession,
        stored_work: StoredWork,
        parent: QWidget,
        show_runs: Callable[[], None],
    ) -> None:
        self._document, self._session, self._stored_work = document, session, stored_work
        self._parent, self._show_runs = parent, show_runs

    @property
    def is_trained(self) -> bool:
        """Whether there are weights to predict with, from a run or from an opened model."""
        return self._session.state.has_weights or self._stored_work.model is not None

    def save(self, *, best: bool) -> None:
        """Ask for a path, and save the weights that were `best` on validation, or else the present ones."""
        if not self._session.state.has_weights:
            self._refuse("There are no weights to save yet.")
            return
        start = self._document.folder / f"{self._document.name}{MODEL_SUFFIX}"
        if path := ask_path(self._parent, "Save model", start, f"Models (*{MODEL_SUFFIX})", save_as=MODEL_SUFFIX):
            self._session.job_queue.save_model(path, best=best)

    def predict(self, folder: bool = False) -> None:
        """Ask for a data file or a folder and for an output, and write the predictions."""
        if self._can_predict() and (
            data := ask_path(self._parent, "Choose what to predict", self._document.folder, DATA_PATTERN, folder=folder)
        ):
            self.predict_file(data)

    @property
    def series(self) -> SeriesSource | None:
        """The graph's data source if it is a series, and otherwise None."""
        source = self._document.source_of(self._document.data_node or "")
        return source if isinstance(source, SeriesSource) else None

    def forecast(self) -> None:
        """Ask for an output, and write the forecast past the last row of the graph's own file."""
        if (source := self.series) and self._can_predict():
            with self._document.showing_refusal():
                data = locate(source.path)
                self.predict_file(data, self._document.folder / f"{data.stem} forecast.csv", source.reading.sheet)

    def _can_predict(self) -> bool:
        if not self.is_trained:
            self._refuse("There is no model to predict with yet.")
            return False
        return True

    def _refuse(self, lack: str) -> None:
        """Say that there are no weights, and point to the earlier runs if the graph has any."""
        if self._stored_work.searching:
            self._document.refused.emit("The latest run is being opened. Try again in a moment.")
        elif has_runs(self._document.path):
            self._show_runs()
            self._document.refused.emit(f"{lack} Choose a run on the Runs tab and press Reopen, or press Train.")
        else:
            self._document.refused.emit(f"{lack} Press Train first.")

    def predict_file(self, data: Path, start: Path | None = None, sheet: str = "") -> None:
        """Ask for an output, suggesting `start` or a name beside the data, and write the predictions there."""
        start = start or data.parent / f"{data.stem} predicted.csv"
        if output := ask_path(self._parent, "Save the predictions", start, "CSV (*.csv)", save_as=".csv"):
            self._session.job_queue.predict(
                data, output, None if self._session.state.has_weights else self._stored_work.model, sheet
            )
