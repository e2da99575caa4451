"""A table's header, and its columns as numbers or categories."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from .delimited import read_cells
from .schema import TableLayout

ColumnType = Literal["number", "category"]
HeaderChoice = Literal["auto", "yes", "no"]

_NO_CATEGORY = ["", "na", "n/a", "#n/a", "nan", "null", "?"]
# These can be real categories, but are never numbers.
_NO_NUMBER = [*_NO_CATEGORY, "none", "-", "--", "–", "—", "."]
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_COMMA_NUMBER = r"^[+-]?\d+(,\d+)?([eE][+-]?\d+)?$"
_COULD_BE_THOUSANDS = r"^[+-]?([1-9]\d{0,2}[.,]\d{3}|\d{1,3})$"
_LOOKS_NUMERIC = r"^[(<>+−$€£¥' -]*\d[\d.,'’\pZ]*([eE][+-]?\d+)?\pZ?[%$€£¥)-]?$"


def _matches(cells: Any, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def _among(cells: Any, markers: list[str]) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(markers)))


def listed(names: Iterable[object], most: int = 12) -> str:
    words = [str(name) for name in names]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")


@dataclass(frozen=True)
class ColumnInfo:
    name: str
    type: ColumnType
    missing: int
    distinct: int


class Table:
    """`like` is the layout of the table that a model was trained on."""

    def __init__(self, path: Path, header: HeaderChoice = "auto", like: TableLayout | None = None) -> None:
        self.path = path
        columns, self.lines = read_cells(path)
        if len(columns) == 1 and _matches(columns[0][:100], r"\S[ \t]+\S+[ \t]+\S|^[{\[<]").any():
            raise GradwireError(
                f"{path} has no commas, semicolons, tabs or bars between its columns. Save it as a CSV file."
            )
        named = [str(column[0]) for column in columns] if len(self.lines) else []
        has_header = like.header if like else header == "yes" or (header == "auto" and _starts_with_header(columns))
        if has_header:
            if sum(map(bool, named)) == 1 and sum(not _among(column, [""]).all() for column in columns) > 2:
                raise GradwireError(
                    f"Line {self.lines[0]} of {path} looks like a title. "
                    "Remove it, so that the column names come first."
                )
            columns, self.lines = [column[1:] for column in columns], self.lines[1:]
        else:
            named = [""] * len(columns)
        if not len(self.lines):
            raise GradwireError(f"{path} has no rows of data. It needs a CSV header with rows under it.")
        if like and not has_header and like.columns != len(columns):
            raise GradwireError(
                f"{path} has {len(columns)} columns, and the training table had {like.columns}. With no header they "
                "go by place, so keep them all, leaving the target blank if it is unknown."
            )
        kept = [
            (name or f"c{place}", column)
            for place, (name, column) in enumerate(zip(named, columns, strict=False), start=1)
            if name or not has_header or not _among(column, [""]).all()
        ]
        self._cells = dict(kept)
        if len(self._cells) < len(kept):
            twice = Counter(name for name, _ in kept).most_common(1)[0][0]
            raise GradwireError(f'{path} has two columns named "{twice}". Rename one.')
        decimal_comma = bool(like and like.decimal_comma) or any(map(_has_decimal_commas, columns))
        self.layout = TableLayout(header=has_header, columns=len(columns), decimal_comma=decimal_comma)

    def require(self, names: Iterable[str]) -> None:
        if absent := [f'"{name}"' for name in names if name not in self._cells]:
            choice = "is data, set header to no" if self.layout.header else "holds the names, set header to yes"
            raise GradwireError(
                f"{self.path} has no column {listed(absent)}. Its columns are: {listed(self._cells, 30)}. "
                f"Correct the name or, if the first row {choice}."
            )

    def columns(self, types: Mapping[str, ColumnType]) -> list[ColumnInfo]:
        """Each column with its type, which is guessed unless `types` has it."""
        found = []
        for name, cells in self._cells.items():
            kind = types.get(name) or ("number" if _mostly_numbers(cells) else "category")
            blank = _among(cells, _NO_NUMBER if kind == "number" else _NO_CATEGORY)
            found.append(ColumnInfo(name, kind, int(blank.sum()), len(cells.filter(~blank).unique())))
        return found

    def values(self, name: str, kind: ColumnType) -> NDArray[Any]:
        cells = self._cells[name]
        if kind == "category":
            # Programs differ on whether they write the label 1 as 1.0.
            labels = pc.replace_substring_regex(cells, r"^(-?\d+)[.,]0+$", r"\1")
            return np.where(_among(cells, _NO_CATEGORY), "", labels.to_numpy(zero_copy_only=False))
        given = ~_among(cells, _NO_NUMBER)
        written = cells.filter(given)
        readable = _matches(written, _NUMBER)
        if self.layout.decimal_comma and _matches(written, _COMMA_NUMBER).all():
            written, readable = pc.replace_substring(written, ",", "."), np.ones(len(written), bool)
        elif self.layout.decimal_comma and _matches(written, _COULD_BE_THOUSANDS).all():
            readable = ~_matches(written, r"[.,]")  # Beside decimal commas, 1.983 may well be 1983.
        numbers = np.full(len(cells), np.nan)
        if readable.all():
            numbers[given] = pc.cast(written, pa.float64()).to_numpy()
            readable = np.isfinite(numbers[given])
        if not readable.all():
            row = np.flatnonzero(given)[np.argmin(readable)]
            raise GradwireError(
                f'Line {self.lines[row]} of {self.path} has "{str(cells[row])[:40]}" in the number column '
                f'"{name}". Write numbers like 1234.5, with no units or thousands marks; '
                "or make the column a category, or ignore it."
            )
        return numbers


def _has_decimal_commas(cells: Any) -> bool:
    if not pc.any(pc.match_substring(cells, ",")).as_py():
        return False
    written = cells.filter(~_among(cells, _NO_NUMBER))
    return bool(_matches(written, _COMMA_NUMBER).all() and not _matches(written, _COULD_BE_THOUSANDS).all())


def _mostly_numbers(cells: Any) -> bool:
    written = cells.filter(~_among(cells, _NO_NUMBER))
    numeric = _matches(written, _NUMBER) | _matches(written, _LOOKS_NUMERIC)
    return bool(numeric.size and numeric.mean() >= 0.7)


def _starts_with_header(columns: list[Any]) -> bool:
    """A first row is data if it has numbers wherever the rows below do."""
    heads = [column[:1] for column in columns if _mostly_numbers(column[1:1000])]
    heads = [head for head in heads if not _among(head, _NO_NUMBER)[0]]
    return not heads or not all(map(_mostly_numbers, heads))
