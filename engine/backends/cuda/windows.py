"""Pooling, depthwise convolution, involution and patches. Gradients gather, so no two threads write one place."""

from __future__ import annotations

import math
from typing import Any

from ...graph import Shape, ops
from ..backend import Array
from .context import CudaKernelContext, lanes_for, tuned
from .sums import sum_columns

_PIXEL = """
    const int py = y * stride_y - top + tap / wide * gap_y, px = x * stride_x - left + tap % wide * gap_x;
    const bool inside = py >= 0 && py < height && px >= 0 && px < length;
    const int pixel = ((n * height + py) * length + px) * channels;
"""
"""Where the channels begin that a `tap` of the window at `n`, `y`, `x` meets."""

_EACH_TAP = "for (int first = 0; first < taps; first += wide) for (int tap = first; tap < first + wide; tap++)"

_TAPS = f"{_EACH_TAP} {{ {_PIXEL} if (!inside) continue;"
"""Opens a loop over the pixels under the window at `n`, `y`, `x`."""

_WINDOWS = f"""
    {_EACH_TAP} {{
        const int wy = y + top - tap / wide * gap_y, wx = x + left - tap % wide * gap_x;
        if (wy < 0 || wx < 0 || wy % stride_y || wx % stride_x) continue;
        if (wy / stride_y >= down || wx / stride_x >= across) continue;
        const int position = (n * down + wy / stride_y) * across + wx / stride_x, cell = position * channels + c;
"""
"""Opens a loop over the windows that meet the pixel at `n`, `y`, `x`."""

_OWN_KERNEL = "* groups + c / (channels / groups)) * taps + tap]"


def _constants(window: ops.Window) -> str:
    """The sizes that loops run over and indices are divided by. As constants, they cost next to nothing."""
    return (
        f"const int taps = {math.prod(window.size)}, wide = {window.size[1]};\n"
        f"const int stride_y = {window.stride[0]}, stride_x = {window.stride[1]};\n"
    )


def _geometry(window: ops.Window, images: Shape) -> dict[str, int]:
    pairs = {
        ("height", "length"): images[1:3],
        ("down", "across"): window.positions(images),
        ("gap_y", "gap_x"): window.dilation,
        ("top", "left"): window.before,
    }
    return {"channels": images[3]} | {
        name: sizes[at] for names, sizes in pairs.items() for at, name in enumerate(names)
    }


