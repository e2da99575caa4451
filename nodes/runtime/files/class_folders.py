"""What is known of image files from their names alone."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class FoundFile:
    """A file, and those of the folders above it that have not been explained yet."""

    name: str
    folders: tuple[str, ...]

    @property
    def stem(self) -> str:
        """The file's name without its folders and its ending."""
        return self.name.rpartition("/")[2].rpartition(".")[0]


@dataclass
class FileSet:
    """The image files of one part, with a label or a mask for each. Names are relative to `root`."""

    root: Path
    names: list[str]
    labels: list[str] | None = None
    masks: list[str] | None = None
    skipped: list[tuple[str, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
