"""Turning the data in memory that a job is given into the settings of a data node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ...engine.errors import GradwireError
from ...nodes.data.held_copies import MEMORY_PREFIX
from ...nodes.data.memory.files import arrow_columns, holds_images
from ...nodes.data.memory.frames import column_name, frame_of
from ...nodes.data.memory.given import Data, MemoryData, Values, is_sequence, path_or_memory
from ...nodes.data.memory.naming import COLUMN_SETTINGS, KnownColumns, named_columns
from ...nodes.data.memory.values import is_categorical
from ...nodes.data.readers.arrow_cells import ArrowCells
from ...nodes.declaration import DataNode, NodeType
from ...nodes.document import Graph, Node
from ...nodes.library.sources import Images, ReadsTable
from ...nodes.runtime.schema import Schema
from ...nodes.runtime.tables.type_inference import guess_type
from ...nodes.storage import paths
from ...nodes.storage.file_names import PathLike
from ..authoring.graphs import data_node
from ..data_paths.data_copies import copy_beside, hiding_held_paths, hold_data, hold_table, is_in_memory, place_beside

Target = str | int | Values
"""The name of the column to predict, the names of several, or the values themselves."""

Changes = dict[str, Any]

_DATA_SETTINGS = ("path", "validation_path", "test_path")
_OF_ONE_FILE = ("sheet", "separator", "quotes", "header", "header_rows", "first_line", "last_line", "decimal")
"""The settings that say how one file is written. They would cut rows off a copy, or misread its numbers."""


def _names_columns(target: Any, data: PathLike | MemoryData | None) -> bool:
    """Whether a target is given by name. A list is taken for the values if it has one for each row."""
    if isinstance(target, str | int | np.integer):
        return True
    is_list = isinstance(target, list | tuple) or hasattr(type(target), "to_series")  # Such as `frame.columns[-2:]`.
    if not is_list or not isinstance(data, MemoryData) or data.targets is not None:
        return is_list
    if holds_images(data.features):
        return False
    frame = frame_of(data.features)
    # Too few or too many values are reported as such, and not as columns that are missing.
    may_be_names = len(target) != frame.rows and len(target) < len(frame.columns)
    return may_be_names and all(isinstance(label, str | int | np.integer) for label in target)


def with_target(data: Data | None, target: Target | None) -> tuple[PathLike | MemoryData | None, Changes]:
    """Return the data with the `target` if that is values, and else the data node's setting that names it."""
    given = None if data is None else path_or_memory(data)
    if target is None:
        return given, {}
    if _names_columns(target, given):
        return given, {"target": target}
    if data is None:
        raise GradwireError("Target values were given without their features. Pass the features as data.")
    return path_or_memory(data, cast("Values", target)), {}


def _with_column_names(settings: Mapping[str, Any], data: MemoryData) -> dict[str, Any]:
    """Put names in place of numbers, which are the labels of a frame's columns or the places of an array's."""
    frame = frame_of(data.features)

    def name(label: Any) -> Any:
        if not isinstance(label, int | np.integer):
            return label
        if frame.names or not -len(frame.columns) <= label < len(frame.columns):
            return column_name(label)
        return f"c{label % len(frame.columns) + 1}"

    named = dict(settings)
    for setting in settings.keys() & set(COLUMN_SETTINGS):
        given = settings[setting]
        named[setting] = list(map(name, given)) if is_sequence(given) else name(given)
    if isinstance(settings.get("types"), Mapping):
        named["types"] = {name(label): kind for label, kind in settings["types"].items()}
    return named


def _looks_like_numbers(array: Any) -> bool:
    return guess_type("", ArrowCells(array.cast(pa.string()).fill_null(""))) == "number"


