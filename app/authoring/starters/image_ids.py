"""Finding a table's column of ids that are the names of images without their ending."""

from __future__ import annotations

from collections.abc import Mapping

from ....engine.errors import GradwireError
from ....nodes.data import TableSource
from ....nodes.data.locations import locate
from ....nodes.runtime.inputs.images import Pixels
from ....nodes.runtime.progress import Cancelled
from ....nodes.runtime.tables.path_columns import file_name_columns
from ....nodes.runtime.tables.summaries import ColumnInfo
from ....nodes.runtime.tables.table import Table

_TRIED_COLUMNS = 20


def _tells_rows_apart(column: ColumnInfo, table: Table) -> bool:
    if column.type in ("category", "text"):
        return (column.distinct or 0) > len(table.lines) / 2
    if column.type != "number":
        return False
    # Counts and measurements may happen to be the names of numbered files, but they repeat or have fractions.
    values = table.values(column.name, "number")[:500]
    return bool((values == values.round()).all()) and len(set(values.tolist())) == len(values)


def _image_id_column(source: TableSource, table: Table, columns: list[ColumnInfo]) -> str | None:
    """Choose the column whose values name images near the table, if any does.

    The folder is searched only if it was given as the data, or if the table has nothing else to learn from.
    """
    if any(column.type == Pixels.column_type for column in columns):
        return None
    typed = {table.name_of(name) for name, _ in source.types}
    ids = [one.name for one in columns[:_TRIED_COLUMNS] if one.name not in typed and _tells_rows_apart(one, table)]
    has_other_inputs = len(columns) - len(ids) > (0 if source.targets else 1)
    if has_other_inputs and table.path == locate(source.path):
        return None
    try:
        return next(iter(file_name_columns(table, ids, Pixels)), None)
    except Cancelled:
        raise
    except GradwireError:  # A folder near the table cannot be listed.
        return None


def with_image_ids(source: TableSource, table: Table, columns: list[ColumnInfo]) -> Mapping[str, object]:
    """Return the setting that makes such a column of ids, among those that have no role yet, one of images."""
    column = _image_id_column(source, table, columns)
    return {"types": dict(source.types) | {column: Pixels.column_type}} if column else {}
