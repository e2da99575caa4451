"""Finding a number that stands for a blank in a table's columns, such as a logger's -200 or a survey's 99."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...runtime.notices import Fix, Notice
from ...runtime.tables.summaries import ColumnInfo
from ...runtime.tables.table import Table
from ...runtime.wording import listed

_NINES = re.compile(r"-9+(\.9+)?|99+(\.9+)?|-?[67]999")
_LIMITS = (-32768, -32767, 32767, 65535, -2147483648, 2147483647)
"""The ends of the types in which loggers count."""
_FILL_VALUE = 1e20
_MIN_OTHER_VALUES, _LOOKED_AT = 10, 20_000


def _text(value: float) -> str:
    return repr(value).removesuffix(".0")


@dataclass(frozen=True)
class Sentinel:
    """A number that lies far from all others in some columns, and the setting that makes it a blank."""

    value: float
    columns: tuple[str, ...]
    fix: Fix
    is_sure: bool
    """Whether a new graph takes it for a blank unasked."""

    @property
    def sentence(self) -> str:
        """The finding, in words for the user."""
        names = listed((f'"{name}"' for name in self.columns), 5)
        return f"{_text(self.value)} lies far from all other values in {names}, like a code for a missing value."

    @property
    def notice(self) -> Notice:
        """The proposal to take it for a blank."""
        setting = next(iter(self.fix.settings))
        return Notice(f"{self.sentence} If it is one, list it under the setting {setting}.", self.columns, self.fix)


def _is_usual_code(value: float) -> bool:
    return bool(_NINES.fullmatch(_text(value))) or value in _LIMITS or abs(value) >= _FILL_VALUE


def _may_be_code(value: float) -> bool:
    is_round = value <= -10 and (value % 10 == 0 or len(set(_text(-value))) == 1)
    return is_round or _is_usual_code(value)


def _stands_apart(value: float, values: NDArray[Any]) -> bool:
    """Whether a column's least or greatest value comes again and again, and is on another scale than the rest."""
    is_code = values == value
    others = values[~is_code & ~np.isnan(values)]
    if not len(others) or is_code.sum() < (1 if abs(value) >= 999 and _is_usual_code(value) else 2):
        return False
    low, high = float(others.min()), float(others.max())
    fewest = 2 if _is_usual_code(value) else _MIN_OTHER_VALUES
    if len(np.unique(others[:: 1 + len(others) // _LOOKED_AT])) < fewest:
        return False
    return value < 0 <= low or max(low - value, value - high) > (high - low) / 2


def find_sentinels(table: Table, columns: Iterable[ColumnInfo]) -> list[Sentinel]:
    """Find the numbers that stand for blanks in these columns of a table."""
    ends = {column.name: column.ends for column in columns if column.type == "number" and column.ends}
    candidates: dict[float, list[str]] = {}
    for name, pair in ends.items():
        for value in filter(_may_be_code, dict.fromkeys(pair)):
            candidates.setdefault(value, []).append(name)
    found = []
    for value, names in candidates.items():
        apart = {name for name in names if _stands_apart(value, table.values(name, "number"))}
        # A lone 999 or 99999 is as often the most that a form takes.
        if len(apart) < (1 if value < 0 else 2):
            continue
        is_sure = len(apart) > 1 or (_is_usual_code(value) and value <= -99) or (len(ends) <= 3 and value <= -100)
        coded = tuple(name for name in names if name in apart or ends[name] == (value, value))
        # In later rows it may turn up in any column, unless that has true values near it.
        is_general = value < 0 and all(low > value / 2 for name, (low, _) in ends.items() if name not in coded)
        code = _text(value)
        settings = {"missing": [code]} if is_general else {"missing_in": {name: [code] for name in coded}}
        found.append(Sentinel(value, coded, Fix(f"Treat {code} as missing", settings), is_sure))
    return found
