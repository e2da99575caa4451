"""Working out what an edit of the graph means for a run that is under way. `Run.edit` then applies it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from ...engine.training import Snapshot, TrainingLoop
from ...nodes.document import Graph, graph_to_data
from ...nodes.lowering import source_of
from ..authoring.graph_diff import changes, summary
from ..authoring.graphs import has_ensemble
from ..data_paths.folder_names import paths_in, without_folders
from ..models.weights.remapping import remap_weights
from . import stages
from .data_match import data_of_format_1_edit
from .data_undo import DataUndo
from .history import Line
from .run_folder import RUN_FORMAT
from .training_setup import ProgressCallback, TrainingSetup
from .weight_transfer import Marks, RemovedWeights, WeightOrigin, WeightTransfer, origins_of, plain_marks, with_sources


class LiveEdit:
    """The step from the setup `old`, which `loop` trains, to that of another graph. Making it changes nothing.

    `removed` and `data_undo` hold what earlier edits took away. The other arguments are those of `Run.edit`.
    """

    def __init__(
        self,
        old: TrainingSetup,
        loop: TrainingLoop,
        removed: RemovedWeights,
        data_undo: DataUndo,
        graph: Graph,
        marks: tuple[Marks, Marks] | None,
        origins: Mapping[str, WeightOrigin] | None,
        on_progress: ProgressCallback,
        logged: Line | None,
    ) -> None:
        self._old, self._loop, self._data_undo = old, loop, data_undo
        self._source, self._old_prior = source_of(graph), old.prior()
        self._prior = self._old_prior
        # A run that was resumed had forgotten its earlier edits, so its replay must not go back to them.
        if not logged or logged.get("undoes"):
            self._prior = data_undo.prior_for(self._source, self._old_prior, loop.step)
        self._is_format_1, data = logged is not None and logged.get("format", 1) == 1, None
        if logged and self._is_format_1:
            data = data_of_format_1_edit(graph, old, logged.get("data", old.data.fingerprint))
        device = "auto" if old.backend.note else old.backend.name
        new = TrainingSetup.of(graph, device, old.backend.threads, self._prior, on_progress, old, data)
        ends = stages.finished_ends(loop, old.stage_ends, old.settings.recipe(), new.settings.recipe())
        self.new = new = replace(new, stage_ends=ends)

        before, after = marks or (plain_marks(old.learning), plain_marks(new.learning))
        self._marks, after = with_sources(before, old.learning), with_sources(after, new.learning)
        if origins is None:
            origins = origins_of(old.learning, new.learning, self._marks, after, removed)
        self._origins = origins
        self.removed = dict(removed)
        """What edits have taken away. `transfer_state` adds this one's."""
        self._schema = old.data.schema if self._is_format_1 else new.data.schema
        self._remapped: tuple[Snapshot, Snapshot] | None = None

        paths = [*paths_in(old.graph), *paths_in(graph)]  # The curves show each edit, and may be handed on.
        self._changes = [replace(one, text=without_folders(one.text, paths)) for one in changes(old.graph, graph)]
        self.keeps_best = not origins and new.predicts_as(old)
        """Whether the best weights so far, and their scores, still hold."""
        self.keeps_loop = self.keeps_best and new.steps_as(old)
        """Whether the loop can go on with other settings, and need not be built anew."""
        self.is_empty = self.keeps_loop and not self._changes
        self.renews_schedule = not self._is_format_1 and (loop.finished or new.data.fingerprint != old.data.fingerprint)
        self.text = "resumed after early stopping" if self.is_empty else summary(self._changes) or "new weights"

    def transfer_state(self) -> Snapshot:
        """Return the loop's weights and optimiser state, fitted to the new graph and data."""
        old, snapshot = self._old, self._loop.store.snapshot()
        if self._loop.best and not self.keeps_best and has_ensemble(old.graph):
            # Members train on far past their best weights, which the edit is about to put aside.
            snapshot = replace(snapshot, weights=self._loop.best.weights)
        former = {} if self._prior is self._old_prior else self._data_undo.weights_for(self._source)
        remapped = remap_weights(old.graph, old.data.schema, self._schema, snapshot, former)
        self._remapped, counts = (snapshot, remapped.state), self._loop.stepper.counts()
        return WeightTransfer(old, self.new, remapped, counts, self._marks, self._origins, self.removed).result

    def remember_for_undo(self) -> None:
        """Note what undoing this edit of the data would need, once the run has taken it."""
        if self._remapped:
            before, after = self._remapped
            self._data_undo.note_weights(self._old_prior, self._schema, before.weights, after.weights)
        self._data_undo.note_edit(self._loop.step, self._prior.history, self._source)

    def log_line(self, step: int, folder: Path) -> Line:
        """Describe the edit for `edits.jsonl` in a run's folder, from which it can be replayed."""
        line = {
            "format": 1 if self._is_format_1 else RUN_FORMAT,
            "step": step,
            "said": self.text,
            "set": {change.address: change.value for change in self._changes if change.address},
            "data": self.new.data.fingerprint,
            "origins": {path: asdict(origin) for path, origin in self._origins.items()},
            "graph": graph_to_data(self.new.graph, folder.resolve()),
        }
        if self._prior is not self._old_prior:
            line["undoes"] = True
        if self.new.stage_ends:
            line["stage_ends"] = self.new.stage_ends
        return line
