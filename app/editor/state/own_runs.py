"""The runs of a window's graph that lie on disk: which to go on with, and which must follow a save."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from ....nodes.storage import paths
from ...runs.relocation import mark_replaced
from ...runs.run_folder import RunFolder
from ...worker.messages import CopyRuns, MoveRuns

CUT_SHORT = ("stopped", "interrupted", "failed")
"""The states of a run that had steps left to take."""


def _cut_short(folders: list[RunFolder]) -> RunFolder | None:
    return next((one for one in folders[-1:] if one.state in CUT_SHORT and "replaced" not in one.record), None)


def has_runs(graph: Path | None) -> bool:
    """Return whether there are runs beside a graph's file."""
    return graph is not None and any(paths.runs_folder(graph).glob("*/run.json"))


class OwnRuns:
    """Keeps track of the open graph's runs on disk."""

    def __init__(self, path: Path | None) -> None:
        self.reset(path)

    def reset(self, path: Path | None) -> None:
        """Start over for the graph at this path, or with None for an untitled one."""
        self.left_off = _cut_short(RunFolder.all_in(paths.runs_folder(path))) if path else None
        """The latest run of a graph that has just been opened, if that was cut short, or one whose process died."""
        self.unsaved: list[Path] | None = None if path else []
        """Until the graph is first saved, the runs that it has had."""
        self.folder = paths.runs_folder(path)
        self.busy_study: Path | None = None
        self.has_learned = False
        """Whether a run has trained since the window last saved a model."""

    @property
    def are_unsaved(self) -> bool:
        """Whether there are trained weights that no file of the user's leads to."""
        return self.has_learned and any(folder.exists() for folder in self.unsaved or ())

    def follow_save(self, path: Path, *, with_present: bool) -> MoveRuns | CopyRuns | None:
        """Say what must happen to the runs now that the graph has been saved. A graph that had a file keeps its own."""
        before, unsaved = self.folder, self.unsaved
        self.folder, self.unsaved = paths.runs_folder(path), None
        if self.folder.resolve() == before.resolve():
            return None
        mark_replaced(self.folder)
        if unsaved is None:
            return CopyRuns(before, self.folder, self.busy_study)
        return MoveRuns(unsaved, self.folder, with_present)

    def mark_started(self, folder: Path) -> None:
        """Note that a run has started, so that it follows an untitled graph's first save."""
        self.left_off = None
        if self.unsaved is not None and folder not in self.unsaved:
            self.unsaved.append(folder)

    def mark_resumable(self, folder: Path) -> None:
        """Make a run the one that Resume goes on with, if its folder can be read."""
        found = RunFolder.leniently(folder)
        self.left_off = None if found.state == "unreadable" else found

    def recover(self, folders: Iterable[Path]) -> None:
        """Take over the runs that an untitled graph had before a crash."""
        self.unsaved = list(folders)
        self.has_learned = bool(self.unsaved)
        self.left_off = _cut_short(list(map(RunFolder.leniently, self.unsaved)))

    def follow_move(self, moved: Mapping[Path, Path]) -> None:
        """Update `left_off`, given the new folders of runs by their old ones."""
        if self.left_off and self.left_off.path in moved:
            self.left_off = RunFolder.leniently(moved[self.left_off.path])
