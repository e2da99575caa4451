"""The words in a column's name."""

from __future__ import annotations

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


@lru_cache(maxsize=2**15)
def words_of(name: str) -> tuple[str, ...]:
    """Split a name such as `patientID` or `log_price` into lower-case words."""
    return tuple(map(str.casefold, _WORD.findall(name)))


def is_named_after(name: str, other: str) -> bool:
    """Whether a name holds all the words of another, as `log_price` does of `price`."""
    wanted = set(words_of(other))
    return bool(wanted) and wanted <= set(words_of(name))
