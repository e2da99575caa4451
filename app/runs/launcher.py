"""The ways to get a run going: from the start, from a model, where it stopped, or from a checkpoint as a branch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ...engine.backends import probe_gpu, tuned_status
from ...engine.errors import GradwireError
from ...engine.training import Snapshot
from ...nodes.data import PreparedData
from ...nodes.data.preprocessing.extending import has_new_classes
from ...nodes.data.prior import Prior
from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph
from ...nodes.lowering import source_of
from ...nodes.runtime.progress import Cancelled
from ..authoring.graphs import has_ensemble
from ..models.loading import read_model
from ..models.model_file import TrainedModel, first_misfit
from ..models.weights.priors import prior_of
from ..models.weights.remapping import remap_weights
from . import checkpoints
from .checkpoints import Checkpoint
from .data_match import has_other_names, run_data
from .relinking import LostData, Moves, candidate_moves, is_data_gone, is_gone, relinked
from .run import EventCallback, Run
from .run_folder import RunFolder
from .training_setup import ProgressCallback, TrainingSetup, ignore_progress, reporting_progress
from .versions import versions


def weights_for(setup: TrainingSetup, model: TrainedModel) -> Snapshot:
    """Fit a model's weights to the columns, words and classes of a setup's data."""
    weights = remap_weights(model.graph, model.schema, setup.data.schema, Snapshot(model.weights)).state.weights
    if name := first_misfit(setup.learning, weights):
        raise GradwireError(
            f"The model's weights {name} do not fit that change. To change layers, train the graph instead."
        )
    return Snapshot(weights)


def _for_other_data(folder: RunFolder, graph: Graph) -> Path:
    """The checkpoint from which a run goes on if its data has changed. An ensemble's last weights are overfitted."""
    best = folder.checkpoint("best")
    return best if has_ensemble(graph) and best.exists() else checkpoints.latest(folder).file


