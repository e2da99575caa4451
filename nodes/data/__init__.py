"""Data: readers, fitted preprocessing, splits and batches."""

from .prepared import DataReport, PreparedData, Samples, describe, prepare, read_samples, stamps
from .schema import Field, Schema
from .sources import SAMPLE_PREFIX, ImageSource, Source, TableSource, ToySource
from .tables import ColumnInfo, ColumnType, HeaderChoice
from .toys import Pattern

__all__ = [
    "SAMPLE_PREFIX",
    "ColumnInfo",
    "ColumnType",
    "DataReport",
    "Field",
    "HeaderChoice",
    "ImageSource",
    "Pattern",
    "PreparedData",
    "Samples",
    "Schema",
    "Source",
    "TableSource",
    "ToySource",
    "describe",
    "prepare",
    "read_samples",
    "stamps",
]
