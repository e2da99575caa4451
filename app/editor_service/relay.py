"""Passing messages between a window and its run on a cluster."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import cast

from ...engine.errors import GradwireError
from ..cluster.dask_tasks import CommandWithModel
from ..cluster.remote_session import RemoteSession
from ..models.model_file import TrainedModel
from ..runs.launcher import Launcher
from ..runs.run import State
from ..runs.run_folder import RunFolder
from ..worker import messages
from ..worker.run_driver import RunDriver

EXCHANGE_SECONDS, _STOP_SECONDS = 0.05, 60

_Write = Callable[[messages.SaveModel | messages.Predict, TrainedModel], None]


class ClusterRelay:
    """Forwards commands and events while a run is on a cluster, and hands the run to the local driver when it ends.

    `write` carries out a command to save or predict, once the cluster has sent the model for it.
    """

    def __init__(self, driver: RunDriver, write: _Write) -> None:
        self._driver, self._connection, self._write = driver, driver.connection, write
        self.session: RemoteSession | None = None
        self._decisions: list[messages.SetDecision] = []

    def start(self, command: messages.Start, scheduler: str) -> None:
        """Leave the local run, and start one on the cluster with the same pace and watch."""
        driver = self._driver
        driver.leave()
        self._decisions, driver.reporter.wanted = [], False
        self.session = RemoteSession(command, scheduler, self._connection.report_stage)
        for first in (driver.pace, driver.reporter.watch, command):
            self.session.send(first)

    def forward(self, session: RemoteSession, command: messages.Command) -> None:
        """Send a command to the cluster, and keep from it what must still hold when the run comes back."""
        match command:
            case messages.SetPace():
                self._driver.pace = command
            case messages.Watch():
                self._driver.reporter.watch = command
            case messages.SetDecision():
                self._decisions.append(command)
        try:
            session.send(command)
        except GradwireError as error:
            answer = messages.EditRejected if isinstance(command, messages.ApplyEdit) else messages.Refused
            self._connection.send(answer(str(error)))

    def exchange(self, *, load_when_ended: bool = True) -> None:
        """Deliver the commands that wait, and pass the cluster's events on to the window."""
        if (session := self.session) is None:
            return
        for event in session.receive():
            if isinstance(event, CommandWithModel):
                with self._connection.reporting_errors(event.command):
                    self._write(event.command, session.payload.model(event.content))
            elif isinstance(event, messages.Ended | messages.Failed):
                self.close()
                self._connection.send(
                    replace(event, has_weights=False) if isinstance(event, messages.Failed) else event
                )
                if load_when_ended and session.folder and isinstance(event, messages.Ended):
                    self._load_locally(session.folder, event)
            else:
                self._connection.send(event)

    def _load_locally(self, folder: RunFolder, ended: messages.Ended) -> None:
        """The views, saving and exporting then go on from this machine."""
        try:
            run = Launcher().resume(folder)
        except GradwireError as error:
            reason = f"The run is in {folder.path}, but cannot be inspected here. {error}"
            self._connection.send(messages.Refused(reason))
            return
        folder.release()
        run.state, run.findings = cast(State, ended.result["state"]), ended.findings
        for decision in self._decisions:
            run.decide(decision.loss, decision.settings)
        self._driver.attach(run)
        self._driver.ended = ended

    def stop(self) -> None:
        """Stop the run on the cluster, if there is one, and wait until its last checkpoint is here."""
        deadline = time.monotonic() + _STOP_SECONDS
        with suppress(GradwireError):
            if self.session and self.session.folder:
                self.session.send(messages.Stop())
            while self.session and self.session.folder and time.monotonic() < deadline:
                self.exchange(load_when_ended=False)
                time.sleep(EXCHANGE_SECONDS)
        self.close()

    def close(self) -> None:
        """Disconnect from the cluster, which gives up any run there."""
        session, self.session = self.session, None
        if session:
            session.close()
