"""Guessing a column's type from its cells."""

from __future__ import annotations

import numpy as np

from ..columns import ColumnType
from ..parsing import dates, numbers
from ..parsing.cells import NO_VALUE, Cells

IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
    ".pbm",
    ".pgm",
    ".ppm",
)

_SAMPLE = 2000
_MOST = 0.7
_CODE = r"^(0\d+|\d{16,})$"
"""Postcodes and long ids, which a number would not keep."""
_IMAGE = rf"(?i)\.({'|'.join(suffix[1:] for suffix in IMAGE_SUFFIXES)})$"
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uff66-\uff9d].{7}"
"""Thai, Japanese and Chinese."""


def sample_of(cells: Cells) -> Cells:
    return cells if len(cells) <= _SAMPLE else cells.take(np.linspace(0, len(cells) - 1, _SAMPLE).astype(int))


def guess_type(column: Cells, missing: tuple[str, ...]) -> ColumnType:
    cells, blanks = sample_of(column), (*NO_VALUE, *missing)
    if cells.among(blanks).all():
        cells = sample_of(column.filter(~column.among(blanks)))
    cells = cells.filter(~cells.among(blanks))
    if not len(cells):
        return "category"
    if cells.matches(r"^-?(\d+\.\d+|[1-9]\d{0,14}|0)$").all():
        return "number"
    if np.mean([dates.looks_like_date(text) for text in cells[:100].tolist()]) >= _MOST:
        return "date"
    if numbers.is_number(cells).mean() >= _MOST:
        return "category" if cells.matches(_CODE).any() and cells.matches(r"^\d+$").all() else "number"
    if cells.matches(_IMAGE).mean() >= _MOST and not cells.matches("://").any():
        return "image"
    texts = cells.tolist()
    wordy = np.mean([text.count(" ") for text in texts]) >= 3 or cells.matches(_UNSPACED).mean() >= _MOST
    return "text" if wordy and len(set(texts)) > min(len(cells) / 2, 200) else "category"
