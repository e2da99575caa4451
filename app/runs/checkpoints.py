"""Finding the checkpoints in a run's folder. `checkpoint_writer` writes them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...engine.errors import GradwireError
from ...engine.training.store import Position
from ...nodes.document import Graph
from ...nodes.storage.file_names import folder_number
from ..models.model_file import read_position
from .run_folder import RunFolder


@dataclass(frozen=True)
class Checkpoint:
    """A model file in a run's folder, from which the run can go on."""

    file: Path
    step: int

    @property
    def folder(self) -> RunFolder:
        """The folder of its run."""
        return RunFolder(self.file.parents[1])

    def position(self) -> Position:
        """Read how far the run had come. If the file is damaged, the error names the latest sound checkpoint."""
        try:
            return read_position(self.file)
        except GradwireError:
            folder = self.folder
            for other in reversed(leading_to(folder)):
                with suppress(GradwireError):
                    read_position(other.file)
                    break
            else:
                raise GradwireError(
                    f"The run in {folder.path} has no intact checkpoint. Train its graph again."
                ) from None
            raise GradwireError(
                f"{self.file} is {'damaged' if self.file.exists() else 'missing'}. Branch from the latest intact "
                f"checkpoint: gradwire train GRAPH --resume {folder_number(folder.path)} --from-step {other.step}"
            ) from None

    def edits(self) -> int:
        """Count the run's edits that came before this checkpoint."""
        position = self.position()
        # An edit that has no graph is from a release whose checkpoints did not count edits.
        uncounted = sum("graph" not in line and line["step"] <= position.step for line in self.folder.edits())
        return max(position.edits, uncounted)

    def graph(self) -> Graph:
        """Return the graph as the user had it at this checkpoint."""
        return self.folder.graph_after(self.folder.edits()[: self.edits()])


def latest(folder: RunFolder) -> Checkpoint:
    """Return the checkpoint to resume from. After a kill between writing the best and the last, that is the best."""
    last, best = (Checkpoint(folder.checkpoint(name), 0) for name in ("last", "best"))
    with suppress(GradwireError):
        if not last.file.exists() and not numbered(folder) and best.file.exists():
            return best
        if read_position(best.file).step > read_position(last.file).step:
            return best
    return last


def best_before(folder: RunFolder, position: Position) -> Path:
    """Return the file of the best weights for a run that resumes at a position.

    An edit that a kill has undone may have put them aside.
    """
    retired, file = folder.record.get("retired_best", {}), folder.checkpoint("best")
    if not file.exists() and retired.get("edits") == position.edits:
        return folder.checkpoint(step_name(retired["step"]))
    return file


def step_name(step: int) -> str:
    """Name the numbered checkpoint of a step."""
    return f"step-{step:09}"


def numbered(folder: RunFolder) -> list[Checkpoint]:
    """List a run's own numbered checkpoints, the earliest first."""
    files = sorted(folder.checkpoint("").parent.glob(f"step-{'[0-9]' * 9}.gwmodel"))
    return [Checkpoint(file, int(file.stem.removeprefix("step-"))) for file in files]


def leading_to(folder: RunFolder) -> list[Checkpoint]:
    """List a run's checkpoints by step, with those of the runs that it branched from."""
    found = {}
    for name in ("best", "last"):
        with suppress(GradwireError):
            step = read_position(folder.checkpoint(name)).step
            found[step] = Checkpoint(folder.checkpoint(name), step)
    found |= {one.step: one for one in numbered(folder)}
    if parent := folder.parent():
        found |= {one.step: one for one in leading_to(parent[0]) if one.step <= parent[1]}
    return [found[step] for step in sorted(found)]


def checkpoints_of(folder: RunFolder) -> list[Checkpoint]:
    """List all checkpoints along a run's curves. Past a branch's end they are its parent's, whose curve goes on."""
    found, parent = leading_to(folder), folder.parent()
    end = found[-1].step if found else -1
    return found + [one for one in (leading_to(parent[0]) if parent else ()) if one.step > end]


def nearest(folder: RunFolder, step: float) -> Checkpoint:
    """Return the checkpoint that lies nearest to a step."""
    if not (found := leading_to(folder)):
        raise GradwireError(f"The run in {folder.path} has no checkpoints. Train its graph again.")
    return min(found, key=lambda one: abs(one.step - step))
