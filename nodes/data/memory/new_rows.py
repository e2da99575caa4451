"""Data in memory as samples for a trained model. Nothing is written to the disk."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....engine.errors import GradwireError
from ....engine.graph import shape_text
from ...runtime.file_samples import FileSamples
from ...runtime.images.arrays import ArraySet
from ...runtime.images.loader import ImageLoader
from ...runtime.images.reading import as_numbers, read_arrays
from ...runtime.inputs.files import FileStep
from ...runtime.inputs.images import Pixels
from ...runtime.new_rows.rows import NewRows
from ...runtime.new_rows.screening import NoTarget, is_scored
from ...runtime.parsing.cells import ListCells
from ...runtime.parsing.numbers import decimal_mark
from ...runtime.predictor.memory_arrays import read_tensors
from ...runtime.predictor.request import PredictionRequest
from ...runtime.sample_kinds.registry import sample_kind
from ...runtime.schema import Field, Schema, steps_of
from ...runtime.tables.options import ReadOptions
from ...runtime.wording import listed
from ..readers.arrow_cells import ArrowCells
from ..readers.arrow_parser import ArrowParser
from ..readers.caching_loader import fast_reader
from .files import IN_MEMORY, arrow_columns, holds_images, image_labels, parquet_bytes
from .given import MemoryData, is_sequence, require_computed
from .naming import KnownColumns, named_columns

_FEW_ROWS = 32


class _FewRowsParser(ArrowParser):
    """Keeps the cells in lists. Arrow compiles a pattern again at each use, which takes longer than a few rows do."""

    cell_type: ClassVar[Any] = ListCells


def _is_table(features: Any) -> bool:
    """Whether data is a frame or dicts, as opposed to bare samples."""
    first = features[0] if isinstance(features, list | tuple) and features else features
    return isinstance(first, Mapping) or hasattr(first, "columns")


def _number_columns(schema: Schema) -> set[str]:
    return {step.column.casefold() for step in steps_of(schema.fields) if step.column_type == "number"}


def _with_booleans_as_numbers(arrays: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Take True and False for 1 and 0 in the columns that held numbers in training."""
    numbers = _number_columns(schema)
    names = [name for name, array in arrays.items() if pa.types.is_boolean(array.type) and name.casefold() in numbers]
    return arrays | {name: arrays[name].cast(pa.int8()) for name in names}


def _with_decimal_points(arrays: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Read strings such as "1,250" as the training table meant them, if that had decimal commas."""
    if schema.layout is None or schema.layout.decimal != "comma":
        return arrays
    numbers = _number_columns(schema)
    changed = {}
    for name, array in arrays.items():
        if name.casefold() in numbers and pa.types.is_large_string(array.type):
            cells = ArrowCells(array.drop_null().cast(pa.string()))
            if decimal_mark(cells) is None:
                changed[name] = pc.replace_substring(pc.replace_substring(array, ".", ""), ",", ".")
    return arrays | changed


def _read_table(data: MemoryData, schema: Schema, fields: Sequence[Field], precision: str) -> NewRows:
    known, kind = KnownColumns().with_model(schema), sample_kind(schema)
    if holds_images(data.features):
        raise GradwireError("The data holds images or tables, but the model takes rows. Give it one table.")
    named = named_columns(data, known, with_labels=bool(schema.targets))
    arrays = _with_decimal_points(_with_booleans_as_numbers(arrow_columns(named.columns, known), schema), schema)
    parser = _FewRowsParser() if len(next(iter(arrays.values()))) <= _FEW_ROWS else ArrowParser()
    table = kind.table_type(IN_MEMORY, parser, schema, content=parquet_bytes(arrays))
    if is_scored(fields) and (absent := [f'"{name}"' for name in known.targets if not table.name_of(name)]):
        raise NoTarget(
            f"The data has no column {listed(absent)} to score against. Add it, or pass the targets separately."
        )
    return kind.read_rows(table, fields, precision, fast_reader)


def _require_images(features: Any, step: Pixels) -> None:
    """Rows of pixels would pass for one grey image, and be resized."""
    if isinstance(features, list | tuple) and features:
        require_computed(features[0])
    shape: tuple[int, ...] = features.shape if isinstance(features, np.ndarray) else ()
    if len(shape) == 2 and shape != step.shape[:2] and shape[1] == math.prod(step.shape):
        sizes = ", ".join(map(str, step.shape))
        raise GradwireError(
            f"The array is {shape_text(shape)}, but the model takes images of {shape_text(step.shape)}. "
            f"If each row is an image, call .reshape(-1, {sizes}) on it first."
        )


def _with_labels(found: FileSamples, data: MemoryData, schema: Schema, step: FileStep) -> FileSamples:
    if data.targets is None:
        raise NoTarget(f"The {step.port} have no targets. Give those too, as in (images, labels).")
    stack, target = found.columns[step.column], schema.targets[0]
    labels = image_labels(data, len(stack))
    column = read_arrays(ArraySet(IN_MEMORY.name, lambda _: stack.pixels, lambda _: labels), True, ImageLoader())[
        "label"
    ]
    return replace(found, columns=found.columns | {target.column: as_numbers(column) if target.number else column})


def _read_samples(data: MemoryData, schema: Schema, fields: Sequence[Field], precision: str, step: FileStep) -> NewRows:
    if isinstance(step, Pixels):
        _require_images(data.features, step)
    if not is_sequence(data.features) and not hasattr(data.features, "size") and not isinstance(data.features, bytes):
        raise GradwireError(f"The model takes {step.port}, not {type(data.features).__name__}. Give an array.")
    reader = fast_reader(type(step))
    found = reader.read_memory(data.features, step)
    if is_scored(fields):
        found = _with_labels(found, data, schema, step)
    has_labels = data.targets is not None and bool(schema.targets)
    return reader.new_rows(replace(found, has_labels=has_labels), fields, precision, IN_MEMORY)


def read_memory(data: MemoryData, schema: Schema, fields: Sequence[Field], precision: str) -> NewRows:
    """Check data in memory and encode it for these fields, just as the same data in a file would be."""
    step, is_table = schema.file_step, _is_table(data.features)
    if step and not is_table:
        return _read_samples(data, schema, fields, precision, step)
    if step and schema.targets and schema.layout is None:
        raise GradwireError(
            f"The model takes {step.port}, but was given a table. Give an array, or a list of arrays or paths."
        )
    if not schema.targets and (isinstance(data.features, Mapping) or not is_table):
        return read_tensors(PredictionRequest(data.features, schema, list(fields), precision, ReadOptions()))
    return _read_table(data, schema, fields, precision)
