"""The values that a user has declared to stand for a blank. A number matches however it is written."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..parsing.cells import Cells, ListCells
from ..parsing.numbers import parse_numbers


def _as_numbers(cells: Cells) -> NDArray[np.float64]:
    with_point = parse_numbers(cells, "point")
    return np.where(np.isnan(with_point), parse_numbers(cells, "comma"), with_point)


@dataclass(frozen=True)
class MissingCodes:
    """Some codes as they were given, and the numbers among them."""

    texts: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()

    @property
    def are_numbers(self) -> bool:
        """Whether each is a number, so that a column can be parsed first and blanked afterwards."""
        return len(self.numbers) == len(self.texts)

    def among(self, cells: Cells) -> NDArray[np.bool_]:
        """Mark the cells of a column that is not of numbers which hold a code."""
        if not self.texts:
            return np.zeros(len(cells), bool)
        found = np.array(cells.among(self.texts))
        if self.numbers:
            # A label such as 099 is not the number 99.
            numeric = cells.matches(r"^[-−+]?(0|[1-9]\d*)([.,]\d+)?([eE][+-]?\d+)?$")
            found[numeric] |= np.isin(_as_numbers(cells.filter(numeric)), self.numbers)
        return found

    def blanked(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return numbers with NaN in place of the codes."""
        return np.where(np.isin(values, self.numbers), np.nan, values) if self.numbers else values


@lru_cache(maxsize=256)
def missing_codes(texts: tuple[str, ...], rules: int) -> MissingCodes:
    """Find the numbers among some codes. By the first edition of the `rules`, a code matches by its text alone."""
    if rules == 1 or not texts:
        return MissingCodes(texts)
    numbers = _as_numbers(ListCells([text.strip() for text in texts]))
    return MissingCodes(texts, tuple(numbers[~np.isnan(numbers)].tolist()))
