"""As much of a file of predictions as a window shows."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...nodes.data.predicted import Cells

_MOST_ROWS, _MOST_FORECAST_ROWS, _MOST_COLUMNS, _MOST_LETTERS, _MOST_CLASSES = 1000, 10_000, 60, 200, 12


@dataclass(frozen=True)
class Excerpt:
    path: Path
    rows: int
    """In the whole file."""
    given: Cells
    """The first rows. Of a forecast they are whole series, and these columns name the series and then the time."""
    predicted: Cells
    classes: dict[str, int]
    """How often the commonest classes of the first target were predicted, in the whole file."""
    horizon: int
    """Of a forecast, how many rows each series has. Otherwise 0."""

    @property
    def shown(self) -> int:
        return len(next(iter(self.predicted.values())))


def _short(cell: Any) -> Any:
    return cell[:_MOST_LETTERS] if isinstance(cell, str) else cell


def excerpt_of(path: Path, columns: Cells, given: int, horizon: int) -> Excerpt:
    """The first `given` columns came with the rows, and the others were predicted."""
    names, count = list(columns), max(_MOST_FORECAST_ROWS // horizon, 1) * horizon if horizon else _MOST_ROWS

    def start_of(chosen: list[str]) -> Cells:
        return {name: list(map(_short, columns[name][:count])) for name in chosen[:_MOST_COLUMNS]}

    first = columns[names[given]]
    has_classes = any(name.startswith("probability") for name in names[given + 1 : given + 2])
    classes = dict(Counter(filter(None, first)).most_common(_MOST_CLASSES)) if has_classes else {}
    return Excerpt(path, len(first), start_of(names[:given]), start_of(names[given:]), classes, horizon)
