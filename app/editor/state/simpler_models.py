"""Having simpler models fitted to the run's data, in a child process, and keeping their scores."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QObject, Signal

from ....nodes.document import graph_to_data
from ....nodes.runtime.progress import Cancelled
from ....nodes.runtime.tasks.categorical import CategoricalTask
from ....nodes.runtime.tasks.task import Task
from ....nodes.storage.file_names import MODEL_SUFFIX
from ...evaluation.simpler.results import SimplerModels
from ...jobs.child_process import run_in_child
from ...jobs.runner import Request
from ...jobs.simpler_models import compare_on_parts
from ...worker import messages
from .background import Background
from .document import Document
from .job_queue import JobQueue
from .run_state import RunState

_STARTING = "Starting"

_ByPart = dict[str, SimplerModels]


def _as_scored(task: Task) -> Task:
    """A minimum confidence changes no score."""
    return replace(task, min_confidence=0.0) if isinstance(task, CategoricalTask) else task


@dataclass(frozen=True)
class Compared:
    """The comparison of one task under the weights of one step."""

    task: Task
    step: int
    by_part: _ByPart

    def is_current(self, answer: messages.Evaluated) -> bool:
        """Return whether it is of the weights and the threshold that an evaluation is of."""
        return answer.charts is not None and self.step == answer.step and self.task == _as_scored(answer.charts.task)


def _run(request: Request[_ByPart], scratch: TemporaryDirectory[str]) -> _ByPart:
    with scratch:
        return run_in_child(request, "comparison", _STARTING)


class SimplerModelsJob(QObject):
    """Compares the run's best weights with simpler models on request. The run trains on meanwhile."""

    changed = Signal()

    def __init__(self, document: Document, state: RunState, job_queue: JobQueue) -> None:
        super().__init__(state)
        self._document, self._job_queue, self._background = document, job_queue, Background(self)
        self.compared: Compared | None = None
        self.progress: tuple[str, float] | None = None
        """The stage and the share of it that is done, while a comparison is under way."""
        self.error = ""
        self._scratch: TemporaryDirectory[str] | None = None
        """The folder for the model of the comparison that is under way."""
        self._background.progressed.connect(self._show_progress)
        state.cleared.connect(self.forget)
        state.received.connect(self._follow_run)

    def start(self, answer: messages.Evaluated) -> None:
        """Compare on the task and the parts of an evaluation, in place of any comparison that is under way."""
        assert answer.charts is not None
        self.cancel()
        self._scratch = scratch = TemporaryDirectory(ignore_cleanup_errors=True)
        model, task = Path(scratch.name, f"network{MODEL_SUFFIX}"), _as_scored(answer.charts.task)
        request = Request(compare_on_parts, model, graph_to_data(self._document.graph), task.name, answer.parts)

        def submit(step: int) -> None:
            if self._scratch is scratch:
                self._background.submit("compare", partial(_run, request, scratch), partial(self._end, task, step))
            else:
                scratch.cleanup()

        self.progress, self.error = (_STARTING, 0.0), ""
        self._job_queue.save_for_export(model, None, submit)
        self.changed.emit()

    def stop(self) -> None:
        """End the child process, if there is one."""
        self._background.stop()
        self._scratch = self.progress = None

    def cancel(self) -> None:
        """Give up the comparison that is under way. An earlier result stays."""
        self.stop()
        self.changed.emit()

    def forget(self) -> None:
        """Cancel, and drop the result too."""
        self.compared, self.error = None, ""
        self.cancel()

    def _follow_run(self, event: messages.Event) -> None:
        if isinstance(event, messages.Failed) or (isinstance(event, messages.Edited) and not event.keeps_scores):
            self.forget()

    def _show_progress(self, progress: tuple[str, float] | None) -> None:
        if progress and self._background.busy_with("compare"):
            self.progress = progress
            self.changed.emit()

    def _end(self, task: Task, step: int, result: _ByPart | Exception) -> None:
        self._scratch = self.progress = None
        if not isinstance(result, Exception):
            self.compared = Compared(task, step, result)
        elif not isinstance(result, Cancelled):
            self.compared, self.error = None, str(result)
        self.changed.emit()
