"""Giving a graph data that is in memory. The graph names a copy, which lies beside it once it has a file."""

from __future__ import annotations

import logging
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...nodes.data.held_copies import COPY_NAME, MEMORY_PREFIX, held_file, hold, hold_for
from ...nodes.data.memory.files import (
    IN_MEMORY,
    arrow_columns,
    holds_images,
    npz_bytes,
    parquet_bytes,
    with_whole_paths,
)
from ...nodes.data.memory.given import MemoryData, is_path, path_or_memory
from ...nodes.data.memory.naming import KnownColumns, named_columns
from ...nodes.document import Graph
from ...nodes.runtime.schema import Schema
from ...nodes.runtime.tables.column_reader import Remedies
from ...nodes.storage import paths
from ...nodes.storage.atomic import open_atomically
from ...nodes.storage.files import writing
from .references import Reference, references


def is_in_memory(setting: object) -> bool:
    """Whether what was given for a setting that holds a path is data. None and numbers are just wrong paths."""
    return not (is_path(setting) or setting is None or isinstance(setting, int | float))


def hold_table(arrays: Mapping[str, Any]) -> str:
    """Keep a copy of a table's Arrow columns, and return the data path that names it."""
    return hold(parquet_bytes({name: with_whole_paths(array) for name, array in arrays.items()}), ".parquet")


def hold_data(data: Any, settings: Mapping[str, Any], schema: Schema | None = None) -> str:
    """Keep a copy of data in memory for a data node with these settings, and return the data path that names it.

    The settings name the targets that were given apart. A model's `schema` also names the columns of an array.
    """
    given = path_or_memory(data)
    assert isinstance(given, MemoryData)
    if holds_images(given.features):
        return hold(npz_bytes(given), ".npz")
    known = KnownColumns.of_settings(settings)
    known = known.with_model(schema) if schema else known
    return hold_table(arrow_columns(named_columns(given, known).columns, known))


def held_references(graph: Graph) -> list[Reference]:
    """List the settings of a graph that name a copy which only a process holds."""
    return [reference for reference in references(graph) if reference.value.startswith(MEMORY_PREFIX)]


def hold_data_of(graph: Graph) -> None:
    """Keep the copies that a graph names for as long as the graph is alive."""
    for reference in held_references(graph):
        hold_for(graph, reference.value)


def place_beside(held: str, owner: Path) -> Path:
    """Return where the copy that a `memory:` path names is kept for the graph or the model in a file."""
    return paths.data_folder(owner) / held.removeprefix(MEMORY_PREFIX)


def copy_beside(held: str, owner: Path) -> str:
    """Put the copy that a `memory:` path names beside a file, and return its path. One that is gone keeps its name."""
    if (source := held_file(held)) is None:
        return held
    target = place_beside(held, owner)
    with writing(target):
        if not target.is_file() or target.read_bytes() != source.read_bytes():
            target.parent.mkdir(exist_ok=True)
            with source.open("rb") as reader, open_atomically(target) as writer:
                shutil.copyfileobj(reader, writer)
            logging.getLogger(__name__).info("The data is copied to %s.", target)
    return os.path.normpath(target)


def move_data_beside(graph: Graph, owner: Path) -> None:
    """Put the copies that a graph names beside its file, and have it name those."""
    for reference in held_references(graph):
        reference.set(copy_beside(reference.value, owner))


@contextmanager
def hiding_held_paths(*others: Path) -> Iterator[None]:
    """Have an error speak of the data that was given, and not of its held copy or of `others` that were made of it."""
    try:
        yield
    except GradwireError as error:
        folder = re.escape(str(paths.held_data()))
        copy = re.compile(rf"(?:{folder}[\\/]\w+[\\/]|{MEMORY_PREFIX}|(?<![\\/])){COPY_NAME.pattern}")
        message = str(error)
        for other in others:
            message = message.replace(os.path.normpath(other), IN_MEMORY.name)
        message = copy.sub(IN_MEMORY.name, message)
        if message.startswith(IN_MEMORY.name):  # It has no header to be mistaken about.
            message = message.replace(Remedies().absent_name, "Correct the name, or pass the target values separately.")
        error.args = (message,)
        raise
