"""Data: readers, fitted preprocessing, splits and batches."""

from .batches import Card, Samples
from .given_rows import NewRows
from .images import ImageOptions, ImageSource
from .new_rows import read_samples
from .prepared import DataReport, PreparedData, describe, prepare
from .schema import Field, Schema
from .series import SeriesSource
from .sources import HUB_PREFIX, NAMED_PREFIXES, SAMPLE_PREFIX, Preview, Source, ToySource
from .table_source import TableSource
from .tables import ColumnInfo, ColumnType, DateOrder, Decimal, ReadOptions, Separator, YesNo
from .toys import Pattern

__all__ = [
    "HUB_PREFIX",
    "NAMED_PREFIXES",
    "SAMPLE_PREFIX",
    "Card",
    "ColumnInfo",
    "ColumnType",
    "DataReport",
    "DateOrder",
    "Decimal",
    "Field",
    "ImageOptions",
    "ImageSource",
    "NewRows",
    "Pattern",
    "PreparedData",
    "Preview",
    "ReadOptions",
    "Samples",
    "Schema",
    "Separator",
    "SeriesSource",
    "Source",
    "TableSource",
    "ToySource",
    "YesNo",
    "describe",
    "prepare",
    "read_samples",
]
