"""One run: the engine's loop with its setup and its folder. The command line and the worker drive it."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, cast

from ...engine.errors import GradwireError
from ...engine.heads import Head
from ...engine.metrics.table import Metrics
from ...engine.training import Diverged, Event, Snapshot, Stepped, Validated, locate_fault
from ...nodes.declaration import LossNode
from ...nodes.document import Graph, SetSetting
from ...nodes.runtime.samples import Samples
from ...nodes.runtime.tasks.classes import Classification, chooses_threshold
from ...nodes.runtime.tasks.outcome import Outcome
from ...nodes.runtime.tasks.task import Task, names_of
from ..authoring.graphs import copy_of
from ..models.loading import read_model
from ..models.model_file import TrainedModel
from . import checkpoints, stages
from .checkpoint_writer import CheckpointWriter
from .data_undo import DataUndo
from .diagnostics.examiner import Examiner
from .diagnostics.findings import Finding
from .diagnostics.improvement import is_still_improving, settings_to_go_on
from .diagnostics.layer_stats import LayerStats
from .diagnostics.loss_trend import LossTrend
from .diagnostics.scores import divergence_finding
from .history import History, Line, line_of
from .live_edit import LiveEdit
from .result import TrainResult
from .run_folder import RunFolder
from .scoring import as_best_of, chose_the_weights, score_samples
from .training_setup import ProgressCallback, TrainingSetup, ignore_progress, reporting_progress
from .weight_transfer import Marks, RemovedWeights, WeightOrigin

State = Literal["running", "finished", "stopped", "diverged"]
EventCallback = Callable[[Event], None]

_SLICE_SECONDS = 0.025
_ENDINGS = ("test", "findings", "reason", "decision", "stopped_early", "still_improving", "resume_settings", "replaced")
"""What a record holds only while its run is over."""


class Run:
    """A network in training, which logs to its folder and can be edited between steps. A `Launcher` makes one.

    It goes on from the state `start`, if there is one. `sink` is called with each event of the loop.
    """

    def __init__(
        self, setup: TrainingSetup, folder: Callable[[], RunFolder], start: Snapshot | None, sink: EventCallback
    ) -> None:
        self.setup, self._sink = setup, sink
        self.state: State = "running"
        self.removed: RemovedWeights = {}
        self.data_undo = DataUndo()
        self.best_scores: Metrics | None = None
        self.findings: list[Finding] = []
        """The findings of the last examination."""
        self.start_notices: list[str] = []
        """Where its first weights came from."""
        self.warn: ProgressCallback = ignore_progress
        """Is called when the folder can no longer be written."""
        self._examiner = Examiner(
            start.position.step if start else 0,
            lambda: self._score_best(self.setup.data.validation, self.heads(self.loop.best)),
        )
        self.loop = setup.loop(start, self._log)
        self.folder = folder()  # Only now, so that a run that cannot start leaves nothing behind.
        self.writer = CheckpointWriter(self.folder, self.loop, lambda warning: self.warn(warning))
        self._decided: Graph | None = None
        self._is_untouched = False
        """Whether it has been reopened and nothing has been done with it, so that its folder stays as it was."""
        self._slice = 1

    @property
    def graph(self) -> Graph:
        """The graph in training, with any threshold or positive class that `decide` has set."""
        return self._decided or self.setup.graph

    @property
    def notices(self) -> list[str]:
        """The warnings about the data and the graph, and where the first weights came from."""
        return [*self.setup.notices, *self.start_notices]

    @property
    def validations(self) -> int:
        """About how many there have been to pick the best weights from."""
        if self.loop.members:  # They have picked their weights on rows of their own.
            return 1
        every = self.loop.recipe.validate_every
        return self.loop.store.position.epoch + (self.loop.step // every if every else 0)

    @property
    def is_bare_branch(self) -> bool:
        """Whether it is a branch that nothing has been done with."""
        record, position = self.folder.record, self.loop.store.position
        return record.get("parent", {}).get("step") == position.step and not position.edits and "name" not in record

    def restore_history(self) -> None:
        """Restore the best weights, time and loss trend of a run that goes on in its old folder."""
        loop, folder, self._is_untouched = self.loop, self.folder, True
        if folder.record.get("state") not in ("finished", "stopped", "diverged"):
            self._touch()
        with suppress(GradwireError):
            file = checkpoints.best_before(folder, loop.store.position)
            best = read_model(file).state
            if best.position.step <= loop.step:
                loop.adopt_best(best)
                self.writer.saved_best = best if file == folder.checkpoint("best") else None
                self.best_scores = folder.record.get("validation")
        history = self.history()
        loop.seconds = folder.record.get("seconds", 0.0)
        self.writer.edit_steps = {step for step, _ in history.marks}
        self._examiner.trend, self._examiner.since = LossTrend.of(history), max(self.writer.edit_steps, default=0)

    def move_to(self, folder: RunFolder) -> None:
        """Go on in the folder to which the run has been moved or copied."""
        self.folder = self.writer.folder = folder

    def history(self) -> History:
        """Read the run's curves up to the present step."""
        history = self.folder.history()
        history.cut(self.loop.step)
        return history

    def _touch(self) -> None:
        """Before a reopened run first writes, drop its ending and what came after its state."""
        if self._is_untouched:
            self._is_untouched = False
            self.folder.note_resumed(self.loop.step, self.loop.store.position.edits)
            self.writer.drop_after(self.loop.step)
            self.folder.update({"state": "running"} | dict.fromkeys(_ENDINGS))

    def _log(self, event: Event) -> None:
        self._touch()
        if not isinstance(event, Diverged):
            with self.writer.tolerating_disk_errors():
                self.folder.append("metrics", line_of(event))
        if isinstance(event, Stepped):
            self._examiner.trend.train(event.losses)
        elif isinstance(event, Validated):
            self._examiner.trend.validate(event.step, event.metrics["loss"])
            self.best_scores = event.metrics if event.best else self.best_scores
        self._sink(event)

    def advance(self, max_steps: int | None = None) -> None:
        """Train for a few hundredths of a second, and for `max_steps` steps at most."""
        began, before = time.monotonic(), self.loop.step
        self.loop.advance(min(self._slice, max_steps or self._slice))
        pace = (self.loop.step - before) / max(time.monotonic() - began, 1e-4)
        self._slice = max(1, min(4 * self._slice, int(pace * _SLICE_SECONDS)))
        if self.writer.is_due and not self.loop.finished:
            self.save_checkpoints()

    def edit(
        self,
        graph: Graph,
        marks: tuple[Marks, Marks] | None = None,
        origins: Mapping[str, WeightOrigin] | None = None,
        on_progress: ProgressCallback = ignore_progress,
        logged: Line | None = None,
    ) -> str:
        """Go on with another graph, and say what changed. If that is refused, the run goes on as it was.

        The nodes' `marks` before and after settle which weights go where, unless the `origins` are given.
        After early stopping even the same graph is an edit, which lets the run go on.

        In a replay, `logged` is the edit's line. After one of format 1, weights keep their places instead of following
        names, and the schedule does not begin anew.
        """
        old = self.setup
        edit = LiveEdit(old, self.loop, self.removed, self.data_undo, graph, marks, origins, on_progress, logged)
        if edit.is_empty and not self.loop.stopped_early:
            return ""
        new = edit.new
        if edit.keeps_loop:
            self._touch()
            self.loop.store.position.edits += 1
            self.loop.store.position.waited = 0
            self.loop.reconfigure(new.problem, new.recipe)
        else:
            self._replace_loop(edit, on_progress)
        edit.remember_for_undo()
        loop = self.loop
        if edit.renews_schedule:
            loop.renew_schedule()
        if loop.best and (new.problem.heads != old.problem.heads or new.settings.stages != old.settings.stages):
            loop.adopt_best(loop.best)
        self.setup, self._decided = new, None
        self._examiner.note_edit(loop.step, has_new_loop=not edit.keeps_loop)
        self.writer.note_edit(loop)
        line = edit.log_line(loop.step, self.folder.path)
        with self.writer.tolerating_disk_errors():
            self.folder.append("edits", line)
        return edit.text

    def _replace_loop(self, edit: LiveEdit, on_progress: ProgressCallback) -> None:
        with reporting_progress(on_progress):
            state = edit.transfer_state()
        state.position.edits, state.position.waited = state.position.edits + 1, 0
        old, new = self.loop, edit.new.loop(state, self._log)
        self._touch()
        self.save_checkpoints()
        if self.writer.error:  # The old network's weights would be gone.
            raise GradwireError(f"The edit cannot be applied until a checkpoint has been saved. {self.writer.error}")
        if edit.keeps_best:
            new.best, new.best_merit = old.best, old.best_merit
        else:
            self.writer.retire_best(old)
            self.best_scores = None
        self.loop, self.removed, self._slice = new, edit.removed, 1
        new.seconds = old.seconds
        new.adopt_features(old)

    def decide(self, loss: str, settings: Mapping[str, Any]) -> None:
        """Change a loss's positive class or threshold for the models that are saved, and for nothing else."""
        self._decided = copy_of(self.graph)
        for name, value in settings.items():
            self._decided.apply(SetSetting(loss, name, value))

    def heads(self, weights: Snapshot | None) -> list[Head]:
        """Return each loss's head, with its threshold as now set or as chosen on validation rows for these weights."""
        heads, validation = [], self.setup.data.validation
        for name in self.setup.analysis.losses:
            node = self.graph.nodes[name]
            settings, target = self.graph.registry[node.type].parse(node.settings), self.setup.network.targets.get(name)
            assert isinstance(settings, LossNode)
            head, metric = settings.head(name, target), getattr(settings, "threshold_for", "fixed")
            if metric != "fixed" and isinstance(head, Classification) and head.positive_class is not None:
                ranking = head.ranking(Outcome.of(name, self.loop.results(validation, weights)))
                if ranking:
                    head = replace(head, threshold=ranking.best_threshold(metric) or head.threshold)
            heads.append(head)
        return heads

    def model(self, *, best: bool) -> TrainedModel:
        """Make a model of the weights that were `best` on validation, or else of the present ones."""
        state = self.loop.best if best and self.loop.best else self.loop.store.snapshot(optimizer=False)
        graph = copy_of(self.graph)
        for head in self.heads(state):
            is_chosen = chooses_threshold(graph.nodes[head.name].settings)
            if is_chosen and isinstance(head, Classification):
                graph.apply(SetSetting(head.name, "threshold", head.threshold))
        model = self.setup.model(Snapshot(state.weights, position=state.position), graph)
        return replace(model, members_chose=self.loop.members is not None)

    def save_checkpoints(self) -> None:
        """Write the checkpoints now. A failure does not raise, and shows as the writer's `error`."""
        if not self._is_untouched:
            self.writer.write(self.setup, self.loop, lambda: self.model(best=True), self.best_scores)

    def examine(self, best: Metrics | None = None) -> LayerStats:
        """Renew the findings. `best` are the best weights' scores with the baseline's, if they are at hand."""
        stats = self._examiner.layer_stats(self.setup, self.loop)
        if not self.loop.diverged:
            self.findings = self._examiner.network_findings(self.setup, stats)
            if self.best_scores:
                self.findings += self._examiner.score_findings(self.setup, self.loop, best)
        return stats

    def _score_best(self, samples: Samples, heads: list[Head]) -> Metrics:
        """Score the best weights on these samples, with the baseline and the headline's interval."""
        loop = self.loop
        scores = score_samples(lambda part: loop.results(part, loop.best), samples, heads, self.setup.network.main_head)
        if samples is self.setup.data.validation or chose_the_weights(samples, self.setup.data.history):
            return as_best_of(scores, self.validations)
        return scores

    def _locate_fault(self, end: Diverged) -> None:
        loop, saved = self.loop, self.writer.last_state
        start = saved if loop.step <= saved.position.step < end.step - 2 else loop.last_good
        fault = locate_fault(loop.problem, loop.recipe, self.setup.backend, start, end.step)
        self.findings = [divergence_finding(self.setup, end, fault)]

    def _is_still_improving(self, best: Metrics) -> bool:
        """Judge the last stage since the last edit. Stages in turn pull against each other, so no loss tells."""
        if self.loop.stopped_early or self.loop.recipe.in_turn:
            return False
        stage_starts = [step for _, step in stages.planned_ends(self.loop, self.setup.stage_ends)]
        return is_still_improving(self.history(), max([self._examiner.since, *stage_starts]), best)

    def close(self) -> TrainResult:
        """End the run where it is, keep its checkpoints, and score its best weights.

        If the checkpoints cannot be written, the result says so as `unsaved`, and has the folder `rescued` if any.
        """
        loop, network, data = self.loop, self.setup.network, self.setup.data
        if loop.diverged:
            self.state = "diverged"
        else:
            self.state = "finished" if loop.finished else "stopped"
        saved, self.warn = self.writer.last_state, ignore_progress
        self.save_checkpoints()
        self.writer.last_state = saved
        unsaved = {}
        # Without its last checkpoint the record stays as it is, and the run can be resumed as after a kill.
        if self.writer.error:
            last = self.setup.model(loop.store.snapshot())
            unsaved = self.writer.rescue({"best": self.model(best=True), "last": last})
        recording = not self._is_untouched and not unsaved
        if recording:
            with self.writer.tolerating_disk_errors():
                self.writer.drop_after(loop.step)
                if self.state != "finished":  # Killed while it is scored, it must be left to finish.
                    self.folder.update({"state": self.state})
        heads, main = self.heads(loop.best), network.main_head
        result: dict[str, Any] = {
            "state": self.state,
            "steps": loop.step,
            "seconds": loop.seconds,
            "best_step": loop.best.position.step if loop.best else loop.step,
            "validation": self._score_best(data.validation, heads),
        }
        if self.state == "finished" and loop.store.position.epoch < loop.recipe.epochs:
            result["stopped_early"] = True
        if data.test and self.state == "finished":
            result["test"] = self._score_best(data.test, heads)
        task = next((head for head in heads if head.name == main and isinstance(head, Task)), None)
        if task and (decision := task.decision(names_of(network.targets[task.name]))):
            result["decision"] = decision
        if loop.diverged:
            self._locate_fault(loop.diverged)
        else:
            self.examine(result["validation"])
        if self.state == "finished" and self._is_still_improving(result["validation"]):
            result |= {"still_improving": True, "resume_settings": settings_to_go_on(loop.recipe)}
        result["findings"] = [finding.as_data() for finding in self.findings]
        if recording:
            with self.writer.tolerating_disk_errors():
                self.folder.update(result)
        elif self._is_untouched and self.folder.state == "diverged":
            result |= {key: self.folder.record.get(key, result[key]) for key in ("state", "findings")}
        self.folder.release()
        about = {
            "run": str(self.folder.path),
            "device": self.setup.backend.name,
            "device_note": self.setup.backend.note,
        }
        if "start_from" in self.folder.record:
            about["start_from"] = self.folder.record["start_from"]
        return cast(TrainResult, about | result | unsaved | {"notices": self.notices})

    def divergence(self) -> str:
        """Explain why a run that has been closed diverged, and what to do."""
        (finding,) = self.findings
        return f"{finding.message} {finding.remedy}"
