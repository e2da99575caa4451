"""Questions about columns of text, which are Arrow arrays.

The NumPy predictor has its own answers to them, and shares the reader above. So a pattern must mean the same to RE2 and
to Python.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Cells = Any

NO_CATEGORY = ("", "na", "n/a", "#n/a", "nan", "null", "?")
# These can be real categories, but are never numbers or dates.
NO_VALUE = (*NO_CATEGORY, "none", "nat", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#ref!", "#num!", "$-", "$ -")


def cells_of(texts: Sequence[str]) -> Cells:
    return pa.array(texts, pa.string())


def matches(cells: Cells, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def among(cells: Cells, markers: Iterable[str]) -> NDArray[np.bool_]:
    """Whatever the case."""
    return np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array([marker.lower() for marker in markers], cells.type)))


def equals(cells: Cells, text: str) -> NDArray[np.bool_]:
    return np.asarray(pc.equal(cells, text))


def filled(cells: Cells) -> NDArray[np.bool_]:
    return np.asarray(pc.binary_length(cells)) > 0


def replaced(cells: Cells, pattern: str, replacement: str) -> Cells:
    return pc.replace_substring_regex(cells, pattern, replacement)


def normalized(cells: Cells) -> Cells:
    return pc.utf8_normalize(cells, "NFKC")


def blanked(cells: Cells, rows: NDArray[np.bool_]) -> Cells:
    return pc.if_else(rows, "", cells)


def as_floats(cells: Cells, blanks: Sequence[str] = ()) -> NDArray[np.float64] | None:
    """None unless each is a blank, or a number as programs write them."""
    if blanks:
        cells = pc.if_else(pc.is_in(cells, pa.array(blanks, cells.type)), None, cells)
    try:
        return np.asarray(pc.cast(cells, pa.float64()))
    except pa.ArrowInvalid:
        return None


def as_seconds(cells: Cells) -> NDArray[np.float64] | None:
    """None unless each is an ISO date or time, with no zone."""
    try:
        return np.asarray(np.asarray(pc.cast(pc.cast(cells, pa.timestamp("us")), pa.int64())) / 1e6)
    except pa.ArrowInvalid:
        return None


def by_distinct(cells: Cells) -> tuple[Cells, NDArray[np.int32]]:
    """The different values, and each row's place among them."""
    coded = pc.dictionary_encode(cells)
    coded = coded if isinstance(coded, pa.Array) else coded.combine_chunks()
    return coded.dictionary, np.asarray(coded.indices)


def listed(names: Iterable[object], most: int = 12) -> str:
    words = [str(name) for name in names]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")
