"""Writing a bundle. Its paths all lead into it, so that it says nothing of the sender's folders."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from ....engine.errors import GradwireError
from ....engine.training import Snapshot
from ....nodes.data import NAMED_PREFIXES
from ....nodes.data.downloads import DOWNLOAD_PREFIX
from ....nodes.data.images.folders import is_image
from ....nodes.data.progress import report
from ....nodes.data.sources import locate
from ....nodes.document import Graph, graph_text
from ....nodes.files import open_data, reading
from ..graphs import copy_of
from ..models import Model, load_model
from .archive import BUNDLE_FORMAT, GRAPH, MANIFEST, MODEL, START, fault_of_name, swells
from .references import Reference, fixed_path, holdings_of, references

Members = dict[str, Path | bytes]

_WITHOUT = "or make the bundle without its data (--no-data)"
_PACKED_ALREADY = (".gz", ".npz", ".parquet", ".xlsx", ".gwmodel", ".safetensors")


def _is_absolute(cell: str) -> bool:
    return bool(PureWindowsPath(cell).anchor)


def _folder_in(cell: str) -> str:
    return cell[: max(cell.rfind("/"), cell.rfind("\\")) + 1]


def _with_folders_renamed(table: Path, folders: dict[str, str]) -> bytes:
    """All other bytes stay, so that the copy is read just as the original is."""
    with open_data(table) as file:
        content = file.read()
    spellings = {
        spelt.encode(encoding, "replace"): new.encode()
        for old, new in folders.items()
        for spelt in (old, json.dumps(old)[1:-1])
        for encoding in ("utf-8", "cp1252")
    }
    choices = b"|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    pattern = re.compile(rb"(?:(?<=\xef\xbb\xbf)|(?<![^\s,;|\"']))(?:" + choices + b")")
    met = {spellings[found] for found in pattern.findall(content)}
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf", b"PAR1")) or len(met) < len(folders):
        raise GradwireError(
            f"{table} names images by absolute paths, which cannot be rewritten in a file of its kind. "
            f"Save it as CSV in UTF-8, give paths that start from its folder, {_WITHOUT}."
        )
    return pattern.sub(lambda found: spellings[found[0]], content)


def _saved(model: Model, graph: Graph, path: Path) -> Path:
    """Without the optimiser's state."""
    replace(model, graph=graph, _state=Snapshot(model.weights, position=model._state.position)).save(path)
    return path


