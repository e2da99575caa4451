"""Numbers in the names of files that are labels, as in `3_0001.png` or `img12_class3.png`.

Such a number may as well count videos, cameras or rows of tiles, so it is a label only where the names rule that out.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

_NUMBER = re.compile(r"\d{1,18}", re.ASCII)
_NAMES_A_LABEL = re.compile(r"(?<![a-z])(label|lbl|class|cls|category|digit)[-_ =]?$", re.IGNORECASE)
_PLAIN_PAIR = re.compile(r"((img|image|sample|train|test|val)[-_ ]?)?\d+[-_. ]\d+", re.IGNORECASE | re.ASCII)
_DIGITS = set(range(10))
_MIN_EXAMPLES = 5


def _stem(name: str) -> str:
    return name.rpartition("/")[2].rpartition(".")[0]


def numbers_at(names: Sequence[str], place: int) -> list[str]:
    """Return each name's number at a place among its numbers. A name with fewer than two numbers has none."""
    found = (_NUMBER.findall(_stem(name)) for name in names)
    return [str(int(numbers[place])) if len(numbers) > max(place, 1) else "" for numbers in found]


def _named_place(stem: str) -> int | None:
    """Find the number that follows a word such as "class"."""
    numbers = enumerate(_NUMBER.finditer(stem))
    return next((place for place, number in numbers if _NAMES_A_LABEL.search(stem, 0, number.start())), None)


def _could_be_classes(numbers: Sequence[int]) -> bool:
    """Whether numbers count up from 0 or 1, and each has several files."""
    counts = Counter(numbers)
    is_range = min(counts) in (0, 1) and max(counts) - min(counts) + 1 == len(counts)
    return is_range and len(counts) > 1 and min(counts.values()) >= _MIN_EXAMPLES


def _is_shuffled(labels: Sequence[int], ids: Sequence[int]) -> bool:
    """Whether each file has its own id, and in the order of those the labels come neither in blocks nor in turn."""
    ordered = [label for _, label in sorted(zip(ids, labels, strict=True))]
    changes = {(label, following) for label, following in pairwise(ordered) if label != following}
    repeats = sum(label == following for label, following in pairwise(ordered))
    takes_turns = not repeats and len(changes) <= len(set(labels))
    return len(set(ids)) == len(ids) and len(ids) - repeats > len(ids) / 5 + len(set(labels)) and not takes_turns


def _pairs(names: Sequence[str]) -> list[list[int]]:
    """Return the first and the second numbers, if every name is a pair of numbers."""
    if not names or not all(_PLAIN_PAIR.fullmatch(_stem(name)) for name in names):
        return []
    return [list(map(int, numbers_at(names, place))) for place in (0, 1)]


def label_place(names: Sequence[str]) -> int | None:
    """Find the place among the names' numbers of the one that is surely their label."""
    named = _named_place(_stem(names[0])) if names else None
    if named is not None and all(_named_place(_stem(name)) == named for name in names):
        return named if 1 < len(set(numbers_at(names, named))) <= len(names) / 2 else None
    pairs = _pairs(names)
    for place, (labels, ids) in enumerate(zip(pairs, reversed(pairs), strict=True)):
        are_digits = place == 0 and set(labels) == _DIGITS and max(ids) > 2 * len(_DIGITS)
        if _could_be_classes(labels) and (are_digits or _is_shuffled(labels, ids)):
            return place
    return None


def doubt_about(names: Sequence[str]) -> str:
    """Say why numbers that look like labels are not taken, if the names have any."""
    if not any(map(_could_be_classes, _pairs(names))):
        return ""
    return (
        f"A number in names such as {names[0]} may be a class or may only count, so it is not used. "
        'If it is a class, write "class" before it.'
    )
