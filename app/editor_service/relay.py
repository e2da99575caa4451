"""The worker process. It trains a run itself, or passes messages between the window and a cluster."""

from __future__ import annotations

import faulthandler
import time
from contextlib import suppress
from dataclasses import replace
from typing import IO

from ...engine.backends import open_backend
from ...engine.checks import CASES, CaseRun
from ...engine.errors import GradwireError
from ...nodes.storage import paths
from ..cluster.remote import CommandWithModel
from ..cluster.remote_session import RemoteSession
from ..runs.launcher import Launcher
from ..runs.run_folder import RunFolder
from ..worker import messages
from ..worker.channel import Channel
from ..worker.evaluator import Evaluator
from ..worker.run_monitor import RunMonitor
from ..worker.server import Server
from .relocation import take_along

_WARM_UP = ("dense, relu", "relu", "mean of all", "softmax loss", "adam", "convolution with bias, relu")
_EXCHANGE_SECONDS, _STOP_SECONDS = 0.05, 60
_DONE_HERE = (
    messages.Start,
    messages.Reopen,
    messages.View,
    messages.FindData,
    messages.Experiment,
    messages.MoveRuns,
    messages.CopyRuns,
)


class _Relay(Server):
    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self.session: RemoteSession | None = None
        self._decisions: list[messages.SetDecision] = []

    def patience(self) -> float | None:
        return _EXCHANGE_SECONDS if self.session and not self.experiment else super().patience()

    def start(self, command: messages.Start | messages.Reopen) -> None:
        if not isinstance(command, messages.Start) or command.scheduler is None:
            super().start(command)
            return
        self.leave_run()
        self._decisions, self.report_wanted = [], False
        self.session = RemoteSession(command, command.scheduler, self.on_progress)
        for first in (self.pace, self.watch, command):
            self.session.send(first)

    def obey(self, command: messages.Command) -> None:
        if not self.session or isinstance(command, _DONE_HERE):
            super().obey(command)
            return
        match command:
            case messages.SetPace():
                self.pace = command
            case messages.Watch():
                self.watch = command
            case messages.SetDecision():
                self._decisions.append(command)
        try:
            self.session.send(command)
        except GradwireError as error:
            self.send((messages.NotEdited if isinstance(command, messages.Edit) else messages.Refused)(str(error)))

    def work(self) -> None:
        if self.session:
            self._pass_on(self.session)
        super().work()

    def _pass_on(self, session: RemoteSession, *, staying: bool = True) -> None:
        for event in session.receive():
            if isinstance(event, CommandWithModel):
                with self.refusing(event.command):
                    self.deliver(event.command, session.payload.model(event.content))
            elif isinstance(event, messages.Ended | messages.Failed):
                self._close_session()
                self.send(replace(event, has_weights=False) if isinstance(event, messages.Failed) else event)
                if staying and session.folder and isinstance(event, messages.Ended):
                    self._take_home(session.folder, event)
            else:
                self.send(event)

    def _take_home(self, folder: RunFolder, end: messages.Ended) -> None:
        """The views, saving and exporting then go on from this machine."""
        try:
            run = Launcher().resume(folder)
        except GradwireError as error:
            self.send(messages.Refused(f"The run is in {folder.path}, but cannot be looked into here. {error}"))
            return
        folder.release()
        run.state, run.findings = end.result["state"], end.findings
        for decision in self._decisions:
            run.decide(decision.loss, decision.settings)
        self.run, self.monitor, self.evaluator, self.ended = run, RunMonitor(run, self.watch), Evaluator(run), end

    def _close_session(self) -> None:
        session, self.session = self.session, None
        if session:
            session.close()

    def move(self, command: messages.MoveRuns | messages.CopyRuns) -> None:
        if not self.session or not self.session.folder:
            super().move(command)
            return
        self.session.folder, moved, trouble = take_along(command, self.session.folder, training=True)
        self.send(messages.Moved(moved, trouble))

    def save(self, command: messages.SaveModel | messages.Predict) -> None:
        self.session.send(command) if self.session else super().save(command)

    def end(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        with suppress(GradwireError):
            if self.session and self.session.folder:
                self.session.send(messages.Stop())
            while self.session and self.session.folder and time.monotonic() < deadline:
                self._pass_on(self.session, staying=False)
                time.sleep(_EXCHANGE_SECONDS)
        self._close_session()
        super().end()

    def fail(self, error: Exception) -> None:
        self._close_session()
        super().fail(error)


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    faulthandler.enable()  # So that the window can log where a crash happened.
    channel = Channel(incoming, outgoing)
    # While the user is still wiring, load or compile the kernels that nearly every network needs.
    with suppress(GradwireError):
        backend = open_backend("cpu", kernel_cache=paths.kernel_cache())
        for case in CASES:
            if case.name in _WARM_UP and channel.idle:
                CaseRun(case).run(backend)
    _Relay(channel).serve()
