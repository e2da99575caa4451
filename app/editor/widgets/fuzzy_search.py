"""Fuzzy search among names."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

_TYPO_LIKENESS = 0.8

Rank = tuple[int, bool, int]
"""The closeness of the match, whether it is of another name than the first, and that name's index."""


@lru_cache(maxsize=2**15)
def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


def _closeness(wanted: tuple[str, ...], words: tuple[str, ...], typos: bool) -> int | None:
    """Return how well a query's words match a name's, from 0 for equal to 6 for a typo, or None for no match."""
    query, name = "".join(wanted), "".join(words)
    if name.startswith(query):
        return 0 if name == query else 1
    if all(any(word.startswith(part) for word in words) for part in wanted):
        return 2
    if "".join(word[0] for word in words).startswith(query):
        return 3
    if query in name:
        return 4
    letters = iter(name)
    if query[0] == name[:1] and all(letter in letters for letter in query):
        return 5
    if typos and len(query) > 3:
        parts = (name, name[: len(query)])
        if any(sorted(query) == sorted(part) or _likeness(query, part) >= _TYPO_LIKENESS for part in parts):
            return 6
    return None


def _likeness(query: str, name: str) -> float:
    return SequenceMatcher(None, query, name).ratio()


def rank(query: str, names: Sequence[str], about: str = "", *, typos: bool = True) -> Rank | None:
    """Return a sort key for how well a query matches some names, or None if it does not. Lower is better.

    The first name counts most, and the description `about` least. With `typos`, near misses match too.
    """
    if not (wanted := _words(query)):
        return None if query.strip() else (0, False, 0)
    found = [
        (closeness, place > 0, place)
        for place, name in enumerate(names)
        if (closeness := _closeness(wanted, _words(name), typos)) is not None
    ]
    if not found and len("".join(wanted)) > 2 and _closeness(wanted, _words(about), False) in (0, 1, 2):
        return 7, False, 0
    return min(found, default=None)
