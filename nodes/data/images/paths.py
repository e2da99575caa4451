"""A table's column of image paths."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ....engine.errors import GradwireError
from ..stack import Stack
from ..tables import Table
from .cache import decode_all
from .decoding import Form
from .folders import is_image, walk

_TRIED = 20


def _files(cells: list[str], folder: Path) -> list[Path]:
    """Paths go from the table's folder. Bare names, with or without their ending, are looked for in those below it."""
    names = [cell.replace("\\", "/").replace("\0", "") for cell in cells]
    if any(os.path.isfile(folder / name) for name in names[:: 1 + len(names) // _TRIED]):  # noqa: PTH113
        return [folder / name for name in names]
    below = [name for name in walk(folder) if is_image(name)]
    keys = [(key, name) for name in below for key in (Path(name).name, Path(name).stem)]
    counts = Counter(key for key, _ in keys)
    places = {key: name for key, name in keys if counts[key] == 1}
    return [folder / places.get(name.rpartition("/")[2], name) for name in names]


def read_paths(table: Table, column: str, form_for: Callable[[Sequence[Path]], Form]) -> Stack:
    cells = table.values(column, "image")
    cells = cells.renamed(cells.labels)
    named = [place for place, cell in enumerate(cells.labels) if cell]
    names = [cells.labels[place] for place in named]
    files = _files(names, table.path.parent)
    images, faults = decode_all(files, names, form_for(files), f"{table.path.absolute()} {column}")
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
    return Stack(images.pixels, places[cells.codes], names, images.known_signatures)
