"""As much of a file of predictions as a window shows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ...nodes.runtime.predictions.writing import OutputBlock
from ...nodes.runtime.tasks.categorical import CONFIDENCE_COLUMN
from ...nodes.runtime.tasks.task import PredictedColumns
from .forecasts import SeriesSegment
from .results import FileScores

_MAX_ROWS, _MAX_FORECAST_ROWS, _MAX_COLUMNS, _MAX_LETTERS, _MAX_CLASSES = 1000, 10_000, 60, 200, 12


@dataclass(frozen=True)
class Excerpt:
    """The first rows of a file of predictions, with counts over the whole file."""

    path: Path
    rows: int
    """How many the whole file has."""
    given: PredictedColumns
    """The first rows. Of a forecast they are whole series, and these columns name the series and then the time."""
    predicted: PredictedColumns
    classes: dict[str, int]
    """How often the commonest classes of the first target were predicted, in the whole file."""
    horizon: int
    """Of a forecast, how many rows each series has. Otherwise 0."""
    warnings: list[str]
    """The warning of each of the first rows."""
    warned: int
    """How many rows of the whole file have a warning."""
    scores: dict[str, FileScores]
    """What `evaluate` gives for each file that has labels, by its name. A single file's name is empty."""
    notices: list[str]
    segments: list[SeriesSegment]
    """Of a forecast, each of the first series with its history."""
    unsure: int = 0
    """How many rows of the whole file are set aside for their low confidence."""

    @property
    def shown(self) -> int:
        """How many rows the excerpt has."""
        return len(self.warnings)


def _short(cell: Any) -> Any:
    return cell[:_MAX_LETTERS] if isinstance(cell, str) else cell


class ExcerptBuilder:
    """Keeps the start of a file, and counts the rest, while it is being written."""

    def __init__(self, path: Path, horizon: int) -> None:
        self._path, self._horizon = path, horizon
        self._max_rows = max(_MAX_FORECAST_ROWS // horizon, 1) * horizon if horizon else _MAX_ROWS
        self._start([])

    def _start(self, header: list[str]) -> None:
        self._header, self._rows, self._warned, self._unsure = header, 0, 0, 0
        self._given: PredictedColumns = {}
        self._predicted: PredictedColumns = {}
        self._warnings: list[str] = []
        self._classes: Counter[str] = Counter()

    def add(self, header: list[str], block: OutputBlock) -> None:
        """Take note of a block that has been written. Another header means that the writing has begun again."""
        if header != self._header:
            self._start(header)
        if room := self._max_rows - len(self._warnings):
            given = dict(zip(header, block.given, strict=False))
            for kept, columns in ((self._given, given), (self._predicted, block.predicted)):
                for name in list(columns)[:_MAX_COLUMNS]:
                    kept.setdefault(name, []).extend(map(_short, columns[name][:room]))
            self._warnings += block.warnings[:room]
        first, *others = block.predicted
        if others and others[0].startswith(CONFIDENCE_COLUMN):
            self._classes.update(filter(None, block.predicted[first]))
        self._rows += len(block.warnings)
        self._unsure += block.unsure
        self._warned += sum(map(bool, block.warnings))

    def build(
        self, scores: dict[str, FileScores], notices: list[str], segments: Iterable[SeriesSegment] = ()
    ) -> Excerpt:
        """Return the excerpt of the finished file. `segments` has the history of each series that was forecast."""
        return Excerpt(
            self._path,
            self._rows,
            self._given,
            self._predicted,
            dict(self._classes.most_common(_MAX_CLASSES)),
            self._horizon,
            self._warnings,
            self._warned,
            scores,
            notices,
            list(islice(segments, len(self._warnings) // self._horizon)) if self._horizon else [],
            self._unsure,
        )
