"""The weights of a model or bundle that has been opened."""

from __future__ import annotations

from pathlib import Path

from .document import Document
from .trainer import Phase, Trainer


class OpenedModel:
    """They become a run that has just ended, so that every view works and Go on trains further.

    That needs the data, and so waits until the graph is sound. Predicting and exporting need only the file.
    """

    def __init__(self, document: Document, trainer: Trainer) -> None:
        self._document, self._trainer = document, trainer
        self.path: Path | None = None
        """The file whose graph the document began as."""
        self._awaited = self._told = False
        document.replaced.connect(self._forget)
        document.analyzed.connect(self._take_up)

    def begin(self, path: Path) -> None:
        self.path, self._awaited, self._told = path.absolute(), True, False
        self._take_up()

    def _forget(self) -> None:
        self.path, self._awaited = None, False

    def _take_up(self) -> None:
        analysis = self._document.analysis
        if not self.path or not self._awaited or analysis.waiting:
            return
        if not analysis.errors:
            self._awaited = False
            if self._trainer.phase is Phase.IDLE:
                self._trainer.open_model(self.path)
        elif not self._told:
            self._told = True
            self._document.informed.emit(
                f"{self.path.name} can predict a file and be exported, from the Export menu. "
                "To try, evaluate or train it, show the data node where its data is."
            )
