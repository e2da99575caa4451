"""Files with a label and a text on each line: TREC's `COARSE:fine text`, fastText's `__label__x text`, or `x text`."""

from __future__ import annotations

import re
from collections import Counter

from .grid import Grid, Skipped

LEVELS = ("label", "fine_label")
SEPARATOR = "lines"

_TWO_LEVELS = re.compile(r"([A-Za-z]\w*):([A-Za-z][\w-]*)(?: +(.*))?")
_MARKED = re.compile(r"((?:__label__\S+?,?(?:\s+|$))+)(?:, )?(.*)")
_MIN_LINES = 20


def _share(pattern: re.Pattern[str], lines: list[str]) -> float:
    return sum(pattern.fullmatch(line) is not None for line in lines) / len(lines)


def has_marked_labels(sample: str) -> bool:
    """Whether nearly all lines begin with a label in the form of TREC or fastText."""
    lines = [line.strip() for line in sample.split("\n")[:200] if line.strip()]
    return max(_share(_TWO_LEVELS, lines), _share(_MARKED, lines)) > 0.9


def starts_with_labels(sample: str) -> bool:
    """Whether lines of uneven length begin with a few words that come again and again."""
    rows = [words for line in sample.split("\n")[:200] if (words := line.split())]
    firsts, lengths = Counter(words[0] for words in rows), Counter(map(len, rows))
    return (
        len(rows) >= _MIN_LINES
        and 2 <= len(firsts) <= len(rows) / 8
        and all(re.fullmatch(r"[+-]?\w[\w-]*", word) for word in firsts)
        and max(lengths.values()) < 0.7 * len(rows)
        and sum(count for length, count in lengths.items() if length > 2) > len(rows) / 2
    )


def _filled(text: str) -> dict[int, str]:
    return {number: line for number, raw in enumerate(text.split("\n"), start=1) if (line := raw.strip())}


def read_labelled(text: str, *, keep_unlabelled: bool = False) -> Grid:
    """Read a label and a text from each line. One with no label is skipped, unless `keep_unlabelled`."""
    lines = _filled(text)
    sample = list(lines.values())[:200]
    rows: dict[int, tuple[str, ...]] = {}
    names = ["label", "text"]
    if _share(_TWO_LEVELS, sample) > 0.5:
        names = [*LEVELS, "text"]
        for number, line in lines.items():
            if found := _TWO_LEVELS.fullmatch(line):
                rows[number] = found[1], f"{found[1]}:{found[2]}", found[3] or ""
    elif _share(_MARKED, sample) > 0.5:
        for number, line in lines.items():
            if found := _MARKED.fullmatch(line):
                labels = (word.removeprefix("__label__").strip(",") for word in found[1].split())
                rows[number] = "|".join(labels), found[2]
    else:
        rows = {number: (*line.split(maxsplit=1), "")[:2] for number, line in lines.items()}
    if keep_unlabelled:
        no_label = ("",) * (len(names) - 1)
        rows = {number: rows.get(number, (*no_label, line)) for number, line in lines.items()}
    skipped = [Skipped(number, "it does not begin with a label") for number in lines.keys() - rows.keys()]
    return Grid.of_rows(list(rows.values()), list(rows), names=names, skipped=skipped)


def read_texts(text: str, name: str) -> Grid:
    """Read each line, from the first text to the last, as one cell of the column `name`."""
    lines = _filled(text)
    numbers = range(min(lines), max(lines) + 1)
    return Grid.of_rows([(lines.get(number, ""),) for number in numbers], numbers, names=[name])
