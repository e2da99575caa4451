"""Writing predictions beside their rows, a few rows at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from ...storage.csv_files import write_csv
from ...storage.size_checks import require_memory
from ..new_rows.rows import NewRows, UnusableFile
from ..progress import report_progress
from ..row_warnings import RowWarning, texts_on
from ..samples import Samples
from ..tasks.task import PredictedColumns
from .decoding import Predicted, columns_of, finite_samples, unsure_samples
from .mask_files import MaskFiles, OverwriteCheck

FILE_COLUMN, WARNINGS_COLUMN = "file", "warnings"

_CELLS_AT_ONCE = 50_000
_NOT_FINITE = "the prediction is not a finite number"


@dataclass(frozen=True)
class PredictionJob:
    """Some files' rows, and the model that predicts them."""

    files: Sequence[NewRows | UnusableFile]
    predict: Callable[[Samples, NDArray[np.intp]], list[Predicted]]
    """Gives the predictions for one batch of samples."""
    batch_size: int

    @property
    def readable(self) -> list[NewRows]:
        """The files that could be read."""
        return [file for file in self.files if isinstance(file, NewRows)]

    @property
    def notices(self) -> list[str]:
        """What a user should know about the reading of the files."""
        found = []
        for file in self.files:
            found += file.notices if isinstance(file, NewRows) else [f"{file.file} is not predicted. {file.why}"]
        return found

    def batches(self, rows: NewRows) -> Iterator[list[Predicted]]:
        """Predict a file's samples, batch by batch."""
        counts = [len(file.samples) for file in self.readable]
        before = sum(counts[: [file is rows for file in self.readable].index(True)])
        for start in range(0, len(rows.samples), self.batch_size):
            report_progress("Predicting", before + start, sum(counts))
            yield self.predict(rows.samples, np.arange(start, min(start + self.batch_size, len(rows.samples))))

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return an array for each output, with a row for each row of the files. It is NaN where there is no
        prediction.
        """
        usable = np.concatenate([rows.usable[:: rows.horizon] for rows in self.readable])
        places, done, found = np.flatnonzero(usable), 0, dict[str, NDArray[Any]]()
        for rows in self.readable:
            for batch in self.batches(rows):
                finite = finite_samples(batch)
                for one in batch:
                    if one.name not in found:
                        kind, width = np.promote_types(one.values.dtype, np.float32), one.values[0].size
                        require_memory(
                            len(usable) * width * kind.itemsize,
                            f"Predicting {width:,} values for each of {len(usable):,} rows",
                            "Predict fewer rows at a time, or write the predictions to a file.",
                        )
                        found[one.name] = np.full((len(usable), *one.values.shape[1:]), np.nan, kind)
                    found[one.name][places[done : done + len(finite)][finite]] = one.values[finite]
                done += len(finite)
        return found


@dataclass(frozen=True)
class OutputBlock:
    """Some consecutive rows of the output. All blocks of a job have the same columns."""

    given: list[list[str]]
    """The cells that came with the rows, column by column."""
    predicted: PredictedColumns
    warnings: list[str]
    blank: int
    """How many of the rows could not be predicted."""
    unsure: int = 0
    """How many of the others are set aside for their low confidence."""

    def columns(self, with_warnings: bool) -> list[list[Any]]:
        """Return all of its columns, in the order of the header."""
        columns = [*self.given, *self.predicted.values()]
        return [*columns, self.warnings] if with_warnings else columns


def _pieces(batches: Iterator[list[Predicted]], size: int) -> Iterator[list[Predicted]]:
    """The same predictions, for `size` samples at a time whatever the size of a batch."""
    waiting: list[list[Predicted]] = []
    count = 0

    def joined() -> list[Predicted]:
        outputs = zip(*waiting, strict=True)
        return [replace(parts[0], values=np.concatenate([part.values for part in parts])) for parts in outputs]

    for batch in batches:
        waiting.append(batch)
        count += len(batch[0].values)
        if count >= size:
            whole = joined()
            for start in range(0, count - size + 1, size):
                yield [one.part(slice(start, start + size)) for one in whole]
            waiting = [[one.part(slice(count - count % size, None)) for one in whole]]
            count %= size
    if count:
        yield joined()


class OutputBlocks:
    """A job's output, which is computed while it is iterated. Without `masks`, a mask is an array in its cell."""

    def __init__(self, job: PredictionJob, masks: MaskFiles | None = None) -> None:
        self._job, self._masks = job, masks
        first = job.readable[0]
        example = job.predict(first.samples, np.arange(min(job.batch_size, len(first.samples))))
        self.predicted_names = list(columns_of([one.part(slice(0)) for one in example]))
        self.sets_rows_aside = unsure_samples(example) is not None
        self._has_file_column = any(file.file for file in job.files)
        self._given_names = list({name: None for rows in job.readable for name in rows.given(slice(0))})
        width = len(self._given_names) + sum(one.values[0].size for one in example)
        self._size = max(1, _CELLS_AT_ONCE // width)
        # A forecast's rows are future times, among which a file has no place.
        self._files = job.readable if first.is_forecast else job.files
        self.has_warnings = any(isinstance(file, UnusableFile) or file.warnings for file in self._files)
        """Whether some row has a warning, as far as is known before predicting."""

    def header(self, with_warnings: bool) -> list[str]:
        """Return the columns' names. A given column is renamed if a predicted one has its name."""
        first = [FILE_COLUMN] if self._has_file_column else []
        last = [*self.predicted_names, WARNINGS_COLUMN] if with_warnings else self.predicted_names
        taken, given = {*first, *last}, []
        for name in self._given_names:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
            given.append(name)
        return [*first, *given, *last]

    def _given(self, file: str, cells: dict[str, list[str]], count: int) -> list[list[str]]:
        columns = [cells.get(name) or [""] * count for name in self._given_names]
        return [[file] * count, *columns] if self._has_file_column else columns

    def _without_predictions(self, given: list[list[str]], warnings: list[str]) -> OutputBlock:
        blanks: list[Any] = [None] * len(warnings)
        return OutputBlock(given, dict.fromkeys(self.predicted_names, blanks), warnings, len(warnings))

    def _block(self, rows: NewRows, start: int, stop: int, piece: list[Predicted]) -> OutputBlock:
        """Of the rows from `start` to `stop`, whose samples' predictions are `piece`."""
        cells = rows.given(slice(start, stop))
        given, usable = self._given(rows.file, cells, stop - start), rows.usable[start:stop].copy()
        if not piece:
            return self._without_predictions(given, texts_on(rows.warnings, start, stop))
        finite = finite_samples(piece)
        failed = np.flatnonzero(usable)[~finite.repeat(rows.horizon)]
        usable[failed] = False
        warnings = texts_on([*rows.warnings, RowWarning(_NOT_FINITE, start + failed)], start, stop)
        piece, places = [one.part(finite) for one in piece], np.flatnonzero(usable).tolist()
        names = next(iter(cells.values()))
        predicted = columns_of(piece, self._masks.writer([names[place] for place in places]) if self._masks else None)
        if len(places) < len(usable):
            for name, values in predicted.items():
                by_place = dict(zip(places, values, strict=True))
                predicted[name] = [by_place.get(place) for place in range(len(usable))]
        unsure = unsure_samples(piece)
        set_aside = 0 if unsure is None else int(unsure.sum())
        return OutputBlock(given, predicted, warnings, len(usable) - len(places), set_aside)

    def _blocks_of(self, rows: NewRows) -> Iterator[OutputBlock]:
        last_rows = np.flatnonzero(rows.usable)[rows.horizon - 1 :: rows.horizon]
        start = done = 0
        for piece in _pieces(self._job.batches(rows), self._size):
            done += len(piece[0].values)
            stop = int(last_rows[done - 1]) + 1
            yield self._block(rows, start, stop, piece)
            start = stop
        if start < len(rows.usable):
            yield self._block(rows, start, len(rows.usable), [])

    def __iter__(self) -> Iterator[OutputBlock]:
        for file in self._files:
            if isinstance(file, UnusableFile):
                yield self._without_predictions(self._given(file.file, {}, 1), [file.why])
            else:
                yield from self._blocks_of(file)


def closing_notices(blank: int, count: int) -> list[str]:
    """Say how many of the `count` rows have no prediction, if any."""
    return [f"The prediction is left blank in {blank:,} of {count:,} rows."] if blank else []


def unsure_text(written: WrittenPredictions) -> str:
    """Say how many rows were set aside as unsure. It is empty for a model that has no minimum confidence."""
    if "unsure" not in written:
        return ""
    return f"Marked as unsure and left without a prediction: {written['unsure']:,} of {written['rows']:,} rows."


def as_records(job: PredictionJob) -> tuple[list[dict[str, Any]], list[str]]:
    """Predict all rows. Returns a dict for each, with the CSV file's columns, and the notices."""
    source = OutputBlocks(job)
    blocks = list(source)
    with_warnings = any(any(block.warnings) for block in blocks)
    header = source.header(with_warnings)
    records = [
        dict(zip(header, row, strict=True))
        for block in blocks
        for row in zip(*block.columns(with_warnings), strict=True)
    ]
    return records, job.notices + closing_notices(sum(block.blank for block in blocks), len(records))


class WrittenPredictions(TypedDict):
    """A file of predictions that has been written."""

    rows: int
    file: str
    notices: list[str]
    unsure: NotRequired[int]
    """With a minimum confidence, the number of rows that are below it and have no answer."""


class _LateWarning(Exception):
    """A row has turned out to need the column of warnings, which the header lacks."""


BlockCallback = Callable[[list[str], OutputBlock], None]
"""Is called with the header and each block. If the writing starts again, the header is a longer one."""


def _write(
    job: PredictionJob, output: Path, force_warnings: bool, watch: BlockCallback | None, protect: OverwriteCheck | None
) -> WrittenPredictions:
    count = blank = unsure = 0

    def rows(blocks: OutputBlocks) -> Iterator[Sequence[object]]:
        nonlocal count, blank, unsure
        with_warnings = force_warnings or blocks.has_warnings
        header = blocks.header(with_warnings)
        yield header
        for block in blocks:
            if any(block.warnings) and not with_warnings:
                raise _LateWarning
            yield from zip(*block.columns(with_warnings), strict=True)
            count, blank, unsure = count + len(block.warnings), blank + block.blank, unsure + block.unsure
            if watch:
                watch(header, block)
        report_progress("Predicting", 1)

    with MaskFiles(output, protect) as masks:
        blocks = OutputBlocks(job, masks)
        write_csv(output, rows(blocks), "{:.9g}".format)
    notices = job.notices + [f"The masks are in {folder}." for folder in masks.folders] + closing_notices(blank, count)
    written: WrittenPredictions = {"rows": count, "file": str(output), "notices": notices}
    if blocks.sets_rows_aside:
        written["unsure"] = unsure
    return written


def write_predictions(
    job: PredictionJob, output: Path, watch: BlockCallback | None = None, protect: OverwriteCheck | None = None
) -> WrittenPredictions:
    """Write every row with its predictions. The file appears whole or not at all, and so do masks beside it."""
    try:
        return _write(job, output, False, watch, protect)
    except _LateWarning:
        return _write(job, output, True, watch, protect)
