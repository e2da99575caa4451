"""Writing a bundle. Its paths all lead into it, so that it says nothing of the sender's folders."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ....engine.errors import GradwireError
from ....engine.training import Snapshot
from ....nodes.data import NAMED_PREFIXES, ImageSource
from ....nodes.data.downloads import DOWNLOAD_PREFIX
from ....nodes.data.held_copies import MEMORY_PREFIX, held_file
from ....nodes.data.locations import locate
from ....nodes.data.pretrained.model_files import files_read_in
from ....nodes.data.sources.tables import TableFile
from ....nodes.document import Graph, graph_text
from ....nodes.runtime.files.listing import walk
from ....nodes.runtime.images.folders import is_image
from ....nodes.runtime.progress import Cancelled, report_progress
from ....nodes.storage.file_names import real_path
from ....nodes.storage.files import reading
from ...authoring.graphs import copy_of
from ...data_paths.references import Reference, fixed_path, references
from ..model_file import TrainedModel, read_model_file
from .archive import BUNDLE_FORMAT, GRAPH, MANIFEST, MODEL, START, fault_of_name, is_zip_bomb
from .images import image_files
from .tables import TableCopier
from .unpacking import unbundled

Members = dict[str, Path | bytes]

_WITHOUT = "or make the bundle without its data (--no-data)"
_PACKED_ALREADY = (".gz", ".npz", ".parquet", ".xlsx", ".gwmodel", ".safetensors")


def _remedy(reference: Reference) -> str:
    return _WITHOUT if reference.source() else "or make the bundle without weights (--no-weights)"


def _saved(model: TrainedModel, graph: Graph, path: Path) -> Path:
    """Save a model with another graph and without the optimiser's state."""
    replace(model, graph=graph, state=Snapshot(model.weights, position=model.state.position)).save(path)
    return path


class _Packer:
    """Collects a bundle's files. Each folder that data comes from gets one in the bundle: data, data-2, …"""

    def __init__(self, scratch: Path, trained: TrainedModel | None) -> None:
        self._scratch, self._schema = scratch, trained.schema if trained else None
        self.members: Members = {}
        self.notices: list[str] = []
        self._slots: dict[object, str] = {}
        self._copiers: dict[TableFile, TableCopier] = {}

    def _slot(self, key: object) -> str:
        return self._slots.setdefault(key, f"data-{len(self._slots) + 1}".removesuffix("-1"))

    def settings_for(self, reference: Reference) -> Mapping[str, object]:
        """What else changes in a node once its training table has been taken."""
        source = reference.source()
        if reference.setting != "path" or not isinstance(source, TableFile) or source not in self._copiers:
            return {}
        return self._copiers[source].settings

    def _tables(self, source: TableFile, setting: str, path: Path) -> tuple[Members, str]:
        if source not in self._copiers:
            self._copiers[source] = TableCopier(source, self._schema, self._scratch)
        copies = self._copiers[source].copies_at(setting, path)
        files = Members()
        for original, copy in copies.items():
            folder = "".join(f"{name}/" for name in original.relative_to(path.parent).parts[:-1])
            files[folder + copy.file.name] = copy.file
            files |= {folder + name: image for name, image in copy.images.items() if os.path.isfile(image)}  # noqa: PTH113
            if copy.has_new_paths:
                self.notices.append(f"In the bundle's copy of {original.name}, the images' paths lead into the bundle.")
        return files, path.name if path.is_dir() else copies[path].file.name

    def _files(self, reference: Reference, path: Path) -> tuple[Members, str]:
        """What the reader would open at `path`, and what to call that path. Both start from the folder above it."""
        source = reference.source()
        if isinstance(source, TableFile):
            return self._tables(source, reference.setting, path)
        if isinstance(source, ImageSource) and reference.setting != "labels_path":
            files = image_files(path, self._scratch)
        elif source is None and path.is_dir():
            files = {file: file for file in files_read_in(path)}
        else:
            files = {file: file for file in ([path / name for name in walk(path)] if path.is_dir() else [path])}
        return {file.relative_to(path.parent).as_posix(): content for file, content in files.items()}, path.name

    def take(self, reference: Reference, path: Path) -> str:
        """Add what is read at a path, and give its name in the bundle."""
        files, name = self._files(reference, path)
        slot = self._slot(path.parent)
        # Two settings may read different columns of one file.
        if any(self.members.get(f"{slot}/{own}", content) != content for own, content in files.items()):
            slot = self._slot(object())
        self.members |= {f"{slot}/{own}": content for own, content in files.items()}
        return f"{slot}/{name}"

    def _take_model(self, path: Path) -> str:
        """A model to start from knows where its own data lay, which it has to forget."""
        model = read_model_file(unbundled(path, trained=True))
        graph = copy_of(model.graph)
        for one in references(graph):
            if not one.value.startswith(NAMED_PREFIXES):
                one.set(str(self._scratch / Path(one.value).name))
        self.members[START] = _saved(model, graph, self._scratch / START)
        return START

    def place(self, reference: Reference, wanted: bool, needed: bool) -> str | None:
        """A path's name in the bundle, or None if it keeps its own. What is `wanted` and `needed` must be there."""
        value, path = reference.value, Path(reference.value)
        if value.startswith(MEMORY_PREFIX):
            path = held_file(value) or Path(value.removeprefix(MEMORY_PREFIX))
        elif value.startswith(NAMED_PREFIXES):
            with suppress(GradwireError):  # What has not been downloaded keeps its name.
                if wanted and value.startswith(DOWNLOAD_PREFIX):
                    return self.take(reference, locate(value))
            return None
        there = os.path.exists(path)  # noqa: PTH110  Unlike pathlib's, it raises nothing for an impossible name.
        if wanted and there:
            try:
                return self.take(reference, locate(value)) if reference.node else self._take_model(path)
            except Cancelled:
                raise
            except GradwireError as error:
                if needed:
                    raise GradwireError(f"{str(error).removesuffix('.')}, {_remedy(reference)}.") from None
                self.notices.append(str(error))
        elif wanted and needed:
            raise GradwireError(f"{path} does not exist. Choose {reference} again, {_remedy(reference)}.")
        name = f"{self._slot(path.parent)}/{path.name}" if reference.node else ""
        ending = f"whoever opens it has to choose {reference} again" if name else f"its {reference} is empty"
        self.notices.append(f"The bundle does not include {path.name}, so {ending}.")
        return name


