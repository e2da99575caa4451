"""Applying an involution's kernels directly, with no unfolded copy of the image. Tasks split the batch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...graph import ops
from ..backend import Array
from .codegen import LINE, Code, KernelTask, Number, Pointer, Span
from .context import KernelContext, kernel, tuned
from .loops import move
from .padding import PaddedImages
from .windows import Geometry

_LANES = 8
"""Wider vectors would gain nothing, since a kernel's row seldom has more taps."""

_AHEAD = 8
"""Positions by which fetching the kernels leads their use."""


def _each_across(vectors: Sequence[Number]) -> Number:
    """Lane i is the sum of vector i. Folding them together takes a third of the steps that each would take alone."""
    vectors = [*vectors, *[vectors[-1]] * (_LANES - len(vectors))]
    for low in ([0, 2, 8, 10, 4, 6, 12, 14], [0, 2, 8, 10, 4, 6, 12, 14], [0, 1, 2, 3, 8, 9, 10, 11]):
        high = [lane + (1 if vectors[2:] else 4) for lane in low]
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [left.shuffle(low, right) + left.shuffle(high, right) for left, right in pairs]
    return vectors[0]


class Unrolling(NamedTuple):
    """What is fixed when the code is generated. The fields are strings, since numbers would be run-time arguments."""

    taps: str
    """Of a kernel's row."""
    columns: str
    """Neighbouring positions that read each pixel once between them."""
    width: str
    """The channels of a group if they fit in registers, or else empty."""


@kernel
def _involve(
    code: Code,
    task: KernelTask,
    written: str,
    unrolling: Unrolling,
    where: Geometry,
    padded: PaddedImages,
    sizes: Sequence[Number],
    x: Pointer,
    kernels: Pointer,
    y: Pointer,
) -> None:
    """Compute the array named by `written` from the other two."""
    (samples, groups), (tall, wide), (down, across) = sizes, where.size, where.positions
    width, next_tap, taps = where.channels // groups, where.dilation[1] * where.channels, int(unrolling.taps)
    next_kernel = groups * tall * wide

    def spans(lanes: int) -> Iterable[Span]:
        if not unrolling.width:
            return code.spans(width, lanes)
        known = int(unrolling.width)
        return [code.span(start, None, min(lanes, known - start)) for start in range(0, known, lanes)]

    def pieces(corner: Pointer, weights: Pointer) -> Iterator[tuple[Pointer, Pointer]]:
        """Of the kernel's rows, each with its first pixel."""
        for row in code.range(tall):
            for first in [0] if taps > 1 else code.range(wide):
                line = corner + row * where.dilation[0] * padded.padded_line
                yield line + next_tap * first, weights + row * wide + first

    def compare(corner: Pointer, weights: Pointer, result: Pointer, columns: int) -> None:
        for line, own in pieces(corner, weights):
            totals = [code.variable(-0.0, _LANES) for _ in range(taps)]  # Adding to -0 takes no instruction.
            for span in spans(_LANES):
                value = result[span]
                for tap, total in enumerate(totals):
                    total.now += value * (line + tap * next_tap)[span]
            own[code.span(0, None, taps)] = _each_across([total.now for total in totals]).shuffle(range(taps))

    def apply(corner: Pointer, weights: Pointer, result: Pointer, columns: int) -> None:
        results = [result + column * where.channels for column in range(columns)]
        for span in spans(LINE):
            values = [code.variable(0.0 if written == "y" else one[span], span.lanes) for one in results]
            for line, own in pieces(corner, weights):
                factors = [own + column * next_kernel for column in range(columns)]
                for place in range(taps + columns - 1):
                    pixel = (line + place * next_tap)[span]
                    for column in range(max(0, place - taps + 1), min(columns, place + 1)):
                        if written == "y":
                            values[column].now += pixel * factors[column][place - column]
                        else:
                            pixel += values[column].now * factors[column][place - column]
                    if written == "x":
                        (line + place * next_tap)[span] = pixel
            for one, value in zip(results, values, strict=True) if written == "y" else ():
                one[span] = value.now

    padded.zero(code, task)
    for sample in task.share(samples):
        image = padded.own(task) if written == "x" else padded.load(code, task, x, sample)
        for line in code.range(down):
            column, top = code.variable(0), image + line * where.stride[0] * padded.padded_line
            for columns in dict.fromkeys((int(unrolling.columns), 1)):
                with code.while_loop(lambda: column.now + columns <= across):
                    position = (sample * down + line) * across + column.now
                    for ahead in code.range(0, columns * next_kernel, LINE):
                        (kernels + (position + _AHEAD) * next_kernel + ahead).prefetch()
                    for group in code.range(groups):
                        (compare if written == "kernels" else apply)(
                            top + column.now * where.stride[1] * where.channels + group * width,
                            kernels + (position * groups + group) * tall * wide,
                            y + position * where.channels + group * width,
                            columns,
                        )
                    column.now += columns
        if written == "x":
            for outside, inside in padded.lines(code, task, x, sample, 1):
                move(code, inside, outside, padded.line)
            padded.zero(code, task)


def _run(context: KernelContext, window: ops.Window, written: str, x: Array, kernels: Array, y: Array) -> None:
    taps, wide = window.size[0] * window.size[1], window.size[1]
    groups, tasks = kernels.shape[3] // taps, context.tasks(2 * y.size * taps, len(x))
    overlap = written != "kernels" and 1 < wide <= _LANES and window.stride[1] == window.dilation[1]
    width = x.shape[3] // groups
    unrolling = Unrolling(
        str(wide if wide <= _LANES else 1), "4" if overlap else "1", str(width) if width in (_LANES, LINE) else ""
    )
    padded = PaddedImages.of(context, x.shape, window.before, window.after, tasks, always=True)
    context.run(
        _involve, tasks, written, unrolling, Geometry.of(window, x.shape), padded, (len(x), groups), x, kernels, y
    )


@tuned(ops.Involve)
def involve(op: ops.Involve, context: KernelContext, x: Array, kernels: Array, out: Array) -> None:
    _run(context, op.window, "y", x, kernels, out)


@tuned(ops.InvolveInputGradient)
def input_gradient(
    op: ops.InvolveInputGradient, context: KernelContext, upstream: Array, kernels: Array, out: Array
) -> None:
    _run(context, op.window, "x", out, kernels, upstream)


@tuned(ops.InvolveKernelGradient)
def kernel_gradient(
    op: ops.InvolveKernelGradient, context: KernelContext, x: Array, upstream: Array, out: Array
) -> None:
    _run(context, op.window, "kernels", x, out, upstream)
