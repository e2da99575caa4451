"""Numbers as people write them: with either decimal mark, thousands marks, currencies and percent signs."""

from __future__ import annotations

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .cells import Cells, matches

Mark = Literal["point", "comma"]

LOOKS_NUMERIC = r"^\(?[+−$€£¥ -]*(\d[\d.,'’\pZ]*|[.,]\d+)([eE][+-]?\d+)?\pZ?[%$€£¥]?[)-]?$"
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def _pattern(mark: Mark) -> str:
    decimal, thousands = (r"\.", ",") if mark == "point" else (",", r"\.")
    whole = rf"(\d+|[1-9]\d{{0,2}}(({thousands}|['’\pZ])\d{{2,3}})*({thousands}|['’\pZ])\d{{3}})"
    return rf"^[+-]?({whole}({decimal}\d*)?|{decimal}\d+)([eE][+-]?\d+)?$"


def _bare(cells: Cells) -> Cells:
    """Without units, and with the sign in front."""
    cells = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), r"\pZ?[%$€£¥]\pZ?", "")
    return pc.replace_substring_regex(cells, r"^\((.*)\)$|^(.*)-$|^−(.*)$", r"-\1\2\3")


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


def first_ambiguous(cells: Cells) -> str | None:
    """A value such as 1,234, whose size depends on the decimal mark."""
    found = cells.filter(matches(_bare(cells), _AMBIGUOUS))
    return str(found[0]) if len(found) else None


def parse_plain(cells: Cells) -> NDArray[np.float64] | None:
    """The quick way, for a column that a program wrote. None if it takes more."""
    try:
        numbers: NDArray[np.float64] = np.asarray(pc.cast(cells, pa.float64()))
    except pa.ArrowInvalid:
        return None
    return None if np.isinf(numbers).any() else numbers


def parse_numbers(cells: Cells, mark: Mark) -> NDArray[np.float64]:
    """NaN where there is no finite number. 12% is 0.12."""
    bare = _bare(cells)
    readable = matches(bare, _pattern(mark))
    plain = pc.replace_substring_regex(bare.filter(readable), r"[,'’\pZ]" if mark == "point" else r"[.'’\pZ]", "")
    numbers = np.full(len(cells), np.nan)
    numbers[readable] = np.asarray(pc.cast(pc.replace_substring(plain, ",", "."), pa.float64()))
    numbers[matches(cells, "%")] /= 100
    return np.where(np.isinf(numbers), np.nan, numbers)
