"""The worker process."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import IO

import numpy as np

from ....engine import training
from ....engine.backends import open_backend
from ....engine.checks import CASES, Trial
from ....engine.errors import GradwireError
from ....nodes import home
from ....nodes.document import graph_from_data
from ....nodes.library import REGISTRY
from ..predictions import predict
from ..run import Run
from ..watching import Watcher
from . import messages
from .channel import CLOSED, Channel
from .judge import Judge

_REPORT_SECONDS = 0.1
_WARM_UP = ("dense, relu", "relu", "mean of all", "softmax loss", "adam")


def _reason(error: Exception) -> str:
    if isinstance(error, GradwireError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use smaller layers or a smaller batch."
    return (
        f"Training failed with an unexpected {type(error).__name__}: {error}. "
        "Try the device numpy, and please report this."
    )


class _Server:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.runs = 0
        self.run: Run | None = None
        self.watcher: Watcher | None = None
        self.judge: Judge | None = None
        self.watch = messages.Watch(None, 0)
        self.stage = ""
        self.active = False
        self.paused = False
        self.least_seconds = 0.0
        self.next_step_due = 0.0
        self.unreported: list[training.Stepped] = []
        self.reported = time.monotonic()

    def send(self, event: messages.Event) -> None:
        self.channel.send((self.runs, event))

    def serve(self) -> None:
        while True:
            stepping = self.active and not self.paused
            commands = self.channel.receive(max(0.0, self.next_step_due - time.monotonic()) if stepping else None)
            if commands and commands[-1] is CLOSED:
                for command in commands:
                    if isinstance(command, messages.SaveModel | messages.Predict):
                        self.save(command)
                self.end()
                return
            for work in commands or [None]:
                try:
                    self.obey(work) if work else self.advance()
                except Exception as error:
                    self.fail(error)

    def obey(self, command: messages.Command) -> None:
        match command:
            case messages.Start():
                self.start(command)
            case messages.SetPaused(paused):
                self.paused = paused
                self.report()
            case messages.StepOnce() if self.active:
                self.paused = True
                self.advance()
            case messages.Stop():
                self.end()
            case messages.SetLearningRate(rate) if self.run and self.active:
                self.run.set_learning_rate(rate)
            case messages.SetDecision(loss, settings) if self.run:
                self.run.set_decision(loss, settings)
            case messages.Evaluate() if self.judge:
                self.send(self.judge.answer(command))
            case messages.SetPace(seconds):
                self.least_seconds, self.next_step_due = seconds, 0.0
            case messages.Watch():
                self.watch = command
                self.report()
            case messages.SaveModel() | messages.Predict():
                self.save(command)

    def start(self, command: messages.Start) -> None:
        try:
            self.end()
        finally:
            self.runs += 1
            self.run, self.watcher, self.judge, self.unreported = None, None, None, []
        self.run = run = Run(
            graph_from_data(command.graph, REGISTRY),
            command.runs_folder,
            device=command.device,
            sink=self.on_event,
            tell=self.tell,
        )
        self.watcher, self.judge = Watcher(run), Judge(run)
        self.active, self.paused = True, command.paused
        backend, loop = run.backend, run.loop
        self.send(
            messages.Started(
                run.folder.path, backend.name, backend.note, loop.total_steps, loop.steps_per_epoch, loop.task.headline
            )
        )
        self.report()

    def tell(self, stage: str) -> None:
        if stage != self.stage:
            self.stage = stage
            self.send(messages.Preparing(stage))

    def on_event(self, event: training.Event) -> None:
        if isinstance(event, training.Stepped):
            self.unreported.append(event)
        elif isinstance(event, training.Validated):
            self.send(event)

    def advance(self) -> None:
        assert self.run is not None
        loop, began = self.run.loop, time.monotonic()
        step_seconds, before = self.least_seconds / loop.total_steps, loop.step
        most = max(1, int(_REPORT_SECONDS / 2 / step_seconds)) if step_seconds else None
        self.run.advance(1 if self.paused else most)
        self.next_step_due = began + (loop.step - before) * step_seconds
        if loop.finished:
            self.end()
        elif self.paused or time.monotonic() - self.reported >= _REPORT_SECONDS:
            self.report()

    def report(self) -> None:
        now = time.monotonic()
        steps, self.unreported = self.unreported, []
        if self.run and steps:
            seconds, losses = (
                max(now - self.reported, 1e-3),
                np.concatenate([event.losses for event in steps]),
            )
            left = (self.run.loop.total_steps - steps[-1].step) * seconds / len(losses)
            self.send(messages.Progress(steps[-1].step, losses, sum(event.samples for event in steps) / seconds, left))
        self.reported = now
        if self.watcher:
            self.send(self.watcher.look(self.watch.node, self.watch.sample))

    def end(self) -> None:
        if self.run and self.active:
            self.active = False
            self.report()
            self.send(messages.Ended(self.run.close(), self.run.divergence() if self.run.loop.diverged else ""))

    def fail(self, error: Exception) -> None:
        if self.run and self.active:
            with suppress(GradwireError):
                self.run.folder.update({"state": "failed", "reason": _reason(error)})
        self.active, self.watcher = False, None
        self.send(messages.Failed(_reason(error), has_weights=self.run is not None))

    def save(self, command: messages.SaveModel | messages.Predict) -> None:
        try:
            if self.run is None:
                raise GradwireError("There are no weights yet. Press Train first.")
            if isinstance(command, messages.Predict):
                model, device = self.run.model(best=True), self.run.backend.name
                self.send(messages.Predicted(predict(model, command.data, command.output, device=device)))
            else:
                model = self.run.model(best=command.best)
                model.save(command.path)
                self.send(messages.Saved(command.path, model._state.position.step))
        except GradwireError as error:
            self.send(messages.NotSaved(str(error)))


def serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    channel = Channel(incoming, outgoing)
    # While the user is still wiring, load or compile the kernels that nearly every network needs.
    with suppress(GradwireError):
        backend = open_backend("cpu", kernel_cache=home.kernel_cache())
        for case in CASES:
            if case.name in _WARM_UP and channel.idle:
                Trial(case).run(backend)
    _Server(channel).serve()
