"""The base of the sources whose samples overlap, and so cannot be split as rows are."""

from __future__ import annotations

from abc import abstractmethod

from ..base_source import Preview, Source
from ..prior import Prior
from ..splitting.parts import DataParts


class WindowedSource(Source):
    """A source whose samples are windows over long sequences. It splits and fits its data itself."""

    unlearned_remedy = "Move the rows that it was not trained on to a separate file, and train on that."

    @abstractmethod
    def windows(self, preview: Preview, precision: str, prior: Prior | None) -> DataParts:
        """Read and split the data, fit the preprocessing, and cut each part into windows."""
