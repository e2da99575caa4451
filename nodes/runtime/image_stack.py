"""A column of images, which may lie on disk."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CHUNK_VALUES = 2**22


def hash_bytes(content: bytes) -> int:
    """Hash some bytes to 64 bits. Model files store these hashes, so the function must not change."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "little")


@dataclass(frozen=True, eq=False)
class ImageStack:
    """A column of images. Choosing rows copies no pixels."""

    pixels: NDArray[Any]
    """Images×height×width×channels."""
    places: NDArray[np.intp]
    """Each row's image, or -1 if it has none that can be read."""
    names: list[str] | None = None
    """By image, where they are files."""
    known_signatures: NDArray[np.uint64] | None = None
    factor: float = 1
    """Multiplies the pixels as they are read."""
    as_bytes: bool = False
    """Whether those products are rounded to bytes."""
    white: float | None = None
    """Of files, that of the form that they were decoded to."""

    @classmethod
    def of(cls, pixels: NDArray[Any]) -> ImageStack:
        """Wrap an array that has one image for each row."""
        return cls(pixels, np.arange(len(pixels)))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Any) -> ImageStack:
        return replace(self, places=self.places[rows])

    @property
    def shape(self) -> tuple[int, ...]:
        """The height, width and channels of one image."""
        return self.pixels.shape[1:]

    def read(self) -> NDArray[Any]:
        """Read the rows' pixels into memory."""
        # Indexing, since `take` would first copy all of an array that lies in another order.
        pixels = np.ascontiguousarray(self.pixels[self.places])
        if self.factor == 1:
            return pixels
        pixels = np.multiply(pixels, self.factor, dtype=np.float32)
        return np.asarray(np.nan_to_num(pixels).round(), np.uint8) if self.as_bytes else pixels

    def chunks(self) -> Iterator[NDArray[Any]]:
        """Read the rows' pixels a few megabytes at a time."""
        count = max(1, _CHUNK_VALUES // int(np.prod(self.shape)))
        return (self[start : start + count].read() for start in range(0, len(self), count))

    def name(self, row: int) -> str:
        """Return a row's file name, or its place in the array."""
        place = int(self.places[row])
        return str(place) if self.names is None else self.names[place]

    def signatures(self) -> NDArray[np.uint64]:
        """Hash each row's pixels."""
        if self.known_signatures is not None:
            return self.known_signatures[self.places]
        return np.array([hash_bytes(image.tobytes()) for chunk in self.chunks() for image in chunk], np.uint64)
