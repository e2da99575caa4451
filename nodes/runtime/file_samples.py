"""What the reader of a kind of files gives."""

from __future__ import annotations

from dataclasses import dataclass, field

from .columns import Columns


@dataclass(frozen=True)
class FileSamples:
    """Samples that have been read from files for a trained model, with what is to be said about them."""

    columns: Columns
    """Under the schema's names."""
    cells: dict[str, list[str]]
    """To write beside the predictions."""
    notices: list[str] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)
    """By row, why its sample cannot be used."""
    file: str = ""
    """The name of its array, if it is one of several."""
    has_labels: bool = False
    part: str = ""
    """The part of a set of images that was read, which is another than was asked for if the set lacks that."""
