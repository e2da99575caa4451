"""From the text of a table's cells to numbers, dates and labels."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..columns import Categorical, ColumnType, read_as
from ..labels import case_counts
from ..notices import Fix, Notice, type_fix, without_fixes
from ..parsing import date_guesses, numbers
from ..parsing.cells import NO_CATEGORY, NO_VALUE, Cells
from ..parsing.dates import Order, WrittenDates
from ..parsing.time_names import names_a_clock
from ..schema import ColumnStyle, TableLayout
from .date_columns import read_dates
from .grid import FileFacts, Skipped
from .label_columns import na_labels
from .missing_codes import MissingCodes, missing_codes
from .options import ReadOptions
from .plain_numbers import PlainNumbers, read_plain_numbers
from .type_inference import guess_type, sample_of
from .units import common_unit, without_unit

_MAX_JUDGED_LABELS = 5000
_CLOCK = re.compile(r"\d\d?(:\d\d|[:.]\d\d[:.]\d\d)( ?[ap]m)?", re.IGNORECASE)


class Unreadable(GradwireError):
    """Too many cells of a column are not of the type that was asked for."""


@dataclass(frozen=True)
class Remedies:
    """What to advise where the reader cannot tell how a table is written. By default, a setting of the data node."""

    read_as_data: str = "Set header to yes if it has the column names, or to no to confirm."
    read_as_names: str = "Set header to no if it is data, or to yes to confirm."
    absent_name: str = "Correct the name or, if the first row is data, set header to no."
    absent_header: str = "Correct the name or, if the first row holds the names, set header to yes."
    unknown_mark: str = "Set decimal to point or comma."
    thousands_mark: str = "set decimal to comma"
    month_first: str = "set dates to month_first"


class ColumnReader:
    """The base of tables, which parses a column's `cells` when its values are asked for."""

    _remedies = Remedies()

    path: Path
    cells: dict[str, Cells]
    lines: NDArray[np.intp]
    skipped: list[Skipped]
    notices: list[str]
    guesses: dict[str, str]
    facts: FileFacts
    _options: ReadOptions
    _like: TableLayout | None
    _known: TableLayout | None
    """The layout in which trained weights know these columns, whether the rows are new or are to be trained on."""

    def _forget_values(self) -> None:
        self._order: Order | None = None
        self._values: dict[tuple[str, ColumnType], Any] = {}
        self._styles: dict[str, ColumnStyle] = {}
        self._plain: set[str] = set()
        """The columns that hold nothing but numbers as programs write them."""
        self._yearless: set[str] = set()
        for guess in ("_guesses", "_usual_mark", "_text_mark", "_at_once"):
            vars(self).pop(guess, None)

    @property
    def rules(self) -> int:
        """The edition of the rules by which cells become values."""
        return self._options.rules

    @property
    def latest_year(self) -> int:
        """The latest year that two digits stand for, or 0 if it is to be found."""
        return self._options.latest_year

    def name_of(self, wanted: str) -> str | None:
        """Find the column of this name or, failing that, the one that differs from it in case alone."""
        if wanted in self.cells:
            return wanted
        alike = [name for name in self.cells if name.casefold() == wanted.casefold()]
        return alike[0] if len(alike) == 1 else None

    def _setting_for(self, name: str, by_column: tuple[tuple[str, Any], ...]) -> Any:
        if not by_column:
            return None
        return next((value for column, value in by_column if self.name_of(column) == name), None)

    def _codes_for(self, name: str) -> MissingCodes:
        own = self._setting_for(name, self._options.missing_in) or ()
        return missing_codes((*self._options.missing, *own), self.rules)

    def _known_style(self, name: str) -> ColumnStyle | None:
        styles = self._known.styles if self._known else ()
        return next((replace(style, column=name) for style in styles if self.name_of(style.column) == name), None)

    def style_of(self, name: str) -> ColumnStyle:
        """Return what was found of how a column is written. It is complete once the column has been read."""
        name = self.name_of(name) or name
        return self._styles.get(name) or self._known_style(name) or ColumnStyle(column=name)

    def date_format_of(self, name: str) -> str:
        """Return the format that a column's dates are set to have. It is empty if they are left to be guessed."""
        return self._setting_for(self.name_of(name) or name, self._options.date_formats) or ""

    def lacks_year(self, name: str) -> bool:
        """Whether a column that has been read as dates gives no years."""
        return self.name_of(name) in self._yearless

    def _note(self, text: str, name: str, fix: Fix | None = None) -> None:
        """Add a notice about a column, once."""
        if text not in self.notices:
            self.notices.append(self._offering(Notice(text, name, fix)))

    def _offering(self, message: str) -> str:
        """No setting applies to a table of new rows, so there a message loses its fixes."""
        return without_fixes(message) if self._options.is_for_model else message

    def type_of(self, name: str, types: Mapping[str, ColumnType]) -> ColumnType:
        """Return the type as which a column is read: by the one in `types`, or else the guess."""
        if name in types:
            return read_as(types[name])
        given = [kind for other, kind in types.items() if other not in self.cells and self.name_of(other) == name]
        return read_as(given[0]) if given else self._guesses[name]

    @cached_property
    def _at_once(self) -> dict[str, PlainNumbers]:
        """The columns of a wide table that were read together."""
        return read_plain_numbers(self.cells, len(self.lines))

    def _guess(self, name: str) -> ColumnType:
        if self.date_format_of(name):
            return "date"
        if name in self.facts.categories:
            return "category"
        is_json = "decimal" in self.guesses and "encoding" in self.guesses
        if is_json and self.rules > 1 and date_guesses.counts_milliseconds(sample_of(self.cells[name])):
            return "date"
        if name in self._at_once:
            return "number"
        commas_part_cells = self.guesses.get("separator") == "comma" and self._options.decimal != "comma"
        kind = guess_type(name, self.cells[name], self._codes_for(name), self.rules, commas_part_cells)
        return "number" if kind == "category" and self.rules > 1 and self._holds_measurements(name) else kind

    def _holds_measurements(self, name: str) -> bool:
        """Whether a column is of numbers with one unit, which is then noted. New rows must have that of training."""
        style, sample = self.style_of(name), sample_of(self.cells[name])
        unit = style.unit if style.unit or self._like else common_unit(sample)
        if not unit or guess_type(name, without_unit(sample, unit), self._codes_for(name)) != "number":
            return False
        self._styles[name] = replace(style, unit=unit)
        return True

    def _without_unit(self, name: str, cells: Cells) -> Cells:
        if name in self._at_once or not (self._like or self._guesses[name] == "number"):
            return cells
        style = self.style_of(name)
        if not style.unit:
            return cells
        self._styles[name] = style
        return without_unit(cells.blanked(cells.among(self._codes_for(name).texts)), style.unit)

    @cached_property
    def _guesses(self) -> dict[str, ColumnType]:
        return {name: self._guess(name) for name in self.cells}

    def values(self, name: str, kind: ColumnType) -> Any:
        """Read a column as a type: floats with NaN for numbers and dates, and Categorical strings for all others."""
        name = self.name_of(name) or name
        if (name, kind) not in self._values:
            self._values[name, kind] = self._read(name, kind)
        return self._values[name, kind]

    def _cells_of(self, name: str, kind: ColumnType) -> Cells:
        return self.cells[name]

    def _read(self, name: str, kind: ColumnType) -> Any:
        cells, codes = self._cells_of(name, kind), self._codes_for(name)
        if kind == "number":
            cells = self._without_unit(name, cells)
        if kind == "number" and codes.are_numbers and (quick := self._read_plain(name, cells)) is not None:
            self._plain.add(name)
            return codes.blanked(quick)
        distinct, places = cells.by_distinct()
        if kind not in ("number", "date", "category"):
            return Categorical(places, distinct.tolist())
        if kind == "category":
            return self._read_labels(name, distinct, places)
        blank = distinct.among(NO_VALUE) | (distinct.among(codes.texts) if kind == "number" else codes.among(distinct))
        written, parsed = distinct.filter(~blank), np.full(len(distinct), np.nan)
        parsed[~blank] = self._parse_numbers(name, written) if kind == "number" else self._parse_dates(name, written)
        self._account_for_unreadable(name, kind, (np.isnan(parsed) & ~blank)[places], int((~blank[places]).sum()))
        return np.asarray((codes.blanked(parsed) if kind == "number" else parsed)[places])

    def _account_for_unreadable(self, name: str, kind: ColumnType, rows: NDArray[np.bool_], written: int) -> None:
        """List the cells that are not a number or date, or refuse a column if too many of the `written` are not."""
        cells, unreadable = self._cells_of(name, kind), np.flatnonzero(rows)
        if not len(unreadable):
            return
        faults = [
            Skipped(int(self.lines[row]), f'"{cells.text(row)[:40]}" in the column "{name}" is not a {kind}')
            for row in unreadable[:1000]
        ]
        if len(unreadable) > written / 3:
            remedy = "Correct them, list them under the setting missing, or give the column another type."
            if kind == "date":
                remedy = "Correct them, give their format under date_formats, or give the column another type."
            text = f"Line {faults[0].line} of {self.path}: {faults[0].why}, and many more are not. {remedy}"
            fix = type_fix("Read it as categories", name, "category")
            raise Unreadable(self._offering(Notice(text, name, fix, settings=["missing"] if kind == "number" else [])))
        blanked = [Skipped(fault.line, f"{fault.why}, and is treated as missing") for fault in faults]
        self.skipped = sorted(self.skipped + blanked)

    def _read_labels(self, name: str, distinct: Cells, places: NDArray[np.int32]) -> Categorical:
        # Programs differ on whether they write the label 1 as 1.0.
        marks = "." if self.guesses.get("separator") == "comma" else ".,"
        labels = distinct.replaced(rf"^(-?\d+)[{marks}]0+$", r"\1")
        style = self._styles[name] = self._label_style(name, distinct, places)
        blank = np.array(distinct.among(NO_CATEGORY))
        for label in style.labels:
            blank &= ~distinct.equals(label)
        if style.is_spaced_list:
            labels = labels.replaced(" +", "|")
        labels, merged = labels.blanked(blank | self._codes_for(name).among(distinct)).by_distinct()
        return Categorical(merged[places], labels.tolist())

    def _label_style(self, name: str, distinct: Cells, places: NDArray[np.int32]) -> ColumnStyle:
        """Decide whether case counts, and which marks for a blank are labels. New rows are read as training's were."""
        style, spelling = self.style_of(name), self._setting_for(name, self._options.labels)
        if spelling == "merged":
            return replace(style, keeps_case=False, labels=())
        if spelling == "exact":
            marks = distinct.filter(distinct.among(NO_CATEGORY) & distinct.filled()).tolist()
            return replace(style, keeps_case=True, labels=tuple(sorted({*style.labels, *marks})))
        if self._like or self.rules == 1 or len(distinct) > _MAX_JUDGED_LABELS:
            return style
        texts = distinct.tolist()
        keeps_case = style.keeps_case
        if not keeps_case and len({text.casefold() for text in texts}) < len(texts):
            keeps_case = case_counts(Categorical(places, texts).counts())
        codes = self._codes_for(name).texts
        found = [label for label in na_labels(name, texts, self._blanks_numbers) if label not in codes]
        return replace(style, keeps_case=keeps_case, labels=tuple(sorted({*style.labels, *found})))

    def _blanks_numbers(self, mark: str) -> bool:
        """Whether a mark stands for a blank in a column of numbers or dates."""
        measured = (name for name in self.cells if self._guesses[name] in ("number", "date"))
        return any(self.cells[name].equals(mark).any() for name in measured)

    def part_at_spaces(self, name: str) -> None:
        """From now on, read a column's labels as lists whose items stand between spaces."""
        self._styles[name] = replace(self.style_of(name), is_spaced_list=True)
        self._values.pop((name, "category"), None)

    def _parse_numbers(self, name: str, written: Cells) -> NDArray[np.float64]:
        return numbers.parse_numbers(written, self._mark_of(name, written))

    def _read_plain(self, name: str, cells: Cells) -> NDArray[np.float64] | None:
        if self._options.decimal == "comma":
            return None
        if cells is self.cells[name] and (plain := self._at_once.get(name)):
            is_settled = self.guesses.get("separator") == "comma" and self._usual_mark != "comma"
            if plain.shows_point or plain.is_whole or is_settled:
                return plain.values
        quick = numbers.parse_plain(cells)
        if quick is None and (quick := numbers.parse_plain(cells, ("", "NA", "?"))) is None:
            return None
        if numbers.begins_with_decimals(cells):
            return quick
        sample = sample_of(cells)
        mark = numbers.decimal_mark(sample)
        is_doubtful = mark is None and numbers.first_ambiguous(sample)
        return None if is_doubtful or (mark != "point" and self._usual_mark == "comma") else quick

    def _shown_mark(self, name: str) -> numbers.Mark | None:
        if plain := self._at_once.get(name):
            return "point" if plain.shows_point else None
        return numbers.decimal_mark(self._without_unit(name, sample_of(self.cells[name])))

    def _shown_marks(self) -> set[numbers.Mark]:
        numeric = (name for name in self.cells if self._guesses[name] == "number")
        return {mark for name in numeric if (mark := self._shown_mark(name))}

    @cached_property
    def _usual_mark(self) -> numbers.Mark | None:
        """The decimal mark of the table as a whole."""
        if self._options.decimal != "auto":
            return self._options.decimal
        if self.guesses.get("decimal"):
            return "point"
        if marks := self._shown_marks():
            return marks.pop() if len(marks) == 1 else None
        # Another separator means another program, which may have another decimal mark.
        return self._like.decimal if self._like and self._like.separator == self.guesses.get("separator") else None

    @cached_property
    def _text_mark(self) -> numbers.Mark:
        """The decimal mark of the numbers that a spreadsheet, or another file of typed values, holds as text."""
        return "comma" if "comma" in self._shown_marks() else "point"

    def _note_thousands(self, name: str, example: str) -> None:
        self._note(
            f'In the column "{name}", "{example}" is read with a decimal point. '
            f"If that separates thousands, {self._remedies.thousands_mark}.",
            name,
            Fix("Read it as thousands", {"decimal": "comma"}),
        )

    def _mark_among_typed(self, name: str, written: Cells) -> numbers.Mark:
        """A typed number always has a point, and never ends in a zero behind it. What does was written as text."""
        if own := numbers.decimal_mark(written):
            return own
        if self._options.decimal != "auto":
            return self._options.decimal
        example = numbers.first_ambiguous(written)
        if example is None or self._text_mark == "point":
            return "point"
        if written.matches(r",|\.\d*0$").any():
            return "comma"
        self._note_thousands(name, example)
        return "point"

    def _mark_of(self, name: str, written: Cells) -> numbers.Mark:
        if self.guesses.get("decimal") and self.rules > 1:
            return self._mark_among_typed(name, written)
        own = numbers.decimal_mark(written) if self._options.decimal == "auto" else None
        if mark := own or self._usual_mark:
            return mark
        example = numbers.first_ambiguous(written)
        if example and ("," in example or self.guesses.get("separator") == "semicolon"):
            text = (
                f'In the column "{name}" of {self.path}, "{example}" could have a decimal mark or a thousands '
                f"separator, and no other value settles it. {self._remedies.unknown_mark}"
            )
            point, comma = (Fix(f"Decimal: {mark}", {"decimal": mark}) for mark in ("point", "comma"))
            raise GradwireError(self._offering(Notice(text, name, point, comma)))
        if example and self.guesses.get("separator") != "comma":
            self._note_thousands(name, example)
        return "point"

    def _parse_dates(self, name: str, written: Cells) -> NDArray[np.float64]:
        date_format, known = self.date_format_of(name), self._known_style(name)
        column = read_dates(name, written, self._options, date_format, known, partial(self._order_of, name))
        self._styles[name] = column.style
        if column.lacks_year:
            self._yearless.add(name)
        for notice in column.notices:
            self._note(str(notice), name, notice.fix)
        return column.seconds

    def _has_clock_beside(self, name: str) -> bool:
        """Whether another column may have the time of day."""
        others = {other: cells for other, cells in self.cells.items() if other != name}
        return any(names_a_clock(other) or _CLOCK.fullmatch(cells.text(0)) for other, cells in others.items())

    def _order_of(self, name: str, written: WrittenDates) -> Order | None:
        """Decide whether the day or the month comes first. None if that does not matter."""
        order = date_guesses.shown_order(written) if self._options.dates == "auto" else self._options.dates
        if order == "unsettled":
            order = self.style_of(name).order or self._order or (self._like.dates if self._like else None)
            if order is None and self.rules > 1:
                has_hours = len(self.lines) >= 2 * len(written.days) and self._has_clock_beside(name)
                order = date_guesses.regular_order(written, has_hours)
            if order is None:
                self._note(
                    f'The dates in the column "{name}" could have the day or the month first. '
                    f"They are read day first; {self._remedies.month_first} if that is wrong.",
                    name,
                    Fix("Read the month first", {"dates": "month_first"}),
                )
                order = "day_first"
        self._order = order or self._order
        return order
