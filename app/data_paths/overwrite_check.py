"""The check that every output passes before it is written: it must not replace, or join, what a graph reads."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...engine.errors import GradwireError
from ...nodes.data.archives import is_archive
from ...nodes.data.locations import locate
from ...nodes.data.pretrained.model_files import files_read_in
from ...nodes.data.sources.files import FileSource
from ...nodes.data.sources.tables import TableFile
from ...nodes.document import Graph
from ...nodes.runtime.files.listing import walk
from ...nodes.runtime.files.part_names import part_named
from ...nodes.runtime.images.idx import is_idx
from ...nodes.runtime.inputs import kind_of_file
from ...nodes.runtime.progress import Cancelled
from ...nodes.runtime.tables.folders import find_tables, tables_in
from ...nodes.storage.file_names import GRAPH_SUFFIX, MODEL_SUFFIX, PathLike, real_path
from .folder_names import paths_in
from .references import Reference, files_named_by, references


@dataclass(frozen=True)
class _Output:
    """The file or folder that writing would replace, whichever link or spelling leads to it."""

    real: Path
    status: os.stat_result | None
    is_folder: bool

    @classmethod
    def at(cls, path: Path) -> _Output:
        try:
            return cls(real_path(path), path.stat(), path.is_dir())
        except (OSError, ValueError):
            return cls(Path(os.path.realpath(str(path).replace("\0", ""))), None, False)

    def replaces(self, path: Path) -> bool:
        if self.status is None:
            return False
        try:
            if os.path.samestat(self.status, path.stat()):
                return True
        except (OSError, ValueError):
            return False
        return self.is_folder and real_path(path).is_relative_to(self.real)


def _tables(folder: Path) -> list[Path]:
    try:
        return list(find_tables(folder).values())
    except GradwireError:  # It is unclear which of them is the data.
        return tables_in(folder)


def _sample_files(path: Path) -> list[Path]:
    """List the samples and arrays in a folder, or the arrays beside a file of them, which may hold its labels."""
    is_folder = path.is_dir()
    folder = path if is_folder else path.parent
    names = walk(folder) if is_folder else walk(folder, 0)
    arrays = [name for name in names if is_idx(name) or name.lower().endswith((".npy", ".npz"))]
    samples = list(filter(kind_of_file, names)) if is_folder else []
    return [folder / name for name in (*arrays, *samples)]


def _files_behind(reference: Reference, path: Path, output: _Output) -> Iterator[Path]:
    """Yield the files that a data node reads besides the one that its setting names."""
    source = reference.source()
    if source is None:
        yield from files_read_in(path)
    elif isinstance(source, FileSource):
        yield from _sample_files(path)
    elif isinstance(source, TableFile):
        if path.is_dir():
            yield from _tables(path)
        # Finding the files that a table names means reading it, which other outputs need not wait for.
        if output.is_folder or kind_of_file(output.real.name):
            for files in files_named_by(reference, path).values():
                yield from files.values()


def _would_join(reference: Reference, folder: Path, output: _Output) -> bool:
    """Whether a new file in a data node's folder would be taken for data."""
    source, real, name = reference.source(), real_path(folder), output.real.name
    if isinstance(source, FileSource):
        return source.kind.is_file(name) and output.real.is_relative_to(real)
    if isinstance(source, TableFile) and output.real.parent == real and name.lower().endswith(".csv"):
        return bool(part_named(name)) or not any(part_named(file.name) == "training" for file in tables_in(folder))
    return False


def _located(paths: Iterable[PathLike]) -> Iterator[Path]:
    for path in filter(None, paths):
        with suppress(GradwireError):  # What has not been downloaded cannot be overwritten.
            yield Path(path) if is_archive(Path(path)) else locate(os.fspath(path))


def _fault_for(output: _Output, graph: Graph) -> str:
    for path in _located(paths_in(graph)):
        # A model may take the place of the one that it started from.
        if output.replaces(path) and output.real.suffix != MODEL_SUFFIX:
            return "data that the network reads"
    if output.real.suffix in (GRAPH_SUFFIX, MODEL_SUFFIX):  # No reader looks at those, so no folder need be listed.
        return ""
    for reference in references(graph):
        for path in _located([reference.value]):
            try:
                if output.status and any(map(output.replaces, _files_behind(reference, path, output))):
                    return "data that the network reads"
                if not output.status and path.is_dir() and _would_join(reference, path, output):
                    return f"in the data folder {path.name}, where it would be read as data"
            except Cancelled:
                raise
            except (GradwireError, OSError, ValueError):  # Data that cannot be read names no further files.
                continue
    return ""


def _holds(output: _Output, path: Path) -> bool:
    """Whether the output is one of the files of data that is given with no graph to say how it is read."""
    if output.replaces(path):
        return True
    if output.status is None:
        return False
    with suppress(GradwireError, OSError, ValueError):
        if path.is_dir():
            return any(map(output.replaces, [*_tables(path), *_sample_files(path)]))
        if is_idx(path.name) or path.suffix.lower() == ".npy":
            return any(map(output.replaces, _sample_files(path)))
    return False


def protect_data(output: PathLike, *graphs: Graph, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output that would replace a file which one of the graphs reads, or which is among the job's `inputs`.

    That covers validation and test files, the files in a data folder, the images that a table names, pretrained
    weights, and links to any of them. A new file that a graph would read from then on is refused too.
    """
    found = _Output.at(Path(output))
    verb = "holds" if found.is_folder else "is"
    for graph in graphs:
        if fault := _fault_for(found, graph):
            raise GradwireError(f"{output} {verb} {fault}, so nothing was written. Choose another name or folder.")
    if any(_holds(found, path) for path in _located(inputs)):
        raise GradwireError(f"{output} {verb} the data itself, so nothing was written. Choose another name or folder.")
