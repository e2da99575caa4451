"""From a source to batches: split, fit on the training rows, encode."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ...engine.graph import draws
from ..files import reading
from .advice import duplicates, leaks
from .batches import Samples
from .conforming import blank_targets, conform, drop, read_samples, select
from .fitting import fit, unify_spellings
from .schema import Schema
from .sources import Preview, Source, TableSource
from .splits import split_rows


@dataclass(frozen=True)
class PreparedData:
    schema: Schema
    train: Samples
    validation: Samples
    test: Samples | None
    notices: list[str]
    fingerprint: str
    preview: Preview


@dataclass(frozen=True)
class DataReport:
    """What is known of a source, without its rows. It has a schema or an error."""

    schema: Schema | None = None
    error: str = ""
    rows: dict[str, int] = field(default_factory=dict)
    notices: Sequence[str] = ()
    preview: Preview = field(default_factory=Preview)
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


_last: dict[object, PreparedData] = {}


def prepare(
    source: Source, precision: str = "float32", schema: Schema | None = None, preview: Preview | None = None
) -> PreparedData:
    """Fit a schema unless one is given. The last result is kept until the source or one of its files changes."""
    key = source, precision, schema, stamps(source)
    if (data := _last.get(key)) is None:
        _last.clear()
        data = _last[key] = _prepare(source, precision, schema, preview or Preview())
    return data


def _digest(files: list[Path]) -> bytes:
    digests = []
    for file in files:
        with reading(file), file.open("rb") as content:
            digests.append(hashlib.file_digest(content, "sha256").digest())
    return b"".join(digests)


def _prepare(source: Source, precision: str, schema: Schema | None, preview: Preview) -> PreparedData:
    rows = source.load(preview)
    notices = rows.notices + unify_spellings(rows.columns)
    columns, blank = drop(rows.columns, blank_targets(rows.columns, rows.targets), rows.lines, "the data")
    first = columns[rows.targets[0]]
    parts = split_rows(len(first), source.validation, source.split_seed, None if first.dtype.kind == "f" else first)
    training, validation = (select(columns, part) for part in parts)
    if schema is None:
        schema = fit(rows, training)
    else:
        training, unseen = conform(schema.fields, training, None, "the training part")
        notices += unseen
    validation, unseen = conform(schema.fields, validation, None, "the validation part")
    notices += blank + unseen
    train, held = (Samples(schema.fields, part, precision) for part in (training, validation))
    test = None
    if test_file := source.test_file():
        read = read_samples(test_file, schema.fields, precision, schema.layout)
        test, notices = read.samples, notices + read.notices
    if isinstance(source, TableSource):
        notices += leaks(schema, training) + duplicates(rows.input_port, train, {"validation": held, "test": test})
    fingerprint = hashlib.sha256(schema.model_dump_json().encode() + _digest(source.files())).hexdigest()
    return PreparedData(schema, train, held, test, notices, fingerprint, preview)


def describe(source: Source, precision: str = "float32") -> DataReport:
    """Prepare a source, and report on it. A table's columns are listed even if its roles are not settled."""
    preview = Preview()
    try:
        data = prepare(source, precision, preview=preview)
    except GradwireError as error:
        return DataReport(error=str(error), preview=preview)
    parts = {"training": data.train, "validation": data.validation, "test": data.test}
    rows = {name: len(part) for name, part in parts.items() if part}
    shown = draws.permutation(0, "glimpse", min(len(data.train), 10**5))[
        : 400 if data.schema.fields[0].shape == (2,) else 3
    ]
    return DataReport(data.schema, "", rows, data.notices, data.preview, data.train.take(shown))
