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
    return re.findall(r"t10k|[a-z]+|[0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def part_named(name: str) -> str | None:
    """The last word that names a part counts, as in `blood_test.train`."""
    return next((part for word in lowercase_words(name)[::-1] for part, words in _WORDS.items() if word in words), None)


def without_part(name: str) -> list[str]:
    return [word for word in lowercase_words(name) if part_named(word) is None]


def parts_of(names: Iterable[str]) -> dict[str, str | None]:
    """For names that stand side by side. `eval` and `holdout` mean test data, or validation beside `test`."""
    parts = {name: part_named(name) for name in names}
    vague = [
        name
        for name, part in parts.items()
        if part == "test" and not {*lowercase_words(name)} & {*_WORDS["test"]} - _VAGUE
    ]
    if "validation" not in parts.values() and len(vague) < list(parts.values()).count("test"):
        parts |= dict.fromkeys(vague, "validation")
    return parts
