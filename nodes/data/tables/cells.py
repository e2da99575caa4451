"""Questions about columns of text, which are Arrow arrays."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Cells = Any

NO_CATEGORY = ("", "na", "n/a", "#n/a", "nan", "null", "?")
# These can be real categories, but are never numbers or dates.
NO_VALUE = (*NO_CATEGORY, "none", "nat", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#ref!", "#num!", "$-", "$ -")


def matches(cells: Cells, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def among(cells: Cells, markers: Iterable[str]) -> NDArray[np.bool_]:
    """Whatever the case."""
    return np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array([marker.lower() for marker in markers], cells.type)))


def filled(cells: Cells) -> NDArray[np.bool_]:
    return np.asarray(pc.binary_length(cells)) > 0


def by_distinct(cells: Cells) -> tuple[Cells, NDArray[np.int32]]:
    """The different values, and each row's place among them."""
    coded = pc.dictionary_encode(cells)
    coded = coded if isinstance(coded, pa.Array) else coded.combine_chunks()
    return coded.dictionary, np.asarray(coded.indices)


def listed(names: Iterable[object], most: int = 12) -> str:
    words = [str(name) for name in names]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")