def starter_data(data: PathLike | MemoryData, settings: Mapping[str, Any]) -> tuple[PathLike, dict[str, Any]]:
    """Return the data path and the settings of a new data node. Of data in memory, a copy is held.

    The settings gain the names of targets that were given apart, and the type of categories that look like numbers.
    """
    settings = dict(settings)
    if isinstance(data, MemoryData) and holds_images(data.features):
        data = hold_data(data, settings)
    elif isinstance(data, MemoryData):
        settings = _with_column_names(settings, data)
        known = KnownColumns.of_settings(settings)
        named = named_columns(data, known)
        arrays = arrow_columns(named.columns, known)
        if named.targets:
            settings["target"] = list(named.targets)
        coded = [
            name for name, own in named.columns.items() if is_categorical(own) and _looks_like_numbers(arrays[name])
        ]
        if coded:
            settings["types"] = dict.fromkeys(coded, "category") | dict(settings.get("types", {}))
        data = hold_table(arrays)
    return data, settings


def _require_kind(kind: type[NodeType], data: MemoryData) -> None:
    """Refuse images for a node that reads a table, and the other way round."""
    is_images = holds_images(data.features)
    if issubclass(kind, ReadsTable if is_images else Images):
        given, taken = ("images", "a table") if is_images else ("a table", "images")
        raise GradwireError(
            f"The network reads {taken}, and was given {given}. An array of rows has 2 axes, and one of images 3 or 4. "
            "Reshape it, or make a network for this data with new."
        )


def _changes_for(
    data: MemoryData, address: str, changes: Mapping[str, Any], node: Node, schema: Schema | None
) -> Changes:
    """The change that gives a data node a held copy of the data, and those that follow from it."""
    owner, _, name = address.rpartition(".")
    own = {other.removeprefix(f"{owner}."): value for other, value in changes.items() if other.startswith(f"{owner}.")}
    own = own if holds_images(data.features) else _with_column_names(own, data)
    changed = {setting: value for setting, value in own.items() if setting in COLUMN_SETTINGS}
    changed[name] = hold_data(data, {**node.settings, **own}, schema)
    if name == "path":
        stale = (setting for setting in _OF_ONE_FILE if setting in node.settings and setting not in own)
        changed |= {setting: ReadsTable.declared()[setting].default for setting in stale}
    return {f"{owner}.{setting}": value for setting, value in changed.items()}


def with_data_held(changes: Mapping[str, Any], graph: Graph, schema: Schema | None = None) -> Changes:
    """Hold a copy of any data in memory among changes by `ID.SETTING`, and put the paths of the copies in its place."""
    held = dict(changes)
    for address, value in changes.items():
        owner, _, name = address.rpartition(".")
        if name not in _DATA_SETTINGS or not is_in_memory(value):
            continue
        node = graph.nodes.get(data_node(graph) if owner == "data" and owner not in graph.nodes else owner)
        data = path_or_memory(value)
        if node and issubclass(graph.class_of(node), DataNode) and isinstance(data, MemoryData):
            _require_kind(graph.class_of(node), data)
            held |= _changes_for(data, address, changes, node, schema)
    return held


def require_varied_files(vary: Mapping[str, Any]) -> None:
    """Refuse data in memory among the values of a sweep, whose record has to name each of them."""
    for address, values in vary.items():
        if address.rpartition(".")[2] in _DATA_SETTINGS and is_sequence(values) and any(map(is_in_memory, values)):
            raise GradwireError(
                f"A sweep varies {address} over paths. Save each set of data to a file, and list those."
            )


@contextmanager
def copies_beside(changes: Mapping[str, Any], owner: Path | None) -> Iterator[dict[str, Any]]:
    """Put the copies that changes name beside a graph's file, if it has one, for the runs there to go on reading.

    Yields the changes with the new paths. If the block fails before there is a run, the new copies are removed.
    """
    held = {address: one for address, one in changes.items() if isinstance(one, str) and one.startswith(MEMORY_PREFIX)}
    if owner is None or not held:
        yield dict(changes)
        return
    new = [place for one in held.values() if not (place := place_beside(one, owner)).exists()]
    runs = set(paths.runs_folder(owner).glob("*"))
    try:
        with hiding_held_paths(*(place_beside(one, owner) for one in held.values())):
            yield dict(changes) | {address: copy_beside(one, owner) for address, one in held.items()}
    except GradwireError:
        if set(paths.runs_folder(owner).glob("*")) == runs:
            with suppress(OSError):
                for place in new:
                    place.unlink(missing_ok=True)
                paths.data_folder(owner).rmdir()
        raise
