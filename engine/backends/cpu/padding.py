"""A task's copy of some images with their padding, so that a window needs no test for the edge."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...graph import ops
from ..backend import Array
from .codegen import Code, KernelTask, Number, Pointer
from .context import KernelContext, padded_size
from .loops import clear, move


class PaddedImages(NamedTuple):
    """A buffer for each task's zero-padded images, with its sizes in floats."""

    buffer: Any
    """None if the images need no padding, and are read where they are."""
    stride: Any
    height: Any
    line: Any
    padded_line: Any
    padded_image: Any
    corner: Any

    @classmethod
    def of(
        cls,
        context: KernelContext,
        shape: tuple[int, ...],
        before: ops.Pair,
        after: ops.Pair,
        tasks: int,
        count: int = 1,
        *,
        always: bool = False,
    ) -> PaddedImages:
        """Allocate the buffers for `count` images at a time. Without padding, there are none unless `always` is set."""
        _, height, width, channels = shape
        line = (before[1] + width + after[1]) * channels
        image = (before[0] + height + after[0]) * line
        buffer: Array = context.scratch(tasks, padded_size(count * image)) if always or any(before + after) else None
        return cls(
            buffer,
            padded_size(count * image),
            height,
            width * channels,
            line,
            image,
            before[0] * line + before[1] * channels,
        )

    def offsets(self, ys: Any, xs: Any, channels: int, count: int = 1) -> Any:
        """Return the offsets of the pixels in these padded rows and columns, image by image."""
        return np.add.outer(
            np.arange(count) * self.padded_image,
            np.add.outer(np.asarray(ys) * self.padded_line, np.asarray(xs) * channels),
        )

    def own(self, task: KernelTask) -> Pointer:
        """Return the task's buffer."""
        found: Pointer = self.buffer + task.index * self.stride
        return found

    def zero(self, code: Code, task: KernelTask) -> None:
        """Emit a loop that zeroes the task's buffer."""
        if self.buffer is not None:
            clear(code, self.own(task), self.stride)

    def lines(
        self, code: Code, task: KernelTask, images: Pointer, first: Number, count: Number | int
    ) -> Iterator[tuple[Pointer, Pointer]]:
        """Emit a loop over the rows of some images, yielding each row and its place in the buffer."""
        for image in code.range(count):
            for y in code.range(self.height):
                inside = self.own(task) + image * self.padded_image + self.corner + y * self.padded_line
                yield images + ((first + image) * self.height + y) * self.line, inside

    def load(self, code: Code, task: KernelTask, images: Pointer, first: Number, count: Number | int = 1) -> Pointer:
        """Copy `count` images from `first` on into the task's buffer, and return where to read them."""
        if self.buffer is None:
            return images + first * code.number(self.padded_image)
        for line, inside in self.lines(code, task, images, first, count):
            move(code, line, inside, self.line)
        return self.own(task)

    def groups(
        self, code: Code, task: KernelTask, images: Pointer, samples: Number, together: Number
    ) -> Iterator[tuple[Pointer, Number, Number]]:
        """Emit a loop over a task's samples in groups, yielding the padded images, the first sample and the count."""
        begin, end = task.bounds(samples)
        self.zero(code, task)
        for first in code.range(begin, end, together):
            count = together.minimum(end - first)
            yield self.load(code, task, images, first, count), first, count
