"""Guessing a column's type from its cells."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np

from ..columns import ColumnType
from ..files.part_names import lowercase_words
from ..inputs import COLUMN_KINDS
from ..inputs.base import MIN_MATCHING_SHARE
from ..parsing.cells import NO_VALUE, Cells
from ..parsing.dates import looks_like_date
from ..parsing.numbers import is_number
from .missing_codes import MissingCodes
from .options import RULES

_SAMPLE = 2000
_NO_CODES = MissingCodes()
_KINDS = sorted(COLUMN_KINDS.values(), key=lambda kind: kind.guess_order)
PLAIN_NUMBER = r"^(-?(\d+\.\d+(e[+-]\d\d)?|[1-9]\d{0,14}|0)|NA|)$"

_FEW_LEVELS, _MIN_PAIRS = 12, 6
_CODE_WORDS = frozenset(("code", "codes", "id", "no", "nr", "zip", "postcode", "sku", "ticket", "icd", "diag", "ref"))
_CODE = re.compile(r"[A-Za-z][A-Za-z./ -]{0,11}\d[\w./-]*|\d+-?[A-Z]{1,2}\d*|\d+[a-f]|\d+(-\d+){2,}", re.ASCII)
_VERSION_WORDS = frozenset(("version", "ver", "release", "firmware", "build", "revision", "rev", "section"))
_VERSION = re.compile(r"v?\d+(\.\d+){2,}([-+.]?[a-z][\w.]*)?", re.ASCII | re.IGNORECASE)
_NO_MEASUREMENT = re.compile(
    r"unk|miss|err|fail|refus|invalid|pending|no[t ]|n\W?[dakr]\W?$|k\.? ?a|tb[ad]|b?l?[od][dlq]$|[+-]?inf|[#*?<>_-]",
    re.IGNORECASE,
)


def sample_of(cells: Cells) -> Cells:
    """Pick at most a few thousand cells, evenly spread."""
    return cells if len(cells) <= _SAMPLE else cells.take(np.linspace(0, len(cells) - 1, _SAMPLE).astype(int))


def lists_choices(cells: Cells, commas_part_cells: bool) -> bool:
    """Whether cells such as 1,2 and 3 list the boxes that were ticked in a form, and are not decimals."""
    is_list = cells.matches(r"^[1-9]?\d(, ?[1-9]?\d)+$")
    if not is_list.any() or not (is_list | cells.matches(r"^\d\d?$")).all():
        return False
    lists = [[int(choice) for choice in text.split(",")] for text in set(cells.filter(is_list).tolist())]
    if any(len(choices) > 2 for choices in lists):
        return True
    if not all(first < second for first, second in lists) or {second for _, second in lists} <= {5, 25, 75}:
        return False
    # Decimals that all happen to rise are few, or have the same whole part.
    has_own_separator = commas_part_cells and max(second for _, second in lists) <= _FEW_LEVELS
    is_varied = len(lists) >= _MIN_PAIRS and len({first for first, _ in lists}) > 2 and not is_list.all()
    return has_own_separator or (is_varied and max(second for _, second in lists) <= _FEW_LEVELS)


def _are_versions(name: str, cells: Cells, odd: Counter[str]) -> bool:
    """Whether the `odd` cells are such as 1.2.3, and are not typos among measurements."""
    count = sum(count for text, count in odd.items() if _VERSION.fullmatch(text))
    if not count:
        return False
    has_few_levels = len(set(cells.tolist())) <= min(_FEW_LEVELS, len(cells) / 2)
    return has_few_levels or count >= max(2, len(cells) / 50) or not _VERSION_WORDS.isdisjoint(lowercase_words(name))


def _are_codes(name: str, cells: Cells) -> bool:
    """Whether the cells that are not numbers show that the others are codes too, and are not mistakes among numbers."""
    numeric = is_number(cells)
    odd = Counter(text for text in cells.filter(~numeric).tolist() if not _NO_MEASUREMENT.match(text))
    if not odd:
        return False
    if _are_versions(name, cells, odd):
        return True
    numbers, is_named = cells.filter(numeric), not _CODE_WORDS.isdisjoint(lowercase_words(name))
    are_whole = bool(numbers.matches(r"^\d+$").all())
    coded = sum(count for text, count in odd.items() if _CODE.fullmatch(text))
    if are_whole and (is_named or numbers.matches(r"^0\d").any()):
        return True
    if (are_whole or is_named or numbers.matches(r"^\d+$").mean() > 0.5) and coded >= max(2, len(cells) / 200):
        return coded > odd.total() / 2
    # Such as 1, 2, 3 and 4+.
    return are_whole and len(set(cells.tolist())) <= _FEW_LEVELS and max(odd.values()) >= max(2, len(cells) / 100)


def guess_type(
    name: str, column: Cells, codes: MissingCodes = _NO_CODES, rules: int = RULES, commas_part_cells: bool = False
) -> ColumnType:
    """Return the type of the first input kind that recognises a column, by this edition of the `rules`."""
    cells = sample_of(column)
    if not codes.texts and len(cells) and cells.text(0)[-1:].isdecimal() and cells.matches(PLAIN_NUMBER).all():
        return "number"  # The most common case, and quick to tell.

    def filled(cells: Cells) -> Cells:
        return cells.filter(~(cells.among(NO_VALUE) | codes.among(cells)))

    cells = filled(cells)
    if not len(cells):
        cells = sample_of(filled(column))
    if not len(cells):
        return "category"
    if cells.matches(PLAIN_NUMBER).all():
        return "number"
    for kind in _KINDS:
        if kind.column_type == "date" and rules == 1:
            if np.mean([looks_like_date(text, rules) for text in cells[:100].tolist()]) >= MIN_MATCHING_SHARE:
                return "date"
        elif kind.recognizes(cells):
            may_be_codes = kind.column_type == "number" and rules > 1
            if may_be_codes and (lists_choices(cells, commas_part_cells) or _are_codes(name, cells)):
                return "category"
            return kind.column_type
    raise AssertionError("Any column can be read as categories.")
