"""Tables. A reader gives a grid of text, `cropping` finds the table in it, and `Table` types its columns."""

from .cells import listed
from .grid import Skipped
from .options import ColumnType, DateOrder, Decimal, ReadOptions, Separator, YesNo
from .table import ColumnInfo, Table

__all__ = [
    "ColumnInfo",
    "ColumnType",
    "DateOrder",
    "Decimal",
    "ReadOptions",
    "Separator",
    "Skipped",
    "Table",
    "YesNo",
    "listed",
]
