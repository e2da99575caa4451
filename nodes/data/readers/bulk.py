"""The quick way through a large text table.

Its two ends go through the careful reader, which finds header, notes and types. The middle is then parsed straight
into numbers, block by block. Whatever is irregular there sends the whole file through the careful reader.
"""

from __future__ import annotations

import codecs
import io
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...runtime.tables.comments import AMID_ROWS
from ...runtime.tables.cropping import SUBTOTALS
from ...runtime.tables.dialects import SEPARATORS
from ...runtime.threads import in_threads
from .arrow_cells import ArrowCells

SMALLEST = 2**21
BLANKS = ("", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "?", "-", "#N/A", "None")

_END_BYTES = 2**16
_BLOCK_BYTES = 2**23
_RETRIES = 4


class _Irregular(Exception):
    pass


@dataclass(frozen=True)
class _Block:
    start: int
    size: int
    first: int
    rows: int


@dataclass(frozen=True)
class FileMiddle:
    """The bytes of a file between its first and its last lines."""

    name: str
    file: io.BufferedIOBase
    start: int
    stop: int
    line: int
    """The last line before it."""

    @classmethod
    def cut_from(cls, name: str, file: io.BufferedIOBase, size: int) -> tuple[bytes, FileMiddle] | None:
        """Return the file's two ends joined, and what lies between them. None if it cannot be cut safely."""
        head = file.read(_END_BYTES).rpartition(b"\n")[0] + b"\n"
        file.seek(size - _END_BYTES)
        tail = file.read().partition(b"\n")[2]
        file.seek(0)
        if min(head.count(b"\n"), tail.count(b"\n")) < 20 or b"\0" in head or head.count(b'"') % 2:
            return None
        return head + tail, cls(name, file, len(head), size - len(tail), head.count(b"\n"))

    def _blocks(self) -> list[_Block]:
        """Whole lines. The file is gone through in pieces that stay in the processor's cache."""
        blocks: list[_Block] = []
        piece, start, first, rows = bytearray(_BLOCK_BYTES // 32), self.start, 0, 0
        place = self.file.seek(start)
        while place < self.stop:
            if not (size := min(self.file.readinto(piece), self.stop - place)):
                raise EOFError
            rows += int(np.count_nonzero(np.frombuffer(piece, np.uint8, size) == ord("\n")))
            end, place = piece.rfind(b"\n", 0, size), place + size
            if end >= 0 and (place - start >= _BLOCK_BYTES or place == self.stop):
                blocks.append(_Block(start, place - size + end + 1 - start, first, rows))
                start, first, rows = start + blocks[-1].size, first + rows, 0
        return blocks

    def read(
        self, width: int, numeric: set[int], guesses: Mapping[str, str], mark: str, margins: tuple[int, int]
    ) -> list[Any] | None:
        """Parse the rows. None if they are irregular.

        Each column is a list of cells by block or, if it is `numeric` and its values agree, an array of numbers. An
        array has room for as many rows as `margins` gives, before and after.
        """
        blocks = self._blocks()
        for _ in range(_RETRIES):
            try:
                return self._read(blocks, width, numeric, guesses, mark, margins) if numeric else None
            except (UnicodeError, _Irregular):
                return None
            except pa.ArrowInvalid as error:
                if not (found := re.search(r"column #(\d+).*conversion error to double", str(error))):
                    return None
                numeric = numeric - {int(found[1])}
        return None

    def _read(
        self,
        blocks: list[_Block],
        width: int,
        numeric: set[int],
        guesses: Mapping[str, str],
        mark: str,
        margins: tuple[int, int],
    ) -> list[Any]:
        names, lock = [str(place) for place in range(width)], threading.Lock()
        types = {name: pa.float64() if place in numeric else pa.string() for place, name in enumerate(names)}
        options = (
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**19),
            pyarrow.csv.ParseOptions(delimiter=SEPARATORS[guesses["separator"]], ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=[space + blank for blank in BLANKS for space in ("", " ")],
                decimal_point="," if mark == "comma" else ".",
            ),
        )
        total = sum(margins) + blocks[-1].first + blocks[-1].rows
        numbers = {place: np.empty(total) for place in numeric}

        def parse(block: _Block) -> dict[int, ArrowCells]:
            content = pa.allocate_buffer(block.size)  # Arrow's pool hands out the same memory again.
            with lock:
                self.file.seek(block.start)
                if self.file.readinto(memoryview(content)) < block.size:
                    raise EOFError
            if codecs.lookup(guesses["encoding"]).name != "utf-8":
                content = content.to_pybytes().decode(guesses["encoding"]).encode()
            table = pyarrow.csv.read_csv(pa.BufferReader(content), *options)
            columns = [column.combine_chunks() for column in table.columns]
            others = (place for place in range(width) if place not in numeric)
            texts = {place: ArrowCells(pc.utf8_trim_whitespace(columns[place])) for place in others}
            if len(table) != block.rows or not _all_data(columns, texts):
                raise _Irregular
            for place, values in numbers.items():
                part = values[margins[0] + block.first :][: block.rows]
                part[:] = columns[place].to_numpy(zero_copy_only=False)
                if np.isinf(part).any():
                    raise pa.ArrowInvalid(f"column #{place}: conversion error to double")
            return texts

        parsed = list(in_threads(f"Reading {self.name}", parse, blocks))
        return [numbers[place] if place in numeric else [texts[place] for texts in parsed] for place in range(width)]


def _all_data(columns: list[Any], texts: dict[int, ArrowCells]) -> bool:
    """Whether no row is blank throughout, a subtotal or a comment."""
    if 0 in texts:
        firsts = ArrowCells(pc.unique(texts[0].array))
        if firsts.among(SUBTOTALS).any() or firsts.matches(AMID_ROWS).any():
            return False
    if any(place not in texts and not column.null_count for place, column in enumerate(columns)):
        return True
    blank = np.ones(len(columns[0]), bool)
    for place, column in enumerate(columns):
        blank &= ~texts[place].filled() if place in texts else np.asarray(column.is_null())
    return not blank.any()
