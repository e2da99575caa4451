"""A table, and its columns as numbers, categories, text or dates."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...storage.files import open_data
from ...storage.size_checks import read_table_bytes
from ..columns import Categorical, ColumnType
from ..files.stamps import record_stamp
from ..notices import Notice
from ..parsing import dates, numbers
from ..parsing.cells import NO_CATEGORY, NO_VALUE, Cells
from ..progress import report_progress
from ..schema import TableLayout
from ..threads import in_threads
from ..wording import listed
from . import lines
from .cropping import crop
from .decoding import is_unicode
from .formats import open_content, read_grid
from .grid import Grid, Skipped
from .header_names import is_row_index, numbered_repeats
from .options import ReadOptions
from .parser import TableParser
from .summaries import ColumnInfo, summarize_numbers, summarize_strings
from .type_inference import guess_type, sample_of


@dataclass(frozen=True)
class Remedies:
    """What to advise where the reader cannot tell how a table is written. By default, a setting of the data node."""

    read_as_data: str = "Set header to yes if it names the columns, else to no."
    read_as_names: str = "Set header to no if it is data, else to yes."
    absent_name: str = "Correct the name or, if the first row is data, set header to no."
    absent_header: str = "Correct the name or, if the first row holds the names, set header to yes."
    unknown_mark: str = "Set decimal to point or comma."
    thousands_mark: str = "set decimal to comma"
    month_first: str = "set dates to month_first"


class Table:
    """A table file, whose columns are parsed when they are asked for.

    `like` is the layout of the table that a model was trained on. It settles what these rows cannot, and `optional` are
    its columns that may be absent.
    """

    _remedies = Remedies()

    def __init__(
        self,
        path: Path,
        parser: TableParser,
        options: ReadOptions | None = None,
        like: TableLayout | None = None,
        *,
        optional: Collection[str] = (),
    ) -> None:
        self.path, self._parser, self._like, self._optional = path, parser, like, optional
        options = options or ReadOptions()
        if like:
            options = replace(options, missing=like.missing, usual_encoding=like.encoding, is_for_model=True)
        self._options = options
        record_stamp(path)
        report_progress(f"Reading {path.name}")
        self._load()

    def _load(self) -> None:
        with open_data(self.path) as file:
            self._take(read_table_bytes(self.path, file))

    def _take(self, content: bytes) -> None:
        opened = open_content(self.path, content, self._parser, self._options)
        grid, options = read_grid(self.path, opened, self._parser, self._options, self._like)
        self._adopt(grid, crop(self.path, grid, options), options)

    def _adopt(self, grid: Grid, names: list[str] | None, options: ReadOptions) -> None:
        self.lines, self.skipped, self.guesses = grid.lines, grid.skipped, grid.guesses
        self.notices, self.facts = grid.notices, grid.facts
        self._has_header, self._width = names is not None, len(grid.columns)
        if names is None and options.header == "auto":
            self.notices.append(f"The first row is read as data. {self._remedies.read_as_data}")
        if names and options.header == "auto" and not grid.names and sum(map(str.isdecimal, names)) > len(names) / 2:
            self.notices.append(
                f"The first row is read as names, though it has numbers. {self._remedies.read_as_names}"
            )
        self._order: dates.Order | None = None
        self._values: dict[tuple[str, ColumnType], Any] = {}
        for guess in ("_guesses", "_usual_mark"):
            vars(self).pop(guess, None)
        named = [
            (name or f"c{place}", place - 1)
            for place, (name, column) in enumerate(zip(names or self._places(), grid.columns, strict=True), start=1)
            if name or column.filled().any()
        ]
        unique, repeats = numbered_repeats([name for name, _ in named])
        self._place_of = {name: place for name, (_, place) in zip(unique, named, strict=True)}
        self.cells: dict[str, Cells] = {name: grid.columns[place] for name, place in self._place_of.items()}
        """Each column's text as the file has it."""
        for name, renamed in list(repeats.items())[:5]:
            text = f'{self.path.name} has {len(renamed)} columns named "{name}". They are read as {listed(renamed, 4)}.'
            self.notices.append(Notice(text, renamed))
        if names:
            indices = [name for name, place in self._place_of.items() if is_row_index(names, place, self.cells[name])]
            self.facts.no_inputs += tuple(indices)
        self.notices += [Notice(text, name) for name, text in self.uncomputed().items()]

    def uncomputed(self) -> dict[str, str]:
        """Describe, by column, the formulas among the rows that have no stored result."""
        found = {}
        for name, place in self._place_of.items() if self.facts.uncomputed else ():
            if len(rows := np.intersect1d(self.facts.uncomputed.get(place, []), self.lines)):
                found[name] = (
                    f'The column "{name}" of {self.path.name} has formulas with no stored result, from line '
                    f"{rows[0]} on. Open the file in a spreadsheet program, and save it."
                )
        return found

    def _places(self) -> list[str]:
        """The names of columns that have none."""
        like = self._like
        names = [f"c{place + 1}" for place in range(like.columns if like and not like.header else self._width)]
        if len(names) != self._width:
            names = [name for name in names if name not in self._optional]
        if like and len(names) != self._width:
            raise GradwireError(
                f"{self.path} has {self._width} columns, and the training table had {like.columns}. With no header "
                "they go by place, so keep them all but for the target."
            )
        return names

    @property
    def layout(self) -> TableLayout:
        """How the table is written. It is complete once the columns have been read."""
        taken = self.guesses.get("encoding", "")
        return TableLayout(
            header=self._has_header,
            columns=self._width,
            decimal=self._usual_mark,
            dates=self._order,
            missing=self._options.missing,
            encoding=self._options.encoding or ("" if is_unicode(taken) else taken),
            subheaders=self.facts.subheaders,
            separator=self.guesses.get("separator", ""),
            percentages=tuple(name for name in self.cells if self._holds_percentages(name)),
        )

    def _holds_percentages(self, name: str) -> bool:
        if (name, "number") not in self._values:
            return False
        cells = sample_of(self.cells[name])
        signs = int(cells.matches("%").sum())
        return signs > 0 and signs > numbers.is_number(cells).sum() / 2

    def name_of(self, wanted: str) -> str | None:
        """Find the column of this name or, failing that, the one that differs from it in case alone."""
        if wanted in self.cells:
            return wanted
        alike = [name for name in self.cells if name.casefold() == wanted.casefold()]
        return alike[0] if len(alike) == 1 else None

    def require(self, names: Iterable[str]) -> None:
        """Raise GradwireError unless the table has all these columns."""
        if absent := [f'"{name}"' for name in dict.fromkeys(names) if self.name_of(name) is None]:
            remedy = self._remedies.absent_name if self._has_header else self._remedies.absent_header
            raise GradwireError(
                f"{self.path} has no column {listed(absent)}. Its columns are: {listed(self.cells, 30)}. {remedy}"
            )

    def _is_blank(self, cells: Cells, markers: tuple[str, ...] = NO_VALUE) -> NDArray[np.bool_]:
        return cells.among((*markers, *self._options.missing))

    def type_of(self, name: str, types: Mapping[str, ColumnType]) -> ColumnType:
        """Return a column's type: the one in `types`, or else the guess."""
        given = [kind for other, kind in types.items() if self.name_of(other) == name]
        return given[0] if given else self._guesses[name]

    @cached_property
    def _guesses(self) -> dict[str, ColumnType]:
        declared = set(self.facts.categories)
        return {
            name: "category" if name in declared else guess_type(cells, self._options.missing)
            for name, cells in self.cells.items()
        }

    def other_levels(self, targets: Iterable[str]) -> tuple[str, ...]:
        """List the columns that are other levels of a target's label, and so would give it away."""
        has_levels = self.guesses.get("separator") == lines.SEPARATOR
        return lines.LEVELS if has_levels and not {*map(self.name_of, targets)}.isdisjoint(lines.LEVELS) else ()

    def columns(self, types: Mapping[str, ColumnType], ignore: Iterable[str] = ()) -> list[ColumnInfo]:
        """Summarise each column. Its type is guessed unless `types` has it. Ignored ones raise no errors."""
        jobs = []
        # Unlike numbers and dates, strings raise no notices, whose order would depend on the threads.
        kinds = {name: self.type_of(name, types) for name in self.cells}
        strings = [(name, kind) for name, kind in kinds.items() if kind not in ("number", "date")]
        list(in_threads("Reading columns", lambda job: self.values(*job), strings))
        for done, (name, kind) in enumerate(kinds.items()):
            report_progress("Reading columns", done, len(self.cells))
            values = self._values_to_show(name, kind, name in map(self.name_of, ignore))
            jobs.append((name, kind, values))
            notice = f'The column "{name}" may hold a spreadsheet\'s dates as numbers. If so, set its type to date.'
            is_guessed_number = kind == "number" and name not in types and not isinstance(values, Categorical)
            if is_guessed_number and notice not in self.notices and dates.may_be_serials(name, values):
                self.notices.append(notice)

        def summary(job: tuple[str, ColumnType, Any]) -> ColumnInfo:
            return summarize_strings(*job) if isinstance(job[2], Categorical) else summarize_numbers(*job)

        return list(in_threads("Summing up columns", summary, jobs))

    def _values_to_show(self, name: str, kind: ColumnType, ignored: bool) -> Any:
        if not ignored or kind not in ("number", "date"):
            return self.values(name, kind)
        before = self.skipped, list(self.notices)
        try:
            return self.values(name, kind)
        except GradwireError:
            return self.values(name, "category")
        finally:
            self.skipped, self.notices = before

    def head(self, columns: Sequence[ColumnInfo], count: int, ignore: Iterable[str] = ()) -> list[list[Any]]:
        """Return the first rows' values, with None for a blank."""
        shown: list[list[Any]] = []
        for column in columns:
            values = self._values_to_show(column.name, column.type, column.name in map(self.name_of, ignore))[:count]
            if isinstance(values, Categorical):
                shown.append([cell or None for cell in values.tolist()])
            else:
                written = dates.date_text if column.type == "date" else float
                shown.append([None if math.isnan(value) else written(value) for value in values.tolist()])
        return [list(row) for row in zip(*shown, strict=True)]

    def skip(self, row: int, why: str) -> None:
        """Record why a row cannot be used."""
        self.skipped.append(Skipped(int(self.lines[row]), why))

    def values(self, name: str, kind: ColumnType) -> Any:
        """Read a column as a type: floats with NaN for numbers and dates, and Categorical strings for all others."""
        name = self.name_of(name) or name
        if (name, kind) not in self._values:
            self._values[name, kind] = self._read(name, kind)
        return self._values[name, kind]

    def _cells_of(self, name: str, kind: ColumnType) -> Cells:
        return self.cells[name]

    def _read(self, name: str, kind: ColumnType) -> Any:
        cells = self._cells_of(name, kind)
        if kind == "number" and not self._options.missing and (quick := self._read_plain(cells)) is not None:
            return quick
        distinct, places = cells.by_distinct()
        if kind not in ("number", "date", "category"):
            return Categorical(places, distinct.tolist())
        if kind == "category":
            # Programs differ on whether they write the label 1 as 1.0.
            marks = "." if self.guesses.get("separator") == "comma" else ".,"
            labels = distinct.replaced(rf"^(-?\d+)[{marks}]0+$", r"\1")
            labels, merged = labels.blanked(self._is_blank(distinct, NO_CATEGORY)).by_distinct()
            return Categorical(merged[places], labels.tolist())
        blank = self._is_blank(distinct)
        written, parsed = distinct.filter(~blank), np.full(len(distinct), np.nan)
        if kind == "number":
            parsed[~blank] = self._parse_numbers(name, written)
        elif (quick := written.as_seconds()) is not None:
            parsed[~blank] = quick
        else:
            texts = written.tolist()
            parsed[~blank] = dates.parse_dates(texts, self._order_of(name, texts))
        self._account_for_unreadable(name, kind, (np.isnan(parsed) & ~blank)[places], int((~blank[places]).sum()))
        return np.asarray(parsed[places])

    def _account_for_unreadable(self, name: str, kind: ColumnType, rows: NDArray[np.bool_], written: int) -> None:
        """List the cells that are no number or date, or refuse a column in which too many of the `written` are not."""
        cells, unreadable = self._cells_of(name, kind), np.flatnonzero(rows)
        faults = [
            Skipped(int(self.lines[row]), f'"{cells.text(row)[:40]}" in the column "{name}" is no {kind}')
            for row in unreadable[:1000]
        ]
        if len(unreadable) > written / 3:
            raise GradwireError(
                f"Line {faults[0].line} of {self.path}: {faults[0].why}, and many more are not. "
                "Correct them, list them under the setting missing, or give the column another type."
            )
        blanked = [Skipped(fault.line, f"{fault.why}, and counts as blank") for fault in faults]
        self.skipped = sorted(self.skipped + blanked)

    def _parse_numbers(self, name: str, written: Cells) -> NDArray[np.float64]:
        return numbers.parse_numbers(written, self._mark_of(name, written))

    def _read_plain(self, cells: Cells) -> NDArray[np.float64] | None:
        sample = sample_of(cells)
        mark = numbers.decimal_mark(sample)
        if self._options.decimal == "comma" or (mark != "point" and self._usual_mark == "comma"):
            return None
        if mark is None and numbers.first_ambiguous(sample):
            return None
        if (quick := numbers.parse_plain(cells)) is not None:
            return quick
        return numbers.parse_plain(cells, ("", "NA", "?"))

    @cached_property
    def _usual_mark(self) -> numbers.Mark | None:
        """The decimal mark of the table as a whole."""
        if self._options.decimal != "auto":
            return self._options.decimal
        if self.guesses.get("decimal"):
            return "point"
        numeric = (name for name in self.cells if self._guesses[name] == "number")
        marks = {numbers.decimal_mark(sample_of(self.cells[name])) for name in numeric} - {None}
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
                f"and no other value tells. {self._remedies.unknown_mark}"
            )
        if example and self.guesses.get("separator") != "comma":
            self.notices.append(
                f'In the column "{name}", "{example}" is read with a decimal point. '
                f"If that marks thousands, {self._remedies.thousands_mark}."
            )
        return "point"

    def _order_of(self, name: str, texts: list[str]) -> dates.Order:
        order = dates.date_order(texts) if self._options.dates == "auto" else self._options.dates
        if order == "unsettled":
            order = self._order or (self._like.dates if self._like else None)
            if order is None:
                self.notices.append(
                    f'No date in the column "{name}" tells whether the day or the month comes first. '
                    f"They are read day first; {self._remedies.month_first} if that is wrong."
                )
                order = "day_first"
        self._order = order or self._order
        return order or "day_first"

    def remarks(self) -> list[str]:
        """List the notices, and a sentence for each reason for which lines were passed over."""
        lines: dict[str, list[int]] = {}
        for skipped in self.skipped:
            lines.setdefault(skipped.why, []).append(skipped.line)
        skips = [
            f"Skipped in {self.path.name}, {'line' if len(found) == 1 else 'lines'} {listed(found, 5)}: {why}."
            for why, found in lines.items()
        ]
        more = [f"More is skipped in {self.path.name}; `gradwire data` lists it."] if len(skips) > 5 else []
        return [*self.notices, *skips[:5], *more]

    def summary(self) -> dict[str, str]:
        """Return what was guessed or set, by the name of its setting."""
        found = {"decimal": self._usual_mark, "dates": self._order}
        lines = {"rows": f"lines {self.lines[0]:,} to {self.lines[-1]:,}"}
        return self.guesses | {name: value for name, value in found.items() if value} | lines
