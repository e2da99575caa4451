"""Applying an involution's kernels directly, with no unfolded copy of the image. Tasks split the batch."""

from __future__ import annotations

from collections.abc import Sequence

from ...graph import ops
from ..backend import Array
from .canvas import Canvas
from .code import LANES, Code, Number, Pointer, Task
from .loops import move
from .site import Site, kernel, tuned
from .windows import Geometry


def _each_across(vectors: Sequence[Number]) -> Number:
    """Lane i is the sum of vector i. Folding them together takes a third of the steps that each would take alone."""
    vectors = [*vectors, *[vectors[-1]] * (LANES - len(vectors))]
    for low in ([0, 2, 8, 10, 4, 6, 12, 14], [0, 2, 8, 10, 4, 6, 12, 14], [0, 1, 2, 3, 8, 9, 10, 11]):
        high = [lane + (1 if vectors[2:] else 4) for lane in low]
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [left.shuffled(low, right) + left.shuffled(high, right) for left, right in pairs]
    return vectors[0]


@kernel
def _involve(
    code: Code,
    task: Task,
    written: str,
    unrolled: str,
    where: Geometry,
    canvas: Canvas,
    sizes: Sequence[Number],
    x: Pointer,
    kernels: Pointer,
    y: Pointer,
) -> None:
    """One of the three arrays is `written` from the other two. That many taps of a kernel's row are `unrolled`."""
    (samples, groups), (tall, wide), (down, across) = sizes, where.size, where.positions
    width, next_tap = where.channels // groups, where.dilation[1] * where.channels

    def compare(corner: Pointer, weights: Pointer, result: Pointer) -> None:
        for row in code.range(tall):
            for first in code.range(0, wide, int(unrolled)):
                line = corner + row * where.dilation[0] * canvas.padded_line + first * next_tap
                totals = [code.variable(0.0, LANES) for _ in range(int(unrolled))]
                for span in code.spans(width):
                    value = result[span]
                    for tap, total in enumerate(totals):
                        total.now += value * (line + tap * next_tap)[span]
                sums = _each_across([total.now for total in totals])
                (weights + row * wide + first)[code.span(0, None, len(totals))] = sums.shuffled(range(len(totals)))

    def apply(corner: Pointer, weights: Pointer, result: Pointer) -> None:
        for span in code.spans(width, 2 * LANES):
            value = code.variable(0.0 if written == "y" else result[span], span.lanes)
            for row in code.range(tall):
                for first in code.range(0, wide, int(unrolled)):
                    line, own = (
                        corner + row * where.dilation[0] * canvas.padded_line + first * next_tap,
                        weights + row * wide + first,
                    )
                    taps = [(line + tap * next_tap, tap) for tap in range(int(unrolled))]
                    if written == "y":  # A row's own sum lets the rows overlap in time.
                        terms = [pixel[span] * own[tap] for pixel, tap in taps]
                        value.now += sum(terms[1:], terms[0])
                    for pixel, tap in taps if written == "x" else ():
                        pixel[span] += value.now * own[tap]
            if written == "y":
                result[span] = value.now

    canvas.wipe(code, task)
    for sample in task.share(samples):
        image = canvas.own(task) if written == "x" else canvas.holding(code, task, x, sample)
        for line in code.range(down):
            for column in code.range(across):
                for group in code.range(groups):
                    position = (sample * down + line) * across + column
                    corner = (
                        image + line * where.stride[0] * canvas.padded_line + column * where.stride[1] * where.channels
                    )
                    (compare if written == "kernels" else apply)(
                        corner + group * width,
                        kernels + (position * groups + group) * tall * wide,
                        y + position * where.channels + group * width,
                    )
        if written == "x":
            for outside, inside in canvas.lines(code, task, x, sample, 1):
                move(code, inside, outside, canvas.line)
            canvas.wipe(code, task)


def _run(site: Site, window: ops.Window, written: str, x: Array, kernels: Array, y: Array) -> None:
    taps = window.size[0] * window.size[1]
    tasks, unrolled = site.tasks(2 * y.size * taps, len(x)), window.size[1] if window.size[1] <= LANES else 1
    canvas = Canvas.of(site, x.shape, window.before, window.after, tasks, always=True)
    site.run(
        _involve,
        tasks,
        written,
        str(unrolled),
        Geometry.of(window, x.shape),
        canvas,
        (len(x), kernels.shape[3] // taps),
        x,
        kernels,
        y,
    )


@tuned(ops.Involve)
def involve(op: ops.Involve, site: Site, x: Array, kernels: Array, out: Array) -> None:
    _run(site, op.window, "y", x, kernels, out)


@tuned(ops.InvolveInputGradient)
def input_gradient(op: ops.InvolveInputGradient, site: Site, upstream: Array, kernels: Array, out: Array) -> None:
    _run(site, op.window, "x", out, kernels, upstream)


@tuned(ops.InvolveKernelGradient)
def kernel_gradient(op: ops.InvolveKernelGradient, site: Site, x: Array, upstream: Array, out: Array) -> None:
    _run(site, op.window, "kernels", x, out, upstream)
