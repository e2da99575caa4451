"""Writing a model's predictions beside the rows that they are for."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...engine.training import Head
from ...nodes.data import Field
from ...nodes.data.schema import Mask
from ...nodes.data.sources import locate
from ...nodes.files import check_writable, write_atomically, writing
from ...nodes.lowering import Prediction
from .graphs import PathLike
from .models import Model, load_model

Cells = dict[str, list[str]]

_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?%?|-+")


def as_text(cell: str) -> str:
    """A spreadsheet shows a cell as text if an apostrophe leads it. Numbers need none."""
    return f"'{cell}" if cell.startswith(_FORMULA_START) and not _NUMBER.fullmatch(cell) else cell


def _numbers(values: NDArray[Any]) -> list[str]:
    return [f"{value:.9g}" for value in values.tolist()]


def _classes(head: Head, target: Field, values: NDArray[Any], suffix: str) -> Cells:
    classes = target.labels.classes if target.labels else target.feature_names
    if head.several:
        chosen = ["|".join(classes[place] for place in np.flatnonzero(row)) for row in head.decide(values)]
    else:
        chosen = [classes[place] for place in head.decide(values)]
    shares = {f"probability{suffix}_{name}": _numbers(values[:, place]) for place, name in enumerate(classes)}
    return {f"prediction{suffix}": chosen, **shares}


def _ranges(head: Head, values: NDArray[Any], suffix: str) -> Cells:
    """A row for each sample or, of a forecast, for each of its steps."""
    bands, cells = values.reshape(-1, len(head.columns), len(head.quantiles) or 1), {}
    for place, column in enumerate(head.columns):
        ending = f"_{column}" if len(head.columns) > 1 else suffix
        cells[f"prediction{ending}"] = _numbers(head.point(bands[:, place]))
        for index, quantile in enumerate(head.quantiles):
            cells[f"p{100 * quantile:g}{ending}"] = _numbers(bands[:, place, index])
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
        files.append(f"{folder.name}/{place + 1:04} {Path(name).stem[:100]}.png")
        with writing(folder):
            folder.mkdir(exist_ok=True)
        write_atomically(folder.parent / files[-1], picture.getvalue())
    for name in set(re.findall(rf"{re.escape(folder.name)}/\d{{4,}} [^/\\\n]*\.png", listed_before)) - set(files):
        (folder.parent / name).unlink(missing_ok=True)
    return files


def _columns(prediction: Prediction, head: Head | None, values: NDArray[Any], suffix: str) -> Cells:
    if head and prediction.target:
        return _classes(head, prediction.target, values, suffix) if head.shares else _ranges(head, values, suffix)
    flat = values.reshape(len(values), -1)
    if flat.shape[1] == 1:
        return {f"prediction{suffix}": _numbers(flat[:, 0])}
    return {f"prediction{suffix}_{place + 1}": _numbers(flat[:, place]) for place in range(flat.shape[1])}


def _spread(cells: list[str], predicted: NDArray[np.bool_] | None, count: int) -> list[str]:
    """For all `count` rows: blank where one has no prediction, and repeated where a sample has several rows."""
    if predicted is None:
        return [cell for cell in cells for _ in range(count // len(cells))]
    given = iter(cells)
    return [next(given) if has_one else "" for has_one in predicted.tolist()]


def predict(
    model: Model | PathLike,
    data: PathLike,
    output: PathLike,
    *,
    sheet: str = "",
    device: str = "auto",
    threads: int | None = None,
) -> dict[str, Any]:
    """Write a CSV file with every row of `data` in order, then the predictions. `data` needs no target.

    A forecast has a row for each series and future time.
    """
    output = Path(output)
    check_writable(output)
    if output.suffix.lower() != ".csv" and output.exists() and output.stat().st_size:
        raise GradwireError(
            f"{output} exists and is not a CSV file, so it is left alone. Choose a name that ends in .csv."
        )
    if output.resolve() == locate(str(data)).resolve():
        raise GradwireError(f"{output} is the data itself. Write the predictions to another file.")
    model = model if isinstance(model, Model) else load_model(model)
    predicted, rows = model._predict(data, sheet, device, threads)
    if not all(np.isfinite(values).all() for _, _, values in predicted):
        raise GradwireError(
            f"Some predictions for {data} are not finite. Look there for values far outside the training data's range."
        )

    found: Cells = {}
    given, notices = rows.given(), list(rows.notices)
    first = next(iter(given.values()))
    targets = [prediction.target.column for prediction, _, _ in predicted if prediction.target]
    for prediction, head, values in predicted:
        target = prediction.target
        name = target.column if target and targets.count(target.column) == 1 else prediction.name
        suffix = f"_{name}" if len(predicted) > 1 else ""
        if head and target and isinstance(target.first, Mask):
            before = output.read_text(encoding="utf-8", errors="replace") if output.exists() else ""
            names = first if rows.predicted is None else compress(first, rows.predicted)
            folder = output.with_name(f"{output.stem} masks{suffix}")
            found[f"prediction{suffix}"] = _masks(target.first, head.decide(values), names, folder, before)
            notices.append(f"The masks are in {folder}.")
        else:
            found |= _columns(prediction, head, values, suffix)
    found = {name: _spread(cells, rows.predicted, len(first)) for name, cells in found.items()}
    header = [f"input_{name}" if name in found else name for name in given] + list(found)

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, header))
    writer.writerows(map(as_text, row) for row in zip(*given.values(), *found.values(), strict=True))
    # Excel needs the byte-order mark to see UTF-8, and other programs are better off without it.
    content = text.getvalue()
    write_atomically(output, content.encode("ascii" if content.isascii() else "utf-8-sig"))
    if rows.predicted is not None and (blank := int((~rows.predicted).sum())):
        notices.append(f"The prediction is left blank in {blank:,} of {len(first):,} rows.")
    return {"rows": len(first), "file": str(output), "notices": notices}
