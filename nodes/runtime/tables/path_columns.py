"""A table's column of paths, to images or to files of another kind."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ....engine.errors import GradwireError
from ..files.listing import walk
from ..files.part_names import part_named
from ..image_stack import ImageStack
from ..inputs import FILE_KINDS
from ..inputs.files import FileStep
from .table import Table

Decoded = tuple[ImageStack, dict[int, str]]
"""The samples of some files and, by place, why some cannot be read."""

_TRIED, _DEPTH = 20, 3


def _below(table: Path, kind: type[FileStep]) -> dict[str, list[str]]:
    """A kind's files near a table, by name and by name without its ending. Those of the table's part go first."""
    found: dict[str, list[str]] = {}
    for name in filter(kind.is_file, walk(table.parent, _DEPTH)):
        for key in (Path(name).name, Path(name).stem):
            found.setdefault(key, []).append(name)
    part = part_named(table.name) or "training"
    for key, names in found.items():
        if len(names) > 1:
            found[key] = [name for name in names if part_named(name.rpartition("/")[0]) == part] or names
    return found


def file_name_columns(table: Table, columns: Sequence[str], kind: type[FileStep]) -> list[str]:
    """Choose those of the columns whose values are the names of a kind's files near the table."""
    known = _below(table.path, kind) if columns else {}
    found = []
    for column in columns if known else ():
        cells = [cell for cell in table.values(column, kind.column_type).labels[:500] if cell]
        if sum(cell.replace("\\", "/").rpartition("/")[2] in known for cell in cells) > 0.7 * len(cells):
            found.append(column)
    return found


def _in_named_folder(cell: str, files: list[str]) -> list[str]:
    """Of the files that have a cell's name, keep those in the folder that it gives, if there are any."""
    folder = cell.rpartition("/")[0]
    within = [file for file in files if f"/{file}".rpartition("/")[0].endswith(f"/{folder}")]
    return within or files


def _files_named(cells: list[str], table: Path, kind: type[FileStep]) -> list[Path]:
    """Find the file that each cell names.

    Paths go from the table's folder. Bare names, with or without their ending, are looked for in the folders below it.
    """
    names, folder = [cell.replace("\\", "/").replace("\0", "") for cell in cells], table.parent
    if any(os.path.isfile(folder / name) for name in names[:: 1 + len(names) // _TRIED]):  # noqa: PTH113
        return [folder / name for name in names]
    known = _below(table, kind)
    places = [_in_named_folder(name, known.get(name.rpartition("/")[2], [name])) for name in names]
    if twice := next((found for found in places if len(found) > 1), None):
        raise GradwireError(
            f"A file name in {table} matches both {twice[0]} and {twice[1]}. Write its folder before each name."
        )
    return [folder / found[0] for found in places]


def named_files(table: Table, types: Iterable[tuple[str, str]]) -> dict[str, Path]:
    """Find the file of each cell, whether it is there or not, in those of these typed columns that name files."""
    found: dict[str, Path] = {}
    for column, column_type in types:
        if column_type in FILE_KINDS and table.name_of(column):
            cells = [cell for cell in table.values(column, column_type).labels if cell]
            found |= zip(cells, _files_named(cells, table.path, FILE_KINDS[column_type]), strict=True)
    return found


def read_paths(
    table: Table, column: str, kind: type[FileStep], decode: Callable[[Sequence[Path], list[str], str], Decoded]
) -> ImageStack:
    """Read the files that a column names, with a reader's `decode`. The table learns of each fault."""
    cells = table.values(column, kind.column_type)
    cells = cells.renamed(cells.labels)
    named = [place for place, cell in enumerate(cells.labels) if cell]
    names = [cells.labels[place] for place in named]
    files = _files_named(names, table.path, kind)
    stack, faults = decode(files, names, f"{table.path.absolute()} {column}")
    if len(faults) == len(files):
        first = f'The first is "{names[0]}": {faults[0]}. ' if names else ""
        raise GradwireError(
            f'No {kind.column_type} in the column "{column}" of {table.path} can be read. '
            f"{first}Give paths relative to the table's folder."
        )
    places, of_cell = np.full((2, len(cells.labels)), -1)
    places[named], of_cell[named] = stack.places, np.arange(len(named))
    for row in np.flatnonzero(np.isin(of_cell[cells.codes], list(faults))).tolist():
        place = int(of_cell[cells.codes[row]])
        table.skip(row, f'the {kind.column_type} "{names[place]}" cannot be used: {faults[place]}')
    return replace(stack, places=places[cells.codes], names=names)
