"""Predictions as columns beside the rows that they are for, and as a CSV file. It travels with a NumPy predictor."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...engine.training import Head
from ..file_names import legible, portable
from ..files import check_writable, write_atomically, writing
from .batches import NewRows
from .schema import Field, Mask

Cells = dict[str, list[Any]]

_CELLS_AT_ONCE = 20_000
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?%?|-+")


@dataclass(frozen=True)
class Predicted:
    """Probabilities, or numbers in the target's units, with a row for each sample."""

    name: str
    values: NDArray[Any]
    head: Head | None
    target: Field | None


def as_text(cell: str) -> str:
    """A spreadsheet shows a cell as text if an apostrophe leads it. Numbers need none."""
    return f"'{cell}" if cell.startswith(_FORMULA_START) and not _NUMBER.fullmatch(cell) else cell


def _written(value: Any) -> str:
    return "" if value is None else as_text(value) if isinstance(value, str) else f"{value:.9g}"


def _classes(head: Head, target: Field, values: NDArray[Any], suffix: str) -> Cells:
    classes = target.labels.classes if target.labels else target.feature_names
    if head.several:
        chosen = ["|".join(classes[place] for place in np.flatnonzero(row)) for row in head.decide(values)]
    else:
        chosen = [classes[place] for place in head.decide(values)]
    shares = {f"probability{suffix}_{name}": values[:, place].tolist() for place, name in enumerate(classes)}
    return {f"prediction{suffix}": chosen, **shares}


def _ranges(head: Head, values: NDArray[Any], suffix: str) -> Cells:
    """A row for each sample or, of a forecast, for each of its steps."""
    bands, cells = values.reshape(-1, len(head.columns), len(head.quantiles) or 1), {}
    for place, column in enumerate(head.columns):
        ending = f"_{column}" if len(head.columns) > 1 else suffix
        cells[f"prediction{ending}"] = head.point(bands[:, place]).tolist()
        for index, quantile in enumerate(head.quantiles):
            cells[f"p{100 * quantile:g}{ending}"] = bands[:, place, index].tolist()
    return cells


def _masks(mask: Mask, classes: NDArray[Any], names: Iterable[str], folder: Path, listed_before: str) -> list[str]:
    """Write each as a PNG file with the training masks' values, and give the paths from the CSV file's folder.

    The masks that the CSV file had before go with it.
    """
    from PIL import Image

    known, files = np.array(mask.values), []
    for place, (name, pixels) in enumerate(zip(names, known[classes], strict=True)):
        if known.max() >= 2**24:
            grey = pixels < 2**24
            pixels = np.stack([np.where(grey, pixels, pixels >> shift & 255) for shift in (16, 8, 0)], axis=-1)
        picture = io.BytesIO()
        Image.fromarray(pixels.astype(np.uint16 if pixels.max() > 255 else np.uint8)).save(picture, "PNG")
        files.append(f"{folder.name}/{place + 1:04} {portable(Path(name).stem)}.png")
        with writing(folder):
            folder.mkdir(exist_ok=True)
        write_atomically(folder.parent / files[-1], picture.getvalue())
    for name in set(re.findall(rf"{re.escape(folder.name)}/\d{{4,}} [^/\\\n]*\.png", listed_before)) - set(files):
        (folder.parent / name).unlink(missing_ok=True)
    return files


def _columns(one: Predicted, suffix: str) -> Cells:
    head, values = one.head, one.values
    if head and one.target:
        return _classes(head, one.target, values, suffix) if head.shares else _ranges(head, values, suffix)
    flat = values.reshape(len(values), -1)
    if flat.shape[1] == 1:
        return {f"prediction{suffix}": flat[:, 0].tolist()}
    return {f"prediction{suffix}_{place + 1}": flat[:, place].tolist() for place in range(flat.shape[1])}


def _spread(cells: list[Any], predicted: NDArray[np.bool_] | None, count: int) -> list[Any]:
    """For all `count` rows: None where one has no prediction, and repeated where a sample has several rows."""
    if predicted is None:
        return [cell for cell in cells for _ in range(count // len(cells))]
    given = iter(cells)
    return [next(given) if has_one else None for has_one in predicted.tolist()]


def beside_rows(predicted: Sequence[Predicted], rows: NewRows, output: Path | None = None) -> tuple[Cells, list[str]]:
    """The given columns and then the predicted, and notices. Masks are arrays, or files beside an `output`."""
    if not all(np.isfinite(one.values).all() for one in predicted):
        raise GradwireError("Some predictions are not finite. Look for values far outside the training data's range.")
    found: Cells = {}
    given, notices = rows.given(), list(rows.notices)
    first = next(iter(given.values()))
    targets = [one.target.column for one in predicted if one.target]
    for one in predicted:
        name = one.target.column if one.target and targets.count(one.target.column) == 1 else one.name
        suffix = f"_{name}" if len(predicted) > 1 else ""
        if not (one.head and one.target and isinstance(mask := one.target.first, Mask)):
            found |= _columns(one, suffix)
        elif output is None:
            found[f"prediction{suffix}"] = list(np.array(mask.values)[one.head.decide(one.values)])
        else:
            before = output.read_text(encoding="utf-8", errors="replace") if output.exists() else ""
            names = first if rows.predicted is None else compress(first, rows.predicted)
            folder = output.with_name(f"{output.stem} {portable('masks' + suffix)}")
            found[f"prediction{suffix}"] = _masks(mask, one.head.decide(one.values), names, folder, before)
            notices.append(f"The masks are in {folder}.")
    if rows.predicted is not None and (blank := int((~rows.predicted).sum())):
        notices.append(f"The prediction is left blank in {blank:,} of {len(first):,} rows.")
    kept: Cells = {}
    for name, cells in given.items():
        while name in found or name in kept:
            name = f"input_{name}"
        kept[name] = cells
    return kept | {name: _spread(cells, rows.predicted, len(first)) for name, cells in found.items()}, notices


def check_output(output: Path, data: Path | None) -> None:
    check_writable(output)
    if output.suffix.lower() != ".csv" and output.exists() and output.stat().st_size:
        raise GradwireError(
            f"{output} exists and is not a CSV file, so it is left alone. Choose a name that ends in .csv."
        )
    if data and output.resolve() == data.resolve():
        raise GradwireError(f"{output} is the data itself. Write the predictions to another file.")


def write_csv(predicted: Sequence[Predicted], rows: NewRows, output: Path) -> dict[str, Any]:
    return write_columns(*beside_rows(predicted, rows, output), output)


def write_columns(
    columns: Cells, notices: list[str], output: Path, tell: Callable[[int, int], None] | None = None
) -> dict[str, Any]:
    """`tell` hears how many rows are done and how many there are. The file is written after that."""
    text, count = io.StringIO(), len(next(iter(columns.values())))
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    rows, done = zip(*columns.values(), strict=True), 0
    while some := list(islice(rows, _CELLS_AT_ONCE // len(columns) + 1)):
        writer.writerows(map(_written, row) for row in some)
        done += len(some)
        if tell:
            tell(done, count)
    # Excel needs the byte-order mark to see UTF-8, and other programs are better off without it.
    content = text.getvalue()
    write_atomically(output, content.encode() if content.isascii() else legible(content).encode("utf-8-sig"))
    return {"rows": count, "file": str(output), "notices": notices}
