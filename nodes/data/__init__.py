"""Data: readers, fitted preprocessing, splits and batches."""

from .batches import Samples
from .conforming import NewRows, read_samples
from .prepared import DataReport, PreparedData, describe, prepare, stamps
from .schema import Field, Schema
from .sources import SAMPLE_PREFIX, ImageSource, Source, TableSource, ToySource
from .tables import ColumnInfo, ColumnType, DateOrder, Decimal, ReadOptions, Separator, YesNo
from .toys import Pattern

__all__ = [
    "SAMPLE_PREFIX",
    "ColumnInfo",
    "ColumnType",
    "DataReport",
    "DateOrder",
    "Decimal",
    "Field",
    "ImageSource",
    "NewRows",
    "Pattern",
    "PreparedData",
    "ReadOptions",
    "Samples",
    "Schema",
    "Separator",
    "Source",
    "TableSource",
    "ToySource",
    "YesNo",
    "describe",
    "prepare",
    "read_samples",
    "stamps",
]
