"""Writing a run's checkpoints: when, which, and where they go if the run's folder cannot take them.

A checkpoint is a model file in the run's folder `checkpoints`, named `start`, `best`, `last` or after its step.
"""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...engine.metrics.table import Metrics
from ...engine.training import Snapshot, TrainingLoop
from ...nodes.storage import paths
from ...nodes.storage.atomic import remove_file, rename_durably, write_atomically
from ...nodes.storage.file_names import MODEL_SUFFIX
from ...nodes.storage.files import writing
from ..models.model_file import TrainedModel
from .checkpoints import numbered, step_name
from .run_folder import RunFolder
from .training_setup import TrainingSetup

_SHORTEST_GAP, _LONGEST_GAP = 0.4, 30
"""Seconds between checkpoints."""
_SHARE_OF_TIME = 0.015
"""How much of a run's time its checkpoints may take, within those limits on the gap."""
_MAX_NUMBERED = 60


class CheckpointWriter:
    """Writes one run's checkpoints. `on_warning` is called when the folder begins to refuse them."""

    def __init__(self, folder: RunFolder, loop: TrainingLoop, on_warning: Callable[[str], None]) -> None:
        self.folder, self._on_warning = folder, on_warning
        self.error = ""
        """Why the folder has not taken the latest checkpoint or line of a log, if so."""
        self.last_state: Snapshot = loop.last_good
        """The state in the latest checkpoint, or at the latest edit."""
        self.saved_best: Snapshot | None = loop.best
        """The state in the checkpoint `best`."""
        self.edit_steps: set[int] = set()
        """The steps of the run's edits, whose checkpoints are the last to be thinned out."""
        self._began = time.monotonic()
        self._due = self._began + _SHORTEST_GAP

    @property
    def is_due(self) -> bool:
        """Whether it is time for the next checkpoint."""
        return time.monotonic() > self._due

    def note_edit(self, loop: TrainingLoop) -> None:
        """Have a checkpoint follow an edit within a second."""
        self.last_state = loop.last_good
        self.edit_steps.add(loop.step)
        self._due = min(self._due, time.monotonic() + 1)

    @contextmanager
    def tolerating_disk_errors(self) -> Iterator[None]:
        """Turn a failure to write into `error`. The weights are worth more than their record, so the run goes on."""
        try:
            yield
        except GradwireError as error:
            is_new, self.error = not self.error, str(error)
            if is_new:
                cause = self.error.rpartition("). ")[0]
                warning = f"{cause})." if cause else self.error
                self._on_warning(f"{warning} The run continues, and tries again at each checkpoint.")

    def write_start(self, model: TrainedModel) -> None:
        """Save the weights that the run was given, from which it can be replayed."""
        model.save(self.folder.checkpoint("start"))

    def write(
        self, setup: TrainingSetup, loop: TrainingLoop, best_model: Callable[[], TrainedModel], scores: Metrics | None
    ) -> None:
        """Save the best and the present state, bring the run's record up to date, and set the next time.

        `best_model` is called if the best weights are new, and `scores` are theirs on the validation rows.
        """
        began, folder = time.monotonic(), self.folder
        with self.tolerating_disk_errors():
            folder.write_logs()
            # The best goes first, so that after a kill it is never older than the last knows.
            if loop.best and loop.best is not self.saved_best:
                replace(best_model(), state=loop.best).save(folder.checkpoint("best"))
                self.saved_best = loop.best
            if (present := loop.store.snapshot()).finite():
                self.last_state = present
                setup.model(present).save(folder.checkpoint("last"))
                self._number_last(loop.step)
            progress = {"steps": loop.step, "seconds": loop.seconds, "parameters": setup.analysis.parameters}
            folder.update(progress | {"headline": loop.problem.headline, "validation": scores})
            self._thin(setup.settings.checkpoint_budget * 1e6, [folder.record.get("earlier_best", {}).get("step")])
            self.error = ""
        now = time.monotonic()
        gap = max((now - began) / _SHARE_OF_TIME, (now - self._began) / 40)
        self._due = now + min(max(gap, _SHORTEST_GAP), _LONGEST_GAP)

    def _number_last(self, step: int) -> None:
        """Keep the last checkpoint under its step too. One that is there already is from before an edit, and stays."""
        last, file = self.folder.checkpoint("last"), self.folder.checkpoint(step_name(step))
        if not file.exists():
            try:
                file.hardlink_to(last)  # Saving replaces a file and never changes it.
            except OSError:
                with writing(file):
                    write_atomically(file, last.read_bytes())

    def _thin(self, budget: float, kept: Collection[int]) -> None:
        """Remove numbered checkpoints where they lie closest, until all fit into `budget` bytes. Those `kept` stay."""
        with writing(self.folder.path):
            found = numbered(self.folder)
            total = sum(file.stat().st_size for file in self.folder.checkpoint("").parent.glob("*.gwmodel"))
            while total > budget or len(found) > _MAX_NUMBERED:
                steps = [-(10**9), *(one.step for one in found), 2 * found[-1].step if found else 0]
                gaps = {
                    place: (steps[place + 2] - steps[place]) * (4 if one.step in self.edit_steps else 1)
                    for place, one in enumerate(found)
                    if one.step not in kept
                }
                if not gaps:
                    break
                gone = found.pop(min(gaps, key=gaps.__getitem__))
                total -= gone.file.stat().st_size
                remove_file(gone.file)

    def drop_after(self, step: int) -> None:
        """Remove the numbered checkpoints that lie past a step."""
        with writing(self.folder.path):
            for one in numbered(self.folder):
                if one.step > step:
                    remove_file(one.file)

    def retire_best(self, loop: TrainingLoop) -> None:
        """Number the checkpoint `best`, whose network an edit has replaced. It stays while no later one beats it."""
        if (best := loop.best) and (file := self.folder.checkpoint("best")).exists():
            step, merit = best.position.step, list(loop.best_merit)
            changes: dict[str, Any] = {"retired_best": {"step": step, "edits": loop.store.position.edits}}
            if merit >= self.folder.record.get("earlier_best", {}).get("merit", []):
                changes["earlier_best"] = {"step": step, "merit": merit}
            self.folder.update(changes)
            with writing(file):
                rename_durably(file, self.folder.checkpoint(step_name(step)))

    def rescue(self, models: Mapping[str, TrainedModel]) -> dict[str, str]:
        """Save models in the user's data folder or else among the temporary files, since the run's folder cannot.

        Returns the entries for the run's result: the message `unsaved` and, if a place took them, `rescued`.
        """
        run, message = self.folder.path, f"The run's folder is not up to date. {self.error}"
        for parent in (paths.rescued(), None):
            with suppress(OSError, GradwireError):
                place = _save_in_new_folder(parent, f"gradwire-{run.parent.stem[:40]}-{run.name}-", models)
                return {"unsaved": f"{message} The best and the last weights are in {place}.", "rescued": str(place)}
        return {"unsaved": f"{message} The weights could not be saved anywhere else."}


def _save_in_new_folder(parent: Path | None, prefix: str, models: Mapping[str, TrainedModel]) -> Path:
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    try:
        for name, model in models.items():
            model.save(folder / f"{name}{MODEL_SUFFIX}")
    except GradwireError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder
