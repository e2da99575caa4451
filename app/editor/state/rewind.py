"""Going back to a checkpoint of the run, as a step that can be undone."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand

from ....engine.errors import GradwireError
from ....nodes.document import Edit, Graph
from ....nodes.storage.file_names import folder_number
from ...authoring.graph_diff import changes, edit_towards
from ...runs import checkpoints
from ...runs.checkpoints import Checkpoint
from ...runs.relinking import with_data_of
from ...runs.run_folder import RunFolder
from ...worker.messages import Failed
from .document import Document
from .run_session import RunSession
from .run_state import Phase

_LISTING_SECONDS = 1
"""How long a list of checkpoints is used before the folder is read again."""


@dataclass(frozen=True)
class _RunRef:
    """A run to show or, with a step, its checkpoint to branch from."""

    folder: Path
    started: str
    step: int | None = None

    @classmethod
    def of(cls, folder: RunFolder, step: int | None = None) -> _RunRef:
        return cls(folder.path, folder.record.get("started", ""), step)

    def find_run(self) -> RunFolder:
        if self.folder.exists() and (found := RunFolder(self.folder)).record.get("started", "") == self.started:
            return found
        raise GradwireError(f"Run {folder_number(self.folder)} has been deleted, so only its graph was restored.")


def _present_run(session: RunSession) -> _RunRef | None:
    if session.state.run is None or session.state.run.folder is None:
        return None
    folder = RunFolder.leniently(session.state.run.folder)
    parent = folder.parent()
    # A branch that nothing has been done with is deleted when it is left, and is made anew to come back to.
    if (
        parent
        and parent[1] == session.state.history.last_step
        and not session.state.edits
        and "name" not in folder.record
    ):
        return _RunRef.of(*parent)
    return _RunRef.of(folder)


class _Rewind(QUndoCommand):
    """Each use swaps the canvas and the run for those on the other side of the rewind."""

    def __init__(self, document: Document, session: RunSession, graph: Graph, target: _RunRef) -> None:
        super().__init__(f"rewind to step {target.step:,}")
        self._document, self._session = document, session
        self._edit: Edit = edit_towards(document.graph, graph)
        self.changes_graph = bool(changes(document.graph, graph))
        self.other: _RunRef | None = target
        """The run on the other side. None once the user has gone on to a run that has nothing to do with this."""
        self._shown: _RunRef | None = None
        self._was_refused = False

    def redo(self) -> None:
        self._swap()

    def undo(self) -> None:
        run = self._session.state.run
        is_starting = self._session.state.phase in (Phase.PREPARING, Phase.OPENING)
        is_settled = not is_starting and not self._was_refused
        if is_settled and (run is None or run.parent is None or not self._session.controller.may_drop_run()):
            self.other = None
        self._swap()
        self._was_refused = False

    def _swap(self) -> None:
        document, session, folder = self._document, self._session, None
        place = self.other
        with document.showing_refusal():
            folder = place.find_run() if place else None
        if folder:
            # The run that the last use went to may still be starting.
            self.other, self._shown = _present_run(session) or self._shown, place
            session.state.phase = Phase.IDLE  # The run that is being left must not take the edit.
        document.go("")
        self._edit = document.apply(document.graph, self._edit)
        document.settle()
        if folder and place:
            with document.showing_refusal():
                self._go_to(folder, place.step)

    def _go_to(self, folder: RunFolder, step: int | None) -> None:
        document, session = self._document, self._session
        if step is None:
            session.controller.view(folder.path, leaves_branch=True)
            document.informed.emit(f"Back at {folder.title}, as you left it. Press Resume to continue training it.")
        else:
            point = checkpoints.nearest(folder, step)
            session.controller.load_paused(point, with_data_of(point.graph(), document.graph), self._take_back)
            document.informed.emit(
                f"Back at step {point.step:,}, as a new branch. Change what you like, and press Resume."
            )

    def _take_back(self, failure: Failed) -> None:
        """The branch could not start, so the run and the graph from before come back."""
        history = self._document.history
        if history.command(history.index() - 1) is self:
            self._was_refused = True
            history.undo()
        elif self.other:
            self._session.controller.view(self.other.folder)


class Rewinder(QObject):
    """Lists the checkpoints of the window's run, and branches from one as an undo step."""

    changed = Signal()
    """`can_undo` may have changed."""

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__(document)
        self._document, self._session = document, session
        self._listed: tuple[float, list[Checkpoint]] = -_LISTING_SECONDS, []
        document.history.indexChanged.connect(self.changed)
        document.history.indexChanged.connect(self._stay_saved)
        session.state.cleared.connect(self._forget_list)
        session.mover.moved.connect(self._follow_move)

    def checkpoints(self, *, fresh: bool = False) -> list[Checkpoint]:
        """Return the checkpoints along the run's curves. The list is cached for a second, unless `fresh`."""
        run = self._session.state.run
        if run and run.folder and (fresh or time.monotonic() - self._listed[0] >= _LISTING_SECONDS):
            with suppress(GradwireError):
                self._listed = time.monotonic(), checkpoints.checkpoints_of(RunFolder(run.folder))
        return self._listed[1]

    def nearest(self, step: float) -> Checkpoint | None:
        """Return the checkpoint nearest to a step, if the run has any."""
        return min(self.checkpoints(fresh=True), key=lambda one: abs(one.step - step), default=None)

    def rewind(self, step: float) -> None:
        """Branch off, paused, at the checkpoint nearest to a step. The canvas gets the graph of that moment."""
        document, point = self._document, self.nearest(step)
        with document.showing_refusal():
            if point is None or not self._session.controller.may_drop_run():
                return
            graph = with_data_of(point.graph(), document.graph)
            document.history.push(_Rewind(document, self._session, graph, _RunRef.of(point.folder, point.step)))

    @property
    def can_undo(self) -> bool:
        """Whether a rewind is the last thing that was done."""
        history = self._document.history
        return history.canUndo() and isinstance(history.command(history.index() - 1), _Rewind)

    def _stay_saved(self, index: int) -> None:
        """A rewind that changes nothing in a saved graph leaves it saved, and so does undoing it."""
        history = self._document.history
        saved_index = history.cleanIndex()
        if saved_index >= 0 and abs(index - saved_index) == 1:
            command = history.command(min(index, saved_index))
            if isinstance(command, _Rewind) and not command.changes_graph:
                history.setClean()

    def _forget_list(self) -> None:
        self._listed = -_LISTING_SECONDS, []

    def _follow_move(self, moved: Mapping[Path, Path]) -> None:
        self._forget_list()
        history = self._document.history
        for command in map(history.command, range(history.count())):
            if isinstance(command, _Rewind) and command.other and command.other.folder in moved:
                command.other = replace(command.other, folder=moved[command.other.folder])
