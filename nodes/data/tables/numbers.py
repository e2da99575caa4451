"""Numbers as people write them: with either decimal mark, thousands marks, currencies and percent signs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .cells import Cells, as_floats, matches, normalized, replaced

Mark = Literal["point", "comma"]

_SPACES = " \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
LOOKS_NUMERIC = rf"^\(?[+−$€£¥ -]*(\d[\d.,'’{_SPACES}]*|[.,]\d+)([eE][+-]?\d+)?[{_SPACES}]?[%$€£¥]?[)-]?$"
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def _pattern(mark: Mark) -> str:
    decimal, thousands = (r"\.", ",") if mark == "point" else (",", r"\.")
    whole = rf"(\d+|[1-9]\d{{0,2}}(({thousands}|['’{_SPACES}])\d{{2,3}})*({thousands}|['’{_SPACES}])\d{{3}})"
    return rf"^[+-]?({whole}({decimal}\d*)?|{decimal}\d+)([eE][+-]?\d+)?$"


def _bare(cells: Cells) -> Cells:
    """Without units, and with the sign in front."""
    cells = replaced(normalized(cells), f"[{_SPACES}]?[%$€£¥][{_SPACES}]?", "")
    return replaced(cells, r"^\((.*)\)$|^(.*)-$|^−(.*)$", r"-\1\2\3")


def decimal_mark(cells: Cells) -> Mark | None:
    """The mark that these values show to be the decimal one, if they do."""
    if matches(cells[:20], r"^-?\d+\.(\d\d?|\d{4,})$").any() and matches(cells, r"^-?\d*\.?\d*$").all():
        return "point"
    bare = _bare(cells)
    point, comma = matches(bare, _pattern("point")), matches(bare, _pattern("comma"))
    for_point, for_comma = int((point & ~comma).sum()), int((comma & ~point).sum())
    return None if for_point == for_comma else "point" if for_point > for_comma else "comma"


def is_number(cells: Cells) -> NDArray[np.bool_]:
    """With either decimal mark."""
    return matches(_bare(cells), f"{_pattern('point')}|{_pattern('comma')}")


def ambiguous(cells: Cells) -> NDArray[np.bool_]:
    """The values such as 1,234, whose size depends on the decimal mark."""
    return matches(_bare(cells), _AMBIGUOUS)


def first_ambiguous(cells: Cells) -> str | None:
    found = cells.filter(ambiguous(cells))
    return str(found[0]) if len(found) else None


def parse_plain(cells: Cells, blanks: Sequence[str] = ()) -> NDArray[np.float64] | None:
    """The quick way, for a column that a program wrote. None if it takes more."""
    numbers = as_floats(cells, blanks)
    return None if numbers is None or np.isinf(numbers).any() else numbers


def parse_numbers(cells: Cells, mark: Mark) -> NDArray[np.float64]:
    """NaN where there is no finite number. 12% is 0.12."""
    bare = _bare(cells)
    readable = matches(bare, _pattern(mark))
    plain = replaced(bare.filter(readable), f"[,'’{_SPACES}]" if mark == "point" else f"[.'’{_SPACES}]", "")
    numbers = np.full(len(cells), np.nan)
    numbers[readable] = as_floats(replaced(plain, ",", ".") if mark == "comma" else plain)
    numbers[matches(cells, "%")] /= 100
    return np.where(np.isinf(numbers), np.nan, numbers)
