"""Using a run or a model that is stored on disk: without writing to it, and whether or not its data is still there."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from ...engine.errors import GradwireError
from ...engine.metrics.scores import Scores
from ...engine.training import Snapshot
from ...nodes.data import PreparedData, Source
from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph, SetSetting
from ...nodes.lowering import analyze_fitted, assemble, source_of
from ...nodes.runtime.progress import Cancelled
from ...nodes.runtime.tasks.classes import chooses_threshold
from ..authoring.graph_diff import thresholds_chosen_since
from ..authoring.graphs import copy_of
from ..inspection.placeholder import is_placeholder, placeholder_data
from ..models.loading import read_model
from ..models.model_file import TrainedModel, validations_of
from ..models.weights.priors import prior_of
from ..runs.data_match import model_data, run_data
from ..runs.diagnostics.loss_trend import LossTrend
from ..runs.history import History
from ..runs.relinking import candidate_moves, relinked
from ..runs.result import StoredResult
from ..runs.run import Run
from ..runs.run_folder import RunFolder
from ..runs.training_setup import TrainingSetup, ignore_progress
from ..runs.versions import versions


def is_opened_model(folder: RunFolder) -> bool:
    """Return whether a run only holds the weights of a model whose graph was saved, and has not trained."""
    return "opened" in folder.record and not folder.record.get("steps")


@dataclass(frozen=True)
class StoredWeights:
    """The weights and curves that have been read from a run's folder, or from a model's file."""

    source: Path
    folder: RunFolder | None
    """None for a model's file."""
    best: TrainedModel
    last: TrainedModel
    history: History
    state: str
    """The run's, when it was read."""
    opened: str
    """The name of the model's file, if no step has been trained here since it was opened."""
    validations: int = 0
    """Of a model's file, about how many its weights were picked from."""

    @classmethod
    def read(cls, source: Path) -> StoredWeights:
        """Read a run's folder, a model or a bundle. Of a run, one sound checkpoint is enough."""
        if not source.is_dir():
            model = read_model(source)
            bare = replace(model, state=Snapshot(model.weights))
            return cls(source, None, bare, bare, History(), "finished", source.name, validations_of(model))
        folder, models = RunFolder(source), []
        for file in dict.fromkeys([folder.best_checkpoint(), folder.checkpoint("last")]):
            with suppress(GradwireError):
                models.append(read_model(file))
        best = models[0] if models else read_model(folder.best_checkpoint())
        last = models[-1] if models else best
        if _layout(best) != _layout(last):  # Another process edited the run between the two reads.
            best = last
        opened = str(folder.record["opened"]) if is_opened_model(folder) else ""
        return cls(source, folder, best, last, folder.history(), folder.state, opened)

    @property
    def model_file(self) -> Path | None:
        """The file with the weights, if they are an opened model's."""
        if not self.opened:
            return None
        return self.folder.checkpoint("last") if self.folder else self.source

    def find_data(self, hint: Graph) -> tuple[Graph, PreparedData] | None:
        """Look for the training data where it was, and then where `hint` reads. Returns the graph that leads to it."""
        own = self.last.graph
        for moves in candidate_moves(own, None, [hint]):
            graph = relinked(own, moves)
            try:
                data = self._own_data(source_of(graph))
            except Cancelled:
                raise
            except (GradwireError, MemoryError):
                continue
            if data:
                return graph, data
        return None

    def _own_data(self, source: Source) -> PreparedData | None:
        """Read a source with the weights' own preprocessing and split, if it is the data that they were trained on."""
        if self.folder is None or (fingerprint := self.folder.fingerprint()) is None:
            return model_data(source, self.last)
        precision = TrainingSettings.parse(self.last.graph.training).precision
        return run_data(source, precision, prior_of(self.last, "same"), fingerprint)


def _layout(model: TrainedModel) -> object:
    return model.schema.fields, {name: values.shape for name, values in model.weights.items()}


