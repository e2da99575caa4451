"""A table, and its columns as numbers, categories, text or dates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...files import open_data
from ..schema import TableLayout
from . import dates, numbers
from .cells import NO_CATEGORY, NO_VALUE, Cells, among, by_distinct, filled, listed, matches
from .cropping import crop
from .delimited import read_delimited
from .grid import Grid, Skipped
from .options import ColumnType, ReadOptions
from .typed_files import read_json_lines, read_parquet, read_sheet

_READERS: dict[bytes, Callable[[Path, bytes, ReadOptions], Grid]] = {
    b"PK\x03\x04": read_sheet,
    b"\xd0\xcf\x11\xe0": read_sheet,
    b"PAR1": read_parquet,
    b"{": read_json_lines,
    b"[{": read_json_lines,
    b"[\n": read_json_lines,
    b"\xef\xbb\xbf{": read_json_lines,
}
_SAMPLE = 2000
_CODE = r"^(0\d+|\d{16,})$"
"""Postcodes and long ids, which a number would not keep."""


@dataclass(frozen=True)
class ColumnInfo:
    name: str
    type: ColumnType
    missing: int
    distinct: int | None = None
    mean: float | None = None


def _sample(cells: Cells) -> Cells:
    return cells if len(cells) <= _SAMPLE else cells.take(np.linspace(0, len(cells) - 1, _SAMPLE).astype(int))


class Table:
    """`like` is the layout of the table that a model was trained on. It settles what these rows cannot."""

    def __init__(self, path: Path, options: ReadOptions | None = None, like: TableLayout | None = None) -> None:
        self.path, self._like = path, like
        options = options or ReadOptions()
        if like:
            options = replace(options, missing=like.missing, usual_encoding=like.encoding or options.usual_encoding)
        self._options = options
        with open_data(path) as file:
            content = file.read()
        reader = next((reader for start, reader in _READERS.items() if content.startswith(start)), read_delimited)
        grid = reader(path, content, options)
        del content
        if like and options.header == "auto":
            numbered = bool(len(grid.lines)) and str(grid.columns[0][0]) == "c1"
            options = replace(options, header="yes" if like.header or numbered else "no")
        names = crop(path, grid, options)
        self.lines, self.skipped, self.guesses = grid.lines, grid.skipped, grid.guesses
        self.notices: list[str] = []
        self._has_header, self._width = names is not None, len(grid.columns)
        if names is None and options.header == "auto":
            self.notices.append("The first row is read as data. Set header to yes if it names the columns, else to no.")
        if (
            names
            and options.header == "auto"
            and grid.names is None
            and sum(map(str.isdecimal, names)) > len(names) / 2
        ):
            self.notices.append(
                "The first row is read as names, though it has numbers. Set header to no if it is data, else to yes."
            )
        self._order: dates.Order | None = None
        self._values: dict[tuple[str, ColumnType], NDArray[Any]] = {}
        if like and not like.header and names is None and like.columns != self._width:
            raise GradwireError(
                f"{path} has {self._width} columns, and the training table had {like.columns}. With no header they "
                "go by place, so keep them all, leaving the target blank if it is unknown."
            )
        named = [
            (name or f"c{place}", column)
            for place, (name, column) in enumerate(zip(names or [""] * self._width, grid.columns, strict=True), start=1)
            if name or names is None or filled(column).any()
        ]
        self.cells: dict[str, Cells] = dict(named)
        """Each column's text as the file has it."""
        if len(self.cells) < len(named):
            twice = Counter(name for name, _ in named).most_common(1)[0][0]
            raise GradwireError(f'{path} has two columns named "{twice}". Rename one.')

    @property
    def layout(self) -> TableLayout:
        """Complete once the columns have been read."""
        return TableLayout(
            header=self._has_header,
            columns=self._width,
            decimal=self._usual_mark,
            dates=self._order,
            missing=self._options.missing,
            encoding=self._options.encoding,
            separator=self.guesses.get("separator", ""),
        )

    def name_of(self, wanted: str) -> str | None:
        """The column of this name or, failing that, the one that differs from it in case alone."""
        alike = [name for name in self.cells if name.casefold() == wanted.casefold()]
        return wanted if wanted in self.cells else alike[0] if len(alike) == 1 else None

    def require(self, names: Iterable[str]) -> None:
        if absent := [f'"{name}"' for name in names if self.name_of(name) is None]:
            choice = "is data, set header to no" if self._has_header else "holds the names, set header to yes"
            raise GradwireError(
                f"{self.path} has no column {listed(absent)}. Its columns are: {listed(self.cells, 30)}. "
                f"Correct the name or, if the first row {choice}."
            )

    def _is_blank(self, cells: Cells, markers: tuple[str, ...] = NO_VALUE) -> NDArray[np.bool_]:
        return among(cells, (*markers, *self._options.missing))

    def type_of(self, name: str, types: Mapping[str, ColumnType]) -> ColumnType:
        given = [kind for other, kind in types.items() if self.name_of(other) == name]
        return given[0] if given else self._guesses[name]

    @cached_property
    def _guesses(self) -> dict[str, ColumnType]:
        return {name: self._guess_type(name) for name in self.cells}

    def _guess_type(self, name: str) -> ColumnType:
        cells = _sample(self.cells[name])
        if self._is_blank(cells).all():
            cells = _sample(self.cells[name].filter(~self._is_blank(self.cells[name])))
        cells = cells.filter(~self._is_blank(cells))
        if not len(cells):
            return "category"
        if np.mean([dates.looks_like_date(text) for text in cells[:100].to_pylist()]) >= 0.7:
            return "date"
        if numbers.is_number(cells).mean() >= 0.7:
            return "category" if matches(cells, _CODE).any() and matches(cells, r"^\d+$").all() else "number"
        wordy = np.asarray(pc.count_substring(cells, " ")).mean() >= 3
        return "text" if wordy and len(pc.unique(cells)) > len(cells) / 2 else "category"

    def columns(self, types: Mapping[str, ColumnType], ignore: Iterable[str] = ()) -> list[ColumnInfo]:
        """Each column with its type, which is guessed unless `types` has it. Ignored ones raise no errors."""
        ignored = set(map(self.name_of, ignore))
        found = []
        for name in self.cells:
            kind = self.type_of(name, types)
            if kind in ("number", "date") and name not in ignored:
                known = (values := self.values(name, kind))[~np.isnan(values)]
                mean = float(np.sum(known / known.size)) if kind == "number" and known.size else None
                distinct = len(np.unique(known)) if kind == "date" else None
                found.append(ColumnInfo(name, kind, len(values) - len(known), distinct, mean))
            else:
                distinct_cells, places = by_distinct(self.cells[name])
                blank = self._is_blank(distinct_cells, NO_VALUE if kind in ("number", "date") else NO_CATEGORY)
                found.append(ColumnInfo(name, kind, int(blank[places].sum()), int((~blank).sum())))
        return found

    def values(self, name: str, kind: ColumnType) -> NDArray[Any]:
        """Floats with NaN for blanks, dates being seconds since 1970; or strings with "" for blanks."""
        name = self.name_of(name) or name
        if (name, kind) not in self._values:
            self._values[name, kind] = self._read(name, kind)
        return self._values[name, kind]

    def _read(self, name: str, kind: ColumnType) -> NDArray[Any]:
        cells = self.cells[name]
        if kind == "number" and not self._options.missing and (quick := self._read_plain(name)) is not None:
            return quick
        distinct, places = by_distinct(cells)
        if kind in ("category", "text"):
            # Programs differ on whether they write the label 1 as 1.0.
            labels = pc.replace_substring_regex(distinct, r"^(-?\d+)[.,]0+$", r"\1").to_numpy(zero_copy_only=False)
            return np.asarray(np.where(self._is_blank(distinct, NO_CATEGORY), "", labels)[places])
        blank = self._is_blank(distinct)
        written, parsed = distinct.filter(~blank), np.full(len(distinct), np.nan)
        if kind == "number":
            parsed[~blank] = numbers.parse_numbers(written, self._mark_of(name, written))
        else:
            parsed[~blank] = dates.parse_dates(texts := written.to_pylist(), self._order_of(name, texts))
        unreadable = np.flatnonzero((np.isnan(parsed) & ~blank)[places])
        faults = [
            Skipped(int(self.lines[row]), f'"{str(cells[row])[:40]}" in the column "{name}" is no {kind}')
            for row in unreadable[:1000]
        ]
        if len(unreadable) > (~blank[places]).sum() / 3:
            raise GradwireError(
                f"Line {faults[0].line} of {self.path}: {faults[0].why}, and many more are not. "
                "Correct them, or give the column another type."
            )
        self.skipped = sorted(
            [*self.skipped, *(Skipped(fault.line, f"{fault.why}, and counts as blank") for fault in faults)]
        )
        return np.asarray(parsed[places])

    def _read_plain(self, name: str) -> NDArray[np.float64] | None:
        cells, sample = self.cells[name], _sample(self.cells[name])
        if self._options.decimal == "comma" or (
            numbers.decimal_mark(sample) != "point" and self._usual_mark == "comma"
        ):
            return None
        if numbers.decimal_mark(sample) is None and numbers.first_ambiguous(sample):
            return None
        if (quick := numbers.parse_plain(cells)) is not None:
            return quick
        return numbers.parse_plain(pc.if_else(pc.is_in(cells, pa.array(["", "NA", "?"], cells.type)), None, cells))

    @cached_property
    def _usual_mark(self) -> numbers.Mark | None:
        """The decimal mark of the table as a whole."""
        if self._options.decimal != "auto":
            return self._options.decimal
        if self.guesses.get("decimal"):
            return "point"
        numeric = (name for name in self.cells if self._guesses[name] == "number")
        marks = {numbers.decimal_mark(_sample(self.cells[name])) for name in numeric} - {None}
        if marks:
            return marks.pop() if len(marks) == 1 else None
        # Another separator means another program, which may have another decimal mark.
        return self._like.decimal if self._like and self._like.separator == self.guesses.get("separator") else None

    def _mark_of(self, name: str, written: Cells) -> numbers.Mark:
        own = numbers.decimal_mark(written) if self._options.decimal == "auto" else None
        if mark := own or self._usual_mark:
            return mark
        example = numbers.first_ambiguous(written)
        if example and ("," in example or self.guesses.get("separator") == "semicolon"):
            raise GradwireError(
                f'In the column "{name}" of {self.path}, "{example}" may have a decimal mark or a thousands mark, '
                "and no other value tells. Set decimal to point or comma."
            )
        if example and self.guesses.get("separator") != "comma":
            self.notices.append(
                f'In the column "{name}", "{example}" is read with a decimal point. '
                "If that marks thousands, set decimal to comma."
            )
        return "point"

    def _order_of(self, name: str, texts: list[str]) -> dates.Order:
        order = dates.date_order(texts) if self._options.dates == "auto" else self._options.dates
        if order == "unsettled":
            order = self._order or (self._like.dates if self._like else None)
            if order is None:
                self.notices.append(
                    f'No date in the column "{name}" tells whether the day or the month comes first. '
                    "They are read day first; set dates to month_first if that is wrong."
                )
                order = "day_first"
        self._order = order or self._order
        return order or "day_first"

    def remarks(self) -> list[str]:
        """The notices, and a sentence for each reason for which lines were passed over."""
        lines: dict[str, list[int]] = {}
        for skipped in self.skipped:
            lines.setdefault(skipped.why, []).append(skipped.line)
        said = [
            f"Skipped in {self.path.name}, line{'s' * (len(found) > 1)} {listed(found, 5)}: {why}."
            for why, found in lines.items()
        ]
        more = [f"More is skipped in {self.path.name}; `gradwire data` lists it."] if len(said) > 5 else []
        return [*self.notices, *said[:5], *more]

    def summary(self) -> dict[str, str]:
        """What was guessed or set, by the name of its setting."""
        found = {"decimal": self._usual_mark, "dates": self._order}
        lines = {"rows": f"lines {self.lines[0]:,} to {self.lines[-1]:,}"}
        return self.guesses | {name: value for name, value in found.items() if value} | lines
