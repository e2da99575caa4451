"""Training data: from a source to fitted preprocessing and split samples.

`preparation` is the way in. It loads one of the `sources` with the `readers`, divides the rows by `splitting` and their
`history`, fits the `preprocessing`, and runs the `checks`. `new_rows` reads another file for a fitted schema, and
`schema_validation` checks a stored one. `symmetry` finds the flips that suit some photos.
`labelling` has the labels that the user gives to images. `memory` converts the
frames and arrays of a program, and `held_copies` keeps them where the sources can read them. `pretrained` reads
published models and tokenizers. The schema itself, and all that applies it, is in the runtime.
"""

from .base_source import Preview, Source
from .locations import HUB_PREFIX, NAMED_PREFIXES, SAMPLE_PREFIX
from .new_rows import read_samples
from .preparation import DataReport, PreparedData, describe, prepare
from .sources.image_options import ImageOptions
from .sources.images import ImageSource
from .sources.series import SeriesSource
from .sources.tables import TableSource
from .sources.toys import Pattern, ToySource

__all__ = [
    "HUB_PREFIX",
    "NAMED_PREFIXES",
    "SAMPLE_PREFIX",
    "DataReport",
    "ImageOptions",
    "ImageSource",
    "Pattern",
    "PreparedData",
    "Preview",
    "SeriesSource",
    "Source",
    "TableSource",
    "ToySource",
    "describe",
    "prepare",
    "read_samples",
]
