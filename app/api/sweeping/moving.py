"""Moving a study with its runs to another graph's folder of runs."""

from __future__ import annotations

import shutil
from pathlib import Path

from ....nodes.document import save_graph
from ....nodes.files import write_atomically, writing
from ..graphs import load_graph
from ..steering.moving import move_all
from ..steering.run_folder import RunFolder, claim
from .ledger import Ledger, load_standings
from .trials import run_prefix


def move_study(folder: Path, runs: Path, in_use: Path | None) -> tuple[Path, str]:
    """Its new folder, and any trouble. The run `in_use` stays behind."""
    standings, graph, prefix = load_standings(folder), load_graph(folder / "graph.gradwire"), run_prefix(folder)
    ledger, ahead = Ledger(folder), {one.title: one.path for one in RunFolder.all_in(runs)}
    if (runs / "studies" / folder.name).exists():  # Then runs of such names are that study's.
        ahead = {}
    # Those that were stopped are in no log, and are known by their names.
    named = {one.path for one in RunFolder.all_in(folder.parents[1]) if one.title.startswith(prefix)}
    logged = {Path(trial.run): prefix + standings.title_of(trial) for trial in ledger.ended if trial.run}
    # One that was reopened has followed the graph already.
    gone = {path: ahead[title] for path, title in logged.items() if title in ahead and not path.exists()}
    with writing(runs):
        target = claim(runs / "studies")
        save_graph(graph, target / "graph.gradwire")
        moved, trouble = move_all([path for path in {*named, *logged} if path != in_use], runs)
        moved |= gone
        for run in map(RunFolder.leniently, moved.values()):
            if run.title.startswith(prefix):
                run.update({"name": run_prefix(target) + run.title.removeprefix(prefix)})
        copy = Ledger(target)
        for number, settings in ledger.candidates.items():
            copy.note_candidate(number, settings)
        for trial in ledger.ended:
            trial.run = str(moved[Path(trial.run)]) if trial.run and Path(trial.run) in moved else None
            copy.note_end(trial)
        write_atomically(target / "study.json", (folder / "study.json").read_bytes())
    shutil.rmtree(folder, ignore_errors=True)
    return target, trouble
