"""Finding the columns of a data frame, an array, a dict or a list."""

from __future__ import annotations

import dataclasses
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from ....engine.errors import GradwireError
from ....engine.graph import shape_text
from ...runtime.wording import listed
from .given import ACCEPTED, is_arrow, is_pandas, is_sequence, require_computed
from .values import arrow_values, is_categorical

_UNNAMED_LEVEL = re.compile(r"__index_level_\d+__")


@dataclass(frozen=True)
class Level:
    """A level of a pandas index."""

    name: str
    """Empty if it has none."""
    values: Any
    is_time: bool


@dataclass(frozen=True)
class Frame:
    """Columns of equal length, each still as its library has it."""

    columns: list[Any]
    names: list[str] | None = None
    """None if the columns go by their places, as an array's do."""
    index: list[Level] = field(default_factory=list)
    is_flat: bool = False
    """Whether it was given along one axis, and so may be one row as well as one column."""

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.columns[0]) if self.columns else 0


def column_name(label: Any) -> str:
    """Write a column's label, which may be a number or a tuple of levels, as the header of a file has it."""
    if isinstance(label, tuple):
        return " ".join(filter(None, map(column_name, label)))
    return "" if label is None else str(label).strip().encode(errors="replace").decode()


def _named(labels: Sequence[Any], columns: list[Any], index: Sequence[Level] = ()) -> Frame:
    names = [column_name(label) or f"c{place + 1}" for place, label in enumerate(labels)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise GradwireError(f'The data has two columns named "{twice[0]}". Rename one.')
    return Frame(columns, names, list(index))


def _flat(values: Any, label: Any = None, index: Sequence[Level] = ()) -> Frame:
    name = column_name(label)
    return Frame([values], [name] if name else None, list(index), is_flat=True)


def _levels(index: Any) -> list[Level]:
    levels = []
    for place, label in enumerate(index.names):
        values = index.get_level_values(place)
        is_time = values.dtype.kind == "M" or values.dtype.name.startswith("period") or values.inferred_type == "date"
        levels.append(Level(column_name(label), values, is_time))
    return levels


def _of_pandas(data: Any) -> Frame:
    if data.ndim == 1:
        return _flat(data, data.name, _levels(data.index))
    return _named(list(data.columns), [values for _, values in data.items()], _levels(data.index))


def _of_arrow_table(table: Any) -> Frame:
    """One that was made from pandas has the index among its columns."""
    of_index = [name for name in (table.schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)]
    names, columns, index = [], [], []
    for name, values in zip(table.column_names, table.columns, strict=True):
        if name in of_index:
            is_time = pa.types.is_timestamp(values.type) or pa.types.is_date(values.type)
            index.append(Level("" if _UNNAMED_LEVEL.fullmatch(name) else name, values, is_time))
        else:
            names.append(name)
            columns.append(values)
    return _named(names, columns, index)


def _of_arrow(data: Any) -> Frame:
    if isinstance(data, pa.Table | pa.RecordBatch):
        return _of_arrow_table(data)
    values = arrow_values(data)
    if pa.types.is_struct(values.type):
        return _named([one.name for one in values.type], values.flatten())
    return _flat(values, getattr(data, "name", None))


def _of_array(array: Any) -> Frame:
    if array.dtype.names and array.ndim <= 1:
        return _named(array.dtype.names, [array.reshape(-1)[name] for name in array.dtype.names])
    if array.ndim == 1:
        return _of_rows(list(array)) if array.dtype == object else _flat(array)
    if array.ndim != 2:
        raise GradwireError(f"The array is {shape_text(array.shape)}, but a table must be rows×columns. Reshape it.")
    plain = array if np.ma.isMaskedArray(array) else np.asarray(array)  # A column of a matrix is a matrix.
    return Frame(list(plain.T))


def _of_dict(data: Mapping[Any, Any]) -> Frame:
    """It holds columns, or the values of one row."""
    for values in data.values():
        require_computed(values)
    if data and all(isinstance(values, Mapping) for values in data.values()):
        raise GradwireError("The dict holds dicts. Give a list for each column, or a list with a dict for each row.")
    single = [f'"{name}"' for name, values in data.items() if not is_sequence(values)]
    if len(single) == len(data):
        return _named(list(data), [[value] for value in data.values()])
    if single:
        raise GradwireError(
            f"The dict has lists, but a single value under {listed(single, 3)}. Give each column a value for every "
            "row, or put one row's dict in a list. For a scikit-learn data set, pass the pair (data, target)."
        )
    for name, values in data.items():
        if getattr(values, "ndim", 1) > 1:
            raise GradwireError(
                f'The column "{name}" is {shape_text(values.shape)}. Give each column one value for every row, or '
                "features and targets as a pair, (X, y)."
            )
    lengths = {len(values): name for name, values in reversed(list(data.items()))}
    if len(lengths) > 1:
        counts = listed((f'"{name}" has {count:,}' for count, name in lengths.items()), 3)
        raise GradwireError(f"The columns differ in length: {counts} values. Give each a value for every row.")
    return _named(list(data), list(data.values()))


def _with_names(row: Any) -> Any:
    """A row that names its values becomes a dict."""
    if isinstance(row, dict):
        return row
    if is_pandas(row) and row.ndim == 1:
        return row.to_dict()
    if hasattr(row, "_asdict"):
        return row._asdict()
    if dataclasses.is_dataclass(row):
        return {one.name: getattr(row, one.name) for one in dataclasses.fields(row)}
    if isinstance(row, np.void) and row.dtype.names:
        return {name: row[name] for name in row.dtype.names}
    return row


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _of_lists(rows: list[Any]) -> Frame:
    require_computed(rows[0])
    if hasattr(rows[0], "columns"):
        raise GradwireError("The list holds tables. Join them into one, as pandas.concat does.")
    for place, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise GradwireError(
                f"The rows differ in length: the one at index {place:,} has {len(row):,} values, but the first has "
                f"{len(rows[0]):,}. Make them equally long, with None for missing values."
            )
    is_words = all(isinstance(value, str) and len(value) > 2 and not _is_number(value) for value in rows[0])
    columns = [list(column) for column in zip(*rows, strict=True)]
    if is_words and len(rows) > 1 and any(all(map(_is_number, column[1:])) for column in columns):
        raise GradwireError(
            "The first row seems to name the columns. Give a dict for each row, as csv.DictReader does, or leave that "
            "row out."
        )
    return Frame(columns)


def _form_of(row: Any) -> str:
    if isinstance(row, Mapping):
        return "a dict"
    return "a list" if is_sequence(row) else "one value"


def _of_rows(given: list[Any]) -> Frame:
    rows = list(map(_with_names, given))
    forms = list(map(_form_of, rows))
    if len(set(forms)) > 1:
        place = next(place for place, form in enumerate(forms) if form != forms[0])
        raise GradwireError(
            f"The row at index {place:,} is {forms[place]}, but the first is {forms[0]}. "
            "Give all rows in the same form."
        )
    if not rows or forms[0] == "one value":
        return _flat(rows)
    if forms[0] == "a list":
        return _of_lists(rows)
    labels = list({label: None for row in rows for label in row})
    return _named(labels, [[row.get(label) for row in rows] for label in labels])


def frame_of(data: Any) -> Frame:
    """Find the columns of a table in memory. Raises GradwireError if it is not a table."""
    if is_pandas(data):
        return _of_pandas(data)
    if is_arrow(data):
        return _of_arrow(data)
    if isinstance(data, np.ndarray):
        return _of_array(data)
    if is_categorical(data):
        return _flat(data, getattr(data, "name", None))
    row = _with_names(data)
    if isinstance(row, Mapping):
        return _of_dict(row) if row is data else _of_rows([row])
    if is_sequence(data) and hasattr(data, "__iter__"):
        return _of_rows(list(data))
    raise GradwireError(f"Data of the type {type(data).__name__} cannot be read. {ACCEPTED}")


def targets_of(targets: Any) -> Frame:
    """Find the columns of targets that were given apart. Lists of words are the labels of one column."""
    if isinstance(targets, list | tuple) and all(isinstance(row, list | tuple | set) for row in targets):
        are_words = all(isinstance(label, str) for row in targets for label in row)
        if are_words or any(isinstance(row, set) for row in targets):
            return _flat(list(targets))
    return frame_of(targets)
