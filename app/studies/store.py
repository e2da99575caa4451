"""A study's folder: what was asked for, and a log from which it resumes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import filelock
import pydantic

from ...engine.errors import GradwireError
from ...nodes.document import Graph, check_format, graph_from_data, graph_to_data, save_graph
from ...nodes.document.file_format import FORMAT
from ...nodes.library import REGISTRY
from ...nodes.storage.atomic import write_atomically
from ...nodes.storage.files import reading, writing
from ...nodes.storage.strict_json import without_nan
from ..authoring.graphs import load_graph
from ..runs.records import Count, Figure, Headline, RecordSchema, ScoresRecord, read_record
from ..runs.run_folder import make_next_folder
from .results import StudyPlan, StudyResults
from .trials import Settings, Trial

STUDY_FORMAT = 1


class _CandidateLine(RecordSchema):
    candidate: Count
    settings: dict[str, Any]


class _TrialLine(_CandidateLine):
    seed: Annotated[int, pydantic.Field(strict=True)]
    state: str
    fold: Count | None = None
    run: str | None = None
    validation: ScoresRecord | None = None
    test: ScoresRecord | None = None
    headline: Headline | None = None
    parameters: Count | None = None
    why: str = ""
    curve: tuple[tuple[Figure, Figure], ...] = ()


class _Plan(RecordSchema):
    seeds: Annotated[Count, pydantic.Field(ge=1)]
    folds: Count | None
    metric: Headline
    scored_on: Literal["validation", "test"] = "validation"


class _SweepPlan(_Plan):
    kind: Literal["sweep"]
    vary: list[tuple[str, str | list[Any]]]
    method: str
    trials: Count


class _AblationPlan(_Plan):
    kind: Literal["ablation"]
    nodes: list[str]
    stand_ins: dict[str, Any]
    instead: dict[str, Any]


class _CrossValidationPlan(_Plan):
    kind: Literal["cross_validation"]


class StudyStore:
    """A study's log, `trials.jsonl`: the candidates that were proposed, and the trials that have ended."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.candidates: dict[int, Settings] = {}
        self.ended: list[Trial] = []
        self._log = folder / "trials.jsonl"
        for text in self._log.read_text("utf-8", "replace").splitlines() if self._log.is_file() else ():
            with suppress(ValueError, TypeError, RecursionError):  # A kill may have cut a line short.
                line = json.loads(text)
                if _TrialLine.fits(line):
                    self.ended.append(Trial(**line))
                elif _CandidateLine.fits(line) and "state" not in line:
                    self.candidates[line["candidate"]] = line["settings"]

    def _append(self, line: dict[str, Any]) -> None:
        with writing(self._log), self._log.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(without_nan(line)))

    def add_candidate(self, number: int, settings: Settings) -> None:
        """Log a candidate's settings."""
        self.candidates[number] = settings
        self._append({"candidate": number, "settings": settings})

    def add_trial(self, trial: Trial) -> None:
        """Log a trial that has ended."""
        self._append(vars(trial))


def _without_layout(data: dict[str, Any]) -> list[Any]:
    """All of a graph or a block but how it is drawn."""
    return [
        [[node[key] for key in ("id", "type", "settings")] for node in data["nodes"]],
        [[value for key, value in wire.items() if key != "points"] for wire in data["wires"]],
        [data.get(key) for key in ("name", "settings", "training")],
        [_without_layout(block) for block in data.get("blocks", ()) if isinstance(block, dict) and "wires" in block],
    ]


def studies_in(runs: Path) -> list[Path]:
    """Return the folders of the studies in a folder of runs, oldest first."""
    folders = (file.parent for file in (runs / "studies").glob("*/study.json"))
    return sorted(folders, key=lambda folder: (len(folder.name), folder))


def load_results(folder: Path) -> StudyResults:
    """Read a study from its folder. A damaged one raises a `GradwireError`."""
    file = folder / "study.json"
    try:
        record = read_record(file)
        check_format(record, STUDY_FORMAT, file)
        if not any(shape.fits(record) for shape in (_SweepPlan, _AblationPlan, _CrossValidationPlan)):
            raise ValueError
        plan = {key: value for key, value in record.items() if key not in ("format", "state", "digest")}
        with reading(file):
            results = StudyResults(
                cast(StudyPlan, plan), folder, StudyStore(folder).ended, record["state"] == "finished"
            )
        for trial in results.trials:  # The folder of runs may have been moved.
            trial.run = trial.run and str(folder.parents[1] / Path(trial.run).name)
        if results.total < len(results.candidates()):
            raise ValueError
    except (ValueError, KeyError):
        raise GradwireError(f"The study in {folder} is damaged. Its runs are still on the Runs tab.") from None
    return results


def _digest(plan: StudyPlan, graph: Graph, fingerprint: str) -> str:
    """Hash what the user asked for. How folds are scored is left out, so a study goes on in the way that it began."""
    asked = {name: value for name, value in plan.items() if name != "scored_on"}
    subject = json.dumps([asked, _without_layout(graph_to_data(graph)), fingerprint], sort_keys=True)
    return hashlib.sha256(subject.encode()).hexdigest()


def _digest_before_migration(folder: Path, plan: StudyPlan, graph: Graph, fingerprint: str) -> str:
    """The digest that the study in this folder has if it is of this graph, but stored it in an older format.

    Loading such a graph adds settings, which the stored digest does not cover. Empty if the graph is another.
    """
    file = folder / "graph.gradwire"
    with suppress(GradwireError, OSError, ValueError, TypeError):
        if _without_layout(graph_to_data(load_graph(file))) == _without_layout(graph_to_data(graph)):
            unmigrated = graph_from_data(read_record(file) | {"format": FORMAT}, REGISTRY, file)
            return _digest(plan, unmigrated, fingerprint)
    return ""


@contextmanager
def open_store(runs: Path, plan: StudyPlan, graph: Graph, fingerprint: str) -> Iterator[StudyStore]:
    """Lock the store of an interrupted study of the same plan, graph and data, or else of a new one.

    The study is marked as finished if the block raises nothing.
    """
    digest = _digest(plan, graph, fingerprint)
    record, parent = {"format": STUDY_FORMAT, "state": "unfinished", "digest": digest, **plan}, runs / "studies"

    def save(folder: Path, state: str) -> None:
        write_atomically(folder / "study.json", (json.dumps(record | {"state": state}, indent=2) + "\n").encode())

    for file in sorted(parent.glob("*/study.json"), reverse=True):
        with suppress(OSError, ValueError, TypeError, KeyError):
            found = json.loads(file.read_bytes())
            if found["state"] != "unfinished":
                continue
            if found["digest"] in (digest, _digest_before_migration(file.parent, plan, graph, fingerprint)):
                check_format(found, STUDY_FORMAT, file)
                lock = filelock.FileLock(file.parent / ".lock")
                lock.acquire(timeout=0)
                folder, record = file.parent, found
                break
    else:
        with writing(parent):
            folder = make_next_folder(parent)
            lock = filelock.FileLock(folder / ".lock")
            lock.acquire()
        save_graph(graph, folder / "graph.gradwire")
        save(folder, "unfinished")
    try:
        yield StudyStore(folder)
        save(folder, "finished")
    finally:
        lock.release()
