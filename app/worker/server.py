"""Carrying out the window's commands on a run."""

from __future__ import annotations

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...engine import training
from ...engine.errors import GradwireError
from ...nodes.data import PreparedData
from ...nodes.document import Graph, graph_from_data, graph_to_data
from ...nodes.library import REGISTRY
from ...nodes.runtime.progress import Cancelled, listening
from ..editor_service.prediction import write_predictions
from ..editor_service.relocation import take_along
from ..inspection.try_it import InputForm
from ..models.model_file import TrainedModel, read_model
from ..models.weights.hub import DOWNLOADING
from ..runs import experiments, stages
from ..runs.launcher import Launcher
from ..runs.relinking import LostData
from ..runs.run import Run
from ..runs.run_folder import RunFolder
from ..runs.training_setup import TrainingSetup
from . import messages
from .channel import CLOSED, Inbox
from .evaluator import Evaluator
from .run_monitor import RunMonitor
from .stored_run import StoredRun, StoredWeights

_REPORT_SECONDS, _BUSY_REPORT_SECONDS = 0.1, 0.33
"""While the window paints it takes a core, and every thread of a run at full speed waits for that one."""
_NO_MEMORY_TO_WRITE = "There is not enough memory to write that. Close other programs, or predict fewer rows at a time."
_NEW_RUN = messages.Start | messages.Reopen | messages.View


def _reason(error: Exception) -> str:
    if isinstance(error, GradwireError):
        return error.cause if isinstance(error, LostData) else str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use smaller layers or a smaller batch."
    return (
        f"Training failed with an unexpected {type(error).__name__}: {error}. "
        "Try the device numpy, and please report this."
    )


def _plan(run: Run) -> messages.Plan:
    loop, ends = run.loop, stages.planned(run.loop, run.setup.stage_ends)
    steps = [0, *(step for _, step in ends)] if ends else []
    starts = [(step, loop.recipe.stages[at].name or f"stage {at + 1}") for at, step in enumerate(steps)]
    form, rows = InputForm.of(run.setup.data.schema), len(loop.task.validation)
    return messages.Plan(loop.total_steps, loop.recipe.epochs, loop.task.headline, form, starts, rows)


def _plan_without_data(run: StoredRun) -> messages.Plan:
    """The loop does not know how long an epoch is, so the curves must tell."""
    history, epochs = run.history(), run.loop.recipe.epochs
    done = float(history.along("epoch", history.last_step))
    total_steps = round(history.last_step * epochs / done) if done else 0
    return messages.Plan(total_steps, epochs, run.loop.task.headline, InputForm.of(run.setup.data.schema), [])


def _started(run: Run, start: str) -> messages.Started:
    backend, parent = run.setup.backend, run.folder.parent()
    started = messages.Started(
        folder=run.folder.path,
        device=backend.name,
        device_note=backend.note,
        plan=_plan(run),
        history=run.history(),
        parent=parent and (parent[0].title, parent[0].history()),
        started=run.folder.record.get("started", ""),
        edits=run.loop.store.position.edits,
        start=start,
    )
    if not isinstance(run, StoredRun):
        return started
    stored = run.stored
    title, graph = stored.opened or run.folder.title, graph_to_data(run.own_graph)
    return replace(
        started,
        folder=stored.folder.path if stored.folder else None,
        plan=started.plan if run.has_data else _plan_without_data(run),
        opened=stored.opened,
        stored=messages.Stored(title, stored.state, graph, run.setup.data.schema, run.has_data, stored.model_file),
    )


def _goes_on_from(command: messages.Start | messages.Reopen, run: Run) -> bool:
    if isinstance(command, messages.Reopen):
        return command.source == run.folder.path
    return isinstance(run, StoredRun) and command.model is not None and command.model == run.stored.model_file


