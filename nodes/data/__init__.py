"""Data: readers, fitted preprocessing, splits and batches."""

from .batches import Samples
from .conforming import read_samples
from .prepared import DataReport, PreparedData, describe, prepare, stamps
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
