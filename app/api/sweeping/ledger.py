"""A study's folder: what was asked for, and a log from which it resumes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from ....nodes.files import without_nan, write_atomically, writing
from ..steering.run_folder import claim
from .trials import Settings, Trial

STUDY_FORMAT = 1


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.candidates: dict[int, Settings] = {}
        self.ended: list[Trial] = []
        self._log = folder / "trials.jsonl"
        for text in self._log.read_text("utf-8", "replace").splitlines() if self._log.exists() else ():
            with suppress(ValueError, TypeError, KeyError):  # A kill may have cut a line short.
                if "state" in (line := json.loads(text)):
                    self.ended.append(Trial(**line))
                else:
                    self.candidates[line["candidate"]] = line["settings"]

    def _append(self, line: dict[str, Any]) -> None:
        with writing(self._log), self._log.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(without_nan(line)))

    def note_candidate(self, number: int, settings: Settings) -> None:
        self.candidates[number] = settings
        self._append({"candidate": number, "settings": settings})

    def note_end(self, trial: Trial) -> None:
        self._append(vars(trial))


@contextmanager
def ledger_for(runs: Path, plan: dict[str, Any], subject: str) -> Iterator[Ledger]:
    """That of an interrupted study of the same plan and `subject`, or a new one. It is finished if nothing raises."""
    digest = hashlib.sha256((json.dumps(plan, sort_keys=True) + subject).encode()).hexdigest()
    record, parent = {"format": STUDY_FORMAT, "state": "unfinished", "digest": digest, **plan}, runs / "studies"

    def save(folder: Path, state: str) -> None:
        write_atomically(folder / "study.json", (json.dumps(record | {"state": state}, indent=2) + "\n").encode())

    for file in sorted(parent.glob("*/study.json"), reverse=True):
        with suppress(OSError, ValueError, TypeError, KeyError):
            if [(found := json.loads(file.read_bytes()))["digest"], found["state"]] == [digest, "unfinished"]:
                (lock := filelock.FileLock((folder := file.parent) / ".lock")).acquire(timeout=0)
                break
    else:
        with writing(parent):
            (lock := filelock.FileLock((folder := claim(parent)) / ".lock")).acquire()
        save(folder, "unfinished")
    try:
        yield Ledger(folder)
        save(folder, "finished")
    finally:
        lock.release()
