"""From a source to batches: split, fit on the training rows, encode."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.errors import GradwireError
from ..files import reading
from .idx import find_images, read_images
from .schema import ClassIndex, Field, Number, OneHot, Pixels, Schema
from .sources import Rows, Source, locate, natural_order, target_port
from .splits import split_rows
from .steps import encode
from .tables import ColumnInfo, HeaderChoice, Table, listed

Columns = dict[str, NDArray[Any]]

_MOST_CLASSES = 5000


class Samples:
    """Encoded rows, by port. Images stay in their small type and are scaled batch by batch."""

    def __init__(self, fields: Sequence[Field], columns: Columns, precision: str = "float32") -> None:
        self._dtype = np.dtype(precision)
        self._count = len(next(iter(columns.values())))
        self._encoded: Columns = {}
        self._images: list[tuple[str, list[dict[str, Any]], str, NDArray[Any]]] = []
        for wanted in fields:
            steps = [step.model_dump() for step in wanted.steps]
            if isinstance(wanted.steps[0], Pixels):
                self._images.append((wanted.port, steps, wanted.column, columns[wanted.column]))
            else:
                self._encoded[wanted.port] = encode(steps, columns, self._dtype)

    def __len__(self) -> int:
        return self._count

    def take(self, rows: NDArray[np.intp]) -> Columns:
        batch = {port: values.take(rows, axis=0) for port, values in self._encoded.items()}
        for port, steps, column, images in self._images:
            batch[port] = encode(steps, {column: images.take(rows, axis=0)}, self._dtype)
        return batch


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


def _select(columns: Columns, rows: NDArray[Any]) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def _drop(
    columns: Columns, faults: dict[str, NDArray[np.bool_]], lines: NDArray[np.intp] | None, where: str
) -> tuple[Columns, list[str]]:
    """Leave out the rows that have a fault, and say which."""
    notices = []
    for fault, rows in faults.items():
        if rows.any():
            count = int(rows.sum())
            place = "" if lines is None else f" (line{'s' * (count > 1)} {listed(lines[rows], 5)})"
            notices.append(
                f"{count:,} row{'s' * (count > 1)} of {where} {'are' if count > 1 else 'is'} left out for "
                f"{fault}{place}."
            )
    if not notices:
        return columns, []
    kept = ~np.any(list(faults.values()), axis=0)
    if not kept.any():
        raise GradwireError(f"No rows are left. {' '.join(notices)} Check the target column.")
    return _select(columns, kept), notices


def _blank_targets(columns: Columns, targets: Sequence[str]) -> dict[str, NDArray[np.bool_]]:
    return {
        f'having no "{name}"': np.isnan(columns[name]) if columns[name].dtype.kind == "f" else columns[name] == ""
        for name in targets
    }


def _fit_classes(column: str, labels: NDArray[Any], names: Sequence[str]) -> ClassIndex:
    counts = Counter(labels)
    classes = sorted(counts, key=natural_order)
    if not 2 <= len(classes) <= _MOST_CLASSES:
        raise GradwireError(
            f'The target "{column}" has {len(classes):,} different value{"s" * (len(classes) > 1)}, and '
            "classifying takes 2 to "
            f"{_MOST_CLASSES:,}. Choose another target."
        )
    by_number = {str(number): name for number, name in enumerate(names)}
    return ClassIndex(
        column=column,
        classes=tuple(classes),
        names=tuple(by_number.get(label, label) for label in classes),
        shares=tuple(counts[label] / len(labels) for label in classes),
    )


def _fit(rows: Rows, training: Columns) -> Schema:
    steps = tuple(step.fit(name, training[name]) for name, step in rows.inputs.items())
    fields = [Field(port=rows.input_port, role="input", steps=steps)]
    for index, name in enumerate(rows.targets):
        values = training[name]
        step = Number.fit(name, values) if values.dtype.kind == "f" else _fit_classes(name, values, rows.class_names)
        fields.append(Field(port=target_port(index), role="target", steps=(step,)))
    if not all(fields[0].shape):
        raise GradwireError("The training rows are blank in every input column. Fill them in, or choose other columns.")
    return Schema(fields=tuple(fields))


def _lookalikes(schema: Schema) -> list[str]:
    notices = []
    for target in schema.fields:
        labels = target.labels.classes if target.labels else ()
        plain = Counter(label.casefold().rstrip(".") for label in labels)
        if alike := [f'"{label}"' for label in labels if plain[label.casefold().rstrip(".")] > 1]:
            notices.append(f"The labels {listed(alike)} count as different classes. If they are one, spell them alike.")
    return notices


def _conform(
    fields: Sequence[Field], columns: Columns, lines: NDArray[np.intp] | None, where: str
) -> tuple[Columns, list[str]]:
    """Hold rows against a schema that was fitted on others."""
    for step in (step for wanted in fields for step in wanted.steps):
        holds_text = isinstance(step, OneHot | ClassIndex)
        if step.column not in columns or holds_text != (columns[step.column].dtype.kind == "O"):
            raise GradwireError(
                f'The model needs a column "{step.column}" of {"categories" if holds_text else "numbers"}, and '
                f"{where} has none. "
                "Use data with the columns that it was trained on."
            )
    faults = _blank_targets(columns, [wanted.column for wanted in fields if wanted.role == "target"])
    for wanted in fields:
        first, values = wanted.steps[0], columns[wanted.column]
        if isinstance(first, Pixels) and values.shape[1:] != first.shape:
            found, needed = ("×".join(map(str, shape)) for shape in (values.shape[1:], first.shape))
            raise GradwireError(
                f"The images in {where} are {found}, but the network takes {needed}. Use images of that size."
            )
        if isinstance(first, ClassIndex) and (unknown := set(values) - {"", *first.classes}):
            faults[f"a label that training never saw: {listed(sorted(unknown), 5)}"] = np.isin(values, list(unknown))
    return _drop(columns, faults, lines, where)


def read_samples(
    path: str | Path, fields: Sequence[Field], precision: str = "float32", header: HeaderChoice = "auto"
) -> tuple[Samples, list[str]]:
    """Another file's rows, encoded as these fields, and notices of what was left out. Of a folder, the test part."""
    file, lines = locate(str(path)), None
    if any(isinstance(wanted.steps[0], Pixels) for wanted in fields):
        training, test = find_images(file)
        file = test or training or file
        columns = read_images(file, labelled=any(wanted.role == "target" for wanted in fields))
    else:
        table, steps = Table(file, header), [step for wanted in fields for step in wanted.steps]
        table.require(step.column for step in steps)
        columns = {
            step.column: table.values(step.column, "number" if isinstance(step, Number) else "category")
            for step in steps
        }
        lines = table.lines
    columns, notices = _conform(fields, columns, lines, file.name)
    return Samples(fields, columns, precision), notices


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
    columns, notices = _drop(rows.columns, _blank_targets(rows.columns, rows.targets), rows.lines, "the data")
    first = columns[rows.targets[0]]
    parts = split_rows(len(first), source.validation, source.split_seed, None if first.dtype.kind == "f" else first)
    training, validation = (_select(columns, part) for part in parts)
    if schema is None:
        schema = _fit(rows, training)
    else:
        training, unseen = _conform(schema.fields, training, None, "the training part")
        notices += unseen
    validation, unseen = _conform(schema.fields, validation, None, "the validation part")
    notices = rows.notices + notices + unseen + _lookalikes(schema)
    test = None
    if test_file := source.test_file():
        test, left_out = read_samples(test_file, schema.fields, precision, source.header)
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
    return DataReport(data.schema, "", {name: len(part) for name, part in parts.items() if part}, data.notices, found)
