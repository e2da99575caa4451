"""A table, and its columns as numbers, categories, text or dates."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...storage.files import open_data
from ...storage.size_checks import read_table_bytes
from ..columns import Categorical, ColumnType, blank_mask
from ..files.stamps import record_stamp
from ..notices import Fix, Notice, ignore_fix, reworded
from ..parsing import dates, numbers
from ..parsing.cells import Cells
from ..progress import report_progress
from ..schema import TableLayout
from ..threads import by_column
from ..wording import listed
from . import lines
from .column_doubts import label_doubts, type_doubts
from .column_reader import ColumnReader, Unreadable
from .cropping import crop
from .decoding import is_unicode
from .formats import open_content, read_grid
from .grid import Grid, Skipped
from .header_names import is_row_index, numbered_repeats
from .options import ReadOptions
from .parser import TableParser
from .row_filter import parse_condition
from .summaries import ColumnInfo, summarize_numbers, summarize_short_numbers, summarize_strings
from .type_inference import sample_of
from .wide import dated_columns, unpivoted

_AS_NAMES = Fix("The first row holds names", {"header": "yes"})
_AS_DATA = Fix("The first row is data", {"header": "no"})


class Table(ColumnReader):
    """A table file, whose columns are parsed when they are asked for.

    `like` is the layout of the table that a model was trained on. It decides what these rows cannot, and `optional` are
    its columns that may be absent. `trained` is such a layout too, for rows that the model is to be trained on.
    """

    def __init__(
        self,
        path: Path,
        parser: TableParser,
        options: ReadOptions | None = None,
        like: TableLayout | None = None,
        *,
        optional: Collection[str] = (),
        trained: TableLayout | None = None,
    ) -> None:
        self.path, self._parser, self._like, self._optional = path, parser, like, optional
        options = options or ReadOptions()
        if like:
            options = replace(
                options,
                usual_encoding=like.encoding,
                is_for_model=True,
                missing=like.missing,
                missing_in=like.missing_in,
                date_formats=like.date_formats,
                latest_year=like.latest_year,
                filter=like.filter,
                unpivot=like.unpivot,
            )
        self._known = like or trained
        self._options = replace(options, rules=self._known.rules) if self._known else options
        record_stamp(path)
        report_progress(f"Reading {path.name}")
        self._load()
        self._order = trained.dates if trained else self._order
        if self._options.filter:
            self._apply_filter()

    def _load(self) -> None:
        with open_data(self.path) as file:
            self._take(read_table_bytes(self.path, file))

    def _take(self, content: bytes) -> None:
        self._adopt(*self._find_table(content))

    def _find_table(self, content: bytes) -> tuple[Grid, list[str] | None, ReadOptions]:
        """Return the rows of data, the columns' names if there are any, and the options as they were settled."""
        opened = open_content(self.path, content, self._parser, self._options)
        grid, options = read_grid(self.path, opened, self._parser, self._options, self._like)
        return grid, crop(self.path, grid, options), options

    def _adopt(self, grid: Grid, names: list[str] | None, options: ReadOptions) -> None:
        self.lines, self.skipped, self.guesses = grid.lines, grid.skipped, grid.guesses
        self.notices, self.facts = grid.notices, grid.facts
        self._has_header, self._width = names is not None, len(grid.columns)
        if names is None and options.header == "auto":
            text = f"The first row is read as data. {self._remedies.read_as_data}"
            self.notices.append(Notice(text, (), _AS_NAMES, _AS_DATA))
        if names and options.header == "auto" and not grid.names and sum(map(str.isdecimal, names)) > len(names) / 2:
            text = f"The first row is read as column names, though it has numbers. {self._remedies.read_as_names}"
            self.notices.append(Notice(text, (), _AS_DATA, _AS_NAMES))
        self._forget_values()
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
        self._unpivot()

    def uncomputed(self) -> dict[str, str]:
        """Describe, by column, the formulas among the rows that have no stored result."""
        found = {}
        for name, place in self._place_of.items() if self.facts.uncomputed else ():
            rows = np.intersect1d(self.facts.uncomputed.get(place, []), self.lines)
            if len(rows):
                found[name] = (
                    f'The column "{name}" of {self.path.name} has formulas with no stored result, from line '
                    f"{rows[0]} on. Open the file in a spreadsheet program, and save it."
                )
        return found

    def _forget_values(self) -> None:
        super()._forget_values()
        self._summaries: dict[tuple[str, ColumnType], ColumnInfo] = {}

    def _unpivot(self) -> None:
        """If the columns are named by dates, give each of their cells a row."""
        times = dated_columns(list(self.cells)) if self._options.unpivot and self.rules > 1 else {}
        self.is_unpivoted = bool(times)
        """Whether the rows are the cells of columns that were named by dates."""
        if times:
            self.cells, rows = unpivoted(self.cells, times)
            self.lines, (*_, time, value) = self.lines[rows], self.cells
            self.notices.append(
                f'The column names are times, so each row is read as a series, with a "{time}" and a "{value}".'
            )

    def _rows_in_filter(self) -> NDArray[np.bool_]:
        """Mark the rows that meet every condition. One on a column that the table lacks is skipped."""
        kept = np.ones(len(self.lines), bool)
        for condition in map(parse_condition, self._options.filter):
            if name := self.name_of(condition.column):
                kind = condition.type_for(self._guesses[name])
                values = self.values(name, kind)
                met = condition.holds(values, kind, self.style_of(name).keeps_case)
                # The target of a new row may be yet to come.
                kept &= met | blank_mask(values) if name in map(self.name_of, self._optional) else met
        return kept

    def _apply_filter(self) -> None:
        """Drop the rows that do not meet the filter. All else is then guessed from those that do."""
        kept, conditions = self._rows_in_filter(), " and ".join(self._options.filter)
        if not kept.any():
            text = f"No row of {self.path} meets the filter {conditions}. Change or remove a condition."
            raise GradwireError(Notice(text, settings=["filter"]))
        if kept.all():
            return
        count = f"{int(kept.sum()):,} of {len(kept):,}"
        text = f"The filter keeps {count} rows of {self.path.name}: {conditions}."
        self.notices.append(Notice(text, settings=["filter"]))
        dropped = set(np.setdiff1d(self.lines, self.lines[kept]).tolist()) if self.skipped else set()
        self.skipped = [skipped for skipped in self.skipped if skipped.line not in dropped]
        self.cells = {name: cells.filter(kept) for name, cells in self.cells.items()}
        self.lines = self.lines[kept]
        self._values = {key: values[kept] for key, values in self._values.items() if isinstance(values, np.ndarray)}
        for guess in ("_guesses", "_at_once"):
            vars(self).pop(guess, None)

    def _places(self) -> list[str]:
        """The names of columns that have none."""
        like = self._like
        names = [f"c{place + 1}" for place in range(like.columns if like and not like.header else self._width)]
        if len(names) != self._width:
            names = [name for name in names if name not in self._optional]
        if like and len(names) != self._width:
            raise GradwireError(
                f"{self.path} has {self._width} columns, but the training table had {like.columns}. "
                "Without a header, columns are matched by position, so only the target may be left out."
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
            rules=self.rules,
            missing_in=self._options.missing_in,
            date_formats=self._options.date_formats,
            latest_year=self._options.latest_year,
            filter=self._options.filter,
            unpivot=self.is_unpivoted,
            styles=tuple(style for name in self.cells if (style := self._styles.get(name)) and not style.is_plain),
        )

    def _holds_percentages(self, name: str) -> bool:
        if (name, "number") not in self._values or name in self._plain:
            return False
        cells = sample_of(self.cells[name])
        signs = int(cells.matches("%").sum())
        return signs > 0 and signs > numbers.is_number(cells).sum() / 2

    def require(self, names: Iterable[str]) -> None:
        """Raise GradwireError unless the table has all these columns."""
        if absent := [f'"{name}"' for name in dict.fromkeys(names) if self.name_of(name) is None]:
            remedy = self._remedies.absent_name if self._has_header else self._remedies.absent_header
            text = f"{self.path} has no column {listed(absent)}. Its columns are: {listed(self.cells, 30)}. {remedy}"
            raise GradwireError(self._offering(Notice(text, (), _AS_DATA if self._has_header else _AS_NAMES)))

    def other_levels(self, targets: Iterable[str]) -> tuple[str, ...]:
        """List the columns that are other levels of a target's label, and so would give it away."""
        has_levels = self.guesses.get("separator") == lines.SEPARATOR
        return lines.LEVELS if has_levels and not {*map(self.name_of, targets)}.isdisjoint(lines.LEVELS) else ()

    def columns(self, types: Mapping[str, ColumnType], ignore: Iterable[str] = ()) -> list[ColumnInfo]:
        """Summarise each column. Its type is guessed unless `types` has it. Ignored ones raise no errors."""
        ignored, given = set(map(self.name_of, ignore)), set(map(self.name_of, types))
        kinds = {name: self.type_of(name, types) for name in self.cells}
        # Unlike numbers and dates, strings raise no notices, whose order would depend on the threads.
        strings = [(name, kind) for name, kind in kinds.items() if kind not in ("number", "date")]
        list(by_column("Reading columns", lambda job: self.values(*job), strings, len(self.lines)))
        jobs = []
        unread = [job for job in kinds.items() if job not in self._summaries]
        for done, (name, kind) in enumerate(unread):
            report_progress("Reading columns", done, len(unread))
            if name in ignored:
                values = self._values_to_show(name, kind, ignored=True)
            else:
                kinds[name], values = self._read_with_doubts(name, kind, is_guess=name not in given)
            jobs.append((name, kinds[name], values))
        plain = self._plain & self._at_once.keys()
        together = {name: values for name, kind, values in jobs if kind == "number" and name in plain}
        self._summaries |= {(info.name, "number"): info for info in summarize_short_numbers(together)}
        jobs = [job for job in jobs if job[:2] not in self._summaries]

        def summary(job: tuple[str, ColumnType, Any]) -> ColumnInfo:
            if isinstance(job[2], Categorical):
                return summarize_strings(*job, keeps_case=self.style_of(job[0]).keeps_case)
            return summarize_numbers(*job)

        for info in by_column("Summarising columns", summary, jobs, len(self.lines)):
            self._summaries[info.name, info.type] = info
        return [self._summaries[job] for job in kinds.items()]

    def _read_with_doubts(self, name: str, kind: ColumnType, is_guess: bool) -> tuple[ColumnType, Any]:
        """Read a column, and note what is doubtful. If a guessed type does not fit after all, it holds categories."""
        noted, order = len(self.notices), self._order
        try:
            values = self.values(name, kind)
        except Unreadable:
            if not is_guess:
                raise
            self.notices, self._order = self.notices[:noted], order
            self._styles.pop(name, None)
            remedy = "give their format under date_formats" if kind == "date" else "write them all in one format"
            self._note(
                f'The column "{name}" looks like {kind}s, but over a third of them cannot be read, so it is read as '
                f"categories. If that is wrong, {remedy}.",
                name,
                ignore_fix(name),
            )
            self._guesses[name] = "category"
            return "category", self.values(name, "category")
        doubts = type_doubts(name, kind, values) if is_guess else []
        if kind == "category" and not self._setting_for(name, self._options.labels):
            doubts += label_doubts(name, values, self.style_of(name))
        for doubt in doubts:
            self._note(str(doubt), name, doubt.fix)
        return kind, values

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
        ignored, shown = set(map(self.name_of, ignore)), list[list[Any]]()
        for column in columns:
            values = self._values_to_show(column.name, column.type, column.name in ignored)[:count]
            if isinstance(values, Categorical):
                shown.append([cell or None for cell in values.tolist()])
            elif column.type == "date":
                written = dates.clock_text if column.is_clock else dates.date_text
                shown.append([None if math.isnan(value) else written(value) for value in values.tolist()])
            elif column.missing:
                shown.append(np.where(np.isnan(values), np.array(None), values).tolist())
            else:
                shown.append(values.tolist())
        return [list(row) for row in zip(*shown, strict=True)]

    def skip(self, row: int, why: str) -> None:
        """Record why a row cannot be used."""
        self.skipped.append(Skipped(int(self.lines[row]), why))

    def remarks(self) -> list[str]:
        """List the notices, and a sentence for each reason for which lines were skipped."""
        lines: dict[str, list[int]] = {}
        for skipped in self.skipped:
            lines.setdefault(skipped.why, []).append(skipped.line)
        skips = []
        for why, found in lines.items():
            place = f"{'line' if len(found) == 1 else 'lines'} {listed(found, 5)}"
            skips.append(reworded(why, f"Skipped in {self.path.name}, {place}: {why}."))
        more = [f"More was skipped in {self.path.name}; `gradwire data` lists it."] if len(skips) > 5 else []
        return [self._offering(remark) for remark in (*self.notices, *skips[:5], *more)]

    def summary(self) -> dict[str, str]:
        """Return what was guessed or set, by the name of its setting."""
        offsets = [style.offset for style in self._styles.values() if style.offset is not None]
        zone = f"UTC{dates.offset_text(offsets[0])}" if offsets else None
        found = {"decimal": self._usual_mark, "dates": self._order, "zone": zone}
        lines = {"rows": f"lines {self.lines[0]:,} to {self.lines[-1]:,}"}
        return self.guesses | {name: value for name, value in found.items() if value} | lines
