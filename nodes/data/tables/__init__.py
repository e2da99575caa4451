"""Tables. A reader gives a grid of text, `cropping` finds the table in it, and `Table` types its columns."""

from .cells import listed
from .folders import find_tables, tables_in
from .grid import Skipped
from .guessing import IMAGE_SUFFIXES
from .options import ColumnType, DateOrder, Decimal, ReadOptions, Separator, YesNo
from .quick import QuickTable
from .summaries import ColumnInfo
from .table import Table

__all__ = [
    "IMAGE_SUFFIXES",
    "ColumnInfo",
    "ColumnType",
    "DateOrder",
    "Decimal",
    "QuickTable",
    "ReadOptions",
    "Separator",
    "Skipped",
    "Table",
    "YesNo",
    "find_tables",
    "listed",
    "tables_in",
]