@dataclass(frozen=True)
class Launcher:
    """Makes runs on one device. `sink` gets their loops' events, and `on_progress` hears what is being prepared."""

    device: str = "auto"
    threads: int | None = None
    sink: EventCallback = ignore_progress
    on_progress: ProgressCallback = ignore_progress
    data: PreparedData | None = None
    """For `begin`, on a machine that has no file of it."""
    given: Graph | None = None
    """For a run that goes on, its graph with the options that the user gave. They may say where its data has moved."""
    hints: Sequence[Graph] = ()
    """Graphs whose data is tried if the run's own is gone or has changed. Only the very same data is taken."""

    def begin(self, graph: Graph, parent: Path, start: TrainedModel | None = None) -> Run:
        """Start a new run, from a model's weights if there is a `start`.

        `graph` becomes the run's own, and its folder is made in `parent`.
        """
        if start:
            self.on_progress("Reading the data")
            with reporting_progress(self.on_progress):
                prior = prior_of(start, "model")
            setup = TrainingSetup.of(graph, self.device, self.threads, prior, self.on_progress)
            return self._new(
                setup,
                parent,
                weights_for(setup, start),
                {},
                may_stay_best=not has_new_classes(prior.schema, setup.data.schema),
            )
        setup = TrainingSetup.of(graph, self.device, self.threads, None, self.on_progress, data=self.data)
        taken = setup.start(self.on_progress)
        more = {"start_from": taken.match.as_data()} if taken.match else {}
        given = Snapshot(taken.completed(setup.learning)) if taken.given else None
        run = self._new(setup, parent, given, more, may_stay_best=not taken.has_new_classes)
        run.start_notices = taken.notices
        return run

    def _new(
        self,
        setup: TrainingSetup,
        parent: Path,
        start: Snapshot | None,
        more: dict[str, Any],
        seconds: float = 0.0,
        *,
        may_stay_best: bool = True,
    ) -> Run:
        """Weights that have yet to learn a class must not stay the best, though no validation row may show it."""
        self.on_progress("Preparing kernels (slow the first time)")
        record = {
            "state": "running",
            "device": setup.backend.name,
            "threads": setup.backend.threads,
            "seed": setup.settings.seed,
            "data": setup.data.fingerprint,
            "versions": versions(),
            "steps": start.position.step if start else 0,
        }
        if setup.stage_ends:
            record["stage_ends"] = setup.stage_ends
        run = Run(setup, partial(RunFolder.create, parent, setup.graph, record | more), start, self.sink)
        run.loop.seconds = seconds
        try:
            if start:
                run.writer.write_start(setup.model(start))
                if may_stay_best:
                    run.loop.validate()  # Going on may only make it worse.
            run.save_checkpoints()
            if run.writer.error:  # Better now than after hours of training.
                raise GradwireError(run.writer.error)
        except GradwireError:
            run.folder.abandon()
            raise
        return run

    def _same_data(self, graph: Graph, prior: Prior | None, fingerprint: str, is_choice: bool) -> PreparedData | None:
        """A graph's data, if it is what a run trained on. `is_choice` says that the run's own is still there too."""
        source, precision = source_of(graph), TrainingSettings.parse(graph.training).precision
        self.on_progress("Reading the data")
        with reporting_progress(self.on_progress):
            if prior and is_choice and has_other_names(source, precision, prior):
                return None
            return run_data(source, precision, prior, fingerprint)

    def _setup_for(
        self, folder: RunFolder, graph: Graph, model: TrainedModel | None, edits: int | None
    ) -> tuple[TrainingSetup, Moves]:
        """On the run's own device and threads, unless others were asked for, since its results depend on them.

        It also tells where the data has moved.
        """
        record = folder.record
        own = record.get("device") if self.device == "auto" else None
        own = None if own == "cuda" and not probe_gpu()[0] else own
        own = None if own == "cpu" and not tuned_status().usable else own
        own = None if own == "cpu" and graph.training.get("precision") == "float64" else own
        lines = folder.edits()[:edits]
        known = [record.get("data", ""), *(line["data"] for line in lines if "data" in line)][-1]
        device, threads = own or self.device, self.threads or record.get("threads")
        prior = prior_of(model, "same") if model else None
        errors: list[GradwireError] = []
        for moves in candidate_moves(graph, self.given, self.hints):
            moved = relinked(graph, moves) if moves else graph
            try:
                data = self._same_data(moved, prior, known, is_choice=bool(moves) and not is_data_gone(graph))
                setup = (
                    TrainingSetup.of(moved, device, threads, on_progress=self.on_progress, data=data) if data else None
                )
            except Cancelled:
                raise
            except GradwireError as error:
                remedy = "If the data has moved, resume with --data and its new path."
                errors.append(LostData(str(error), remedy) if not moves and is_data_gone(graph) else error)
                continue
            if setup:
                return replace(setup, stage_ends=tuple(map(tuple, [record, *lines][-1].get("stage_ends", ())))), moves
            weights = _for_other_data(folder, graph)
            if moves:
                cause = f"{' with '.join(moves.values())} is not the data that {folder.title} trained on."
                if gone := [Path(path).name for path in moves if is_gone(path)]:
                    cause = f"{' and '.join(gone)} cannot be found, and {cause}"
                errors.append(LostData(cause, "Give the path of that data with --data.", weights))
            else:
                cause = f"The data has changed since {folder.title} trained on it."
                errors.append(
                    LostData(cause, "Put it back, or resume with --data to continue with the changed data.", weights)
                )
        raise errors[0]

    def resume(self, folder: RunFolder) -> Run:
        """Go on with a run in its own folder, from its last checkpoint."""
        folder.hold()
        try:
            if not (last := checkpoints.latest(folder)).file.exists():
                raise GradwireError(f"The run in {folder.path} has no checkpoint. Train its graph again.")
            edits, model = last.edits(), read_model(last.file)
            state = replace(model.state, position=replace(model.state.position, edits=edits))
            setup, moves = self._setup_for(folder, last.graph(), model, edits)
            if moves:  # No edit, since the run is to go on as if the data had always been there.
                folder.rewrite_graphs(partial(relinked, moves=moves), folder.path)
            run = Run(setup, lambda: folder, state, self.sink)
            run.restore_history()
        except BaseException:
            folder.release()
            raise
        return run

    def branch(self, point: Checkpoint) -> Run:
        """Start a new run from a checkpoint, beside the checkpoint's own run."""
        folder, graph, model = point.folder, point.graph(), read_model(point.file)
        setup, _ = self._setup_for(folder, graph, model, point.edits())
        parent = {"run": folder.path.name, "started": folder.record.get("started"), "step": point.step}
        start = replace(model.state, position=replace(model.state.position, edits=0))
        seconds = float(folder.history().along("seconds", point.step))
        return self._new(setup, folder.path.parent, start, {"parent": parent}, seconds)

    def again(self, folder: RunFolder) -> Run:
        """Start a new run as another one started, for a replay."""
        first = folder.record.get("parent", {}).get("step", 0)
        if folder.state == "diverged" and folder.record.get("steps") == first:
            raise GradwireError(
                f"The run in {folder.path} diverged before its first validation, so it has no trained weights to "
                "compare. Resume it to see it diverge again."
            )
        start = folder.checkpoint("start")
        model = read_model(start) if start.exists() else None
        setup, _ = self._setup_for(folder, folder.graph_after([]), model, 0)
        more = {key: folder.record[key] for key in ("parent",) if key in folder.record} | {"replays": folder.path.name}
        state = None
        if model:
            state = model.state if "parent" in more else Snapshot(model.weights)
        return self._new(setup, folder.path.parent, state, more)