class _Packer:
    """Each folder that data comes from gets one in the bundle: data, data-2, …"""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self.members: Members = {}
        self.notices: list[str] = []
        self._slots: dict[Path, str] = {}
        self._linked: dict[str, str] = {}

    def name_for(self, path: Path, root: Path) -> str:
        slot = self._slots.setdefault(root, f"data-{len(self._slots) + 1}".removesuffix("-1"))
        return f"{slot}/{Path(os.path.relpath(path, root)).as_posix()}".removesuffix("/.")

    def _link(self, table: Path, root: Path, images: dict[str, Path]) -> None:
        """Images that go by absolute paths move to beside their table."""
        folders = {
            folder: self._linked.setdefault(folder, f"linked-{len(self._linked) + 1}/")
            for folder in dict.fromkeys(map(_folder_in, images))
        }
        name = self.name_for(table, root)
        self.members[name] = _with_folders_renamed(table, folders)
        for cell, file in images.items():
            if file.is_file():
                folder = _folder_in(cell)
                self.members[f"{name.rpartition('/')[0]}/{folders[folder]}{cell.removeprefix(folder)}"] = file
        self.notices.append(f"In the bundle's copy of {table.name}, the images' absolute paths are relative ones.")

    def take(self, reference: Reference, path: Path) -> str:
        """Add what lies at a path, and give its name in the bundle."""
        found = holdings_of(reference, path)
        near = [file for cells in found.images.values() for cell, file in cells.items() if not _is_absolute(cell)]
        files = [Path(os.path.normpath(file)) for file in (*found.files, *near)]
        root = Path(os.path.commonpath([path.parent, *{file.parent for file in files}]))
        self.members |= {self.name_for(file, root): file for file in files if os.path.isfile(file)}  # noqa: PTH113
        for table, cells in found.images.items():
            if far := {cell: file for cell, file in cells.items() if _is_absolute(cell)}:
                self._link(table, root, far)
        return self.name_for(path, root)

    def _take_model(self, path: Path) -> str:
        """A model to start from knows where its own data lay, which it has to forget."""
        model = load_model(path)
        for one in references(graph := copy_of(model.graph)):
            if not one.value.startswith(NAMED_PREFIXES):
                one.set(str(self._scratch / Path(one.value).name))
        self.members[START] = _saved(model, graph, self._scratch / START)
        return START

    def place(self, reference: Reference, wanted: bool, needed: bool) -> str | None:
        """A path's name in the bundle, or None if it keeps its own. What is `wanted` and `needed` must be there."""
        value, path = reference.value, Path(reference.value)
        if value.startswith(NAMED_PREFIXES):
            with suppress(GradwireError):  # What has not been downloaded keeps its name.
                if wanted and value.startswith(DOWNLOAD_PREFIX):
                    return self.take(reference, locate(value))
            return None
        there = os.path.exists(path)  # noqa: PTH110  Unlike pathlib's, it raises nothing for an impossible name.
        if wanted and there:
            name = self.take(reference, path) if reference.node else self._take_model(path)
        elif wanted and needed:
            without = _WITHOUT if reference.source() else "or make the bundle without weights (--no-weights)"
            raise GradwireError(f"{path} does not exist. Choose {reference} anew, {without}.")
        else:
            name = self.name_for(path, path.parent) if reference.node else ""
            ending = f"whoever opens it has to choose {reference} anew" if name else f"its {reference} is empty"
            self.notices.append(f"The bundle goes without {path.name}, so {ending}.")
        return name


def _write_zip(path: Path, members: Members, squeeze: bool) -> int:
    """Gives the size of what went in."""
    with zipfile.ZipFile(path, "w") as archive:
        for place, (name, content) in enumerate(members.items()):
            report("Packing", place, len(members))
            info = zipfile.ZipInfo(name)  # With no date or owner, equal bundles are equal files.
            info.external_attr = 0o100644 << 16
            if squeeze and not (is_image(name) or name.endswith(_PACKED_ALREADY)):
                info.compress_type = zipfile.ZIP_DEFLATED
            if isinstance(content, bytes):
                archive.writestr(info, content)
                continue
            with reading(content):
                info.file_size, source = content.stat().st_size, content.open("rb")
            with source, archive.open(info, "w") as sink:
                shutil.copyfileobj(source, sink, 2**20)
        return sum(info.file_size for info in archive.infolist())


def pack(graph: Graph, model: Model | None, path: Path, *, with_data: bool, with_weights: bool) -> list[str]:
    """Gives notices."""
    graph, model = copy_of(graph), model if with_weights else None
    if where := fixed_path(graph):
        raise GradwireError(f"The path in {where} cannot move into a bundle. Set it on the node within the block.")
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        packer = _Packer(folder := Path(os.path.realpath(scratch)))
        # Reading a node's test file goes by its training file, so the paths change in a graph of their own.
        for given, moved in zip(references(copy_of(graph)), references(graph), strict=True):
            is_data = given.source() is not None
            if (name := packer.place(given, with_data if is_data else with_weights, is_data or not model)) is not None:
                moved.set(name and str(folder / name))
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
            if swells(_write_zip(path, members, True), path.stat().st_size):
                _write_zip(path, members, False)  # Or it would be taken for a zip bomb.
        except UnicodeEncodeError as error:
            raise GradwireError(f"The name {error.object!a} is not Unicode. Rename that file, {_WITHOUT}.") from None
    return list(dict.fromkeys(packer.notices))
