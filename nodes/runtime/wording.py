"""Phrases that many messages share."""

from __future__ import annotations

from collections.abc import Iterable


def listed(names: Iterable[object], limit: int = 12) -> str:
    """Join the first names with commas, and say how many more there are."""
    words = [str(name) for name in names]
    return ", ".join(words[:limit]) + (f" and {len(words) - limit:,} more" if len(words) > limit else "")


def one_line(text: str) -> str:
    """Replace each run of white space, line breaks included, by one space, and strip the ends."""
    return " ".join(text.split())
