"""Moving or copying runs to another graph's folder of runs."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.document import graph_to_data
from ...nodes.storage.atomic import TEMPORARY_NAMES, sync_to_disk
from ...nodes.storage.file_names import MODEL_SUFFIX
from ...nodes.storage.files import writing
from ..data_paths.folder_names import paths_in
from ..models.loading import read_model
from .relinking import Moves, relinked
from .run_folder import RunFolder, make_next_folder


def with_ancestors(paths: Iterable[Path]) -> list[RunFolder]:
    """Open the runs that are still at these paths, and the runs that they branched from, oldest first."""
    found = {}
    for path in paths:
        with suppress(GradwireError):
            folder: RunFolder | None = RunFolder(path)
            while folder:
                found[folder.path] = folder
                folder = parent[0] if (parent := folder.parent()) else None
    return [found[path] for path in sorted(found, key=lambda path: (len(path.name), path))]


def _link_or_copy(source: str, target: str) -> None:
    """A checkpoint is replaced and never changed, so two runs can share one and it takes no more room."""
    if source.endswith(MODEL_SUFFIX):
        with suppress(OSError):
            os.link(source, target)
            return
    with suppress(FileNotFoundError):  # Another process that trains the run may have thinned its checkpoints.
        shutil.copy2(source, target)


def _copy_files(folder: RunFolder, target: Path) -> None:
    """All but the record. Data paths are relative to the file that holds them, so such files are written anew."""
    left_out = shutil.ignore_patterns(".lock", "run.json", TEMPORARY_NAMES)
    shutil.copytree(folder.path, target, ignore=left_out, copy_function=_link_or_copy, dirs_exist_ok=True)
    sync_to_disk(target)
    edits = folder.edits()
    graphs = [folder.graph_after(edits[:count]) for count in range(len(edits) + 1)]
    if all(graph_to_data(one, folder.path.resolve()) == graph_to_data(one, target.resolve()) for one in graphs):
        return
    folder.rewrite_graphs(lambda graph: graph, target)
    for copied in list((target / "checkpoints").glob(f"*{MODEL_SUFFIX}")):
        try:
            model = read_model(folder.checkpoint(copied.stem))
        except GradwireError:  # A damaged checkpoint is no reason to leave the others behind.
            continue
        model.save(copied)


def _identity(folder: RunFolder) -> tuple[object, ...]:
    """Equal for a run and its copy, until one of them trains on."""
    record = folder.record
    return record.get("started"), record.get("seed"), record.get("steps"), record.get("seconds"), len(folder.edits())


def _copy(folder: RunFolder, parent: Path, taken: dict[Path, Path]) -> Path:
    """Copy a run under the next free number. `taken` says where the runs before it have gone."""
    with writing(parent):
        target = make_next_folder(parent)
        try:
            record = RunFolder(folder.path).record
            _copy_files(folder, target)
            if origin := taken.get(folder.path.with_name(str(record.get("parent", {}).get("run")))):
                record["parent"]["run"] = origin.name
            RunFolder(target, record).update({})
        except BaseException:
            shutil.rmtree(target, ignore_errors=True)
            raise
    return target


def relink_run(folder: RunFolder, moves: Moves) -> None:
    """Give a run's graphs and checkpoints the new paths of files that have moved."""
    if moves.keys().isdisjoint(paths_in(folder.latest_graph())):
        return
    folder.rewrite_graphs(partial(relinked, moves=moves), folder.path)
    for file in list((folder.path / "checkpoints").glob(f"*{MODEL_SUFFIX}")):
        with suppress(GradwireError):  # A damaged checkpoint is no reason to leave the others as they are.
            model = read_model(file)
            replace(model, graph=relinked(model.graph, moves)).save(file)


def mark_replaced(parent: Path) -> None:
    """Note that the runs in a folder are of a graph which another has replaced, so that they are not its latest."""
    for folder in RunFolder.all_in(parent):
        if folder.state != "unreadable":
            with suppress(GradwireError):  # Copying the runs will report a folder that cannot be written.
                folder.update({"replaced": True})


def move_all(paths: Iterable[Path], parent: Path) -> tuple[dict[Path, Path], str]:
    """Move runs. Returns where each has gone, and the error that kept the rest. An original outlasts its copying."""
    moved: dict[Path, Path] = {}
    for folder in with_ancestors(paths):
        try:
            folder.hold()
            moved[folder.path] = _copy(folder, parent, moved)
            folder.delete()
        except GradwireError as error:
            return moved, f"The run in {folder.path} could not be moved with the graph. {error}"
        finally:
            folder.release()
    return moved, ""


def copy_all(paths: Iterable[Path], parent: Path) -> tuple[dict[Path, Path], str]:
    """Copy runs, but for those that `parent` has already. Returns where each is there, and the first error."""
    there = {_identity(folder): folder for folder in RunFolder.all_in(parent) if "started" in folder.record}
    copied: dict[Path, Path] = {}
    first_error = ""
    for folder in with_ancestors(paths):
        try:
            if twin := there.get(_identity(folder)):
                twin.update({"replaced": folder.record.get("replaced")})
            copied[folder.path] = twin.path if twin else _copy(folder, parent, copied)
        except GradwireError as error:
            first_error = first_error or f"The run in {folder.path} could not be copied, and is only there. {error}"
    return copied, first_error