def _each(
    context: CudaKernelContext, window: ops.Window, images: Array, axes: str, out: Array, body: str, **arguments: Any
) -> None:
    """Launch a thread for each lane-wide piece of a pixel's channels. With `groups`, a piece lies within one."""
    groups = arguments.get("groups", 1)
    arrays = [given for given in arguments.values() if not isinstance(given, int)]
    lanes = lanes_for(images.shape[3] // groups, out, *arrays)
    named = dict(zip(axes.split(), out.shape, strict=True))
    context.each(named, _constants(window) + body, lanes, out=out, **_geometry(window, images.shape), **arguments)


def _sum_under(
    context: CudaKernelContext, window: ops.Window, images: Array, out: Array, factor: str, **arguments: Any
) -> None:
    body = f"Floats sum; {_TAPS} sum += load(source + pixel + c) * {factor}; }} store(out + i, sum);"
    _each(context, window, images, "n y x c", out, body, source=images, **arguments)


def _sum_over(context: CudaKernelContext, window: ops.Window, out: Array, term: str, **arguments: Any) -> None:
    body = f"Floats sum; {_WINDOWS} sum += {term}; }} store(out + i, sum);"
    _each(context, window, out, "n y x c", out, body, **arguments)


@tuned(ops.Patches)
def unfold(op: ops.Patches, context: CudaKernelContext, images: Array, out: Array) -> None:
    body = f"{_PIXEL} store(out + i, inside ? load(source + pixel + c) : Floats());"
    _each(context, op.window, images, "n y x tap c", out, body, source=images)


@tuned(ops.PatchesGradient)
def fold(op: ops.PatchesGradient, context: CudaKernelContext, upstream: Array, out: Array) -> None:
    _sum_over(context, op.window, out, "load(upstream + (position * taps + tap) * channels + c)", upstream=upstream)


@tuned(ops.MaxPool)
def max_pool(op: ops.MaxPool, context: CudaKernelContext, images: Array, out: Array, winners: Array) -> None:
    body = f"""
        Floats best = -INFINITE;
        Lanes<int> winner;
        {_TAPS}
            Floats values = load(source + pixel + c);
            EACH_LANE if (beats(values[lane], best[lane])) best[lane] = values[lane], winner[lane] = tap;
        }}
        store(out + i, best), store(winners + i, winner);
    """
    _each(context, op.window, images, "n y x c", out, body, source=images, winners=winners)


@tuned(ops.MaxPoolGradient)
def _max_pool_gradient(
    op: ops.MaxPoolGradient, context: CudaKernelContext, upstream: Array, winners: Array, out: Array
) -> None:
    body = f"""
        Floats sum;
        {_WINDOWS}
            Lanes<int> winner = load<int>(winners + cell);
            Floats values = load(upstream + cell);
            EACH_LANE if (winner[lane] == tap) sum[lane] += values[lane];
        }}
        store(out + i, sum);
    """
    _each(context, op.window, out, "n y x c", out, body, upstream=upstream, winners=winners)


@tuned(ops.AveragePool)
def _average_pool(op: ops.AveragePool, context: CudaKernelContext, x: Array, out: Array) -> None:
    _sum_under(context, op.window, x, out, "(1.0f / taps)")


@tuned(ops.AveragePoolGradient)
def _average_pool_gradient(
    op: ops.AveragePoolGradient, context: CudaKernelContext, upstream: Array, out: Array
) -> None:
    _sum_over(context, op.window, out, "load(upstream + cell) * (1.0f / taps)", upstream=upstream)


@tuned(ops.Depthwise)
def _depthwise(op: ops.Depthwise, context: CudaKernelContext, x: Array, filters: Array, out: Array) -> None:
    _sum_under(context, op.window, x, out, "load(filters + tap * channels + c)", filters=filters)


@tuned(ops.DepthwiseInputGradient)
def _depthwise_input(
    op: ops.DepthwiseInputGradient, context: CudaKernelContext, upstream: Array, filters: Array, out: Array
) -> None:
    term = "load(upstream + cell) * load(filters + tap * channels + c)"
    _sum_over(context, op.window, out, term, upstream=upstream, filters=filters)


@tuned(ops.DepthwiseFilterGradient)
def _depthwise_filters(
    op: ops.DepthwiseFilterGradient, context: CudaKernelContext, x: Array, upstream: Array, out: Array
) -> None:
    term = f"""[&] {{
        {_constants(op.window)}
        const int tap = o, n = r / across / down, y = r / across % down, x = r % across;
        {_PIXEL}
        return inside ? images[pixel + c] * upstream[r * channels + c] : 0.0f;
    }}()"""
    shape, geometry = (out.size // x.shape[3], upstream.size // x.shape[3], x.shape[3]), _geometry(op.window, x.shape)
    sum_columns(context, shape, [term], "out[place] = sum[0];", {}, images=x, upstream=upstream, out=out, **geometry)


def _groups(window: ops.Window, kernels: Array) -> int:
    return int(kernels.shape[3] // math.prod(window.size))


@tuned(ops.Involve)
def _involve(op: ops.Involve, context: CudaKernelContext, x: Array, kernels: Array, out: Array) -> None:
    factor = f"(float)kernels[(i / channels {_OWN_KERNEL}"
    _sum_under(context, op.window, x, out, factor, kernels=kernels, groups=_groups(op.window, kernels))


@tuned(ops.InvolveInputGradient)
def _involve_input(
    op: ops.InvolveInputGradient, context: CudaKernelContext, upstream: Array, kernels: Array, out: Array
) -> None:
    term = f"load(upstream + cell) * (float)kernels[(position {_OWN_KERNEL}"
    _sum_over(context, op.window, out, term, upstream=upstream, kernels=kernels, groups=_groups(op.window, kernels))


@tuned(ops.InvolveKernelGradient)
def _involve_kernels(
    op: ops.InvolveKernelGradient, context: CudaKernelContext, x: Array, upstream: Array, out: Array
) -> None:
    """A thread sums the channels of a group for one tap. Neighbouring threads read neighbouring groups."""
    body = f"""
        {_constants(op.window)}
        {_PIXEL}
        const int share = channels / group_count, position = (n * down + y) * across + x;
        Floats sum;
        for (int c = group * share; inside && c < (group + 1) * share; c += LANES)
            sum += load(source + pixel + c) * load(upstream + position * channels + c);
        out[(position * group_count + group) * taps + tap] = total(sum);
    """
    groups = _groups(op.window, out)
    lanes = lanes_for(x.shape[3] // groups, x, upstream)
    sizes = *out.shape[:3], math.prod(op.window.size), groups, lanes
    axes = dict(zip(("n", "y", "x", "tap", "group", "piece"), sizes, strict=True))
    context.each(axes, body, lanes, source=x, upstream=upstream, out=out, **_geometry(op.window, x.shape))
