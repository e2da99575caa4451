"""Where a graph's file of labels lies: beside the graph or, until that is saved, in the user's data folder."""

from __future__ import annotations

import hashlib
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from ...nodes.data import NAMED_PREFIXES
from ...nodes.document import Graph
from ...nodes.storage import paths
from ...nodes.storage.atomic import write_atomically
from ...nodes.storage.file_names import LABELS_SUFFIX, label_files_among, portable_name, real_path
from ...nodes.storage.files import reading
from ..data_paths.references import references


def place_for(graph_path: Path | None, data: str) -> Path:
    """Return where the labels for the images at `data` belong. It is always the same place, so they are found again."""
    is_named = data.startswith(NAMED_PREFIXES)
    name = portable_name(data.partition(":")[2] if is_named else PurePath(data).name)
    if graph_path is None:
        digest = hashlib.sha256(os.fsencode(data if is_named else real_path(data))).hexdigest()[:12]
        return paths.labels() / f"{name}-{digest}{LABELS_SUFFIX}"
    stem = graph_path.stem if graph_path.stem == name else f"{graph_path.stem}.{name}"
    return graph_path.absolute().with_name(stem + LABELS_SUFFIX)


def is_draft(file: Path) -> bool:
    """Whether a file of labels waits in the user's data folder for its graph to be saved."""
    return real_path(file).is_relative_to(real_path(paths.labels()))


def is_in_bundle(file: Path) -> bool:
    """Whether a file lies in an unpacked bundle, where opening the bundle again would undo a change."""
    return real_path(file).is_relative_to(real_path(paths.bundles()))


def _is_beside(file: Path, graph_path: Path | None) -> bool:
    if graph_path is None or real_path(file.parent) != real_path(graph_path.parent):
        return False
    return bool(label_files_among([file.name, graph_path.name]))


def _free_place(place: Path) -> Path:
    """A file that is there already holds other labels, and is left alone."""
    stem = place.name.removesuffix(LABELS_SUFFIX)
    numbered = (place.with_name(f"{stem}.{number}{LABELS_SUFFIX}") for number in itertools.count(2))
    return next(one for one in itertools.chain([place], numbered) if not os.path.lexists(one))


@contextmanager
def labels_following(graph: Graph, old_path: Path | None, new_path: Path) -> Iterator[dict[str, str]]:
    """Copy a graph's own labels to where the block saves it, and yield the copies' paths by the originals'.

    If the block fails the copies are removed, and otherwise the drafts are. A file that the user has chosen stays.
    """
    copies: dict[str, str] = {}
    spare: list[str] = []
    try:
        for reference in references(graph):
            file = Path(reference.value)
            if reference.setting != "labels_path" or reference.value in copies or not file.is_file():
                continue
            is_own = is_draft(file) or is_in_bundle(file) or _is_beside(file, old_path)
            if is_own and not (new_path == old_path and _is_beside(file, new_path)):
                place = _free_place(place_for(new_path, getattr(reference.source(), "path", "")))
                with reading(file):
                    content = file.read_bytes()
                write_atomically(place, content)
                copies[reference.value] = str(place)
                spare.append(str(place))
        yield copies
        spare = [old for old in copies if is_draft(Path(old))]
    finally:
        for path in spare:
            with suppress(OSError):
                Path(path).unlink()
