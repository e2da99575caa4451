"""Series: a table's rows are laid on an even timetable, and cut into windows of past and future steps."""

from .keys import guess_keys
from .new_rows import read_new_series
from .source import SeriesSource

__all__ = ["SeriesSource", "guess_keys", "read_new_series"]
