"""Matching labels that people have typed, and that so have several spellings."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray


def normalize_label(label: str) -> str:
    """What the spellings of one label have in common. Single letters keep their case, which may be what counts."""
    bare = " ".join(unicodedata.normalize("NFKC", label).split()).removesuffix(".") or label
    return bare.casefold() if len(bare) > 1 else bare


def label_indices(labels: Iterable[str], known: Sequence[str]) -> NDArray[np.int32]:
    """Each label's place among the known ones, or -1."""
    places = {normalize_label(name): place for place, name in enumerate(known)}
    exact = {name: place for place, name in enumerate(known)}
    return np.array(
        [exact[label] if label in exact else places.get(normalize_label(label), -1) for label in labels], np.int32
    )


def split_labels(cell: str) -> list[str]:
    """The labels in a cell that may hold more than one."""
    return [label for part in re.split(r"[,;|]", cell.strip("[]")) if (label := part.strip(" '\""))]


def match_labels(labels: Iterable[str], known: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The labels that are other spellings of known ones, and those that are unknown."""
    others = sorted(set(labels) - {"", *known})
    places = dict(zip(others, label_indices(others, known).tolist(), strict=True))
    respelt = {label: known[place] for label, place in places.items() if place >= 0}
    return respelt, [label for label in others if places[label] < 0]


def unknown_labels(labels: Iterable[str], known: Sequence[str]) -> list[str]:
    return match_labels(labels, known)[1]