class Server:
    def __init__(self, channel: Inbox) -> None:
        self.channel = channel
        self.threads: int | None = None
        self.data: PreparedData | None = None
        """On a machine that has no file of it."""
        self.runs = 0
        self.run: Run | None = None
        self.monitor: RunMonitor | None = None
        self.evaluator: Evaluator | None = None
        self.experiment: Iterator[experiments.Result] | None = None
        self.watch = messages.Watch()
        self.pace = messages.SetPace()
        self.first_step = 0
        """Where the run was started or resumed. The pace spreads the steps after it over the least duration."""
        self.ended: messages.Ended | None = None
        """How the run ended, once it has."""
        self.view_device = "auto"
        self.stage = ""
        self.active = False
        self.paused = False
        self.next_step_due = 0.0
        self.unreported: list[training.Stepped] = []
        self.reported = time.monotonic()
        self.report_due = 0.0
        self.report_wanted = False
        self.received: list[Any] = []
        """The commands that have been taken from the channel, and not yet obeyed."""

    def send(self, event: messages.Event) -> None:
        self.channel.send((self.runs, event))

    def coming(self) -> list[object]:
        """The commands that wait behind the present one."""
        return [*self.received, *self.channel.peek()]

    @property
    def is_training(self) -> bool:
        return self.active and not self.paused

    def patience(self) -> float | None:
        """How long to wait for a command before there is work to do."""
        if self.experiment or self.report_wanted:
            return 0
        to_judge = self.evaluator.seconds_to_work(self.is_training) if self.evaluator else None
        if not self.is_training:
            return to_judge
        to_step = max(0.0, self.next_step_due - time.monotonic())
        return to_step if to_judge is None else min(to_step, to_judge)

    def serve(self) -> None:
        while True:
            commands = self.received = self.channel.receive(self.patience()) or [None]
            if commands[-1] is CLOSED:
                while commands:
                    if isinstance(command := commands.pop(0), messages.SaveModel | messages.Predict):
                        self.save(command)
                    elif isinstance(command, messages.MoveRuns | messages.CopyRuns):
                        self.move(command)
                self.monitor = None
                self.end()
                return
            while commands:
                try:
                    self.obey(work) if (work := commands.pop(0)) else self.work()
                except Exception as error:
                    self.fail(error)

    def obey(self, command: messages.Command) -> None:
        match command:
            case messages.Start() | messages.Reopen():
                self.start(command)
            case messages.SetPaused(paused):
                self.paused, self.report_wanted, self.reported = (
                    paused,
                    paused,
                    self.reported if paused else time.monotonic(),
                )
            case messages.StepOnce() if self.active:
                self.paused = True
                self.advance()
            case messages.Stop():
                self.end()
            case messages.Edit():
                self.edit(command)
            case messages.View():
                self.view(command)
            case messages.FindData():
                self.view_with_data(command)
            case messages.MoveRuns() | messages.CopyRuns():
                self.move(command)
            case messages.SetDecision(loss, settings) if self.run:
                self.run.decide(loss, settings)
            case messages.Evaluate() if self.evaluator:
                self.send(self.evaluator.answer(command))
            case messages.Peek() if self.evaluator:
                self.send(self.evaluator.peek(command))
            case messages.WatchImportance(wanted) if self.evaluator:
                self.evaluator.wants_importance = wanted
            case messages.SetPace():
                self.pace, self.next_step_due = command, 0.0
            case messages.Watch():
                # A report that is due after the next step anyway must not hold that step up.
                self.watch, self.report_wanted = command, bool(self.paused or not self.active or self.report_due)
            case messages.Experiment():
                self.experiment = self.try_out(command) if command.kind else None
            case messages.SaveModel() | messages.Predict():
                self.save(command)

    def work(self) -> None:
        if self.report_wanted:
            self.report()
        elif self.experiment:
            self.go_on_experimenting()
        elif self.evaluator and self.evaluator.seconds_to_work(self.is_training) == 0:
            if news := self.evaluator.measure_importance(self.is_training):
                self.send(news)
        elif self.active:
            self.advance()

    def leave_run(self) -> None:
        self.monitor = None
        try:
            self.end()
        finally:
            self.runs += 1
            self.run, self.evaluator, self.ended, self.unreported = None, None, None, []

    def start(self, command: messages.Start | messages.Reopen) -> None:
        before, ended = self.run, self.ended
        self.leave_run()
        try:
            run = self.launch(command, before)
        except GradwireError:
            if before and ended and _goes_on_from(command, before):  # Its weights can still be viewed, saved and used.
                self.present(before)
                self.tell_end(ended)
            raise
        self.active, self.paused = True, not isinstance(command, messages.Start) or command.paused
        self.first_step = run.loop.step
        self.present(run)

    def launch(self, command: messages.Start | messages.Reopen, before: Run | None) -> Run:
        own = command.graph if isinstance(command, messages.Reopen) else None
        given = graph_from_data(own, REGISTRY) if own else None
        launcher = Launcher(command.device, self.threads, self.on_event, self.on_progress, self.data, given)
        same = before if before and _goes_on_from(command, before) else None
        if isinstance(command, messages.Start):
            model = None
            if command.model:  # One that is in view needs its file no longer.
                model = same.model(best=True) if same else read_model(command.model)
            return launcher.begin(graph_from_data(command.graph, REGISTRY), command.runs_folder, model)
        if isinstance(command.source, Path):
            run = launcher.resume(RunFolder(command.source))
            if same:
                run.removed, run.data_undo = same.removed, same.data_undo
            return run
        run = launcher.branch(command.source)
        if before and before.is_bare_branch and before.folder.path != command.source.folder.path:
            before.folder.delete()  # Looking along the curve should leave no trail of runs.
        return run

    def view(self, command: messages.View) -> None:
        before = self.run
        self.leave_run()
        if command.leaves_branch and before and not isinstance(before, StoredRun) and before.is_bare_branch:
            before.folder.delete()
        stored, canvas = StoredWeights.read(command.source), graph_from_data(command.graph, REGISTRY)
        self.send(messages.Opening(stored.history))
        found = self.find_data(stored, canvas)
        following = next((one for one in self.coming() if not isinstance(one, messages.Watch | messages.Stop)), None)
        if isinstance(following, _NEW_RUN):
            return
        # The process that is training it may need all of the GPU's memory.
        self.view_device = "cpu" if stored.state == "running" and command.device == "auto" else command.device
        self.present_stored(StoredRun(stored, found, self.view_device, self.threads), canvas)

    def view_with_data(self, command: messages.FindData) -> None:
        if isinstance(self.run, StoredRun) and not self.run.has_data:
            stored, canvas = self.run.stored, graph_from_data(command.graph, REGISTRY)
            if found := self.find_data(stored, canvas):
                self.present_stored(StoredRun(stored, found, self.view_device, self.threads), canvas)

    def find_data(self, stored: StoredWeights, canvas: Graph) -> tuple[Graph, PreparedData] | None:
        """Reading it may take long, and is given up once the window has turned to something else."""

        def hear(stage: str, share: float) -> None:
            if any(coming is CLOSED or isinstance(coming, _NEW_RUN | messages.Stop) for coming in self.coming()):
                raise Cancelled

        with suppress(Cancelled), listening(hear):
            return stored.find_data(canvas)
        return None

    def present_stored(self, run: StoredRun, canvas: Graph) -> None:
        run.adopt_thresholds(canvas)
        self.ended = messages.Ended(dict(run.result()), "", [])
        self.present(run)
        self.send(self.ended)
        self.report_wanted = True

    def present(self, run: Run) -> None:
        run.warn = lambda trouble: self.send(messages.Refused(trouble))
        self.run, self.monitor, self.evaluator = run, RunMonitor(run, self.watch), Evaluator(run)
        self.send(_started(run, " ".join(run.start_notices) if self.active else ""))
        self.reported, self.report_due, self.report_wanted = time.monotonic(), 0.0, self.paused

    def edit(self, command: messages.Edit) -> None:
        self.flush()
        try:
            if not self.run or not self.active or not self.monitor:
                raise GradwireError("The run is over.")
            data_before = self.run.setup.data
            marks = (command.before, command.after) if command.before else None
            said = self.run.edit(graph_from_data(command.graph, REGISTRY), marks, on_progress=self.tell_unless_stopped)
        except (GradwireError, MemoryError) as error:
            self.send(messages.NotEdited(_reason(error)))
            return
        self.monitor.follow_edit()
        self.evaluator, self.report_due, self.report_wanted = Evaluator(self.run), 0.0, self.paused
        loop, keeps_scores = self.run.loop, self.run.best_scores is not None
        self.send(messages.Edited(loop.step, said, _plan(self.run), loop.store.position.edits, keeps_scores))
        if self.run.setup.data is not data_before and self.run.setup.data.split_notice:
            self.send(messages.Refused(self.run.setup.data.split_notice))

    def move(self, command: messages.MoveRuns | messages.CopyRuns) -> None:
        run = self.run
        if isinstance(run, StoredRun) and run.stored.folder is None:
            self.send(messages.Moved(*take_along(command, None, training=False)[1:]))
            if isinstance(command, messages.MoveRuns) and command.present:
                self.keep_model(run, command.runs_folder)
            return
        if run and self.active:
            run.keep()
        folder, moved, trouble = take_along(command, run.folder if run else None, training=self.active)
        if isinstance(run, StoredRun) and folder:
            run.move_to(folder)
        elif run and folder:
            run.folder = folder
        self.send(messages.Moved(moved, trouble))

    def keep_model(self, run: StoredRun, runs_folder: Path) -> None:
        model = run.stored.source
        try:
            run.keep_as_run(runs_folder)
        except GradwireError as error:
            self.send(messages.Refused(f"The weights of {model.name} could not be kept with the graph. {error}"))
        else:
            self.present(run)
            if self.ended:
                self.tell_end(self.ended)

    def on_progress(self, stage: str) -> None:
        if stage != self.stage:
            self.stage = stage
            self.send(messages.Preparing(stage))

    def tell_unless_stopped(self, stage: str) -> None:
        """An edit may wait for a long download, which Stop or closing the window must be able to end."""
        if stage.startswith(DOWNLOADING) and any(
            command is CLOSED or isinstance(command, messages.Stop | messages.Start) for command in self.coming()
        ):
            raise GradwireError("The download was stopped.")
        self.on_progress(stage)

    def on_event(self, event: training.Event) -> None:
        if isinstance(event, training.Stepped):
            self.unreported.append(event)
        elif isinstance(event, training.Validated):
            self.send(event)

    def advance(self) -> None:
        assert self.run is not None
        loop, began, pace = self.run.loop, time.monotonic(), self.pace
        step_seconds = pace.seconds_a_step(self.first_step, loop.total_steps)
        before, most = loop.step, max(1, int(_REPORT_SECONDS / 2 / step_seconds)) if step_seconds else None
        (self.monitor or self.run).advance(1 if self.paused else most)
        self.next_step_due = began + (loop.step - before) * step_seconds
        now = time.monotonic()
        if loop.finished:
            self.end()
        elif self.paused or now >= self.report_due:
            self.report_due = now + (0.9 * _REPORT_SECONDS if self.next_step_due > now else _BUSY_REPORT_SECONDS)
            self.report()

    def flush(self) -> None:
        now, steps, self.unreported = time.monotonic(), self.unreported, []
        if self.run and steps:
            seconds, last = max(now - self.reported, 1e-3), steps[-1]
            losses = np.concatenate([event.losses for event in steps])
            parts = {name: np.concatenate([event.parts[name] for event in steps]) for name in last.parts}
            pace, left = (
                sum(event.samples for event in steps) / seconds,
                (self.run.loop.total_steps - last.step) * seconds / len(losses),
            )
            self.send(messages.Progress(last.step, losses, pace, left, last.epochs, last.seconds, parts))
            self.reported = now

    def report(self) -> None:
        self.report_wanted = False
        self.flush()
        if not self.monitor:
            return
        self.monitor.watch = self.watch
        try:
            for event in self.monitor.report(at_rest=self.paused or not self.active, ended=not self.active):
                self.send(event)
        except Exception as error:
            # A view that fails must not end the run. Without its node and sample, the next one may work.
            if self.watch == messages.Watch():
                raise
            self.watch = messages.Watch()
            self.send(
                messages.Refused(f"That view cannot be shown ({type(error).__name__}: {error}). Please report this.")
            )

    def end(self) -> None:
        if self.run and self.active:
            self.active = False
            self.flush()
            result = self.run.close()
            trouble = self.run.divergence() if self.run.loop.diverged else ""
            self.tell_end(messages.Ended(result, trouble, self.run.findings))
            if "unsaved" in result:
                self.send(messages.Refused(result["unsaved"]))

    def tell_end(self, ended: messages.Ended) -> None:
        self.report()
        self.ended = ended
        self.send(ended)

    def fail(self, error: Exception) -> None:
        if self.run and self.active:
            with suppress(GradwireError):
                self.run.folder.update({"state": "failed", "reason": _reason(error)})
            self.run.folder.release()
        is_whole = self.ended is not None and isinstance(error, GradwireError)
        self.active, self.monitor, self.report_wanted = False, self.monitor if is_whole else None, False
        details = "" if isinstance(error, GradwireError) else "".join(traceback.format_exception(error))
        stranded = error.weights if isinstance(error, LostData) else None
        self.send(messages.Failed(_reason(error), self.run is not None, details, stranded))

    def try_out(self, command: messages.Experiment) -> Iterator[experiments.Result]:
        run = self.run if self.active else None
        setup = TrainingSetup.of(
            graph_from_data(command.graph, REGISTRY), command.device, before=run.setup if run else None
        )
        start = run.loop.store.snapshot(optimizer=False) if run and setup.predicts_as(run.setup) else None
        yield from (experiments.find_rate if command.kind == "rate" else experiments.overfit_batch)(setup, start)

    def go_on_experimenting(self) -> None:
        due, result = time.monotonic() + _REPORT_SECONDS, {}
        try:
            while self.experiment and time.monotonic() < due:
                result = next(self.experiment)
                self.experiment = None if "verdict" in result else self.experiment
        except Exception as error:  # It is no reason to end the run.
            self.experiment, result = None, {"verdict": _reason(error), "losses": [], "done": 1.0}
        self.send(messages.Experimented(result))

    def model_for(self, command: messages.SaveModel | messages.Predict) -> TrainedModel:
        if isinstance(command, messages.Predict) and command.model:
            return read_model(command.model)
        if self.run is None:
            raise GradwireError("There are no weights yet. Press Train first.")
        return self.run.model(best=isinstance(command, messages.Predict) or command.best)

    @contextmanager
    def refusing(self, command: messages.SaveModel | messages.Predict) -> Iterator[None]:
        """A file that cannot be written is no reason to end the run."""
        try:
            yield
        except (GradwireError, MemoryError) as error:
            reason = str(error) if isinstance(error, GradwireError) else _NO_MEMORY_TO_WRITE
            if isinstance(command, messages.Predict):
                self.send(messages.NotPredicted(command.output, reason))
            else:
                self.send(messages.Refused(reason))

    def save(self, command: messages.SaveModel | messages.Predict) -> None:
        with self.refusing(command):
            self.deliver(command, self.model_for(command))

    def deliver(self, command: messages.SaveModel | messages.Predict, model: TrainedModel) -> None:
        if isinstance(command, messages.Predict):
            device = self.run.setup.backend.name if self.run else "auto"
            write_predictions(command, model, device, self.send, self.coming)
        else:
            model.save(command.path)
            self.send(messages.Saved(command.path, model.state.position.step))
