"""A task's copy of some images with their padding, so that a window needs no test for the edge."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...graph import ops
from ..backend import Array
from .codegen import Code, Number, Pointer, Task
from .context import KernelContext, padded
from .loops import clear, move


class PaddedImages(NamedTuple):
    """A buffer for each task's zero-padded images, with its sizes in floats."""

    room: Any
    """None if the images need no padding, and are read where they are."""
    hop: Any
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
        room: Array = context.scratch(tasks, padded(count * image)) if always or any(before + after) else None
        return cls(
            room, padded(count * image), height, width * channels, line, image, before[0] * line + before[1] * channels
        )

    def places(self, ys: Any, xs: Any, channels: int, count: int = 1) -> Any:
        """Return the offsets of the pixels in these padded rows and columns, image by image."""
        return np.add.outer(
            np.arange(count) * self.padded_image,
            np.add.outer(np.asarray(ys) * self.padded_line, np.asarray(xs) * channels),
        )

    def own(self, task: Task) -> Pointer:
        """Return the task's buffer."""
        found: Pointer = self.room + task.index * self.hop
        return found

    def wipe(self, code: Code, task: Task) -> None:
        """Emit a loop that zeroes the task's buffer."""
        if self.room is not None:
            clear(code, self.own(task), self.hop)

    def lines(
        self, code: Code, task: Task, images: Pointer, first: Number, count: Number | int
    ) -> Iterator[tuple[Pointer, Pointer]]:
        """Emit a loop over the rows of some images, yielding each row and its place in the buffer."""
        for image in code.range(count):
            for y in code.range(self.height):
                inside = self.own(task) + image * self.padded_image + self.corner + y * self.padded_line
                yield images + ((first + image) * self.height + y) * self.line, inside

    def holding(self, code: Code, task: Task, images: Pointer, first: Number, count: Number | int = 1) -> Pointer:
        """Copy `count` images from `first` on into the task's buffer, and return where to read them."""
        if self.room is None:
            return images + first * code.number(self.padded_image)
        for line, inside in self.lines(code, task, images, first, count):
            move(code, line, inside, self.line)
        return self.own(task)

    def groups(
        self, code: Code, task: Task, images: Pointer, samples: Number, together: Number
    ) -> Iterator[tuple[Pointer, Number, Number]]:
        """Emit a loop over a task's samples in groups, yielding the padded images, the first sample and the count."""
        begin, end = task.bounds(samples)
        self.wipe(code, task)
        for first in code.range(begin, end, together):
            count = together.at_most(end - first)
            yield self.holding(code, task, images, first, count), first, count
