"""Matching labels that people have typed, and that so have several spellings."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import Categorical

NEVER_SEEN = "never seen before"
"""A label for synthetic data, which no model knows."""

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]\d{1,3})?", re.ASCII)
_ALLELES = re.compile(r"(?:([a-z])[/|]?\1+ ?)+[+-]?", re.ASCII)
_SHORT_WORDS = frozenset(("no", "ok", "ja", "si", "up", "on", "in", "mr", "ms", "dr", "am", "pm", "us", "uk", "tv"))
_COMMON_SHARE = 0.2
_TRUTH_VALUES = {"false": Decimal(0), "true": Decimal(1)}


def normalize_label(label: str, keeps_case: bool = False) -> str:
    """Reduce a label to what its spellings have in common. Single letters keep their case, which may count."""
    bare = " ".join(unicodedata.normalize("NFKC", label).split()).removesuffix(".") or label
    return bare if keeps_case or len(bare) <= 1 else bare.casefold()


def _differ_on_purpose(folded: str, counts: Mapping[str, int]) -> bool:
    if _ALLELES.fullmatch(folded):
        return True
    common = [label for label, count in counts.items() if count >= max(2, _COMMON_SHARE * sum(counts.values()))]
    if len(common) < 2 or folded in _SHORT_WORDS:
        return False
    # People type a word in capitals, in small letters or with one capital. Symbols such as mW and Co have their own.
    is_symbol = len(folded) <= 4 and any(label not in (label.upper(), label.lower(), label.title()) for label in common)
    return is_symbol or (len(folded) == 2 and folded.title() in common and folded not in common)


def case_counts(counts: Mapping[str, int]) -> bool:
    """Whether labels that differ only in case mean different things, as AA, Aa and aa do, or mW and MW."""
    spellings: dict[str, dict[str, int]] = {}
    for label, count in counts.items():
        spellings.setdefault(label.casefold(), {})[label] = count
    return any(_differ_on_purpose(folded, alike) for folded, alike in spellings.items() if len(alike) > 1)


def label_indices(labels: Iterable[str], known: Sequence[str]) -> NDArray[np.int32]:
    """Find each label's place among the known ones, whatever its spelling. An unknown one gets -1.

    Case counts if it alone tells some of the known ones apart.
    """
    places = {normalize_label(name): place for place, name in enumerate(known)}
    keeps_case = len(places) < len(known) and len(places) < len({normalize_label(name, True) for name in known})
    if keeps_case:
        places = {normalize_label(name, True): place for place, name in enumerate(known)}
    exact = {name: place for place, name in enumerate(known)}
    found = [exact[label] if label in exact else places.get(normalize_label(label, keeps_case), -1) for label in labels]
    return np.array(found, np.int32)


def split_labels(cell: str) -> list[str]:
    """List the labels in a cell that may hold more than one."""
    return [label for part in re.split(r"[,;|]", cell.strip("[]")) if (label := part.strip(" '\""))]


def match_labels(labels: Iterable[str], known: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Map the labels that are other spellings of known ones to those, and list the labels that are unknown."""
    others = sorted(set(labels) - {"", *known})
    places = dict(zip(others, label_indices(others, known).tolist(), strict=True))
    respelt = {label: known[place] for label, place in places.items() if place >= 0}
    return respelt, [label for label in others if places[label] < 0]


def unknown_labels(labels: Iterable[str], known: Sequence[str]) -> list[str]:
    """List the labels that are not a spelling of a known one, sorted."""
    return match_labels(labels, known)[1]


def commonest(counts: dict[str, int], limit: int) -> list[str]:
    """List the labels with the highest counts, without the blank one. Ties go by the alphabet."""
    return sorted(counts.keys() - {""}, key=lambda name: (-counts[name], name))[:limit]


def _as_number(label: str) -> Decimal | None:
    return Decimal(label) if _NUMBER.fullmatch(label) else _TRUTH_VALUES.get(label.casefold())


def match_numbered_labels(values: Any, known: Sequence[str]) -> Any:
    """Give an unknown label such as 3.0, 03 or true the spelling of the one known label that is the same number."""
    if not isinstance(values, Categorical):
        return values
    spellings: dict[Decimal, list[str]] = {}
    for label in known:
        if (number := _as_number(label)) is not None:
            spellings.setdefault(number, []).append(label)
    usual = {}
    for label in unknown_labels(values.labels, known) if spellings else ():
        number = _as_number(label)
        if number is not None and len(spellings.get(number, ())) == 1:
            usual[label] = spellings[number][0]
    return values.renamed(usual.get(label, label) for label in values.labels) if usual else values
