"""The entry point of a window's worker process, and the commands that it handles besides training."""

from __future__ import annotations

from contextlib import suppress
from typing import IO

from ...engine.backends import open_backend
from ...engine.checks import CASES, CaseRun
from ...engine.errors import GradwireError
from ...nodes.storage import paths
from ..models.model_file import TrainedModel
from ..worker import messages
from ..worker.channel import Channel
from ..worker.server import Server
from .experiments import ExperimentRunner
from .prediction import write_predictions
from .relay import EXCHANGE_SECONDS, ClusterRelay
from .relocation import relocate, relocate_beside

_WARM_UP = ("dense, relu", "relu", "mean of all", "softmax loss", "adam", "convolution with bias, relu")


class EditorServer(Server):
    """Trains a window's run here or relays it to a cluster, and writes the files that the window asks for."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self._relay = ClusterRelay(self.driver, self._write)
        self._experiments = ExperimentRunner(self.driver)

    def idle_seconds(self) -> float | None:
        if self._experiments.running:
            return 0
        return EXCHANGE_SECONDS if self._relay.session else super().idle_seconds()

    def handle(self, command: messages.Command) -> None:
        session = self._relay.session
        match command:
            case messages.Start() | messages.Reopen() | messages.ViewStored():
                self._replace_run(command)
            case messages.RunExperiment():
                self._experiments.start(command)
            case messages.MoveRuns() | messages.CopyRuns() if session and session.folder:
                session.folder, moved = relocate(command, session.folder, training=True)
                self.connection.send(moved)
            case messages.MoveRuns() | messages.CopyRuns():
                relocate_beside(self.driver, command)
            case _ if session and not isinstance(command, messages.FindData):
                self._relay.forward(session, command)
            case messages.SaveModel() | messages.Predict():
                with self.connection.reporting_errors(command):
                    self._write(command, self.driver.model_for(command))
            case _:
                super().handle(command)

    def work(self) -> None:
        self._relay.exchange()
        if self._experiments.running and not self.driver.reporter.wanted:
            self._experiments.advance()
        else:
            super().work()

    def fail(self, error: Exception) -> None:
        self._relay.close()
        super().fail(error)

    def shut_down(self) -> None:
        self._relay.stop()
        super().shut_down()

    def _replace_run(self, command: messages.NewRun) -> None:
        try:
            self._relay.stop()
        except Exception:
            self.driver.leave()  # The window has counted a new run, and would drop a failure of the old one.
            raise
        if isinstance(command, messages.Start) and command.scheduler is not None:
            self._relay.start(command, command.scheduler)
        else:
            super().handle(command)

    def _write(self, command: messages.SaveModel | messages.Predict, model: TrainedModel) -> None:
        if isinstance(command, messages.Predict):
            device = self.driver.run.setup.backend.name if self.driver.run else "auto"
            write_predictions(command, model, device, self.connection.send, self.connection.queued)
        else:
            model.save(command.path)
            self.connection.send(messages.Saved(command.path, model.state.position.step))


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    """Serve a window over its pipes until they close. The new process calls this."""
    channel = Channel(incoming, outgoing)
    # While the user is still wiring, load or compile the kernels that nearly every network needs.
    with suppress(GradwireError):
        backend = open_backend("cpu", kernel_cache=paths.kernel_cache())
        for case in CASES:
            if case.name in _WARM_UP and channel.idle:
                CaseRun(case).run(backend)
    EditorServer(channel).serve()
