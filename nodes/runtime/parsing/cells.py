"""Columns of text, and the questions that the table reader asks of them."""

from __future__ import annotations

import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..columns import Categorical

NO_CATEGORY = ("", "na", "n/a", "#n/a", "nan", "null", "?")
# These can be real categories, but are never numbers or dates.
NO_VALUE = (*NO_CATEGORY, "none", "nat", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#ref!", "#num!", "$-", "$ -")

_FLOAT = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.ASCII | re.IGNORECASE)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d{1,6})?)?)?)?", re.ASCII)


class Cells(ABC):
    """A column of strings, kept in a list or in an Arrow array. A pattern must mean the same to Python and to RE2."""

    @classmethod
    @abstractmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """Build a column from its texts."""

    @classmethod
    def joined(cls, columns: Sequence[Cells]) -> Self:
        """Lay some columns end to end."""
        return cls.of([text for column in columns for text in column.tolist()])

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: slice) -> Self: ...

    @abstractmethod
    def text(self, row: int) -> str:
        """Return one row's text."""

    @abstractmethod
    def tolist(self) -> list[str]:
        """List all texts."""

    @abstractmethod
    def filter(self, kept: NDArray[np.bool_]) -> Self:
        """Keep the marked cells."""

    @abstractmethod
    def take(self, rows: NDArray[Any]) -> Self:
        """Pick cells by their indices."""

    @abstractmethod
    def matches(self, pattern: str) -> NDArray[np.bool_]:
        """Mark the cells in which a regular expression is found."""

    @abstractmethod
    def among(self, markers: Iterable[str]) -> NDArray[np.bool_]:
        """Mark the cells that are one of the markers, whatever their case."""

    @abstractmethod
    def equals(self, text: str) -> NDArray[np.bool_]:
        """Mark the cells that are exactly this text."""

    @abstractmethod
    def filled(self) -> NDArray[np.bool_]:
        """Mark the cells that are not empty."""

    @abstractmethod
    def replaced(self, pattern: str, replacement: str) -> Self:
        """Replace every match of a regular expression."""

    @abstractmethod
    def normalized(self) -> Self:
        """Bring the cells to Unicode's form NFKC."""

    @abstractmethod
    def blanked(self, rows: NDArray[np.bool_]) -> Self:
        """Empty the marked cells."""

    @abstractmethod
    def as_floats(self, blanks: Sequence[str] = ()) -> NDArray[np.float64] | None:
        """Parse numbers as programs write them, with NaN for the `blanks`. Any other cell makes the result None."""

    @abstractmethod
    def as_seconds(self) -> NDArray[np.float64] | None:
        """Parse ISO dates and times that have no zone. Any other cell makes the result None."""

    @abstractmethod
    def by_distinct(self) -> tuple[Self, NDArray[np.int32]]:
        """Return the different values, and each row's place among them."""


@dataclass(frozen=True)
class ListCells(Cells):
    """Cells in a Python list."""

    texts: list[str]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        return cls(list(texts))

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: slice) -> ListCells:
        return ListCells(self.texts[rows])

    def text(self, row: int) -> str:
        return self.texts[row]

    def tolist(self) -> list[str]:
        return list(self.texts)

    def filter(self, kept: NDArray[np.bool_]) -> ListCells:
        return ListCells(list(compress(self.texts, kept.tolist())))

    def take(self, rows: NDArray[Any]) -> ListCells:
        return ListCells([self.texts[row] for row in rows.tolist()])

    def matches(self, pattern: str) -> NDArray[np.bool_]:
        return np.fromiter(map(bool, map(re.compile(pattern, re.ASCII).search, self.texts)), bool)

    def among(self, markers: Iterable[str]) -> NDArray[np.bool_]:
        wanted = {marker.lower() for marker in markers}
        return np.array([text.lower() in wanted for text in self.texts], bool)

    def equals(self, text: str) -> NDArray[np.bool_]:
        return np.array([cell == text for cell in self.texts], bool)

    def filled(self) -> NDArray[np.bool_]:
        return np.fromiter(map(bool, self.texts), bool)

    def replaced(self, pattern: str, replacement: str) -> ListCells:
        compiled = re.compile(pattern, re.ASCII)
        return ListCells([compiled.sub(replacement, text) if compiled.search(text) else text for text in self.texts])

    def normalized(self) -> ListCells:
        return ListCells([unicodedata.normalize("NFKC", text) for text in self.texts])

    def blanked(self, rows: NDArray[np.bool_]) -> ListCells:
        return ListCells(["" if is_blank else text for text, is_blank in zip(self.texts, rows.tolist(), strict=True)])

    def as_floats(self, blanks: Sequence[str] = ()) -> NDArray[np.float64] | None:
        if not all(map(_FLOAT.fullmatch, set(self.texts).difference(blanks))):
            return None
        return np.array([math.nan if text in blanks else float(text) for text in self.texts], np.float64)

    def as_seconds(self) -> NDArray[np.float64] | None:
        if not all(map(_ISO.fullmatch, self.texts)):
            return None
        try:
            return np.asarray(np.array(self.texts, "datetime64[us]").astype(np.int64) / 1e6)
        except ValueError:
            return None

    def by_distinct(self) -> tuple[ListCells, NDArray[np.int32]]:
        coded = Categorical.of(self.texts)
        return ListCells(coded.labels), coded.codes
