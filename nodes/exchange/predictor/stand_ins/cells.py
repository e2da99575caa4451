"""Questions about columns of text."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....data.steps import Coded

_FLOAT = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.ASCII | re.IGNORECASE)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d{1,6})?)?)?)?", re.ASCII)


@dataclass(frozen=True)
class Cells:
    texts: list[str]

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Any) -> Any:
        return Cells(self.texts[rows]) if isinstance(rows, slice) else self.texts[rows]

    def filter(self, kept: NDArray[np.bool_]) -> Cells:
        return Cells(list(compress(self.texts, kept.tolist())))

    def take(self, rows: NDArray[Any]) -> Cells:
        return Cells([self.texts[row] for row in rows.tolist()])

    def to_pylist(self) -> list[str]:
        return list(self.texts)


def cells_of(texts: Sequence[str]) -> Cells:
    return Cells(list(texts))


def matches(cells: Cells, pattern: str) -> NDArray[np.bool_]:
    return np.fromiter(map(bool, map(re.compile(pattern, re.ASCII).search, cells.texts)), bool)


def among(cells: Cells, markers: Iterable[str]) -> NDArray[np.bool_]:
    """Whatever the case."""
    wanted = {marker.lower() for marker in markers}
    return np.array([text.lower() in wanted for text in cells.texts], bool)


def equals(cells: Cells, text: str) -> NDArray[np.bool_]:
    return np.array([cell == text for cell in cells.texts], bool)


def filled(cells: Cells) -> NDArray[np.bool_]:
    return np.fromiter(map(bool, cells.texts), bool)


def replaced(cells: Cells, pattern: str, replacement: str) -> Cells:
    compiled = re.compile(pattern, re.ASCII)
    return Cells([compiled.sub(replacement, text) if compiled.search(text) else text for text in cells.texts])


def normalized(cells: Cells) -> Cells:
    return Cells([unicodedata.normalize("NFKC", text) for text in cells.texts])


def blanked(cells: Cells, rows: NDArray[np.bool_]) -> Cells:
    return Cells(["" if is_blank else text for text, is_blank in zip(cells.texts, rows.tolist(), strict=True)])


def as_floats(cells: Cells, blanks: Sequence[str] = ()) -> NDArray[np.float64] | None:
    """None unless each is a blank, or a number as programs write them."""
    if not all(map(_FLOAT.fullmatch, set(cells.texts).difference(blanks))):
        return None
    return np.array([math.nan if text in blanks else float(text) for text in cells.texts], np.float64)


def as_seconds(cells: Cells) -> NDArray[np.float64] | None:
    """None unless each is an ISO date or time, with no zone."""
    if not all(map(_ISO.fullmatch, cells.texts)):
        return None
    try:
        return np.asarray(np.array(cells.texts, "datetime64[us]").astype(np.int64) / 1e6)
    except ValueError:
        return None


def by_distinct(cells: Cells) -> tuple[Cells, NDArray[np.int32]]:
    """The different values, and each row's place among them."""
    coded = Coded.of(cells.texts)
    return Cells(coded.labels), coded.codes
