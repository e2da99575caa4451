"""A run's folder: the graph as trained, its record, append-only logs, and checkpoints."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

import filelock

from ...engine.errors import GradwireError
from ...nodes.document import Graph, check_format, graph_from_data, graph_to_data, save_graph
from ...nodes.library import REGISTRY
from ...nodes.storage.atomic import remove_temporaries, rename_durably, sync_to_disk, temporary_beside, write_atomically
from ...nodes.storage.file_names import folder_number
from ...nodes.storage.files import reading, writing
from ...nodes.storage.strict_json import without_nan
from ..authoring.graphs import load_graph, set_settings
from ..data_paths.folder_names import without_folders
from .history import History, Line
from .records import EditLine, MetricsLine, RunRecord, read_record

RUN_FORMAT = 2


def make_next_folder(parent: Path) -> Path:
    """Make a new folder with the next number in `parent`."""
    parent.mkdir(parents=True, exist_ok=True)
    highest = max((int(child.name) for child in parent.iterdir() if child.name.isdecimal()), default=0)
    for number in count(highest + 1):
        try:
            (parent / f"{number:04}").mkdir()
        except FileExistsError:  # Another process was faster.
            continue
        break
    return parent / f"{number:04}"


def _encoded(line: Line) -> bytes:
    return (json.dumps(without_nan(line)) + "\n").encode()


def _mark_of(edit: Line) -> str:
    """What the curves say of an edit. Older runs logged the start of each path, which is left out."""
    description = str(edit.get("said", ""))
    return (
        description if description and description == without_folders(description) else ", ".join(edit.get("set", ()))
    )


class RunFolder:
    """One run's files. Anyone may read them. Whoever writes holds its lock, which the system frees if that process
    dies.
    """

    def __init__(self, path: Path, record: dict[str, Any] | None = None) -> None:
        self.path = path.absolute()
        self.record = record or self._read_record()
        self._lock = filelock.FileLock(self.path / ".lock", thread_local=False)
        self._unwritten: dict[str, list[bytes]] = {}
        """By log, the lines that wait for room on the disk."""

    def _read_record(self) -> dict[str, Any]:
        if not (file := self.path / "run.json").is_file():
            raise GradwireError(f"{self.path} is not a run's folder. `gradwire runs GRAPH` lists a graph's runs.")
        try:
            record = read_record(file)
            check_format(record, RUN_FORMAT, file)
            if fault := RunRecord.fault_of(record):
                raise ValueError(fault)
        except ValueError as error:
            raise GradwireError(
                f"{file} is damaged: {error}. Its checkpoints can still be trained as models."
            ) from None
        return dict(record)

    @classmethod
    def create(cls, parent: Path, graph: Graph, record: dict[str, Any]) -> RunFolder:
        """Make the next run's folder in `parent`, with its graph and its record, and take its lock."""
        with writing(parent):
            path = make_next_folder(parent)
        remove_temporaries(parent)
        started = datetime.now(UTC).isoformat(timespec="milliseconds")  # It tells apart runs that had the same number.
        folder = cls(path, {"format": RUN_FORMAT, "started": started, **record})
        try:
            with writing(parent):
                (path / "checkpoints").mkdir()
            folder.hold()
            save_graph(graph, path / "graph.gradwire")
            folder._write_record()
        except GradwireError:
            folder.abandon()
            raise
        return folder

    @classmethod
    def leniently(cls, path: Path) -> RunFolder:
        """Open a run even if its record cannot be read, so that it can still be listed and deleted."""
        try:
            return cls(path)
        except GradwireError as error:
            return cls(path, {"state": "unreadable", "reason": str(error)})

    @classmethod
    def all_in(cls, parent: Path) -> list[RunFolder]:
        """Open all runs in a folder, oldest first."""
        files = sorted(parent.glob("*/run.json"), key=lambda file: (len(file.parent.name), file))
        return [cls.leniently(file.parent) for file in files]

    @property
    def title(self) -> str:
        """The run's name, or else its number, as in "run 3"."""
        return str(self.record.get("name") or f"run {folder_number(self.path)}")

    @property
    def state(self) -> str:
        """The state as recorded, or "interrupted" if the run's process has died."""
        if (state := str(self.record.get("state", "failed"))) == "running" and not self._lock.is_locked:
            with suppress(OSError), self._lock.acquire(timeout=0):
                return "interrupted"
        return state

    def hold(self) -> None:
        """Take the lock for writing. Raises if the run is training elsewhere."""
        with writing(self.path):
            try:
                self._lock.acquire(timeout=0.3)
            except filelock.Timeout:
                raise GradwireError(f"The run in {self.path} is training. Stop it first.") from None
        remove_temporaries(self.path / "checkpoints", recent_too=True)

    def release(self) -> None:
        """Give the lock back."""
        self._lock.release(force=True)

    def delete(self) -> None:
        """Remove the run, whole or not at all. Raises if it is training."""
        self.hold()
        self.release()
        with writing(self.path):
            hidden = temporary_beside(self.path)
            rename_durably(self.path, hidden)  # A kill must not leave half a run listed.
            try:
                shutil.rmtree(hidden)
            except FileNotFoundError:  # Another process is clearing it away.
                pass
            except OSError:
                hidden.rename(self.path)
                raise

    def abandon(self) -> None:
        """Leave nothing of a run that could not start."""
        self.release()
        shutil.rmtree(self.path, ignore_errors=True)

    def checkpoint(self, name: str) -> Path:
        """Return the path of a checkpoint such as `best` or `last`, which need not exist."""
        return self.path / "checkpoints" / f"{name}.gwmodel"

    def best_checkpoint(self) -> Path:
        """Return the path of the best weights. Before the first validation, those are the last."""
        return best if (best := self.checkpoint("best")).exists() else self.checkpoint("last")

    def _write_record(self) -> None:
        write_atomically(self.path / "run.json", (json.dumps(without_nan(self.record), indent=2) + "\n").encode())

    def update(self, changes: dict[str, Any]) -> None:
        """Change keys of the record. None removes one. What others have written meanwhile, such as a name, is kept."""
        with suppress(GradwireError):
            self.record = self._read_record()
        self.record = {key: value for key, value in (self.record | changes).items() if value is not None}
        self._write_record()

    def append(self, log: str, line: Line) -> None:
        """Add a line to the log `metrics` or `edits`. One that cannot be written raises, and is tried again later."""
        self._unwritten.setdefault(log, []).append(_encoded(line))
        self.write_logs()

    def write_logs(self) -> None:
        """Write the lines that are waiting. If that fails, no part of one is left in its log."""
        for log, lines in list(self._unwritten.items()):
            path = self.path / f"{log}.jsonl"
            with writing(path), path.open("ab", buffering=0) as file:
                end = file.tell()
                try:
                    for line in lines:
                        while line:
                            line = line[file.write(line) :]
                    if log == "edits":  # No checkpoint may count an edit that a power cut has taken.
                        sync_to_disk(path)
                except OSError:
                    file.truncate(end)
                    raise
            del self._unwritten[log]

    def note_resumed(self, step: int, edits: int) -> None:
        """Tell readers of the logs to drop what came after a checkpoint."""
        for log in ("metrics", "edits"):
            if (path := self.path / f"{log}.jsonl").exists() and path.stat().st_size:
                with writing(path), path.open("r+b") as file:
                    file.seek(-1, os.SEEK_END)
                    file.write(b"" if file.read() == b"\n" else b"\n")  # A kill may have cut the last line short.
                self.append(log, {"step": step, "resumed": edits})

    def _lines(self, log: str) -> Iterator[Line]:
        schema = EditLine if log == "edits" else MetricsLine
        if (path := self.path / f"{log}.jsonl").exists():
            with reading(path), path.open(encoding="utf-8", errors="replace") as file:
                for text in file:
                    with suppress(ValueError, RecursionError):
                        line = json.loads(text)
                        if schema.fits(line):
                            yield line

    def edits(self) -> list[Line]:
        """Read the live edits, without those that resuming from an earlier checkpoint has undone."""
        found: list[Line] = []
        for line in self._lines("edits"):
            found = found[: line["resumed"]] if "resumed" in line else [*found, line]
        return found

    def latest_graph(self) -> Graph:
        """Return the graph as it is after all live edits."""
        return self.graph_after(self.edits())

    def fingerprint(self, edits: int | None = None) -> str | None:
        """Return the fingerprint of the data after this many live edits, or after all. None if none is recorded."""
        lines = [self.record, *self.edits()[:edits]]
        return next((line["data"] for line in reversed(lines) if "data" in line), None)

    def graph_after(self, edits: list[Line]) -> Graph:
        """Return the graph as it was after these edits, which are the run's first few."""
        first = self.path / "graph.gradwire"
        graph = load_graph(first)
        whole = max((place for place, line in enumerate(edits) if "graph" in line), default=None)
        try:
            graph = graph if whole is None else graph_from_data(edits[whole]["graph"], REGISTRY, first)
        except ValueError as error:
            raise GradwireError(f"An edit in {self.path} is damaged: {error}. Train a checkpoint as a model.") from None
        for line in edits[0 if whole is None else whole + 1 :]:
            set_settings(graph, line.get("set", {}))
        return graph

    def rewrite_graphs(self, change: Callable[[Graph], Graph], target: Path) -> None:
        """Write the first graph and the edits' anew, changed, into the run's folder `target`."""
        first, lines = self.path / "graph.gradwire", list(self._lines("edits"))
        for line in (line for line in lines if "graph" in line):
            line["graph"] = graph_to_data(change(self.graph_after([line])), target.resolve())
        save_graph(change(load_graph(first)), target / first.name)
        if lines:
            write_atomically(target / "edits.jsonl", b"".join(map(_encoded, lines)))

    def parent(self) -> tuple[RunFolder, int] | None:
        """Return the run that this one branched from, if it is still there, and the step."""
        with suppress(GradwireError, KeyError, TypeError):
            given = self.record["parent"]
            found = RunFolder(self.path.with_name(f"{int(given['run']):04}"))
            if found.record.get("started") == given["started"] and int(found.path.name) < int(self.path.name):
                return found, given["step"]
        return None

    def history(self) -> History:
        """Read the run's curves. A branch's begin with its parent's."""
        history = History()
        if parent := self.parent():
            history = parent[0].history()
            history.cut(parent[1])
            del history.marks[len(history.marks) - sum(step == parent[1] for step, _ in history.marks) :]
            history.marks.append((parent[1], f"branched from {parent[0].title}"))
        for line in self._lines("metrics"):
            with suppress(TypeError, ValueError, AttributeError, OverflowError, IndexError):
                history.take(line)
        history.marks += [(line["step"], _mark_of(line)) for line in self.edits()]
        return history
