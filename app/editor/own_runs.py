"""The runs of a window's graph that lie on disk: which to go on with, and which must follow the first save."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from ...nodes import home
from ..api.steering.run_folder import RunFolder


def _cut_short(folders: list[RunFolder]) -> RunFolder | None:
    return next((one for one in folders[-1:] if one.state in ("stopped", "interrupted", "failed")), None)


def has_runs(graph: Path | None) -> bool:
    return graph is not None and any(home.runs_folder(graph).glob("*/run.json"))


class OwnRuns:
    def __init__(self, path: Path | None) -> None:
        self.left_off = _cut_short(RunFolder.all_in(home.runs_folder(path))) if path else None
        """The latest run of a graph that has just been opened, if that was cut short, or one whose process died."""
        self.unsaved: list[Path] | None = None if path else []
        """Until the graph is first saved, the runs that it has had."""

    def note_started(self, folder: Path) -> None:
        self.left_off = None
        if self.unsaved is not None and folder not in self.unsaved:
            self.unsaved.append(folder)

    def note_left(self, folder: Path) -> None:
        found = RunFolder.leniently(folder)
        self.left_off = None if found.state == "unreadable" else found

    def recover(self, folders: Iterable[Path]) -> None:
        """Those that an untitled graph had before a crash."""
        self.unsaved = list(folders)
        self.left_off = _cut_short(list(map(RunFolder.leniently, self.unsaved)))

    def follow_move(self, moved: Mapping[Path, Path]) -> None:
        if self.left_off and self.left_off.path in moved:
            self.left_off = RunFolder.leniently(moved[self.left_off.path])
