"""Numbers as people write them: with either decimal mark, thousands marks, currencies and percent signs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .cells import Cells

Mark = Literal["point", "comma"]

_SPACES = " \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
LOOKS_NUMERIC = rf"^\(?[+−$€£¥ -]*(\d[\d.,'’{_SPACES}]*|[.,]\d+)([eE][+-]?\d+)?[{_SPACES}]?[%$€£¥]?[)-]?$"
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_DECIMAL = re.compile(r"-?(\d+\.(\d\d?|\d{4,})|0\.\d+)", re.ASCII)
_MARKS = "[.,\uff0e\uff0c]"
_FIRST_CELLS = 20


def _pattern(mark: Mark) -> str:
    decimal, thousands = (r"\.", ",") if mark == "point" else (",", r"\.")
    whole = rf"(\d+|[1-9]\d{{0,2}}(({thousands}|['’{_SPACES}])\d{{2,3}})*({thousands}|['’{_SPACES}])\d{{3}})"
    return rf"^[+-]?({whole}({decimal}\d*)?|{decimal}\d+)([eE][+-]?\d+)?$"


def _bare(cells: Cells) -> Cells:
    """Without units, and with the sign in front."""
    cells = cells.normalized().replaced(f"[{_SPACES}]?[%$€£¥][{_SPACES}]?", "")
    return cells.replaced(r"^\((.*)\)$|^(.*)-$|^−(.*)$", r"-\1\2\3")


def begins_with_decimals(cells: Cells) -> bool:
    """Whether one of the first cells has a point that cannot mark thousands."""
    return any(_DECIMAL.fullmatch(cells.text(row)) for row in range(min(len(cells), _FIRST_CELLS)))


def decimal_mark(cells: Cells) -> Mark | None:
    """Return the mark that these values show to be the decimal one, if they do."""
    if begins_with_decimals(cells) and (cells.as_floats() is not None or cells.matches(r"^(-?\d*\.?\d*|NA)$").all()):
        return "point"
    if not cells.matches(_MARKS).any():
        return None
    bare = _bare(cells)
    point, comma = bare.matches(_pattern("point")), bare.matches(_pattern("comma"))
    for_point, for_comma = int((point & ~comma).sum()), int((comma & ~point).sum())
    if for_point == for_comma:
        return None
    return "point" if for_point > for_comma else "comma"


def is_number(cells: Cells) -> NDArray[np.bool_]:
    """Mark the cells that are numbers with either decimal mark."""
    return _bare(cells).matches(f"{_pattern('point')}|{_pattern('comma')}")


def ambiguous(cells: Cells) -> NDArray[np.bool_]:
    """Mark the values such as 1,234, whose size depends on the decimal mark."""
    return _bare(cells).matches(_AMBIGUOUS)


def first_ambiguous(cells: Cells) -> str | None:
    """Return the first value whose size depends on the decimal mark, if there is one."""
    marked = cells.filter(cells.matches(_MARKS))
    found = marked.filter(ambiguous(marked)) if len(marked) else marked
    return found.text(0) if len(found) else None


def parse_plain(cells: Cells, blanks: Sequence[str] = ()) -> NDArray[np.float64] | None:
    """Parse a column that a program wrote, quickly. None if it takes `parse_numbers`."""
    numbers = cells.as_floats(blanks)
    return None if numbers is None or np.isinf(numbers).any() else numbers


def parse_numbers(cells: Cells, mark: Mark) -> NDArray[np.float64]:
    """Parse cells with this decimal mark. 12% is 0.12, and what is not a finite number is NaN."""
    bare = _bare(cells)
    readable = bare.matches(_pattern(mark))
    plain = bare.filter(readable).replaced(f"[,'’{_SPACES}]" if mark == "point" else f"[.'’{_SPACES}]", "")
    numbers = np.full(len(cells), np.nan)
    numbers[readable] = (plain.replaced(",", ".") if mark == "comma" else plain).as_floats()
    numbers[cells.matches("%")] /= 100
    return np.where(np.isinf(numbers), np.nan, numbers)
