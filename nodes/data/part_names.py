"""Telling training, validation and test data apart by the name of a file, a folder or an array."""

from __future__ import annotations

import re

_WORDS = {
    "training": ("train", "training", "trainset"),
    "validation": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing", "testset", "t10k"),
}


def words_of(name: str) -> list[str]:
    return re.findall(r"t10k|[a-z]+|[0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def part_named(name: str) -> str | None:
    """The last word that names a part counts, as in `blood_test.train`."""
    return next((part for word in words_of(name)[::-1] for part, words in _WORDS.items() if word in words), None)


def without_part(name: str) -> list[str]:
    return [word for word in words_of(name) if part_named(word) is None]
