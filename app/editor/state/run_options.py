"""Where and how fast a window's runs train."""

from __future__ import annotations

from ....nodes.numerals import counted
from ...worker.messages import SetPace
from .document import Document
from .run_state import RunState
from .worker_process import WorkerProcess

SPEEDS = {
    "Short runs last 8 seconds": SetPace(min_seconds=8.0),
    "Full speed": SetPace(),
    **{f"{counted(count, 'step')} a second": SetPace(steps_a_second=count) for count in (1000, 300, 100, 30, 10, 1)},
}


class RunOptions:
    """The device, cluster and speed that the user has chosen. They are not saved with the graph."""

    def __init__(self, document: Document, state: RunState, worker: WorkerProcess) -> None:
        self._document, self._state, self._worker = document, state, worker
        self.speed = next(iter(SPEEDS))
        self.device = "auto"
        self.scheduler: str | None = None
        """The address of the cluster that new runs go to."""
        worker.started.connect(lambda: worker.send(SPEEDS[self.speed]))

    def set_device(self, device: str, scheduler: str | None = None) -> None:
        """Choose the device, and perhaps a cluster, for the runs that start from now on."""
        self.device, self.scheduler = device, scheduler
        if self._state.active:
            how = "Press Restart." if scheduler else "Press Stop, and then Resume."
            self._document.informed.emit(f"The device changes when a run starts. {how}")
        self._state.changed.emit()

    def set_speed(self, speed: str) -> None:
        """Choose one of `SPEEDS`, also for the run that is training."""
        self.speed = speed
        self._worker.send(SPEEDS[speed])
        self._state.changed.emit()
