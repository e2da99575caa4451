"""Conditions on a table's rows, such as `age >= 18`. Each compares one column with plain values, and runs no code."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ..columns import Categorical, ColumnType, blank_mask
from ..labels import normalize_label
from ..parsing.cells import ListCells
from ..parsing.dates import DAY, looks_like_date, split_dates
from ..parsing.numbers import parse_numbers

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SPELLINGS = {"==": "=", "is": "=", "<>": "!=", "≠": "!=", "is not": "!=", "≤": "<=", "≥": ">="}
_OPPOSITES = {"!=": "=", "not in": "in", "is not blank": "is blank"}

_QUOTED = r'"(?:[^"]|"")*"' + r"|'[^']*'"
_SIGNS = r"\s*(?P<sign><=|>=|==|!=|<>|[=<>≤≥≠])\s*"
_BLANKS = r"\s+(?P<sign>is\s+not\s+blank|is\s+blank)$"
_WORDS = r"\s+(?P<sign>not\s+in\s|in\s|contains\s|is\s+not\s|is\s)\s*"
# A sign goes first, since a name such as "time in hours" has one of the words.
_CONDITIONS = [
    re.compile(rf"(?P<column>{column}){sign}(?P<value>.*)", re.IGNORECASE | re.DOTALL)
    for column in (_QUOTED, r"[^\"'].*?")
    for sign in (_SIGNS, _BLANKS, _WORDS)
]
_ITEM = re.compile(rf"\s*({_QUOTED}|[^,]+?)\s*(?:,|$)")
_SECOND_CONDITION = re.compile(r"(\s(and|or)\s|&|\|).*[=<>]|^[=<>]", re.IGNORECASE)
_LONGEST = 10_000


def _unquoted(text: str) -> str:
    text = text.strip()
    if not re.fullmatch(_QUOTED, text):
        return text
    return text[1:-1].replace('""', '"') if text[0] == '"' else text[1:-1]


@dataclass(frozen=True)
class Condition:
    """A column, a `sign` such as `<=` or `in`, and the values that it is compared with."""

    text: str
    column: str
    sign: str
    values: tuple[str, ...]

    def type_for(self, column_type: ColumnType) -> ColumnType:
        """Return the type as which to read a column of this type for the comparison."""
        if self.sign == "contains":
            return "text"
        if self.sign in _COMPARISONS and column_type != "date":
            return "date" if looks_like_date(self.values[0]) else "number"
        return column_type if column_type in ("number", "date") else "category"

    def holds(self, values: Any, column_type: ColumnType, keeps_case: bool) -> NDArray[np.bool_]:
        """Mark the rows that meet it. A blank meets only `is blank`, `!=` and `not in`."""
        sign = _OPPOSITES.get(self.sign, self.sign)
        if sign == "is blank":
            met = blank_mask(values)
        elif isinstance(values, Categorical):
            met = self._holds_for_labels(values, keeps_case)
        else:
            met = np.zeros(len(values), bool)
            for text in self.values:
                wanted = self._date(text) if column_type == "date" else self._number(text)
                # A day without a time stands for the whole day.
                is_day = column_type == "date" and wanted % DAY == 0 and ":" not in text
                met |= _COMPARISONS.get(sign, np.equal)(values // DAY * DAY if is_day else values, wanted)
        return ~met if self.sign in _OPPOSITES else met

    def _holds_for_labels(self, values: Categorical, keeps_case: bool) -> NDArray[np.bool_]:
        if self.sign == "contains":
            part = self.values[0].casefold()
            return values.among(label for label in values.labels if part in label.casefold())
        wanted = {normalize_label(text, keeps_case) for text in self.values}
        return values.among(label for label in values.labels if normalize_label(label, keeps_case) in wanted)

    def _number(self, text: str) -> float:
        number = float(parse_numbers(ListCells([text]), "point")[0])
        if np.isnan(number):
            raise GradwireError(f'In the filter {self.text}, "{text}" is not a number. Write one such as 1234.5.')
        return number

    def _date(self, text: str) -> float:
        written = split_dates([text])
        seconds = float(written.on_their_clocks("day_first")[0])
        is_doubtful = written.may_swap[0] or written.has_short_year[0] or not np.isnan(written.offsets[0])
        if np.isnan(seconds) or is_doubtful or not looks_like_date(text):
            raise GradwireError(
                f'In the filter {self.text}, "{text}" is not a plain date. Write one such as 2024-03-25 or '
                "2024-03-25 14:30."
            )
        return seconds


def parse_condition(text: str) -> Condition:
    """Read a condition. Raises GradwireError if it is none."""
    text = text.strip()
    found = next(filter(None, (form.fullmatch(text[:_LONGEST]) for form in _CONDITIONS)), None)
    sign = " ".join(found["sign"].lower().split()) if found else ""
    value = found["value"].strip() if found else ""
    if found is None or len(text) > _LONGEST or not (value or sign.endswith("blank")):
        raise GradwireError(
            f'The filter "{text[:80]}" is not a condition. Write a column and one of = != < <= > >= contains, '
            '"in" or "not in" with a value, as in age >= 18; or a column and "is blank" or "is not blank".'
        )
    if _SECOND_CONDITION.search(re.sub(_QUOTED, "", value)):
        raise GradwireError(
            f'The filter "{text[:80]}" has more than one comparison. Give each as a condition of its own, list '
            'alternatives as in city in Paris, Rome, or put the value in "quotation marks".'
        )
    items = [value]
    if sign in ("in", "not in"):
        items = _ITEM.findall(value[1:-1] if value[0] + value[-1] in ("()", "[]") else value)
    return Condition(text, _unquoted(found["column"]), _SPELLINGS.get(sign, sign), tuple(map(_unquoted, items)))
