"""One run of a graph: the engine's loop with its data, device and folder. The command line and the worker drive it."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from ...engine.backends import open_backend
from ...engine.errors import GradwireError
from ...engine.training import Event, Head, Outcome, Snapshot, Stepped, Task, TrainingLoop, Validated, score
from ...nodes import home
from ...nodes.data import prepare
from ...nodes.data.progress import listening
from ...nodes.declaration import LossNode, TrainingSettings
from ...nodes.document import Graph, SetSetting
from ...nodes.lowering import analyze_fitted, assemble, source_of
from .checking import memory_bytes, too_large
from .diagnosis import versions
from .evaluation import Evaluation, decision_of, names_of
from .graphs import copy_of
from .models import Model
from .run_folder import RunFolder

State = Literal["running", "finished", "stopped", "diverged"]

_CHECKPOINT_SECONDS = 30
_SLICE_SECONDS = 0.025


class Run:
    """`graph` becomes the run's own. `tell` hears what is being prepared, and `sink` the loop's events."""

    def __init__(
        self,
        graph: Graph,
        parent_folder: Path,
        *,
        device: str = "auto",
        threads: int | None = None,
        start: Model | None = None,
        sink: Callable[[Event], None] = lambda event: None,
        tell: Callable[[str], None] = lambda stage: None,
    ) -> None:
        self.graph = graph
        self.state: State = "running"
        self._sink = sink
        source = source_of(graph)
        if start:
            start._analyze(graph)
        self.settings = settings = TrainingSettings.parse(graph.training)
        self.backend = open_backend(device, settings.precision, threads, home.kernel_cache())

        tell("Reading the data")
        with listening(lambda stage, share: tell(f"{stage}, {share:.0%}" if share else stage)):
            self.data = prepare(source, settings.precision, start._schema if start else None)
        learning, self.analysis = (analyze_fitted(graph, self.data.schema, training=mode) for mode in (True, False))
        self.notices = [*self.data.notices, *map(str, learning.problems)]
        if self.backend.name != "cuda" and (reason := too_large(memory_bytes(learning, len(self.data.train)))):
            raise GradwireError(reason)

        tell("Preparing kernels (slow the first time)")
        self.network = network = assemble(self.analysis)
        task = Task(
            assemble(learning).graph,
            network.graph,
            network.heads,
            network.main_head,
            self.data.train,
            self.data.validation,
            self._classes() if settings.sampling == "balanced" else None,
            self.data.train.expect,
        )
        self.loop = TrainingLoop(
            task, settings.recipe(), self.backend, self._log, Snapshot(start.weights) if start else None
        )

        record = {
            "state": self.state,
            "device": self.backend.name,
            "threads": self.backend.threads,
            "seed": settings.seed,
        }
        self.folder = RunFolder(parent_folder, graph, record | {"data": self.data.fingerprint, "versions": versions()})
        if start:
            start.save(self.folder.checkpoint("start"))
            self.loop.validate()  # Going on may only make it worse, and then these weights stay the best.
        self._checkpointed = time.monotonic()
        self._slice = 1

    def _classes(self) -> NDArray[Any] | None:
        found = (self.data.train.classes(target.port) for target in self.data.schema.targets)
        return next((classes for classes in found if classes is not None), None)

    def _log(self, event: Event) -> None:
        if isinstance(event, Stepped):
            self.folder.append(
                "metrics",
                {"step": event.step, "losses": [float(f"{loss:.7g}") for loss in event.losses.tolist()]},
            )
        elif isinstance(event, Validated):
            self.folder.append("metrics", {"step": event.step, "validation": event.metrics})
        self._sink(event)

    def advance(self, most: int | None = None) -> None:
        """Train for a few hundredths of a second, and for `most` steps at most."""
        began, before = time.monotonic(), self.loop.step
        self.loop.advance(min(self._slice, most or self._slice))
        now = time.monotonic()
        pace = (self.loop.step - before) / max(now - began, 1e-4)
        self._slice = max(1, min(4 * self._slice, int(pace * _SLICE_SECONDS)))
        if now - self._checkpointed > _CHECKPOINT_SECONDS:
            self._write_checkpoints()

    def set_learning_rate(self, rate: float) -> None:
        self.loop.retune(self.loop.task, replace(self.loop.recipe, learning_rate=rate))
        self.graph.apply(SetSetting(None, "learning_rate", rate))
        self.folder.append("edits", {"step": self.loop.step, "set": {"training.learning_rate": rate}})

    def set_decision(self, loss: str, settings: Mapping[str, Any]) -> None:
        """Change a loss's positive class or threshold. Training, and which weights count as best, go on as before."""
        for name, value in settings.items():
            self.graph.apply(SetSetting(loss, name, value))
        self.folder.append(
            "edits", {"step": self.loop.step, "set": {f"{loss}.{name}": value for name, value in settings.items()}}
        )

    def heads(self, weights: Snapshot | None) -> list[Head]:
        """With their thresholds as now set, or as chosen on the validation rows for these weights."""
        heads = []
        for name in self.analysis.losses:
            node = self.graph.nodes[name]
            settings, target = self.graph.registry[node.type].parse(node.settings), self.network.targets.get(name)
            assert isinstance(settings, LossNode)
            head, metric = settings.scoring(name, target), getattr(settings, "threshold_for", "fixed")
            if target and metric != "fixed" and len(head.shares) == 2:
                outcome = Outcome.of(head, self.loop.results(self.data.validation, weights))
                ranking = Evaluation(outcome, target, self.data.validation).ranking()
                head = replace(head, threshold=ranking.best_threshold(metric) or head.threshold) if ranking else head
            heads.append(head)
        return heads

    def model(self, *, best: bool) -> Model:
        """With the weights that were best on validation, or the present ones. Before a validation they are the same."""
        state = self.loop.best if best and self.loop.best else self.loop.store.snapshot(optimizer=False)
        graph = copy_of(self.graph)
        for head in self.heads(state):
            if graph.nodes[head.name].settings.get("threshold_for", "fixed") != "fixed":
                graph.apply(SetSetting(head.name, "threshold", head.threshold))
        return Model(graph, self.data.schema, Snapshot(state.weights, position=state.position))

    def _write_checkpoints(self) -> None:
        present = self.loop.store.snapshot()
        if present.finite():
            Model(self.graph, self.data.schema, present).save(self.folder.checkpoint("last"))
        if self.loop.best:
            self.model(best=True).save(self.folder.checkpoint("best"))
        self.folder.update({"steps": self.loop.step})
        self._checkpointed = time.monotonic()

    def close(self) -> dict[str, Any]:
        """End the run where it is, keep its checkpoints, and score its best weights."""
        loop = self.loop
        self.state = "diverged" if loop.diverged else "finished" if loop.finished else "stopped"
        self._write_checkpoints()
        heads, main = self.heads(loop.best), self.network.main_head
        result: dict[str, Any] = {
            "state": self.state,
            "steps": loop.step,
            "seconds": loop.seconds,
            "best_step": loop.best.position.step if loop.best else loop.step,
            "validation": score(loop.results(self.data.validation, loop.best), heads, main),
        }
        if self.data.test and self.state == "finished":
            result["test"] = score(loop.results(self.data.test, loop.best), heads, main)
        for head in (head for head in heads if head.name == main and head.scored):
            result |= decision_of(head, names_of(self.network.targets[head.name]))
        self.folder.update(result)
        about = {"run": str(self.folder.path), "device": self.backend.name, "device_note": self.backend.note}
        return about | result | {"notices": self.notices}

    def divergence(self) -> str:
        assert self.loop.diverged is not None
        return (
            f"Training diverged at step {self.loop.diverged.step:,}: its numbers are no longer finite. "
            f"Lower the learning rate from {self.graph.training.get('learning_rate', self.settings.learning_rate):g}. "
            f"The last good weights, of step {self.loop.diverged.kept_step:,}, are kept."
        )
