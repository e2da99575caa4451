"""Taking runs to where their graph has been saved, while one of them may be training."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from ...engine.errors import GradwireError
from ..data_paths.references import references
from ..runs.relinking import Moves
from ..runs.relocation import move_all, relink_run
from ..runs.run import Run
from ..runs.run_folder import RunFolder
from ..studies.relocation import copy_runs_and_studies
from ..worker.messages import CopyRuns, Moved, MoveRuns, Refused
from ..worker.run_driver import RunDriver
from ..worker.stored_run import StoredRun


def relocate(
    command: MoveRuns | CopyRuns, present: RunFolder | None = None, *, training: bool = False
) -> tuple[RunFolder | None, Moved]:
    """Move or copy the runs. Return the `present` run's folder from now on, and the answer to the command."""
    if isinstance(command, CopyRuns):
        moved, error = copy_runs_and_studies(command.source, command.runs_folder, command.busy_study)
        if present and training and present.path in moved and present.record.get("state") == "running":
            with suppress(GradwireError):  # The original stays at this step, and can be resumed.
                present.update({"state": "stopped"})
    else:
        paths = list(command.folders)
        if present:
            present.release()
        if present and command.present:
            paths.append(present.path)
        moved, error = move_all(paths, command.runs_folder)
    for folder in moved.values() if command.moved_files else ():
        with suppress(GradwireError):  # A run also finds a file that is gone by way of its graph.
            relink_run(RunFolder(folder), command.moved_files)
    if present:
        present.release()
        if present.path in moved:
            present = RunFolder(moved[present.path])
        if training:
            present.hold()
    return present, Moved(moved, error)


def relocate_beside(driver: RunDriver, command: MoveRuns | CopyRuns) -> None:
    """Move or copy the runs, and let the driver's run go on in its new folder."""
    run = driver.run
    if run:
        _follow_files(run, command.moved_files)
    if isinstance(run, StoredRun) and run.stored.folder is None:
        driver.connection.send(relocate(command)[1])
        if isinstance(command, MoveRuns) and command.present:
            _keep_model(driver, run, command.runs_folder)
        return
    if run and driver.active:
        run.save_checkpoints()
    folder, moved = relocate(command, run.folder if run else None, training=driver.active)
    if run and folder:
        run.move_to(folder)
    driver.connection.send(moved)


def _follow_files(run: Run, moves: Moves) -> None:
    """The models that are made of the run from now on name the files' new paths."""
    graphs = [run.graph, run.setup.graph, *([run.own_graph] if isinstance(run, StoredRun) else [])]
    for reference in (one for graph in graphs for one in references(graph)):
        if reference.value in moves:
            reference.set(moves[reference.value])


def _keep_model(driver: RunDriver, run: StoredRun, runs_folder: Path) -> None:
    model = run.stored.source
    try:
        run.keep_as_run(runs_folder)
    except GradwireError as error:
        driver.connection.send(Refused(f"The weights of {model.name} could not be kept with the graph. {error}"))
    else:
        driver.announce(run)
        if driver.ended:
            driver.announce_end(driver.ended)
