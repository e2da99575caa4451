"""A table's column of image paths."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ....engine.errors import GradwireError
from ..files.listing import walk
from ..files.part_names import part_named
from ..image_stack import ImageStack
from ..images.decoding import Form
from ..images.folders import is_image
from ..images.loader import ImageLoader
from .table import Table

_TRIED, _DEPTH = 20, 3


def _below(table: Path) -> dict[str, list[str]]:
    """The images near a table, by name and by name without its ending. Those of the table's own part go first."""
    found: dict[str, list[str]] = {}
    for name in filter(is_image, walk(table.parent, _DEPTH)):
        for key in (Path(name).name, Path(name).stem):
            found.setdefault(key, []).append(name)
    part = part_named(table.name) or "training"
    for key, names in found.items():
        if len(names) > 1:
            found[key] = [name for name in names if part_named(name.rpartition("/")[0]) == part] or names
    return found


def image_name_columns(table: Table, columns: Sequence[str]) -> list[str]:
    """Choose those of the columns whose values are the names of images near the table."""
    known = _below(table.path) if columns else {}
    cells = {name: table.values(name, "image").labels[:500] for name in columns}
    return [name for name in columns if np.mean([cell in known for cell in cells[name]]) > 0.7]


def files_named(cells: list[str], table: Path) -> list[Path]:
    """Find the file that each cell names.

    Paths go from the table's folder. Bare names, with or without their ending, are looked for in the folders below it.
    """
    names, folder = [cell.replace("\\", "/").replace("\0", "") for cell in cells], table.parent
    if any(os.path.isfile(folder / name) for name in names[:: 1 + len(names) // _TRIED]):  # noqa: PTH113
        return [folder / name for name in names]
    known = _below(table)
    places = [known.get(name.rpartition("/")[2], [name]) for name in names]
    if twice := next((found for found in places if len(found) > 1), None):
        raise GradwireError(
            f"A name in {table} fits both {twice[0]} and {twice[1]}. Write its folder before each name."
        )
    return [folder / found[0] for found in places]


def read_paths(
    table: Table, column: str, form_for: Callable[[Sequence[Path]], Form], loader: ImageLoader
) -> ImageStack:
    """Read the images that a column names, in the form that `form_for` chooses. The table learns of each fault."""
    cells = table.values(column, "image")
    cells = cells.renamed(cells.labels)
    named = [place for place, cell in enumerate(cells.labels) if cell]
    names = [cells.labels[place] for place in named]
    files = files_named(names, table.path)
    images, faults = loader.decode_all(files, names, form_for(files), f"{table.path.absolute()} {column}")
    if len(faults) == len(files):
        first = f'The first is "{names[0]}": {faults[0]}. ' if names else ""
        raise GradwireError(
            f'No image in the column "{column}" of {table.path} can be read. {first}'
            "Give paths that start from the table's folder."
        )
    places, of_cell = np.full((2, len(cells.labels)), -1)
    places[named], of_cell[named] = images.places, np.arange(len(named))
    for row in np.flatnonzero(np.isin(of_cell[cells.codes], list(faults))).tolist():
        place = int(of_cell[cells.codes[row]])
        table.skip(row, f'the image "{names[place]}" cannot be used: {faults[place]}')
    return ImageStack(images.pixels, places[cells.codes], names, images.known_signatures)
