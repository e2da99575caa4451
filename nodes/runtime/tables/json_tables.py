"""Finding the tables in a JSON document: each orient of pandas, and the envelopes that web services put around them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..parsing.dates import looks_like_date
from .grid import require_size

Column = tuple[str, list[Any]]

_DEEPEST, _MOST_BRANCHES, _LOOKED_AT = 6, 50, 200
_MIN_OVERLAP = 0.6
_NAME_KEYS = ("columns", "column_names", "columnNames", "columnHeaders", "fields", "header", "headers", "cols")
_ROW_KEYS = ("data", "rows", "values", "records", "results")
_WHOLE = re.compile(r"-?[0-9]+")
_MILLISECONDS = re.compile(r"-?[0-9]{9,10}000|1[0-9]{12}")


@dataclass(frozen=True)
class JsonTable:
    """A table in a document, and the keys that lead to it."""

    columns: list[Column]
    has_names: bool = True
    place: str = ""
    is_doubtful: bool = False
    """Whether nothing but their number tells its rows from its columns."""

    @property
    def rows(self) -> int:
        """How many rows it has."""
        return len(self.columns[0][1]) if self.columns else 0


def columns_of(path: Path, records: Sequence[dict[str, Any]]) -> list[Column]:
    """Turn records into a column for each key that any of them has."""
    names = list({name: None for record in records for name in record})
    require_size(path, len(records), len(names))
    return [(name, [record.get(name) for record in records]) for name in names]


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


def _are_all(values: Collection[Any], kind: type) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _are_row_labels(keys: Collection[str]) -> bool:
    return all(_WHOLE.fullmatch(key) or looks_like_date(key) for key in list(keys)[:_LOOKED_AT])


def _with_index(index: Sequence[Any], columns: list[Column]) -> list[Column]:
    """Make a column of an index of times or names. Whole numbers only count the rows, and are left out."""
    texts = [str(label) for label in index]
    if all(_MILLISECONDS.fullmatch(text) or text == "0" for text in texts) and any(text != "0" for text in texts):
        texts = np.datetime_as_string(np.array(list(map(int, texts)), "datetime64[ms]")).tolist()
    elif all(map(_WHOLE.fullmatch, texts)):
        return columns
    return [("index", texts), *columns]


def _of_rows(path: Path, rows: Sequence[list[Any]], names: Sequence[str] = ()) -> list[Column]:
    width = max(len(names), *map(len, rows))
    require_size(path, len(rows), width)
    names = [*names, *[""] * (width - len(names))]
    return [(name, [row[place] if place < len(row) else None for row in rows]) for place, name in enumerate(names)]


def _name_in(declared: Any) -> str:
    """A column's name, from a string, from pandas' list of levels, or from a description with a name."""
    if isinstance(declared, dict):
        return str(next((declared[key] for key in ("name", "id", "label", "title") if key in declared), ""))
    return " ".join(map(str, declared)).strip() if isinstance(declared, list) else str(declared)


def _names_and_rows(path: Path, node: dict[str, Any]) -> JsonTable | None:
    """A list of names beside a list of rows, as in the orient `split`."""
    names = next((node[key] for key in _NAME_KEYS if isinstance(node.get(key), list)), None)
    rows = next((node[key] for key in _ROW_KEYS if isinstance(node.get(key), list)), None)
    if not names or not rows or not _are_all(rows, list):
        return None
    columns, index = _of_rows(path, rows, list(map(_name_in, names))), node.get("index")
    return JsonTable(_with_index(index, columns) if isinstance(index, list) and len(index) == len(rows) else columns)


def _table_schema(path: Path, node: dict[str, Any]) -> JsonTable | None:
    """The orient `table`, whose records have the index among them."""
    schema, records = node.get("schema"), node.get("data")
    if not isinstance(schema, dict) or not isinstance(records, list) or not _are_all(records, dict):
        return None
    columns = dict(columns_of(path, records))
    if schema.get("primaryKey") == ["index"] and "index" in columns:
        index = columns.pop("index")
        return JsonTable(_with_index(index, list(columns.items())))
    return JsonTable(list(columns.items()))


def _mixed_share(groups: Sequence[Collection[Any]]) -> float:
    """The fraction of the groups whose values are of several types. A column's seldom are, and a row's often."""
    kinds = [{float if type(value) is int else type(value) for value in group} - {type(None)} for group in groups]
    return sum(len(found) > 1 for found in kinds) / len(kinds)


def _object_of_objects(path: Path, node: dict[str, Any], wanted: Collection[str]) -> JsonTable | None:
    """The orient `columns`, whose outer keys name the columns, or `index`, whose outer keys name the rows."""
    if not _are_all(node.values(), dict):
        return None
    inner = list(node.values())
    keys = {key: None for one in inner for key in one}
    scalars = sum(_is_scalar(value) for one in inner for value in one.values())
    outer_counts, inner_counts = _are_row_labels(node), _are_row_labels(keys)
    is_even = scalars > _MIN_OVERLAP * len(keys) * len(inner) and len(inner) > 1
    if not scalars or not (is_even or outer_counts or inner_counts):
        return None
    across = columns_of(path, inner)
    # The first of these signs that speaks says whether the outer keys name the columns.
    signs = [
        (inner_counts, outer_counts),
        (sum(name in node for name in wanted), sum(name in keys for name in wanted)),
        (_mixed_share([values for _, values in across]), _mixed_share([one.values() for one in inner])),
    ]
    verdict = next((for_outer > for_inner for for_outer, for_inner in signs if for_outer != for_inner), None)
    if verdict or (verdict is None and len(keys) >= len(inner)):
        columns = _with_index(list(keys), [(name, [one.get(key) for key in keys]) for name, one in node.items()])
    else:
        columns = _with_index(list(node), across)
    return JsonTable(columns, is_doubtful=verdict is None)


def _object_of_lists(node: dict[str, Any]) -> JsonTable | None:
    """A list for each column. Other keys may describe the table, unless they make it one record that has lists."""
    lists = {name: values for name, values in node.items() if isinstance(values, list)}
    if len({len(values) for values in lists.values()}) != 1:
        return None
    if not any(values and all(map(_is_scalar, values)) for values in lists.values()):
        return None
    is_mostly_lists = len(lists) == len(node) or len(lists) > max(len(node) / 3, 1)
    return JsonTable(list(lists.items())) if is_mostly_lists else None


def _table_at(path: Path, node: Any, wanted: Collection[str]) -> JsonTable | None:
    if isinstance(node, dict):
        declared = _names_and_rows(path, node) or _table_schema(path, node)
        return declared or _object_of_objects(path, node, wanted) or _object_of_lists(node)
    if _are_all(node, dict):
        return JsonTable(columns_of(path, node))
    if _are_all(node, list) and all(map(_is_scalar, node[0])):
        return JsonTable(_of_rows(path, node), has_names=False)
    return None


def tables_in_json(path: Path, node: Any, wanted: Collection[str], keys: tuple[str, ...] = ()) -> Iterator[JsonTable]:
    """Yield the tables in a parsed document, at any depth. `wanted` are names of columns that are looked for."""
    if _is_scalar(node) or len(keys) > _DEEPEST:
        return
    table = _table_at(path, node, wanted)
    if table and table.rows:
        yield replace(table, place=".".join(keys))
    # A list of one object is as often an envelope as a table.
    if len(node) <= _MOST_BRANCHES and (table is None or (table.rows == 1 and isinstance(node, list))):
        for key, inner in node.items() if isinstance(node, dict) else enumerate(node):
            yield from tables_in_json(path, inner, wanted, (*keys, str(key)))
