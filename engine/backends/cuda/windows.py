"""Pooling, depthwise convolution, involution and patches. Gradients gather, so no two threads write one place."""

from __future__ import annotations

from typing import Any

from ...graph import Shape, ops
from ..backend import Array
from .context import CudaKernelContext, tuned

_PIXEL = """
    const int py = y * stride_y - top + tap / wide * gap_y, px = x * stride_x - left + tap % wide * gap_x;
    const bool inside = py >= 0 && py < height && px >= 0 && px < length;
    const int pixel = ((n * height + py) * length + px) * channels;
"""
"""Where the channels begin that a `tap` of the window at `n`, `y`, `x` meets."""

_TAPS = f"for (int tap = 0; tap < taps; tap++) {{ {_PIXEL} if (!inside) continue;"

_WINDOWS = """
    for (int tap = 0; tap < taps; tap++) {
        const int wy = y + top - tap / wide * gap_y, wx = x + left - tap % wide * gap_x;
        if (wy < 0 || wx < 0 || wy % stride_y || wx % stride_x) continue;
        if (wy / stride_y >= down || wx / stride_x >= across) continue;
        const int position = (n * down + wy / stride_y) * across + wx / stride_x, cell = position * channels + c;
"""
"""Opens a loop over the windows that meet the pixel at `n`, `y`, `x`."""

_OWN_KERNEL = "* groups + c / (channels / groups)) * taps + tap]"


def _geometry(window: ops.Window, images: Shape) -> dict[str, int]:
    pairs = {
        ("height", "length"): images[1:3],
        ("down", "across"): window.positions(images),
        ("stride_y", "stride_x"): window.stride,
        ("gap_y", "gap_x"): window.dilation,
        ("top", "left"): window.before,
        ("taps", "wide"): (window.size[0] * window.size[1], window.size[1]),
    }
    return {"channels": images[3]} | {
        name: sizes[at] for names, sizes in pairs.items() for at, name in enumerate(names)
    }


def _each(
    context: CudaKernelContext, window: ops.Window, images: Array, axes: str, out: Array, body: str, **arguments: Any
) -> None:
    named = dict(zip(axes.split(), out.shape, strict=True))
    context.each(named, body, out=out, **_geometry(window, images.shape), **arguments)


def _sum_under(
    context: CudaKernelContext, window: ops.Window, images: Array, out: Array, term: str, **arguments: Any
) -> None:
    body = f"float sum = 0; {_TAPS} sum += source[pixel + c] * {term}; }} out[i] = sum;"
    _each(context, window, images, "n y x c", out, body, source=images, **arguments)


def _sum_over(context: CudaKernelContext, window: ops.Window, out: Array, term: str, **arguments: Any) -> None:
    _each(
        context, window, out, "n y x c", out, f"float sum = 0; {_WINDOWS} sum += {term}; }} out[i] = sum;", **arguments
    )


@tuned(ops.Patches)
def unfold(op: ops.Patches, context: CudaKernelContext, images: Array, out: Array) -> None:
    body = f"{_PIXEL} out[i] = inside ? source[pixel + c] : 0;"
    _each(context, op.window, images, "n y x tap c", out, body, source=images)


@tuned(ops.PatchesGradient)
def fold(op: ops.PatchesGradient, context: CudaKernelContext, upstream: Array, out: Array) -> None:
    _sum_over(context, op.window, out, "upstream[(position * taps + tap) * channels + c]", upstream=upstream)


@tuned(ops.MaxPool)
def max_pool(op: ops.MaxPool, context: CudaKernelContext, images: Array, out: Array, winners: Array) -> None:
    body = f"""
        float best = -INFINITE;
        int winner = 0;
        {_TAPS}
            if (beats(source[pixel + c], best)) best = source[pixel + c], winner = tap;
        }}
        out[i] = best, winners[i] = winner;
    """
    _each(context, op.window, images, "n y x c", out, body, source=images, winners=winners)


@tuned(ops.MaxPoolGradient)
def _max_pool_gradient(
    op: ops.MaxPoolGradient, context: CudaKernelContext, upstream: Array, winners: Array, out: Array
) -> None:
    _sum_over(context, op.window, out, "winners[cell] == tap ? upstream[cell] : 0", upstream=upstream, winners=winners)


@tuned(ops.AveragePool)
def _average_pool(op: ops.AveragePool, context: CudaKernelContext, x: Array, out: Array) -> None:
    _sum_under(context, op.window, x, out, "(1.0f / taps)")


@tuned(ops.AveragePoolGradient)
def _average_pool_gradient(
    op: ops.AveragePoolGradient, context: CudaKernelContext, upstream: Array, out: Array
) -> None:
    _sum_over(context, op.window, out, "upstream[cell] / taps", upstream=upstream)


@tuned(ops.Depthwise)
def _depthwise(op: ops.Depthwise, context: CudaKernelContext, x: Array, filters: Array, out: Array) -> None:
    _sum_under(context, op.window, x, out, "filters[tap * channels + c]", filters=filters)


@tuned(ops.DepthwiseInputGradient)
def _depthwise_input(
    op: ops.DepthwiseInputGradient, context: CudaKernelContext, upstream: Array, filters: Array, out: Array
) -> None:
    _sum_over(
        context, op.window, out, "upstream[cell] * filters[tap * channels + c]", upstream=upstream, filters=filters
    )


@tuned(ops.DepthwiseFilterGradient)
def _depthwise_filters(
    op: ops.DepthwiseFilterGradient, context: CudaKernelContext, x: Array, upstream: Array, out: Array
) -> None:
    term = f"""[&] {{
        const int tap = o, n = r / across / down, y = r / across % down, x = r % across;
        {_PIXEL}
        return inside ? images[pixel + c] * upstream[r * channels + c] : 0.0f;
    }}()"""
    shape, geometry = (out.size // x.shape[3], upstream.size // x.shape[3], x.shape[3]), _geometry(op.window, x.shape)
    context.sums(shape, [term], "out[place] = sum[0];", images=x, upstream=upstream, out=out, **geometry)


def _groups(window: ops.Window, kernels: Array) -> int:
    return int(kernels.shape[3] // (window.size[0] * window.size[1]))


@tuned(ops.Involve)
def _involve(op: ops.Involve, context: CudaKernelContext, x: Array, kernels: Array, out: Array) -> None:
    term = f"kernels[(i / channels {_OWN_KERNEL}"
    _sum_under(context, op.window, x, out, term, kernels=kernels, groups=_groups(op.window, kernels))


@tuned(ops.InvolveInputGradient)
def _involve_input(
    op: ops.InvolveInputGradient, context: CudaKernelContext, upstream: Array, kernels: Array, out: Array
) -> None:
    term = f"upstream[cell] * kernels[(position {_OWN_KERNEL}"
    _sum_over(context, op.window, out, term, upstream=upstream, kernels=kernels, groups=_groups(op.window, kernels))


@tuned(ops.InvolveKernelGradient)
def _involve_kernels(
    op: ops.InvolveKernelGradient, context: CudaKernelContext, x: Array, upstream: Array, out: Array
) -> None:
    body = f"""
        {_PIXEL}
        const int share = channels / group_count, cell = i / (group_count * taps) * channels;
        float sum = 0;
        for (int c = group * share; inside && c < (group + 1) * share; c++)
            sum += source[pixel + c] * upstream[cell + c];
        out[i] = sum;
    """
    grouped = out.reshape(*out.shape[:3], _groups(op.window, out), -1)
    _each(context, op.window, x, "n y x group tap", grouped, body, source=x, upstream=upstream)
