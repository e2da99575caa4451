"""Moving or copying a study with its runs to another graph's folder of runs."""

from __future__ import annotations

import shutil
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.document import Graph, save_graph
from ...nodes.storage.atomic import write_atomically
from ...nodes.storage.files import reading, writing
from ..authoring.graphs import load_graph
from ..runs.relocation import copy_all, move_all
from ..runs.run_folder import RunFolder, make_next_folder
from .store import StudyStore, load_results, studies_in
from .trials import run_prefix


def move_study(folder: Path, runs: Path, in_use: Path | None) -> tuple[Path, str]:
    """Move a study with its runs, but for the run `in_use`. Return its new folder, and the first error."""
    results, graph, prefix = load_results(folder), load_graph(folder / "graph.gradwire"), run_prefix(folder)
    store, ahead = StudyStore(folder), {one.title: one.path for one in RunFolder.all_in(runs)}
    if (runs / "studies" / folder.name).exists():  # Then runs of such names are that study's.
        ahead = {}
    # Those that were stopped are in no log, and are known by their names.
    named = {one.path for one in RunFolder.all_in(folder.parents[1]) if one.title.startswith(prefix)}
    logged = {Path(trial.run): prefix + results.title_of(trial) for trial in store.ended if trial.run}
    # One that was reopened has followed the graph already.
    gone = {path: ahead[title] for path, title in logged.items() if title in ahead and not path.exists()}
    moved, error = move_all([path for path in {*named, *logged} if path != in_use], runs)
    target = _write_study(folder, graph, runs, moved | gone)
    shutil.rmtree(folder, ignore_errors=True)
    return target, error


def copy_study(folder: Path, runs: Path) -> tuple[Path, str]:
    """Copy a study with its runs, unless `runs` has them already. Return its folder there, and the first error."""
    load_results(folder)  # A damaged study is refused.
    graph, source = load_graph(folder / "graph.gradwire"), folder.parents[1]
    named = {run.path for run in RunFolder.all_in(source) if run.title.startswith(run_prefix(folder))}
    logged = [source / Path(trial.run).name for trial in StudyStore(folder).ended if trial.run]
    copied, error = copy_all({*named, *logged}, runs)
    expected = [copied[path].name for path in logged if path in copied]
    for other in studies_in(runs):
        its_runs = [Path(trial.run).name for trial in StudyStore(other).ended if trial.run]
        if its_runs == expected and _record_of(other) == _record_of(folder):
            return other, error
    return _write_study(folder, graph, runs, copied), error


def copy_runs_and_studies(source: Path, runs: Path, busy_study: Path | None) -> tuple[dict[Path, Path], str]:
    """Copy a folder of runs, but for the study that is under way. Return where each has gone, and the first error."""
    folders = RunFolder.all_in(source)
    if busy_study:
        folders = [run for run in folders if not run.title.startswith(run_prefix(busy_study))]
    copied, error = copy_all([run.path for run in folders], runs)
    for study in studies_in(source):
        if study == busy_study:
            continue
        try:
            copied[study], _ = copy_study(study, runs)
        except GradwireError as cause:
            error = error or f"The study in {study} could not be copied, and is only there. {cause}"
    return copied, error


def _record_of(study: Path) -> bytes:
    file = study / "study.json"
    with reading(file):
        return file.read_bytes()


def _write_study(folder: Path, graph: Graph, runs: Path, taken: dict[Path, Path]) -> Path:
    """Write a study anew in another folder of runs, to which its runs have been `taken`."""
    store, prefix = StudyStore(folder), run_prefix(folder)
    by_name = {old.name: new for old, new in taken.items()}
    with writing(runs):
        target = make_next_folder(runs / "studies")
        save_graph(graph, target / "graph.gradwire")
        for run in map(RunFolder.leniently, taken.values()):
            if run.title.startswith(prefix):
                run.update({"name": run_prefix(target) + run.title.removeprefix(prefix)})
        copy = StudyStore(target)
        for number, settings in store.candidates.items():
            copy.add_candidate(number, settings)
        for trial in store.ended:
            place = by_name.get(Path(trial.run).name) if trial.run else None
            trial.run = str(place) if place else None
            copy.add_trial(trial)
        write_atomically(target / "study.json", _record_of(folder))
    return target