def _with_thresholds_of(graph: Graph, best: Graph) -> Graph:
    """Fix each threshold that was chosen on the validation rows, since those may be gone."""
    fixed = copy_of(graph)
    for name, node in best.nodes.items():
        if name in fixed.nodes and chooses_threshold(node.settings):
            fixed.apply(SetSetting(name, "threshold_for", "fixed"))
            fixed.apply(SetSetting(name, "threshold", node.settings.get("threshold", 0.5)))
    return fixed


class StoredRun(Run):
    """A run as it was left, for the views, predicting and saving. It never trains, and does not hold its folder."""

    def __init__(
        self, stored: StoredWeights, found: tuple[Graph, PreparedData] | None, device: str, threads: int | None
    ) -> None:
        self.stored, schema = stored, stored.last.schema
        self.own_graph, data = found or (stored.last.graph, None)
        """With the present place of its data."""
        if data is None:
            analysis = analyze_fitted(self.own_graph, schema, training=True)
            data = placeholder_data(schema, assemble(analysis).graph, analysis.training.precision)
        setup = TrainingSetup.of(_with_thresholds_of(self.own_graph, stored.best.graph), device, threads, data=data)
        folder = stored.folder or RunFolder(stored.source, {"state": stored.state})
        super().__init__(setup, lambda: folder, stored.last.state, ignore_progress)
        self._is_untouched = True
        self.state = "finished" if stored.state == "finished" or stored.opened else "stopped"
        self.loop.best = stored.best.state
        self.best_scores = folder.record.get("validation")
        self._examiner.trend = LossTrend.of(stored.history)

    @property
    def has_data(self) -> bool:
        """Whether the training data was found. If not, the views get a placeholder."""
        return not is_placeholder(self.setup.data)

    @property
    def validations(self) -> int:
        return self.stored.validations or super().validations

    def history(self) -> History:
        return self.stored.history

    def adopt_thresholds(self, canvas: Graph) -> None:
        """Apply the thresholds and positive classes that the user has chosen since the run ended."""
        for address, value in thresholds_chosen_since(canvas, self.graph).items():
            loss, _, name = address.rpartition(".")
            self.decide(loss, {name: value})

    def model(self, *, best: bool) -> TrainedModel:
        stored = self.stored.best if best else self.stored.last
        if self._decided:
            graph = super().model(best=best).graph
        else:
            graph = copy_of(self.own_graph)
            for loss in self.setup.analysis.losses:
                if "threshold" in (settings := self.graph.nodes[loss].settings):
                    graph.apply(SetSetting(loss, "threshold", settings["threshold"]))
        return replace(stored, graph=graph, state=Snapshot(stored.weights, position=stored.state.position))

    def result(self) -> StoredResult:
        """Return the scores that the run recorded. A model has none, and is scored on its validation rows if found."""
        record, best = self.folder.record, self.stored.best.state
        result: StoredResult = {
            "state": self.stored.state,
            "steps": record.get("steps", 0),
            "best_step": best.position.step,
            "validation": record.get("validation"),
        }
        if "test" in record:
            result["test"] = record["test"]
        if "stopped_early" in record:
            result["stopped_early"] = record["stopped_early"]
        if record.get("still_improving"):
            result["still_improving"], result["resume_settings"] = True, record.get("resume_settings", {})
        if self.stored.opened and self.has_data:
            result["validation"] = cast(Scores, self._score_best(self.setup.data.validation, self.heads(best)))
        return result

    def keep_as_run(self, parent: Path) -> None:
        """Store an opened model among a graph's runs, so that its weights come back with that graph."""
        model = self.model(best=True)
        record = {"state": "stopped", "steps": 0, "opened": self.stored.opened, "fitted": True, "versions": versions()}
        record |= {"parameters": self.setup.analysis.parameters, "headline": self.loop.problem.headline}
        if self.has_data:
            record |= {"data": self.setup.data.fingerprint, "validation": self.result()["validation"]}
        folder = RunFolder.create(parent, model.graph, record)
        try:
            for name in ("start", "last"):
                model.save(folder.checkpoint(name))
        except GradwireError:
            folder.abandon()
            raise
        folder.release()
        self.move_to(folder)

    def move_to(self, folder: RunFolder) -> None:
        super().move_to(folder)
        self.stored = replace(self.stored, source=folder.path, folder=folder)
