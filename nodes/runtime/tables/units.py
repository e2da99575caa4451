"""Numbers that are written with their unit, as in 44.4 kg."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ..inputs.base import MIN_MATCHING_SHARE
from ..parsing.cells import NO_VALUE, Cells
from .header_names import is_unit

_SPACE = "[ \xa0\u202f]"
_MEASUREMENT = re.compile(rf"[-+−]?\d[\d.,]*(?P<space>{_SPACE}?)(?P<unit>(?:[^\W\d_]|°)[^\s\d]{{0,11}}[23]?)")
_THROUGHOUT = 0.95


def units_in(texts: Sequence[str]) -> Counter[str]:
    """Count the units of cells that are mostly numbers with one. Only a known unit needs no space before it."""
    filled = [text for text in texts if text.lower() not in NO_VALUE]
    matches = filter(None, map(_MEASUREMENT.fullmatch, filled))
    units = Counter(found["unit"] for found in matches if found["space"] or is_unit(found["unit"]))
    return units if units.total() >= MIN_MATCHING_SHARE * len(filled) else Counter()


def common_unit(cells: Cells) -> str:
    """Return the one unit that a column's numbers have, but for a few typos. It is empty if there is none."""
    units = units_in(cells.tolist())
    return next((unit for unit, count in units.items() if count >= _THROUGHOUT * units.total()), "")


def without_unit(cells: Cells, unit: str) -> Cells:
    """Take a unit off the numbers that have it."""
    return cells.replaced(rf"(\d){_SPACE}?{re.escape(unit)}$", r"\1")
