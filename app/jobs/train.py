"""Training from start to finish, in the caller's process."""

import math
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...engine.training import Event
from ...nodes.data.memory.given import Data
from ...nodes.declaration import TrainingSettings
from ...nodes.document import Graph
from ...nodes.lowering import source_of
from ...nodes.runtime.progress import Cancelled, report_progress
from ...nodes.storage import paths
from ...nodes.storage.file_names import PathLike, folder_number
from ..authoring.graphs import copy_of, set_settings, with_settings
from ..cluster.remote_training import train_on_cluster
from ..data_paths.data_copies import hiding_held_paths
from ..data_paths.folder_names import require_folders_found
from ..models.loading import read_model
from ..models.model_file import TrainedModel, check_model_output
from ..models.onnx_import.adaptation import adapt, awaits_data
from ..models.onnx_import.importing import start_from, store_model
from ..process import STOP_SIGNAL
from ..runs import checkpoints
from ..runs.checkpoints import Checkpoint
from ..runs.diagnostics.findings import Finding
from ..runs.history import Line
from ..runs.latest_run import is_run_of, network_edits, note_graph_file
from ..runs.launcher import Launcher
from ..runs.lookup import find_run
from ..runs.relinking import LostData, is_data_gone, with_data_of
from ..runs.result import TrainResult
from ..runs.run import Run
from ..runs.run_folder import RunFolder
from ..runs.weight_transfer import WeightOrigin
from .given_data import Target, copies_beside, with_data_held, with_target
from .model import Subject, open_subject
from .runner import job
from .runs import check_epochs_left

_EXAMINING_SECONDS, _EXAMINING_SHARE = 20, 0.01


class ReplayResult(TrainResult):
    """What `replay` returns."""

    identical: bool


class Observer:
    """Follows a run as it trains. This base class ignores all but warnings that weights are at risk."""

    def preparing(self, stage: str) -> None:
        """Receive what is being prepared, such as the data that is being read."""

    def started(self, run: Run) -> None:
        """Receive notice that the run is ready for its first step."""

    def event(self, event: Event) -> None:
        """Receive the results of training steps and validations."""

    def found(self, findings: list[Finding]) -> None:
        """Receive what the diagnostics have found so far."""

    def warned(self, warning: str) -> None:
        """Receive a warning about a problem that does not stop the run, such as a full disk."""
        warnings.warn(warning, stacklevel=2)


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl+C or SIGTERM in the middle of a step would leave half-updated weights, so the first only sets a flag."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def on_interrupt(*_: object) -> None:
        pressed.set()
        restore()

    previous = {number: signal.signal(number, on_interrupt) for number in (signal.SIGINT, STOP_SIGNAL)}
    try:
        yield pressed
    finally:
        restore()


@job("Preparing")
@hiding_held_paths()
def train(
    subject: Subject,
    output: PathLike | None = None,
    *,
    data: Data | None = None,
    target: Target | None = None,
    test_data: Data | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: PathLike | None = None,
    from_step: int | None = None,
    scheduler: str | None = None,
    _observer: Observer | None = None,
) -> TrainResult:
    """Train a graph, or train a model further from its weights and preprocessing.

    The run is kept in a folder beside the graph's file. What was passed in is left unchanged. Data in memory is
    copied to the folder `NAME.gwdata` there, so that the run can be resumed. If the graph has no file, the copy is a
    temporary one, and a later program has to give the data again.

    Args:
        subject: A graph or a model, or the path of one.
        output: Where to save the model. It gets the weights that were best on validation, which are the ones scored.
        data: Data to train on instead of the graph's: a path, or data in memory as `new` takes it.
        target: The values to predict, if `data` is in memory and has only the features. Or the name of their column.
        test_data: A test set, which is scored once after training. It may be a pair of features and targets.
        epochs: The number of passes over the training rows, counted from the run's start.
        seed: The random seed for initial weights, shuffling and dropout.
        device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
        threads: The number of CPU threads. By default, chosen for the processor.
        settings: Settings to override for this call, by `ID.SETTING`, such as `{"dense_1.units": 32}`.
        resume: A run to resume: its folder, number or name, or "last". It keeps the graph that it had. The other
            arguments are edits to that, except for a path that leads to the same data in a new place.
        from_step: With `resume`, a new run branches from the checkpoint nearest to this step.
        scheduler: The address of a Dask cluster to train on.

    Returns:
        The `run`'s folder, the scores on `validation` and, with test data, on `test`, and the `findings` of the
        diagnostics. `TrainResult` describes the other keys.

        If the run is `still_improving` at its end, pass its folder as `resume` and its `resume_settings` as `settings`.

    Raises:
        GradwireError: If the graph has errors, the data cannot be read, or training diverges.
        KeyboardInterrupt: After Ctrl+C, once a checkpoint to resume from has been kept.

    Example:
        >>> result = api.train("penguins.gradwire", "wide.gwmodel", epochs=5, settings={"dense_1.units": 32})
        >>> result["validation"]["accuracy"] > 0.9
        True
        >>> import numpy as np
        >>> X = np.random.default_rng(0).normal(size=(300, 2))
        >>> y = np.hypot(X[:, 0], X[:, 1])
        >>> graph = api.new(data=X[:200], target=y[:200])
        >>> "rmse" in api.train(graph, test_data=(X[200:], y[200:]), epochs=1)["test"]
        True
    """
    graph, model, path = open_subject(subject)
    given, named = with_target(data, target)
    shortcuts = {
        "data.path": given,
        "data.target": named.get("target"),
        "data.test_path": test_data,
        "training.epochs": epochs,
        "training.seed": seed,
    }
    changes = {**(settings or {}), **{name: value for name, value in shortcuts.items() if value is not None}}
    if output is not None:
        check_model_output(Path(output))
    if scheduler is not None and (model or resume is not None or from_step is not None):
        raise GradwireError(
            "A cluster trains a graph from its start. To continue from existing weights, leave the scheduler out."
        )
    if resume is None and from_step is not None:
        raise GradwireError("A branch needs a run to start from. Give --resume too.")
    observer = _observer or Observer()
    launcher = Launcher(device, threads, observer.event, observer.preparing)
    with copies_beside(with_data_held(changes, graph, model.schema if model else None), path) as changes:
        if scheduler is not None:
            return _train_remotely(launcher, scheduler, graph, path, changes, output)
        if resume is None:
            run = _begin(launcher, graph, model, path, changes)
        else:
            run = _reopen(launcher, find_run(resume, path), from_step, changes, graph, None if model else path, output)
    return _train_to_end(run, observer, output)


