"""Writing a model's predictions beside the rows that they are for."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...nodes.data.sources import locate
from ...nodes.files import check_writable, write_atomically
from ...nodes.lowering import Prediction
from .graphs import PathLike
from .models import Model, load_model

_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?%?|-+")


def as_text(cell: str) -> str:
    """A spreadsheet shows a cell as text if an apostrophe leads it. Numbers need none."""
    return f"'{cell}" if cell.startswith(_FORMULA_START) and not _NUMBER.fullmatch(cell) else cell


def _numbers(values: NDArray[Any]) -> list[str]:
    return [f"{value:.9g}" for value in values.tolist()]


def _columns(prediction: Prediction, values: NDArray[Any], suffix: str) -> dict[str, Sequence[str]]:
    if prediction.target and (labels := prediction.target.labels):
        shares = {
            f"probability{suffix}_{name}": _numbers(values[:, place]) for place, name in enumerate(labels.classes)
        }
        return {f"prediction{suffix}": [labels.classes[place] for place in values.argmax(axis=1)], **shares}
    flat = values.reshape(len(values), -1)
    if flat.shape[1] == 1:
        return {f"prediction{suffix}": _numbers(flat[:, 0])}
    return {f"prediction{suffix}_{place + 1}": _numbers(flat[:, place]) for place in range(flat.shape[1])}


def predict(
    model: Model | PathLike,
    data: PathLike,
    output: PathLike,
    *,
    sheet: str = "",
    device: str = "auto",
    threads: int | None = None,
) -> dict[str, Any]:
    """Write a CSV file with every row of `data` in order, then the predictions. `data` needs no target."""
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
    if not all(np.isfinite(values).all() for _, values in predicted):
        raise GradwireError(
            f"Some predictions for {data} are not finite. Look there for values far outside the training data's range."
        )

    found: dict[str, Sequence[str]] = {}
    targets = [prediction.target.column for prediction, _ in predicted if prediction.target]
    for prediction, values in predicted:
        name = (
            prediction.target.column
            if prediction.target and targets.count(prediction.target.column) == 1
            else prediction.name
        )
        found |= _columns(prediction, values, f"_{name}" if len(predicted) > 1 else "")
    given = (
        {name: cells.to_pylist() for name, cells in rows.table.cells.items()}
        if rows.table
        else {"image": list(map(str, range(len(rows.samples))))}
    )
    header = [f"input_{name}" if name in found else name for name in given] + list(found)

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, header))
    writer.writerows(map(as_text, row) for row in zip(*given.values(), *found.values(), strict=True))
    # Excel needs the byte-order mark to see UTF-8, and other programs are better off without it.
    content = text.getvalue()
    write_atomically(output, content.encode("ascii" if content.isascii() else "utf-8-sig"))
    return {"rows": len(rows.samples), "file": str(output), "notices": rows.notices}
