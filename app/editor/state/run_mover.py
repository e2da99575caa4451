"""Taking a graph's runs along when it is saved under a new name."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from ...editor_service.relocation import relocate
from ...worker import messages
from .document import Document
from .own_runs import OwnRuns
from .run_state import Phase, RunState
from .worker_process import WorkerProcess


class RunMover(QObject):
    """Has the worker move or copy the runs, since it may be training one. With no worker, it does so itself."""

    moved = Signal(object)
    """Runs have followed the graph. It gives their new folders by their old ones."""

    def __init__(self, document: Document, state: RunState, worker: WorkerProcess, own_runs: OwnRuns) -> None:
        super().__init__(state)
        self._document, self._state, self._worker, self._own_runs = document, state, worker, own_runs
        self.pending: list[messages.MoveRuns | messages.CopyRuns] = []
        """The commands that the worker has yet to answer."""
        document.saved.connect(self._follow_save)
        worker.closed.connect(self.finish)

    def _follow_save(self) -> None:
        path, has_run = self._document.path, self._state.phase is not Phase.IDLE
        if path and (command := self._own_runs.follow_save(path, with_present=has_run)):
            command = replace(command, moved_files=self._document.moved_files)
            self.pending.append(command)
            self._worker.send(command)
            if not self._worker.alive:
                self.finish()

    def finish(self, last_events: Iterable[messages.Event] = ()) -> None:
        """Do here what no worker is left to do. Its `last_events` say what it has done already."""
        for event in last_events:
            if isinstance(event, messages.Moved):
                self.handle(event)
        while self.pending:
            self.handle(relocate(self.pending[0])[1])

    def handle(self, event: messages.Moved) -> None:
        """Take the answer to the first pending command, and point everything at the new folders."""
        del self.pending[:1]
        run = self._state.run
        if run and run.folder in event.folders:
            self._state.run = replace(run, folder=event.folders[run.folder])
        self._own_runs.follow_move(event.folders)
        if event.error:
            self._document.refused.emit(event.error)
        self.moved.emit(event.folders)
