"""From a column of any library, or a list, to an Arrow array of a plain type with null for each missing value."""

from __future__ import annotations

import datetime
import math
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ....engine.errors import GradwireError
from ...runtime.tables.json_lines import cell_text
from .given import is_arrow, is_pandas, is_sequence

_TEXT = pa.large_string()
_ALIKE: tuple[set[type], ...] = ({str}, {bool}, {int, float})
"""The mixtures of types that Arrow converts without changing a value. It would cut times off dates, for one."""
_KEPT = (pa.types.is_boolean, pa.types.is_date, pa.types.is_time, pa.types.is_decimal, pa.types.is_integer)
_STRINGS = (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view, pa.types.is_null)


class UnusableValues(GradwireError):
    """A column holds what no cell of a table can. The message is a phrase and a remedy, to follow the column's name."""


def _plain_list(value: Any) -> list[Any]:
    items = sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)
    if any(isinstance(item, float | np.floating | list | np.ndarray) for item in items):
        raise UnusableValues("has an array in a cell. Give each number a column of its own, or images as one array.")
    return list(map(_plain, items))


def _plain(value: Any) -> Any:
    """Python's own type for a value, and None for each way of saying that it is missing."""
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    elif isinstance(value, np.timedelta64):
        value = value.astype("timedelta64[us]").item()
    elif isinstance(value, np.floating):
        value = float(str(value))  # The shortest form, in which a float32's 0.1 stays 0.1.
    elif isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        value = value.item()
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return _plain_list(value)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise UnusableValues("has bytes that are not UTF-8 text. Decode them, or leave the column out.") from None
    has_text = any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])
    if is_sequence(value) or not (has_text or value is None or isinstance(value, int | dict)):
        raise UnusableValues(
            f"has a value of the type {type(value).__name__}. Give numbers, text or dates, or leave the column out."
        )
    return value


def _of_alike(values: list[Any]) -> Any:
    """None if the values are of several kinds, or are more than Arrow can hold."""
    kinds = set(map(type, values)) - {type(None)}
    if any(kinds <= alike for alike in _ALIKE):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return _from_arrow(pa.array(values))
    return None


def _from_objects(values: list[Any]) -> Any:
    """Values of several kinds become the text that a file would have, and the reader finds the column's type."""
    if (array := _of_alike(values)) is not None:
        return array
    values = list(map(_plain, values))
    if (array := _of_alike(values)) is not None:
        return array
    return pa.array([None if value is None else cell_text(value) for value in values], _TEXT)


def _from_arrow(array: Any) -> Any:
    kind = array.type
    if pa.types.is_dictionary(kind):
        chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
        return pa.concat_arrays([_from_arrow(chunk.dictionary).take(chunk.indices) for chunk in chunks])
    if any(test(kind) for test in _STRINGS):
        array = array.cast(_TEXT)
    elif pa.types.is_floating(kind):
        array = array.cast(pa.float32()) if pa.types.is_float16(kind) else array
        array = pc.if_else(pc.is_nan(array), None, array)
    elif pa.types.is_timestamp(kind):
        array = array.cast(pa.timestamp("us", kind.tz), safe=False)
    elif pa.types.is_duration(kind):
        array = pc.divide(array.cast(pa.duration("us"), safe=False).cast(pa.int64()).cast(pa.float64(), False), 1e6)
    elif pa.types.is_fixed_size_binary(kind):  # Polars hands over the addresses of Python objects in this way.
        raise UnusableValues("has objects or raw bytes. Give numbers, text or dates, or leave the column out.")
    elif not any(test(kind) for test in _KEPT):
        return _from_objects(array.to_pylist())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _from_numpy(values: NDArray[Any]) -> Any:
    if values.ndim == 1 and values.dtype.kind in "biuf" and values.dtype.itemsize <= 8:
        plain = np.asarray(values, values.dtype.newbyteorder("="))
        return _from_arrow(pa.array(plain, mask=np.ma.getmaskarray(values)))
    if values.ndim == 1 and values.dtype.kind == "M":
        return pa.array(np.asarray(values, "datetime64[us]"), mask=np.ma.getmaskarray(values) | np.isnat(values))
    return _from_objects(values.tolist() if values.dtype.kind in "OSU" else list(values))


def _from_pandas(series: Any) -> Any:
    if hasattr(series.dtype, "categories"):
        codes = np.asarray(series.cat.codes)
        return _from_pandas(series.dtype.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if series.dtype.name.startswith("period"):
        series = series.dt.to_timestamp()
    if isinstance(series.dtype, np.dtype):
        return _from_numpy(series.to_numpy())
    if hasattr(series.array, "__arrow_array__") and not series.dtype.name.startswith("interval"):
        return _from_arrow(pa.array(series))
    return _from_arrow(pa.array(series)) if series.dtype.kind == "M" else _from_objects(series.tolist())


def arrow_values(values: Any) -> Any:
    """Take the values of an object that offers one of Arrow's interfaces, with no copy."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    return pa.chunked_array(values) if hasattr(type(values), "__arrow_c_stream__") else pa.array(values)


def as_array(values: Any) -> Any:
    """Convert a column to numbers, booleans, times or text. A duration becomes seconds. Raises UnusableValues."""
    if hasattr(type(values), "to_series"):  # A pandas Index.
        values = values.to_series()
    if is_pandas(values):
        return _from_pandas(values)
    if isinstance(values, np.ndarray):
        return _from_numpy(values)
    return _from_arrow(arrow_values(values)) if is_arrow(values) else _from_objects(list(values))


def is_categorical(values: Any) -> bool:
    """Whether a column's own type says that it holds categories."""
    if hasattr(getattr(values, "dtype", None), "categories"):
        return True
    return is_arrow(values) and not is_pandas(values) and pa.types.is_dictionary(arrow_values(values).type)
