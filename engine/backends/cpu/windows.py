"""Going through the positions of a window, and the pixels that it covers at each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...graph import Shape, ops
from .codegen import Code, Number


class Geometry(NamedTuple):
    """A window and its images, as a kernel's argument. The pairs are (rows, columns)."""

    image: Any
    channels: Any
    positions: Any
    size: Any
    stride: Any
    dilation: Any
    before: Any

    @classmethod
    def of(cls, window: ops.Window, shape: Shape) -> Geometry:
        """Describe a window over a batch of images of this shape."""
        return cls(
            shape[1:3], shape[3], window.positions(shape), window.size, window.stride, window.dilation, window.before
        )

    @property
    def image_size(self) -> Any:
        """The number of floats in one input image."""
        return self.image[0] * self.image[1] * self.channels

    @property
    def result_size(self) -> Any:
        """The number of floats in one output image."""
        return self.positions[0] * self.positions[1] * self.channels

    def _covered(self, code: Code, axis: int) -> Iterator[tuple[Number, Cover]]:
        gap, size, side = self.dilation[axis], self.size[axis], self.image[axis]
        for position in code.range(self.positions[axis]):
            start = position * self.stride[axis] - self.before[axis]
            first, last = code.variable(0), code.variable(size)
            with code.when((start < 0) | (start + (size - 1) * gap >= side)):  # Dividing is slow, and rarely needed.
                first.now = ((gap - 1 - start) // gap).maximum(0)
                last.now = ((side - start + gap - 1) // gap).minimum(size)
            yield position, (start, first.now, last.now)

    def each_position(self, code: Code) -> Iterator[tuple[Number, tuple[Cover, Cover]]]:
        """Emit a loop over output pixels, yielding each one's offset and the input range that it covers."""
        for y, rows in self._covered(code, 0):
            for x, columns in self._covered(code, 1):
                yield (y * self.positions[1] + x) * self.channels, (rows, columns)

    def each_tap(self, code: Code, covers: tuple[Cover, Cover]) -> Iterator[tuple[Number, Number]]:
        """Emit a loop over the taps that are not padding, yielding each one's index and its pixel's offset."""
        (top, first_row, last_row), (left, first_column, last_column) = covers
        for row in code.range(first_row, last_row):
            for column in code.range(first_column, last_column):
                pixel = (top + row * self.dilation[0]) * self.image[1] + left + column * self.dilation[1]
                yield row * self.size[1] + column, pixel * self.channels


Cover = tuple[Number, Number, Number]
"""Along an axis: where a window starts, its first tap within the image, and the one after its last."""
