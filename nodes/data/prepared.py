"""From a source to batches: split, fit on the training rows, encode."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...engine.graph import draws
from ..files import reading
from .batches import Samples
from .conforming import blank_targets, conform, drop, read_samples, select
from .fitting import fit, lookalikes
from .schema import Schema
from .sources import Source
from .splits import split_rows
from .tables import ColumnInfo


@dataclass(frozen=True)
class PreparedData:
    schema: Schema
    train: Samples
    validation: Samples
    test: Samples | None
    notices: list[str]
    fingerprint: str


@dataclass(frozen=True)
class DataReport:
    """What is known of a source, without its rows. It has a schema or an error."""

    schema: Schema | None = None
    error: str = ""
    rows: dict[str, int] = field(default_factory=dict)
    notices: Sequence[str] = ()
    columns: Sequence[ColumnInfo] = ()
    glimpse: dict[str, NDArray[Any]] = field(default_factory=dict)
    """A few training samples to show, by port."""


def stamps(source: Source) -> tuple[tuple[Path, int, int], ...]:
    """Cheap to find, and different once a file of the source has changed."""
    found = []
    with suppress(GradwireError, OSError):  # Reading will say what is wrong.
        for file in source.files():
            status = file.stat()
            found.append((file, status.st_size, status.st_mtime_ns))
    return tuple(found)


def prepare(source: Source, precision: str = "float32", schema: Schema | None = None) -> PreparedData:
    """Fit a schema unless one is given. The last result is kept until the source or one of its files changes."""
    return _prepare(source, precision, schema, stamps(source))


@lru_cache(maxsize=1)
def _prepare(source: Source, precision: str, schema: Schema | None, stamps: object) -> PreparedData:
    rows = source.load()
    columns, notices = drop(rows.columns, blank_targets(rows.columns, rows.targets), rows.lines, "the data")
    first = columns[rows.targets[0]]
    parts = split_rows(len(first), source.validation, source.split_seed, None if first.dtype.kind == "f" else first)
    training, validation = (select(columns, part) for part in parts)
    if schema is None:
        schema = fit(rows, training)
    else:
        training, unseen = conform(schema.fields, training, None, "the training part")
        notices += unseen
    validation, unseen = conform(schema.fields, validation, None, "the validation part")
    notices = rows.notices + notices + unseen + lookalikes(schema)
    test = None
    if test_file := source.test_file():
        test, left_out = read_samples(test_file, schema.fields, precision, schema.layout)
        notices += left_out

    digest = hashlib.sha256(schema.model_dump_json().encode())
    for file in source.files():
        with reading(file), file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    train, held = (Samples(schema.fields, part, precision) for part in (training, validation))
    return PreparedData(schema, train, held, test, notices, digest.hexdigest())


def describe(source: Source, precision: str = "float32", *, columns: bool = False) -> DataReport:
    """Prepare a source, and report on it. A table's `columns` are listed even if its roles are not settled."""
    found: list[ColumnInfo] = []
    try:
        found = source.columns() if columns else []
        data = prepare(source, precision)
    except GradwireError as error:
        return DataReport(error=str(error), columns=found)
    parts = {"training": data.train, "validation": data.validation, "test": data.test}
    rows = {name: len(part) for name, part in parts.items() if part}
    shown = draws.permutation(0, "glimpse", len(data.train))[: 400 if data.schema.fields[0].shape == (2,) else 3]
    return DataReport(data.schema, "", rows, data.notices, found, data.train.take(shown))
