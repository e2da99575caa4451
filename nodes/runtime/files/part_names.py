"""Telling training, validation and test data apart by the name of a file, a folder or an array."""

from __future__ import annotations

import re
from collections.abc import Iterable

_VAGUE = {"eval", "evaluation", "holdout"}
_WORDS = {
    "training": ("train", "training", "trainset"),
    "validation": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing", "testset", "t10k", *sorted(_VAGUE)),
}


def lowercase_words(name: str) -> list[str]:
    """Split a name such as `xTrain_2` into its words and numbers, in lower case."""
    return re.findall(r"t10k|[a-z]+|[0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def part_named(name: str) -> str | None:
    """Return the part that a name stands for, if any. The last such word counts, as in `blood_test.train`."""
    return next((part for word in lowercase_words(name)[::-1] for part, words in _WORDS.items() if word in words), None)


def without_part(name: str) -> list[str]:
    """List a name's words, without those that name a part."""
    return [word for word in lowercase_words(name) if part_named(word) is None]


def parts_of(names: Iterable[str]) -> dict[str, str | None]:
    """Find the part of each of several names in one folder.

    `eval` and `holdout` mean test data, or validation data if they stand beside `test`.
    """
    parts = {name: part_named(name) for name in names}
    sure = set(_WORDS["test"]) - _VAGUE
    vague = [name for name, part in parts.items() if part == "test" and sure.isdisjoint(lowercase_words(name))]
    if "validation" not in parts.values() and len(vague) < list(parts.values()).count("test"):
        parts |= dict.fromkeys(vague, "validation")
    return parts
