"""A table whose plain number columns, if it is large, never become text."""

from __future__ import annotations

import gzip
import hashlib
import io
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....engine.errors import GradwireError
from ...runtime.columns import ColumnType
from ...runtime.parsing import numbers
from ...runtime.parsing.cells import Cells
from ...runtime.schema import TableLayout
from ...runtime.tables.dialects import SEPARATORS
from ...runtime.tables.grid import Grid, Skipped
from ...runtime.tables.options import ReadOptions
from ...runtime.tables.plain_numbers import PlainNumbers, read_plain_numbers
from ...runtime.tables.table import Table
from ...runtime.tables.type_inference import sample_of
from ...storage.files import open_data
from ...storage.size_checks import read_table_bytes, require_memory_for_table
from . import bulk
from .arrow_cells import ArrowCells, as_arrow
from .arrow_parser import ArrowParser

_MIN_KEPT_COLUMNS, _MAX_KEPT_BYTES = 500, 2**25


@dataclass
class _WideTable:
    """What has been parsed of a wide table."""

    grid: Grid
    names: list[str] | None
    numbers: dict[str, PlainNumbers] | None = None


_last_wide: dict[object, _WideTable] = {}
"""The last one is kept, since it is slow to parse, and is opened anew for each change of roles."""


class LargeTable(Table):
    """A table that parses a large file's plain numbers in bulk, and keeps only a sample of their `cells`.

    `as_text` are the columns that are wanted as they were written.
    """

    def __init__(
        self,
        path: Path,
        options: ReadOptions | None = None,
        *,
        as_text: Collection[str] = (),
        trained: TableLayout | None = None,
    ) -> None:
        self._as_text = as_text
        super().__init__(path, ArrowParser(), options, trained=trained)

    def _load(self) -> None:
        with open_data(self.path) as opened:
            require_memory_for_table(self.path, self.path.stat().st_size)
            file = io.BytesIO(read_table_bytes(self.path, opened)) if isinstance(opened, gzip.GzipFile) else opened
            if not self._take_quickly(file):
                file.seek(0)
                self._take(file.read())

    def _find_table(self, content: bytes) -> tuple[Grid, list[str] | None, ReadOptions]:
        if len(content) > _MAX_KEPT_BYTES:
            return super()._find_table(content)
        key = self.path, hashlib.sha256(content).digest(), replace(self._options, wanted=())
        if kept := _last_wide.get(key):
            return kept.grid.copy(), kept.names, self._options
        grid, names, options = super()._find_table(content)
        # In other formats, and with several rows of names, the columns that are wanted decide what is found.
        if len(grid.columns) >= _MIN_KEPT_COLUMNS and grid.facts.format == "text" and not grid.facts.subheaders:
            _last_wide.clear()
            _last_wide[key] = _WideTable(grid.copy(), names)
        return grid, names, options

    @cached_property
    def _at_once(self) -> dict[str, PlainNumbers]:
        for kept in list(_last_wide.values()):
            if kept.grid.columns == list(self.cells.values()):  # The very same cells, so no filter has cut them.
                if kept.numbers is None:
                    kept.numbers = read_plain_numbers(self.cells, len(self.lines))
                return dict(kept.numbers)
        return read_plain_numbers(self.cells, len(self.lines))

    def _cells_of(self, name: str, kind: ColumnType) -> Cells:
        if len(self.cells[name]) == len(self.lines):
            return self.cells[name]
        values = pa.array(self._values[name, "number"], from_pandas=True)
        if kind == "date":
            with suppress(pa.ArrowInvalid):  # As a float, 202403140000 would be written with an exponent.
                values = pc.cast(values, pa.int64())
        return ArrowCells(pc.cast(values, pa.string()).fill_null(""))

    def _take_quickly(self, file: io.BufferedIOBase) -> bool:
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        is_large = size >= bulk.SMALLEST and not self._options.last_line and not self._options.filter
        cut = bulk.FileMiddle.cut_from(self.path.name, file, size) if is_large else None
        if cut is None:
            return False
        ends, middle = cut
        try:
            self._take(ends)
        except GradwireError:
            return False
        above = int(np.searchsorted(self.lines, middle.line + 1))
        cut_between_rows = self.lines[above - 1 : above + 1].tolist() == [middle.line, middle.line + 1]
        if self.guesses.get("separator") not in SEPARATORS or not cut_between_rows or self.facts.has_stray_quotes:
            return False
        if self.is_unpivoted:
            return False
        kept = set(map(self.name_of, self._as_text))
        mark = self._usual_mark or "point"
        plain = {name for name in self.cells if name not in kept and self._is_plain(name, mark)}
        margins = above, len(self.lines) - above
        read = middle.read(self._width, {self._place_of[name] for name in plain}, self.guesses, mark, margins)
        unnamed = {*range(self._width)} - {*self._place_of.values()}
        if read is None or any(cells.filled().any() for place in unnamed for cells in read[place]):
            return False
        count = next(len(inner) for inner in read if isinstance(inner, np.ndarray)) - len(self.lines)
        self._at_once.clear()  # It has only the rows at the two ends.
        for name, outer in self.cells.items():
            inner = read[self._place_of[name]]
            if isinstance(inner, np.ndarray):
                inner[:above], inner[above + count :] = np.split(self._read(name, "number"), [above])
                self._values[name, "number"] = self._codes_for(name).blanked(inner)
            else:
                before, after = as_arrow(outer[:above]).chunks, as_arrow(outer[above:]).chunks
                self.cells[name] = ArrowCells(pa.chunked_array([*before, *map(as_arrow, inner), *after]))
                self._guesses[name] = self._guess(name)
        inner_lines = middle.line + 1 + np.arange(count)
        self.lines = np.concatenate([self.lines[:above], inner_lines, self.lines[above:] + count])
        self.skipped = [Skipped(one.line + count, one.why) if one.line > middle.line else one for one in self.skipped]
        return True

    def _is_plain(self, name: str, mark: numbers.Mark) -> bool:
        """Whether a program wrote this column of numbers, and no value of it can be read in two ways."""
        array, sign = as_arrow(self.cells[name]), "," if mark == "comma" else r"\."
        written = ArrowCells(array.filter(pc.invert(pc.is_in(array, pa.array(bulk.BLANKS)))))
        return (
            self._guesses[name] == "number"
            and self._codes_for(name).are_numbers
            and bool(written.matches(rf"^-?\d+({sign}\d+)?([eE][+-]?\d\d?)?$").all())
            and (self._usual_mark is not None or not numbers.first_ambiguous(sample_of(written)))
        )
