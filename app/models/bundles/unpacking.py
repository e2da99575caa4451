"""Opening a bundle. It comes from someone else, so it is checked whole before anything of it is kept."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import stat
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from ....engine.errors import GradwireError
from ....nodes.data import NAMED_PREFIXES
from ....nodes.document import Graph, check_format
from ....nodes.document.file_format import NewerFormat
from ....nodes.runtime.progress import report_progress
from ....nodes.storage import paths
from ....nodes.storage.atomic import unpacking
from ....nodes.storage.files import reading
from ....nodes.storage.strict_json import parse_json
from ...authoring.graphs import load_graph
from ...data_paths.references import files_named_by, fixed_path, references
from ...formatting import bytes_text
from ..model_file import read_model_file
from .archive import BUNDLE_FORMAT, GRAPH, MANIFEST, MODEL, fault_of_name, is_bundle, is_zip_bomb

_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError
_LONGEST_MANIFEST = 2**16


class _InvalidBundle(Exception):
    """A bundle breaks a rule. The message is a phrase that says which."""


def _quoted(text: str) -> str:
    return '"' + "".join(letter if letter.isprintable() else "?" for letter in text[:100]) + '"'


def _fault_of(info: zipfile.ZipInfo) -> str | None:
    if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        return "is a link or a device"
    if info.flag_bits & 1:
        return "is encrypted"
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is compressed by a method other than deflate"
    # zipfile tidies `filename`, which would hide what was meant.
    return fault_of_name(info.orig_filename.removesuffix("/")) or fault_of_name(info.filename.removesuffix("/"))


def _files(archive: zipfile.ZipFile, path: Path) -> dict[str, zipfile.ZipInfo]:
    files: dict[str, zipfile.ZipInfo] = {}
    for info in archive.infolist():
        if fault := _fault_of(info) or (info.filename in files and "appears twice"):
            raise _InvalidBundle(f"its entry {_quoted(info.orig_filename)} {fault}")
        if not info.is_dir():
            files[info.filename] = info
    total, size = sum(info.file_size for info in files.values()), path.stat().st_size
    if is_zip_bomb(total, size):
        raise _InvalidBundle(f"its {bytes_text(size)} would expand to {bytes_text(total)}")
    if missing := [name for name in (MANIFEST, GRAPH) if name not in files]:
        raise _InvalidBundle(f"it has no {missing[0]}")
    try:
        with archive.open(files[MANIFEST]) as file:
            check_format(parse_json(file.read(_LONGEST_MANIFEST).decode()), BUNDLE_FORMAT, path)
    except ValueError:
        raise _InvalidBundle(f"its {MANIFEST} is damaged") from None
    return files


def _extract(archive: zipfile.ZipFile, files: dict[str, zipfile.ZipInfo], folder: Path) -> None:
    for place, (name, info) in enumerate(files.items()):
        report_progress("Unpacking", place, len(files))
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            # zipfile stops at the size that was declared, and then compares checksums.
            with archive.open(info) as source, (folder / name).open("xb") as sink:
                shutil.copyfileobj(source, sink, 2**20)
        except (FileExistsError, NotADirectoryError):
            raise _InvalidBundle(f"its entry {_quoted(name)} takes the place of another") from None


def _check_paths(graph: Graph, folder: Path) -> None:
    def within(path: str | Path) -> bool:
        return Path(os.path.normpath(path)).is_relative_to(folder)

    given = [one for one in references(graph) if not one.value.startswith(NAMED_PREFIXES)]
    if stray := next((str(one) for one in given if not within(one.value)), fixed_path(graph)):
        raise _InvalidBundle(f"its setting {_quoted(stray)} points outside it")
    for one in given:
        with suppress(GradwireError):  # What cannot be read names no image, and is a problem for the graph to show.
            for table, images in files_named_by(one, Path(one.value)).items():
                if cell := next((cell for cell, file in images.items() if not within(file)), None):
                    raise _InvalidBundle(f"its table {_quoted(table.name)} names the image {_quoted(cell)} outside it")


def _check_contents(folder: Path) -> None:
    try:
        if is_bundle(folder / MODEL):
            raise _InvalidBundle(f"its {MODEL} is another bundle")
        graphs = [load_graph(folder / GRAPH)]
        graphs += [read_model_file(folder / MODEL).graph] if (folder / MODEL).exists() else []
    except GradwireError as error:
        message = str(error).replace(f"{folder}{os.sep}", "its ")
        if isinstance(error, NewerFormat):
            raise GradwireError(f"The bundle cannot be opened: {message}") from None
        raise _InvalidBundle(message.rpartition(". ")[0] or message) from None
    for graph in graphs:
        _check_paths(graph, folder)


def _is_whole(folder: Path, files: dict[str, zipfile.ZipInfo]) -> bool:
    try:
        return all((folder / name).stat().st_size == info.file_size for name, info in files.items())
    except OSError:
        return False


def _unpack(archive: zipfile.ZipFile, files: dict[str, zipfile.ZipInfo], folder: Path, path: Path) -> None:
    try:
        with unpacking(path, folder) as temporary:
            if (needed := sum(info.file_size for info in files.values())) > shutil.disk_usage(temporary).free:
                raise OSError(0, f"it needs {bytes_text(needed)}")
            _extract(archive, files, temporary)
            _check_contents(temporary)
            if not folder.exists():
                with suppress(OSError):  # Another process may have been faster.
                    temporary.rename(folder)
            # An older copy is mended file by file, since the user may have added to it.
            for name in () if _is_whole(folder, files) else files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (temporary / name).replace(folder / name)
    finally:
        with suppress(OSError):
            folder.parent.rmdir()


def unpack(path: Path) -> Path:
    """Check and unpack a bundle, and return its folder. That goes by its content, so it is unpacked only once."""
    try:
        with reading(path), path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:20]
            name = re.sub(r"[^\w-]+", "-", path.stem)[:40]
            folder = Path(os.path.realpath(paths.bundles())) / f"{name}-{digest}"
            with zipfile.ZipFile(file) as archive:
                files = _files(archive, path)
                if not _is_whole(folder, files):
                    _unpack(archive, files, folder, path)
        return folder
    except _DAMAGE:
        raise GradwireError(f"{path} is truncated, or is not a bundle. Copy or download it again.") from None
    except _InvalidBundle as fault:
        raise GradwireError(
            f"{path} is not a valid bundle: {fault}. Nothing of it was kept. "
            "Ask its sender for one that `gradwire export --to bundle` wrote."
        ) from None


def unbundled(path: Path, *, trained: bool = False) -> Path:
    """Return the file of a bundle's model or, unless it must be `trained`, of its graph. Any other path stays."""
    if not is_bundle(path):
        return path
    folder = unpack(path)
    if trained and not (folder / MODEL).exists():
        raise GradwireError(f"{path} holds no weights. Train it first: gradwire train {path} -o NAME.gwmodel")
    return folder / (MODEL if (folder / MODEL).exists() else GRAPH)
