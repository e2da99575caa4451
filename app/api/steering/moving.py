"""Moving runs to another graph's folder of runs."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ....engine.errors import GradwireError
from ....nodes.document import graph_to_data
from ....nodes.drafts import DRAFTS, flush_written
from ....nodes.files import writing
from ..models import load_model
from .run_folder import RunFolder, claim


def with_ancestors(paths: Iterable[Path]) -> list[RunFolder]:
    """Those that are still there, and the runs that they branched from, oldest first."""
    found = {}
    for path in paths:
        with suppress(GradwireError):
            folder: RunFolder | None = RunFolder(path)
            while folder:
                found[folder.path] = folder
                folder = parent[0] if (parent := folder.parent()) else None
    return [found[path] for path in sorted(found, key=lambda path: (len(path.name), path))]


def _copy(folder: RunFolder, target: Path) -> None:
    """All but the record. Data paths are relative to the file that holds them, so such files are written anew."""
    left_out = shutil.ignore_patterns(".lock", "run.json", DRAFTS)
    shutil.copytree(folder.path, target, ignore=left_out, dirs_exist_ok=True)
    flush_written(target)
    edits = folder.edits()
    graphs = [folder.graph_after(edits[:count]) for count in range(len(edits) + 1)]
    if all(graph_to_data(one, folder.path.resolve()) == graph_to_data(one, target.resolve()) for one in graphs):
        return
    folder.rewrite_graphs(lambda graph: graph, target)
    for file in folder.checkpoint("").parent.glob("*.gwmodel"):
        load_model(file).save(target / file.relative_to(folder.path))


def move(folder: RunFolder, parent: Path, moved: dict[Path, Path]) -> None:
    """Under the next free number, which joins `moved`. The original goes only when the copy is whole."""
    folder.hold()
    with writing(parent):
        target = claim(parent)
        try:
            _copy(folder, target)
            record = RunFolder(folder.path).record
            if origin := moved.get(folder.path.with_name(str(record.get("parent", {}).get("run")))):
                record["parent"]["run"] = origin.name
            RunFolder(target, record).update({})
        except BaseException:
            shutil.rmtree(target, ignore_errors=True)
            raise
    moved[folder.path] = target
    folder.delete()


def move_all(paths: Iterable[Path], parent: Path) -> tuple[dict[Path, Path], str]:
    """Where each has gone, and the trouble that kept the rest, if any."""
    moved: dict[Path, Path] = {}
    for folder in with_ancestors(paths):
        try:
            move(folder, parent, moved)
        except GradwireError as error:
            return moved, f"The run in {folder.path} could not follow the graph. {error}"
        finally:
            folder.release()
    return moved, ""
