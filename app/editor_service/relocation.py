"""Taking runs to where their graph has been saved, while one of them may be training."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from ...engine.errors import GradwireError
from ..runs.relocation import copy_all, move_all
from ..runs.run_folder import RunFolder
from ..studies.relocation import copy_study
from ..studies.store import studies_in
from ..studies.trials import run_prefix
from ..worker.messages import CopyRuns, MoveRuns


def _copy(command: CopyRuns) -> tuple[dict[Path, Path], str]:
    runs = RunFolder.all_in(command.source)
    if command.busy_study:
        runs = [run for run in runs if not run.title.startswith(run_prefix(command.busy_study))]
    copied, trouble = copy_all([run.path for run in runs], command.runs_folder)
    for study in studies_in(command.source):
        if study == command.busy_study:
            continue
        try:
            copied[study], _ = copy_study(study, command.runs_folder)
        except GradwireError as error:
            trouble = trouble or f"The study in {study} could not be copied, and is only there. {error}"
    return copied, trouble


def take_along(
    command: MoveRuns | CopyRuns, present: RunFolder | None, *, training: bool
) -> tuple[RunFolder | None, dict[Path, Path], str]:
    """Move or copy the runs. Returns the `present` run's folder from now on, where each has gone, and any trouble."""
    if isinstance(command, CopyRuns):
        moved, trouble = _copy(command)
        if present and training and present.path in moved and present.record.get("state") == "running":
            with suppress(GradwireError):  # The original stays at this step, and can be gone on with.
                present.update({"state": "stopped"})
    else:
        paths = list(command.folders)
        if present:
            present.release()
        if present and command.present:
            paths.append(present.path)
        moved, trouble = move_all(paths, command.runs_folder)
    if present:
        present.release()
        if present.path in moved:
            present = RunFolder(moved[present.path])
        if training:
            present.hold()
    return present, moved, trouble
