"""The worker's main loop: it hands each command to the part that it is for, and works while there is none."""

from __future__ import annotations

import time

from ...nodes.data import PreparedData
from . import messages
from .channel import CLOSED, Inbox
from .connection import Connection
from .run_driver import RunDriver
from .run_loader import RunLoader


class Server:
    """Trains and evaluates for one window. Subclasses add the commands that write the user's files.

    `data` is given on a machine that has no file of it.
    """

    def __init__(self, channel: Inbox, threads: int | None = None, data: PreparedData | None = None) -> None:
        self.connection = Connection(channel)
        self.driver = RunDriver(self.connection)
        self._loader = RunLoader(self.driver, threads, data)

    def serve(self) -> None:
        """Handle commands and train, until the channel closes."""
        while True:
            commands = self.connection.received = self.connection.channel.receive(self.idle_seconds()) or [None]
            if commands[-1] is CLOSED:
                break
            while commands:
                try:
                    if command := commands.pop(0):
                        self.handle(command)
                    else:
                        self.work()
                except Exception as error:
                    self.fail(error)
        while commands:
            command = commands.pop(0)
            if isinstance(command, messages.WriteFiles):
                self.handle(command)
        self.shut_down()

    def idle_seconds(self) -> float | None:
        """Return how long to wait for a command before there is work to do. None is for ever."""
        driver = self.driver
        if driver.reporter.wanted:
            return 0
        to_measure = driver.evaluator.seconds_to_work(driver.is_training) if driver.evaluator else None
        if not driver.is_training:
            return to_measure
        to_step = max(0.0, driver.next_step_due - time.monotonic())
        return to_step if to_measure is None else min(to_step, to_measure)

    def handle(self, command: messages.Command) -> None:
        """Carry out a command. One that needs a run is dropped if there is none."""
        driver, reporter, evaluator = self.driver, self.driver.reporter, self.driver.evaluator
        match command:
            case messages.Start() | messages.Reopen():
                self._loader.start(command)
            case messages.ViewStored():
                self._loader.view(command)
            case messages.FindData():
                self._loader.find_data_again(command)
            case messages.SetPaused(paused):
                driver.set_paused(paused)
            case messages.StepOnce() if driver.active:
                driver.paused = True
                driver.advance()
            case messages.Stop():
                driver.end()
            case messages.ApplyEdit():
                driver.edit(command)
            case messages.SetPace():
                driver.pace, driver.next_step_due = command, 0.0
            case messages.SetDecision(loss, settings) if driver.run:
                driver.run.decide(loss, settings)
            case messages.Watch():
                # A report that is due after the next step anyway must not hold that step up.
                reporter.watch, reporter.wanted = command, not driver.is_training or reporter.due > 0
            case messages.Evaluate() if evaluator:
                self.connection.send(evaluator.answer(command))
            case messages.PreviewSamples() if evaluator:
                self.connection.send(evaluator.preview(command))
            case messages.WatchImportance(wanted) if evaluator:
                evaluator.wants_importance = wanted

    def work(self) -> None:
        """Do a short slice of the most urgent work: a report, measuring importance, or training."""
        driver = self.driver
        if driver.reporter.wanted:
            driver.report()
        elif driver.evaluator and driver.evaluator.seconds_to_work(driver.is_training) == 0:
            if measured := driver.evaluator.measure_importance(driver.is_training):
                self.connection.send(measured)
        elif driver.active:
            driver.advance()

    def fail(self, error: Exception) -> None:
        """End the run after an error in a command or in the work."""
        self.driver.fail(error)

    def shut_down(self) -> None:
        """End the run with a checkpoint, since the window has closed."""
        self.driver.leave()
