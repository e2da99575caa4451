"""One run: the engine's loop with its rig and its folder. The command line and the worker drive it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from typing import Any, Literal

from ...engine.errors import GradwireError
from ...engine.heads import Head
from ...engine.metrics.table import Metrics
from ...engine.training import Diverged, Event, Outcome, Snapshot, Stepped, Validated, locate_fault
from ...nodes.declaration import LossNode
from ...nodes.document import Graph, SetSetting, graph_to_data
from ...nodes.lowering import source_of
from ...nodes.runtime.samples import Samples
from ...nodes.storage.atomic import put_in_place
from ...nodes.storage.files import writing
from ..authoring.graph_diff import changes, summary
from ..authoring.graphs import copy_of
from ..evaluation.error_analysis import Evaluation, decision_of, names_of
from ..models.folder_names import paths_in, without_folders
from ..models.model_file import TrainedModel, read_model
from ..models.weights.remapping import follow_names
from . import checkpoints, stages
from .data_match import data_of_format_1_edit
from .data_undo import DataUndo
from .diagnostics.device import device_findings
from .diagnostics.findings import Finding
from .diagnostics.layer_stats import LayerStats, LayerStatsCollector
from .diagnostics.layers import layer_findings
from .diagnostics.loss_trend import LossTrend
from .diagnostics.outputs import output_findings
from .diagnostics.scores import diverged, score_findings
from .history import History, Line, line_of
from .rescue import rescue
from .run_folder import RUN_FORMAT, RunFolder
from .scoring import as_best_of, assess, chose_the_weights
from .training_setup import ProgressCallback, TrainingSetup, ignore_progress, reporting_progress
from .weight_transfer import Marks, RemovedWeights, WeightOrigin, WeightTransfer, origins_of, plain_marks, with_sources

State = Literal["running", "finished", "stopped", "diverged"]
Sink = Callable[[Event], None]

_CHECKPOINT_SECONDS = (0.4, 30)
_CHECKPOINT_SHARE = 0.015
"""Of the time, within those limits on the gap."""
_SLICE_SECONDS = 0.025
_FAIR_STEPS = 3000
"""After so many steps, or half of its run, a network should have beaten the baseline."""
_ENDINGS = ("test", "findings", "reason", "decision", "stopped_early", "replaced")
"""What a record holds only while its run is over."""


class Run:
    """It goes on from the state `start`, if there is one. `sink` hears the loop's events."""

    def __init__(
        self, setup: TrainingSetup, folder: Callable[[], RunFolder], start: Snapshot | None, sink: Sink
    ) -> None:
        self.setup, self._sink = setup, sink
        self.state: State = "running"
        self.removed: RemovedWeights = {}
        self.data_undo = DataUndo()
        self.trend = LossTrend()
        self.best_scores: Metrics | None = None
        self.findings: list[Finding] = []
        """As of the last examination."""
        self.start_notices: list[str] = []
        """Where its first weights came from."""
        self.unwritable = ""
        """Why its folder has not taken the latest checkpoint or line, if so."""
        self.warn: ProgressCallback = ignore_progress
        """Hears when that begins."""
        self._stats_collector: LayerStatsCollector | None = None
        self._assessed: tuple[Snapshot | None, Metrics] | None = None
        """The best weights at an earlier examination, and their scores beside the baseline's."""
        self._last_edit = start.position.step if start else 0
        self.loop = setup.loop(start, self._log)
        self.folder = folder()  # Only now, so that a run that cannot start leaves nothing behind.
        self._decided: Graph | None = None
        self._edited_at: set[int] = set()
        self._looking = False
        """Whether it has been reopened and nothing has been done with it, so that its folder stays as it was."""
        self._slice = 1
        self._began = time.monotonic()
        self._checkpoint_due = self._began + _CHECKPOINT_SECONDS[0]
        self._kept, self._kept_best = self.loop.last_good, self.loop.best

    @property
    def graph(self) -> Graph:
        return self._decided or self.setup.graph

    @property
    def notices(self) -> list[str]:
        return [*self.setup.notices, *self.start_notices]

    @property
    def validations(self) -> int:
        """About how many there have been to pick the best weights from."""
        every = self.loop.recipe.validate_every
        return self.loop.store.position.epoch + (self.loop.step // every if every else 0)

    @property
    def is_bare_branch(self) -> bool:
        """Whether it is a branch that nothing has been done with."""
        record, position = self.folder.record, self.loop.store.position
        return record.get("parent", {}).get("step") == position.step and not position.edits and "name" not in record

    def take_up_past(self) -> None:
        """For a run that goes on in its old folder: remember what led to its state."""
        loop, folder, self._looking = self.loop, self.folder, True
        if folder.record.get("state") not in ("finished", "stopped", "diverged"):
            self._go_on()
        with suppress(GradwireError):
            best = read_model(file := checkpoints.best_before(folder, loop.store.position)).state
            if best.position.step <= loop.step:
                loop.adopt_best(best)
                self._kept_best = best if file == folder.checkpoint("best") else None
                self.best_scores = folder.record.get("validation")
        history = self.history()
        loop.seconds, self._edited_at = folder.record.get("seconds", 0.0), {step for step, _ in history.marks}
        self.trend = LossTrend.of(history)
        self._last_edit = max(self._edited_at, default=0)

    def history(self) -> History:
        """Up to the present step."""
        history = self.folder.history()
        history.cut(self.loop.step)
        return history

    def _go_on(self) -> None:
        """Before a reopened run first writes, drop its ending and what came after its state."""
        if self._looking:
            self._looking = False
            self.folder.note_resumed(self.loop.step, self.loop.store.position.edits)
            checkpoints.drop_after(self.folder, self.loop.step)
            self.folder.update({"state": "running"} | dict.fromkeys(_ENDINGS))

    @contextmanager
    def _despite_the_disk(self) -> Iterator[None]:
        """The weights are worth more than their record, so a full disk does not end the run. It may have room later."""
        try:
            yield
        except GradwireError as error:
            is_news, self.unwritable = not self.unwritable, str(error)
            if is_news:
                cause = self.unwritable.rpartition("). ")[0]
                self.warn(f"{f'{cause}).' if cause else error} The run goes on, and tries again at each checkpoint.")

    def _log(self, event: Event) -> None:
        self._go_on()
        if not isinstance(event, Diverged):
            with self._despite_the_disk():
                self.folder.append("metrics", line_of(event))
        if isinstance(event, Stepped):
            self.trend.train(event.losses)
        elif isinstance(event, Validated):
            self.trend.validate(event.step, event.metrics["loss"])
            self.best_scores = event.metrics if event.best else self.best_scores
        self._sink(event)

    def advance(self, most: int | None = None) -> None:
        """Train for a few hundredths of a second, and for `most` steps at most."""
        began, before = time.monotonic(), self.loop.step
        self.loop.advance(min(self._slice, most or self._slice))
        now = time.monotonic()
        pace = (self.loop.step - before) / max(now - began, 1e-4)
        self._slice = max(1, min(4 * self._slice, int(pace * _SLICE_SECONDS)))
        if now > self._checkpoint_due and not self.loop.finished:
            self.keep()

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
        old, loop = self.setup, self.loop
        device = "auto" if old.backend.note else old.backend.name
        source, present = source_of(graph), old.prior()
        # A run that was resumed had forgotten its earlier edits, so its replay must not go back to them.
        prior = present if logged and not logged.get("undoes") else self.data_undo.prior_for(source, present, loop.step)
        is_format_1, data = logged is not None and logged.get("format", 1) == 1, None
        if logged and is_format_1:
            data = data_of_format_1_edit(graph, old, logged.get("data", old.data.fingerprint))
        new = TrainingSetup.of(graph, device, old.backend.threads, prior, on_progress, old, data)
        ends = stages.settled(loop, old.stage_ends, old.settings.recipe(), new.settings.recipe())
        new = replace(new, stage_ends=ends)
        before, after = marks or (plain_marks(old.learning), plain_marks(new.learning))
        before, after = with_sources(before, old.learning), with_sources(after, new.learning)
        origins = origins_of(old.learning, new.learning, before, after, self.removed) if origins is None else origins
        paths = [*paths_in(old.graph), *paths_in(graph)]  # The curves show each edit, and may be handed on.
        found = [replace(change, text=without_folders(change.text, paths)) for change in changes(old.graph, graph)]
        same = not found and not origins and new.steps_as(old)
        if same and not loop.gave_up:
            return ""
        needs_rate = not is_format_1 and (loop.finished or new.data.fingerprint != old.data.fingerprint)
        keeps_best = not origins and new.predicts_as(old)
        if keeps_best and new.steps_as(old):
            self._go_on()
            loop.store.position.edits += 1
            loop.store.position.waited = 0
            loop.retune(new.task, new.recipe)
        else:
            removed = dict(self.removed)
            with reporting_progress(on_progress):
                snapshot = loop.store.snapshot()
                names = old.data.schema if is_format_1 else new.data.schema
                former = {} if prior is present else self.data_undo.weights_for(source)
                followed = follow_names(old.graph, old.data.schema, names, snapshot, former)
                state = WeightTransfer(old, new, followed, loop.stepper.counts(), before, origins, removed).result
            state.position.edits, state.position.waited = state.position.edits + 1, 0
            following = new.loop(state, self._log)
            self._go_on()
            self.keep()
            if self.unwritable:  # The old network's weights would be gone.
                raise GradwireError(f"The edit waits for a checkpoint. {self.unwritable}")
            if keeps_best:
                following.best, following.best_merit = loop.best, loop.best_merit
            else:
                self._retire_best()
            self.loop, self.removed, self._slice, self._stats_collector = following, removed, 1, None
            following.seconds = loop.seconds
            following.adopt_features(loop)
            self.data_undo.note_weights(present, names, snapshot.weights, followed.state.weights)
        self.data_undo.note_edit(loop.step, prior.history, source)
        if needs_rate:
            self.loop.renew_schedule()
        if self.loop.best and (new.task.heads != old.task.heads or new.settings.stages != old.settings.stages):
            self.loop.adopt_best(self.loop.best)
        self.setup, self._kept, self._decided, self.trend = new, self.loop.last_good, None, LossTrend()
        self._edited_at.add(self.loop.step)
        self._last_edit, self._assessed = self.loop.step, None
        line = {
            "format": 1 if is_format_1 else RUN_FORMAT,
            "step": self.loop.step,
            "said": (said := "went on after early stopping" if same else summary(found) or "new weights"),
            "set": {change.address: change.value for change in found if change.address},
            "data": new.data.fingerprint,
            "origins": {path: asdict(origin) for path, origin in origins.items()},
            "graph": graph_to_data(graph, self.folder.path.resolve()),
        }
        if prior is not present:
            line["undoes"] = True
        with self._despite_the_disk():
            self.folder.append("edits", line | ({"stage_ends": ends} if ends else {}))
        self._checkpoint_due = min(self._checkpoint_due, time.monotonic() + 1)
        return said

    def _retire_best(self) -> None:
        """The best weights are for a network that is gone. They stay as a checkpoint while no later ones beat them."""
        if (best := self.loop.best) and (file := self.folder.checkpoint("best")).exists():
            step, merit = best.position.step, list(self.loop.best_merit)
            facts: dict[str, Any] = {"retired_best": {"step": step, "edits": self.loop.store.position.edits}}
            if merit >= self.folder.record.get("earlier_best", {}).get("merit", []):
                facts["earlier_best"] = {"step": step, "merit": merit}
            self.folder.update(facts)
            with writing(file):
                put_in_place(file, self.folder.checkpoint(checkpoints.step_name(step)))
        self.best_scores = None

    def decide(self, loss: str, settings: Mapping[str, Any]) -> None:
        """Change a loss's positive class or threshold for the models that are saved, and for nothing else."""
        self._decided = copy_of(self.graph)
        for name, value in settings.items():
            self._decided.apply(SetSetting(loss, name, value))

    def heads(self, weights: Snapshot | None) -> list[Head]:
        """With their thresholds as now set, or as chosen on the validation rows for these weights."""
        heads, validation = [], self.setup.data.validation
        for name in self.setup.analysis.losses:
            node = self.graph.nodes[name]
            settings, target = self.graph.registry[node.type].parse(node.settings), self.setup.network.targets.get(name)
            assert isinstance(settings, LossNode)
            head, metric = settings.scoring(name, target), getattr(settings, "threshold_for", "fixed")
            if target and metric != "fixed" and len(head.shares) == 2:
                ranking = Evaluation(
                    Outcome.of(head, self.loop.results(validation, weights)), target, validation
                ).ranking()
                head = replace(head, threshold=ranking.best_threshold(metric) or head.threshold) if ranking else head
            heads.append(head)
        return heads

    def model(self, *, best: bool) -> TrainedModel:
        """With the weights that were best on validation, or the present ones. Before a validation they are the same."""
        state = self.loop.best if best and self.loop.best else self.loop.store.snapshot(optimizer=False)
        graph = copy_of(self.graph)
        for head in self.heads(state):
            if graph.nodes[head.name].settings.get("threshold_for", "fixed") != "fixed":
                graph.apply(SetSetting(head.name, "threshold", head.threshold))
        return self.setup.model(Snapshot(state.weights, position=state.position), graph)

    def keep(self) -> None:
        """Write the checkpoints. The best goes first, so that after a kill it is never older than the last knows."""
        if self._looking:
            return
        began = time.monotonic()
        with self._despite_the_disk():
            self._write_checkpoints()
            self.unwritable = ""
        now, (least, most) = time.monotonic(), _CHECKPOINT_SECONDS
        gap = max((now - began) / _CHECKPOINT_SHARE, (now - self._began) / 40)
        self._checkpoint_due = now + min(max(gap, least), most)

    def _write_checkpoints(self) -> None:
        loop, folder = self.loop, self.folder
        folder.write_logs()
        if loop.best and loop.best is not self._kept_best:
            replace(self.model(best=True), state=loop.best).save(folder.checkpoint("best"))
            self._kept_best = loop.best
        if (present := loop.store.snapshot()).finite():
            self._kept = present
            self.setup.model(present).save(folder.checkpoint("last"))
            checkpoints.add(folder, loop.step)
        facts = {"steps": loop.step, "seconds": loop.seconds, "parameters": self.setup.analysis.parameters}
        folder.update(facts | {"headline": loop.task.headline, "validation": self.best_scores})
        kept = [folder.record.get("earlier_best", {}).get("step")]
        checkpoints.thin(folder, self.setup.settings.checkpoint_budget * 1e6, kept, self._edited_at)

    def _rescue(self) -> dict[str, Any]:
        """The weights that the run's folder has not taken go elsewhere."""
        last = self.setup.model(self.loop.store.snapshot())
        place = rescue(self.folder.path, {"best": self.model(best=True), "last": last})
        outcome = f"The best and the last weights are in {place}." if place else "No other place took the weights."
        return {"unsaved": f"The run's folder is not up to date. {self.unwritable} {outcome}"} | (
            {"rescued": str(place)} if place else {}
        )

    def examine(self, best: Metrics | None = None) -> LayerStats:
        """Renew the findings. `best` are the best weights' scores with the baseline's, if they are at hand."""
        setup, loop = self.setup, self.loop
        self._stats_collector = self._stats_collector or LayerStatsCollector(setup, loop.store)
        stats = self._stats_collector.take()
        if loop.diverged:
            return stats
        self.findings = [*device_findings(setup), *output_findings(setup.learning), *layer_findings(setup, stats)]
        if self.best_scores:
            had_time = loop.step - self._last_edit >= min((loop.total_steps - self._last_edit) / 2, _FAIR_STEPS)
            settled = loop.finished or (
                had_time and len(self.trend.recent) > 2 and loop.stage + 1 == len(loop.recipe.stages)
            )
            self.findings += score_findings(setup, self.trend, best or self._beside_baseline(settled), settled)
        return stats

    def _score_best(self, samples: Samples, heads: list[Head]) -> Metrics:
        """Score the best weights on these samples, with the baseline and the headline's interval."""
        loop = self.loop
        scores = assess(lambda part: loop.results(part, loop.best), samples, heads, self.setup.network.main_head)
        if samples is self.setup.data.validation or chose_the_weights(samples, self.setup.data.history):
            return as_best_of(scores, self.validations)
        return scores

    def _beside_baseline(self, settled: bool) -> Metrics:
        """The best weights' validation scores. Until the run has settled only the baseline's matter, which stay."""
        best = self.loop.best
        if self._assessed is None or (settled and self._assessed[0] is not best):
            self._assessed = best, self._score_best(self.setup.data.validation, self.heads(best))
        return self._assessed[1]

    def _locate_fault(self, end: Diverged) -> None:
        loop = self.loop
        start = self._kept if loop.step <= self._kept.position.step < end.step - 2 else loop.last_good
        fault = locate_fault(loop.task, loop.recipe, self.setup.backend, start, end.step)
        self.findings = [diverged(self.setup, end, fault)]

    def close(self) -> dict[str, Any]:
        """End the run where it is, keep its checkpoints, and score its best weights.

        If the checkpoints cannot be written, the result says so as `unsaved`, and has the folder `rescued` if any.
        """
        loop, network, data = self.loop, self.setup.network, self.setup.data
        self.state = "diverged" if loop.diverged else "finished" if loop.finished else "stopped"
        kept, self.warn = self._kept, ignore_progress
        self.keep()
        self._kept = kept
        # Without its last checkpoint the record stays as it is, and the run can be resumed as after a kill.
        unsaved = self._rescue() if self.unwritable else {}
        if recording := not self._looking and not unsaved:
            with self._despite_the_disk():
                checkpoints.drop_after(self.folder, loop.step)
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
        for head in (head for head in heads if head.name == main and head.scored):
            result |= decision_of(head, names_of(network.targets[head.name]))
        if loop.diverged:
            self._locate_fault(loop.diverged)
        else:
            self.examine(result["validation"])
        result["findings"] = [finding.as_data() for finding in self.findings]
        if recording:
            with self._despite_the_disk():
                self.folder.update(result)
        elif self._looking and self.folder.state == "diverged":
            result |= {key: self.folder.record.get(key, result[key]) for key in ("state", "findings")}
        self.folder.release()
        about = {
            "run": str(self.folder.path),
            "device": self.setup.backend.name,
            "device_note": self.setup.backend.note,
        }
        about |= {key: self.folder.record[key] for key in ("start_from",) if key in self.folder.record}
        return about | result | unsaved | {"notices": self.notices}

    def divergence(self) -> str:
        (finding,) = self.findings
        return f"{finding.message} {finding.remedy}"