def _write_zip(path: Path, members: Members, compress: bool) -> int:
    """Write the archive, and return the size of what went in."""
    with zipfile.ZipFile(path, "w") as archive:
        for place, (name, content) in enumerate(members.items()):
            report_progress("Packing", place, len(members))
            info = zipfile.ZipInfo(name)  # With no date or owner, equal bundles are equal files.
            info.external_attr = 0o100644 << 16
            if compress and not (is_image(name) or name.endswith(_PACKED_ALREADY)):
                info.compress_type = zipfile.ZIP_DEFLATED
            if isinstance(content, bytes):
                archive.writestr(info, content)
                continue
            with reading(content):
                info.file_size, source = content.stat().st_size, content.open("rb")
            with source, archive.open(info, "w") as sink:
                shutil.copyfileobj(source, sink, 2**20)
        return sum(info.file_size for info in archive.infolist())


def pack(
    graph: Graph, model: TrainedModel | None, path: Path, *, with_data: bool | None, with_weights: bool
) -> list[str]:
    """Write a bundle of a graph and its model, if any, and return notices for the user.

    With `with_data` at None the data goes in, except that a model goes without data that is lost.
    """
    graph, model = copy_of(graph), model if with_weights else None
    if where := fixed_path(graph):
        raise GradwireError(f"The path in {where} cannot move into a bundle. Set it on the node within the block.")
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        folder = real_path(scratch)
        packer = _Packer(folder, model)
        # Reading a node's test file goes by its training file, so the paths change in a graph of their own.
        for given, moved in zip(references(copy_of(graph)), references(graph), strict=True):
            if given.source() is None:
                name = packer.place(given, wanted=with_weights, needed=not model)
            else:
                name = packer.place(given, wanted=with_data is not False, needed=bool(with_data) or not model)
            if name is not None:
                moved.set(name and str(folder / name))
                moved.configure(packer.settings_for(given))
        for name in packer.members:
            if fault := fault_of_name(name):
                raise GradwireError(f'The file "{name.partition("/")[2]}" {fault}. Rename it, {_WITHOUT}.')
        members: Members = {
            MANIFEST: json.dumps({"format": BUNDLE_FORMAT}).encode() + b"\n",
            GRAPH: graph_text(graph, folder).encode(errors="backslashreplace"),
        }
        if model:
            members[MODEL] = _saved(model, graph, folder / MODEL)
        members |= sorted(packer.members.items())
        try:
            if is_zip_bomb(_write_zip(path, members, True), path.stat().st_size):
                _write_zip(path, members, False)  # Or it would be taken for a zip bomb.
        except UnicodeEncodeError as error:
            raise GradwireError(f"The name {error.object!a} is not Unicode. Rename that file, {_WITHOUT}.") from None
    return list(dict.fromkeys(packer.notices))