def _train_remotely(
    launcher: Launcher,
    scheduler: str,
    graph: Graph,
    path: Path | None,
    changes: Mapping[str, Any],
    output: PathLike | None,
) -> TrainResult:
    """Train a graph with some settings changed on a cluster. `path` is the graph's file."""
    edited, runs = with_settings(graph, changes), paths.runs_folder(path)
    result = train_on_cluster(scheduler, edited, runs, launcher.device, launcher.threads, launcher.on_progress)
    if path and changes:
        note_graph_file(find_run(result["run"]), graph, path)
    if output is not None:
        read_model(find_run(result["run"]).best_checkpoint()).save(output)
    return result


def _begin(
    launcher: Launcher, graph: Graph, model: TrainedModel | None, path: Path | None, changes: dict[str, Any]
) -> Run:
    """Start a run of a graph with some settings changed, from its model's weights if it has one."""
    unchanged = None if model else copy_of(graph)
    if "data.path" in changes and awaits_data(graph):
        adapt(graph, changes)
        if model:  # Its head and its preprocessing no longer fit, so a fresh run takes the weights that do.
            start_from(graph, path or store_model(model, "model"))
            model = None
    set_settings(graph, changes)
    if model:
        require_folders_found(graph)
    run = launcher.begin(graph, paths.runs_folder(path), model)
    if unchanged and path and changes:
        note_graph_file(run.folder, unchanged, path)
    return run


def _reopen(
    launcher: Launcher,
    folder: RunFolder,
    from_step: int | None,
    changes: Mapping[str, Any],
    graph: Graph,
    graph_file: Path | None,
    output: PathLike | None,
) -> Run:
    """Resume a run or branch from it, and edit it with the changed settings. `graph` is the one that was given."""
    point = checkpoints.nearest(folder, from_step or 0)
    own = (checkpoints.latest(folder) if from_step is None else point).graph()
    edited = with_settings(own, changes)
    # With no edit, a finished run gives its model, and one that was killed at its very end gets its record.
    is_edit = changes.keys() - {"data.path", "data.test_path"} or (changes and not is_data_gone(own))
    if from_step is None and (is_edit or (output is None and folder.state != "interrupted")):
        check_epochs_left(folder, changes)
    source_of(edited)  # Wrong options are told before the run is touched.
    launcher = replace(launcher, given=edited, hints=[graph])
    stands_for = graph_file if graph_file and is_run_of(folder, with_data_of(own, graph), graph, graph_file) else None
    try:
        run = launcher.resume(folder) if from_step is None else launcher.branch(point)
    except LostData as error:
        if "data.path" not in changes or error.weights is None:
            raise
        if from_step is None:
            check_epochs_left(folder, changes)
        start = checkpoints.latest(folder) if from_step is None else point
        run = _successor(launcher, start, error.weights if from_step is None else point.file, edited)
    else:
        try:
            edited = with_settings(run.graph, changes)  # Its data may have been found elsewhere.
            run.edit(edited, on_progress=launcher.on_progress)
        except GradwireError:
            run.close()
            raise
    if stands_for and network_edits(run.graph, graph):
        note_graph_file(run.folder, graph, stands_for)
    return run


