"""What a column of labels shows as a whole: whether NA is one of them, and whether spaces part several."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection

from ..files.part_names import lowercase_words
from ..labels import split_labels
from ..parsing.cells import NO_VALUE

_PLACE_WORDS = frozenset(("region", "continent", "country", "market", "territory", "geo", "iso", "nationality"))
_REGIONS = frozenset(("emea", "apac", "latam", "amer", "anz", "mena", "row", "apj"))
_ANSWERS = frozenset(("no", "ok", "ja", "si", "up", "on", "lo", "hi"))
_NO_CODES = frozenset((*NO_VALUE, "other", "others", "unknown", "rest", "all", "global"))
"""These stand among labels of any shape, and so say nothing about it."""
_SHAPES = {"NA": r"[A-Z]{2,5}", "Na": r"[A-Z][a-z]?", "na": r"[a-z]{2,5}"}
"""For each way of writing NA, what the other labels look like if it is a code among codes."""


def na_labels(name: str, labels: Collection[str], is_blank_elsewhere: Callable[[str], bool]) -> tuple[str, ...]:
    """Find the spellings of NA that are labels, as North America is beside EU, or sodium beside K and Mg.

    `is_blank_elsewhere` says whether the table's columns of numbers write a blank in that way.
    """
    others = [label for label in labels if label.lower() not in _NO_CODES]
    names_places = not _PLACE_WORDS.isdisjoint(lowercase_words(name))
    has_codes = any(
        (len(label) == 2 and label.lower() not in _ANSWERS) or label.lower() in _REGIONS for label in others
    )
    found = []
    for spelling, shape in _SHAPES.items():
        if spelling not in labels or not others:
            continue
        among_codes = has_codes and sum(bool(re.fullmatch(shape, label)) for label in others) >= 0.9 * len(others)
        is_likely = among_codes or (names_places and spelling == "NA")
        if (among_codes and names_places) or (is_likely and not is_blank_elsewhere(spelling)):
            found.append(spelling)
    return tuple(found)


def are_parted_by_spaces(cells: Collection[str]) -> bool:
    """Whether a column's different cells list labels between spaces: no other mark parts any, and the words recur."""
    if any(len(split_labels(cell)) > 1 for cell in cells):
        return False
    lists = [set(cell.split()) for cell in cells if cell]
    counts = Counter(word for words in lists for word in words)
    joined = [words for words in lists if len(words) > 1]
    return sum(any(counts[word] > 1 for word in words) for words in joined) > len(joined) / 2
