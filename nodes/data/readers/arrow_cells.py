"""Columns of text as Arrow arrays, which are fast and compact."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...runtime.parsing.cells import Cells


@dataclass(frozen=True, eq=False)
class ArrowCells(Cells):
    """Cells in an Arrow array of strings, which may be chunked."""

    array: Any

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        return cls(pa.array(texts, pa.string()))

    @classmethod
    def joined(cls, columns: Sequence[Cells]) -> Self:
        arrays = map(as_arrow, columns)
        chunks = [chunk for array in arrays for chunk in ([array] if isinstance(array, pa.Array) else array.chunks)]
        return cls(pa.concat_arrays(chunks))

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: slice) -> ArrowCells:
        return ArrowCells(self.array[rows])

    def text(self, row: int) -> str:
        return str(self.array[row])

    def tolist(self) -> list[str]:
        texts: list[str] = self.array.to_pylist()
        return texts

    def filter(self, kept: NDArray[np.bool_]) -> ArrowCells:
        return ArrowCells(self.array.filter(kept))

    def take(self, rows: NDArray[Any]) -> ArrowCells:
        return ArrowCells(self.array.take(rows))

    def matches(self, pattern: str) -> NDArray[np.bool_]:
        return np.asarray(pc.match_substring_regex(self.array, pattern))

    def among(self, markers: Iterable[str]) -> NDArray[np.bool_]:
        wanted = pa.array([marker.lower() for marker in markers], self.array.type)
        return np.asarray(pc.is_in(pc.utf8_lower(self.array), wanted))

    def equals(self, text: str) -> NDArray[np.bool_]:
        return np.asarray(pc.equal(self.array, text))

    def filled(self) -> NDArray[np.bool_]:
        return np.asarray(pc.binary_length(self.array)) > 0

    def replaced(self, pattern: str, replacement: str) -> ArrowCells:
        return ArrowCells(pc.replace_substring_regex(self.array, pattern, replacement))

    def normalized(self) -> ArrowCells:
        return ArrowCells(pc.utf8_normalize(self.array, "NFKC"))

    def blanked(self, rows: NDArray[np.bool_]) -> ArrowCells:
        return ArrowCells(pc.if_else(rows, "", self.array))

    def as_floats(self, blanks: Sequence[str] = ()) -> NDArray[np.float64] | None:
        array = self.array
        if blanks:
            array = pc.if_else(pc.is_in(array, pa.array(blanks, array.type)), None, array)
        try:
            return np.asarray(pc.cast(array, pa.float64()))
        except pa.ArrowInvalid:
            return None

    def as_seconds(self) -> NDArray[np.float64] | None:
        try:
            return np.asarray(np.asarray(pc.cast(pc.cast(self.array, pa.timestamp("us")), pa.int64())) / 1e6)
        except pa.ArrowInvalid:
            return None

    def by_distinct(self) -> tuple[ArrowCells, NDArray[np.int32]]:
        coded = pc.dictionary_encode(self.array)
        coded = coded if isinstance(coded, pa.Array) else coded.combine_chunks()
        return ArrowCells(coded.dictionary), np.asarray(coded.indices)


def as_arrow(cells: Cells) -> Any:
    """Return the cells as an Arrow array, with no copy if they are one."""
    return cells.array if isinstance(cells, ArrowCells) else ArrowCells.of(cells.tolist()).array
