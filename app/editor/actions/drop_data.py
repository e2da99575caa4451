"""What happens to data that is dropped on a trained graph."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ....nodes.library.sources import FileNode
from ..state import resuming
from ..state.document import Document
from ..state.run_session import RunSession
from ..state.run_state import Phase
from ..widgets.dialogs import ask_choice

_SCORE, _TRAIN_ON, _START_ANEW = "Score it…", "Continue training", "Start a new network"
_EXPLANATIONS = {
    _SCORE: "Score it: predict on this data, and compare with its labels if it has any.",
    _TRAIN_ON: "Continue training: keep the weights, and train on this data.",
    _START_ANEW: "Start a new network: build an untrained network for this data.",
}


class DroppedData:
    """Asks whether data that is dropped on a trained graph is to be scored, trained on, or started from."""

    def __init__(
        self,
        document: Document,
        session: RunSession,
        score: Callable[[Path], None],
        start_anew: Callable[[Path], None],
    ) -> None:
        self._document, self._session = document, session
        self._actions = {_SCORE: score, _TRAIN_ON: self._train_on, _START_ANEW: start_anew}
        self._awaited: tuple[Path, int] | None = None
        """The data to train on with once it is read, and the place in the undo history from before it came."""
        document.analyzed.connect(self._resume_once_read)
        session.state.changed.connect(self._resume_once_read)
        document.replaced.connect(self._forget)

    def ask(self, path: Path) -> None:
        """Ask what to do with a file or a folder, and do it."""
        answers = list(self._actions)
        kind = self._document.type_of(self._document.data_node or "")
        if kind is None or not issubclass(kind, FileNode):
            answers.remove(_TRAIN_ON)
        question = f"“{self._document.name}” is trained. What do you want to do with {path.name}?"
        explanations = [_EXPLANATIONS[answer] for answer in answers]
        if (chosen := ask_choice("\n".join([question, "", *explanations]), answers)) is not None:
            self._actions[answers[chosen]](path)

    def _forget(self) -> None:
        self._awaited = None

    def _train_on(self, path: Path) -> None:
        document, before = self._document, self._document.history.index()
        document.go("")
        document.configure(document.data_node, {"path": str(path.absolute())})
        self._awaited = path, before
        document.reanalyze()  # The file may be the one that it had, with new rows.

    def _resume_once_read(self) -> None:
        document = self._document
        if self._awaited is None or document.analysis.waiting or self._session.state.phase is Phase.OPENING:
            return
        (path, before), self._awaited = self._awaited, None
        node = document.drawn_data_node
        if node is None or node.settings.get("path") != str(path.absolute()):  # The user has taken it back.
            return
        if errors := document.analysis.errors:
            if document.history.index() == before + 1:
                document.history.setIndex(before)
            document.refused.emit(f"The graph cannot train on {path.name}. {errors[0]}")
        elif self._session.state.active:
            self._session.controller.proceed()
        else:
            resuming.resume(document, self._session)