def _successor(launcher: Launcher, start: Checkpoint, weights: Path, graph: Graph) -> Run:
    """Begin a new run for the remaining epochs of one whose data is gone, so that the old one stays on record."""
    folder, model = start.folder, read_model(weights)
    left = TrainingSettings.parse(graph.training).epochs - start.position().epoch
    set_settings(graph, {"training.epochs": max(left, 1)})
    run = launcher.begin(graph, folder.path.parent, model)
    run.start_notices = [
        f"The data of {folder.title} has changed, so training continues from its weights in a new run."
    ]
    return run


def _train_to_end(
    run: Run,
    observer: Observer,
    output: PathLike | None,
    edits: Sequence[Line] = (),
    graphs: Sequence[Graph] = (),
    end: float = math.inf,
) -> TrainResult:
    """Train up to the step `end`, taking up logged edits at their steps."""
    waiting, examining_due = deque(zip(edits, graphs, strict=True)), time.monotonic() + _EXAMINING_SECONDS
    with _deferred_interrupt() as interrupted:
        run.warn = observer.warned
        observer.started(run)
        while not interrupted.is_set():
            while waiting and waiting[0][0]["step"] <= run.loop.step:
                line, graph = waiting.popleft()
                given = line.get("origins", {}).items()
                run.edit(
                    graph,
                    origins={
                        path: WeightOrigin(one["path"], one["stored"] and tuple(one["stored"])) for path, one in given
                    },
                    logged=line,
                )
            if run.loop.finished or run.loop.step >= end:
                break
            run.advance(int(min(waiting[0][0]["step"] if waiting else end, run.loop.step + 10**9)) - run.loop.step)
            try:
                report_progress("Training", run.loop.step, run.loop.total_steps)
            except Cancelled:
                run.close()
                raise
            if (now := time.monotonic()) > examining_due and not run.loop.finished:
                run.examine()
                observer.found(run.findings)
                examining_due = now + max(_EXAMINING_SECONDS, (time.monotonic() - now) / _EXAMINING_SHARE)
        result = run.close()
    unsaved = result.get("unsaved")
    kept = unsaved or f"The checkpoint is {run.folder.checkpoint('last')}."
    if run.state == "stopped" and interrupted.is_set():
        raise KeyboardInterrupt(
            f"Stopped at step {run.loop.step:,}. {kept} To continue, train with --resume "
            f"{folder_number(run.folder.path)}."
        )
    if run.state == "diverged":
        raise GradwireError(f"{run.divergence()} {kept}")
    if output is None:
        if unsaved:
            raise GradwireError(unsaved)
        return result
    try:
        run.model(best=True).save(output)
    except GradwireError as error:
        safe = unsaved or f"The trained weights are safe in {run.folder.best_checkpoint()}."
        raise GradwireError(f"{error} {safe}") from None
    if unsaved:
        observer.warned(f"{unsaved} The model {output} is saved.")
    return result


@job("Preparing")
def replay(
    run: PathLike,
    output: PathLike | None = None,
    *,
    data: Data | None = None,
    test_data: Data | None = None,
    device: str = "auto",
    threads: int | None = None,
    _observer: Observer | None = None,
) -> ReplayResult:
    """Reproduce a run up to its last checkpoint, live edits included. This makes a new run.

    Args:
        run: The run's folder.
        output: Where to save the model, with the weights that were best on validation.
        data: The run's own data, if it has moved or was in the memory of a program that has ended.
        test_data: The run's own test data, in the same cases.
        device: "auto" uses a GPU if that would be faster. The others are "cpu", "cuda" and "numpy".
        threads: The number of CPU threads. By default, chosen for the processor.

    Returns:
        What `train` returns, and whether the new run's weights are `identical` to the old one's, bit for bit.

    Example:
        >>> first = api.train("penguins.gradwire", epochs=1)
        >>> api.replay(first["run"])["identical"]
        True
    """
    folder, observer = find_run(run), _observer or Observer()
    if output is not None:
        check_model_output(Path(output))
    last = checkpoints.latest(folder)
    wanted, edits = read_model(last.file), folder.edits()[: last.edits()]
    first, changes = folder.graph_after([]), {"data.path": data, "data.test_path": test_data}
    changes = {address: value for address, value in changes.items() if value is not None}
    given = with_settings(first, with_data_held(changes, first))
    graphs = [with_data_of(folder.graph_after(edits[: place + 1]), given) for place in range(len(edits))]
    again = Launcher(device, threads, observer.event, observer.preparing, given=given).again(folder)
    result = _train_to_end(again, observer, output, edits, graphs, wanted.state.position.step)
    return {**result, "identical": again.model(best=False).has_same_weights(wanted)}
