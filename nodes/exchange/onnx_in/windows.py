"""Convolution, pooling and resizing, over one axis or two."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from ...library.resizing import Grid, Method, interpolation_matrix, resize_matrix
from .context import FAR, ConverterContext, converts, parameter
from .draft import DraftPort
from .layout import Tensor, channels_last
from .pointwise import combine
from .shapes import padded, sliced

_WINDOW = "auto_pad dilations kernel_shape pads strides"
_IMAGE = channels_last(4)


def one_sample(context: ConverterContext, x: Tensor) -> Tensor:
    """Return a tensor, refusing the node if its first axis holds several images or sequences of one sample."""
    if x.shape[0] != 1:
        context.refuse(f"{x.shape[0]} images or sequences within one sample")
    return x


def _planar(context: ConverterContext) -> Tensor:
    x = context.tensor()
    if x.ndim not in (3, 4):
        context.refuse(f"a window over {x.ndim - 2} axes")
    return one_sample(context, x)


class _Geometry:
    """Each list has an entry for each axis that the window slides over."""

    def __init__(self, context: ConverterContext, x: Tensor, kernel: Any) -> None:
        count, self.sides, self.kernel = x.ndim - 2, list(x.shape[2:]), [int(size) for size in kernel]
        self.strides, self.dilations = (context.get(name) or [1] * count for name in ("strides", "dilations"))
        pads = context.get("pads") or [0] * 2 * count
        if {len(self.kernel), len(self.strides), len(self.dilations), len(pads) / 2} != {count}:
            raise ValueError("its attributes are for a different number of axes")
        if min(*self.kernel, *self.strides, *self.dilations) < 1 or min(pads) < 0:
            raise ValueError("its window has sizes below 1")
        self.axes = range(count)
        self.reach = [(self.kernel[axis] - 1) * self.dilations[axis] + 1 for axis in self.axes]
        self.auto = context.require("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
        self.before, self.after = pads[:count], pads[count:]
        if self.auto != "NOTSET":
            spare = [
                0 if self.auto == "VALID" else max(0, (side - 1) // stride * stride + reach - side)
                for side, stride, reach in zip(self.sides, self.strides, self.reach, strict=True)
            ]
            self.before = [(total + 1) // 2 if self.auto == "SAME_LOWER" else total // 2 for total in spare]
            self.after = [total - first for total, first in zip(spare, self.before, strict=True)]

    def positions(self, ceil: bool = False) -> list[int]:
        found = []
        for axis, stride in enumerate(self.strides):
            start = self.sides[axis] + self.before[axis]
            count = (start + self.after[axis] - self.reach[axis] + (stride - 1 if ceil else 0)) // stride + 1
            found.append(count - 1 if ceil and (count - 1) * stride >= start else count)
        if min(found) < 1:
            raise ValueError("its window is larger than its input")
        return found

    def padding(self, counts: list[int]) -> str | None:
        """The setting that puts the same windows in the same places, if there is one."""
        same = [(reach - 1) // 2 for reach in self.reach], [-(-self.sides[a] // self.strides[a]) for a in self.axes]
        if (self.before, counts) == same:
            return "same"
        return "valid" if self.fits_unpadded(counts) else None

    def fits_unpadded(self, counts: list[int]) -> bool:
        whole = [(self.sides[axis] - self.reach[axis]) // self.strides[axis] + 1 for axis in self.axes]
        return not any(self.before) and counts == whole


def _as_image(x: Tensor) -> DraftPort:
    return (x if x.ndim == 4 else x.reshape((1, x.shape[1], 1, x.shape[2]))).in_frame(_IMAGE)


def _pair(values: list[int]) -> tuple[int, ...]:
    return (1, *values)[-2:]


def _from_image(link: DraftPort, rank: int) -> Tensor:
    height, width, channels = link.shape
    return Tensor.on(link, (1, channels, height, width), _IMAGE).reshape((1, channels, *(height, width)[4 - rank :]))


@converts("Conv", f"{_WINDOW} group")
def _conv(context: ConverterContext) -> Tensor:
    x, filters, bias = _planar(context), context.constant(1, "weights"), context.constant(2, "a bias")
    where, groups, count = _Geometry(context, x, filters.shape[2:]), context.get("group", 1), len(filters)
    if filters.shape[1] * groups != x.shape[1]:
        raise ValueError(f"its filters take {filters.shape[1] * groups} channels, but get {x.shape[1]}")
    sides, frame = where.positions(), channels_last(x.ndim)
    if len(x.link.shape) == groups == 1 and {*sides, *where.sides, *where.kernel} == {1} and not any(where.before):
        link, order, _ = x.along(1)
        link = link.then("dense", (count,), units=count, bias=bias is not None)
        return Tensor.on(link.holding(weight=filters.reshape(count, -1).T[order], bias=bias), (1, count, *sides), (1,))
    sizes = {"kernel": where.kernel, "stride": where.strides, "dilation": where.dilations}
    settings: dict[str, Any] = {name: value if x.ndim == 4 else value[0] for name, value in sizes.items()}
    settings["padding"] = where.padding(sides) or "explicit"
    if settings["padding"] == "explicit":
        pads = [side for pair in zip(where.before, where.after, strict=True) for side in pair]
        settings["pad"] = pads[:1] if len(set(pads)) == 1 else pads
    link = x.in_frame(frame).then(
        f"conv{x.ndim - 2}d", (*sides, count), filters=count, groups=groups, bias=bias is not None, **settings
    )
    return Tensor.on(link.holding(weight=filters.transpose(*frame, 0), bias=bias), (1, count, *sides), frame)


@converts("ConvTranspose", f"{_WINDOW} group output_padding output_shape")
def _transposed(context: ConverterContext) -> Tensor:
    x, filters, bias = _planar(context), context.constant(1, "weights"), context.constant(2, "a bias")
    where, count = _Geometry(context, x, filters.shape[2:]), filters.shape[1]
    context.require("group", 1)
    context.require("dilations", [1] * (x.ndim - 2))
    sides, kernel, strides = np.array(where.sides), np.array(where.kernel), np.array(where.strides)
    stamped = (sides - 1) * strides + kernel
    whole = stamped + context.get("output_padding", 0)
    if "output_shape" in context.attributes or where.auto.startswith("SAME"):
        wanted = np.array(context.get("output_shape", sides * strides)[-len(sides) :])
        before = (np.maximum(whole - wanted, 0) + (0 if where.auto == "SAME_UPPER" else 1)) // 2
    else:
        before, wanted = np.array(where.before), whole - where.before - where.after
    is_same = (before == (kernel - 1) // 2).all() and (wanted == sides * strides).all()
    if not is_same:  # What lies beyond the last stamp gets the bias alone, as from a filter's rim of zeros.
        rim = np.maximum(before + wanted - stamped, 0)
        if rim.max() >= strides.max():
            context.refuse("an output_shape or output_padding beyond the stride")
        filters, stamped = np.pad(filters, [(0, 0), (0, 0), *((0, more) for more in rim)]), stamped + rim
    size = _pair(list(filters.shape[2:]))
    link = _as_image(x).then(
        "conv2d_transpose",
        (*_pair((wanted if is_same else stamped).tolist()), count),
        filters=count,
        kernel=size,
        stride=_pair(where.strides),
        padding="same" if is_same else "valid",
        bias=bias is not None,
    )
    link.holding(weight=filters.reshape(x.shape[1], count, *size).transpose(2, 3, 0, 1), bias=bias)
    result = _from_image(link, x.ndim)
    for axis in () if is_same else where.axes:
        result = sliced(result, 2 + axis, int(before[axis]), int(before[axis] + wanted[axis]))
    return result


def _pool_over_depth(context: ConverterContext) -> Tensor:
    """Convert a window over three axes that moves along the first alone, as in PyTorch's local response norm."""
    x = context.tensor()
    where = _Geometry(context, x, context.get("kernel_shape"))
    if {*where.kernel[1:], *where.strides[1:], *where.dilations} != {1} or any(where.before + where.after):
        context.refuse("a window over 3 axes")
    flat = {"kernel_shape": where.kernel[:2], "strides": where.strides[:2], "dilations": [1, 1], "pads": [0] * 4}
    planar = replace(context, inputs=[x.reshape((*x.shape[:3], -1))], attributes=context.attributes | flat)
    pooled = _planar_pool(planar)
    return pooled.reshape((*pooled.shape[:3], *x.shape[3:]))


@converts("MaxPool AveragePool", f"{_WINDOW} ceil_mode count_include_pad storage_order")
def _pool(context: ConverterContext) -> Tensor:
    return _pool_over_depth(context) if context.tensor().ndim == 5 else _planar_pool(context)


def _planar_pool(context: ConverterContext) -> Tensor:
    x, is_max = _planar(context), context.node.op_type == "MaxPool"
    where = _Geometry(context, x, context.get("kernel_shape"))
    context.require("dilations", [1] * (x.ndim - 2))
    counts = where.positions(bool(context.get("ceil_mode")) and where.auto == "NOTSET")
    padding, shares = where.padding(counts), np.ones(())
    is_plain = where.fits_unpadded(counts)
    for axis in where.axes:
        starts = np.arange(counts[axis]) * where.strides[axis] - where.before[axis]
        ends, side = starts + where.kernel[axis], where.sides[axis]
        if padding is None:
            x = padded(x, 2 + axis, where.before[axis], max(0, int(ends[-1]) - side), -FAR if is_max else 0.0)
        low, high = (-where.before[axis], side + where.after[axis]) if context.get("count_include_pad") else (0, side)
        shares = np.multiply.outer(shares, (ends.clip(low, high) - starts.clip(low, high)) / where.kernel[axis])
    link = _as_image(x).then(
        "max_pool" if is_max else "average_pool",
        (*_pair(counts), x.shape[1]),
        size=_pair(where.kernel),
        stride=_pair(where.strides),
        padding="valid" if padding is None or is_plain else padding,
    )
    result = _from_image(link, x.ndim)
    if is_max or (shares == 1).all():
        return result
    # The node counts padding as zeros, so windows on the rim are made up for that.
    rim = parameter(shares.reshape(1, *_pair(counts), 1), frozen=True)
    rim.link.titled("Fraction within the image")
    return combine("Div", result, _from_image(rim.link, x.ndim))


def _their_resampling(context: ConverterContext, side: int, size: int, scale: float) -> NDArray[Any]:
    is_old, new = context.opset < 11 or context.node.op_type == "Upsample", np.arange(size)
    centres = (new + 0.5) / scale - 0.5
    grids = {
        "half_pixel": centres,
        "pytorch_half_pixel": centres if size > 1 else np.zeros_like(centres),
        "half_pixel_symmetric": centres + side / 2 * (1 - size / (scale * side)),
        "asymmetric": new / scale,
        "align_corners": new * (side - 1) / max(scale * side - 1, 1e-9),
        "tf_half_pixel_for_nn": centres + 0.5,
    }
    places = grids["asymmetric" if is_old else context.require("coordinate_transformation_mode", *grids)].round(6)
    if context.require("mode", "nearest", "linear", "bilinear") != "nearest":
        if scale < 1:
            context.require("antialias", 0)
        return interpolation_matrix(places, side)
    rounded = {
        "round_prefer_floor": np.ceil(places - 0.5),
        "round_prefer_ceil": np.floor(places + 0.5),
        "floor": np.floor(places),
        "ceil": np.ceil(places),
    }
    return interpolation_matrix(rounded["floor" if is_old else context.require("nearest_mode", *rounded)], side)


def _new_sizes(context: ConverterContext, x: Tensor) -> tuple[list[int], list[float]]:
    axes = [context.axis(axis, x.ndim) for axis in context.get("axes", range(x.ndim))]
    given = context.constant(1 if context.opset < 11 or context.node.op_type == "Upsample" else 2, "scales")
    sizes, scales = list(x.shape), [1.0] * x.ndim
    if wanted := context.integers(3, "sizes"):
        context.require("keep_aspect_ratio_policy", "stretch")
        for axis, size in zip(axes, wanted, strict=True):
            sizes[axis] = 1 if axis == 0 and size == context.batch else size
            scales[axis] = sizes[axis] / x.shape[axis]
    else:
        for axis, scale in zip(axes, np.ravel(given).tolist(), strict=True):
            sizes[axis], scales[axis] = math.floor(np.float32(x.shape[axis] * scale)), scale
    return sizes, scales


@converts(
    "Resize Upsample",
    "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
    "keep_aspect_ratio_policy mode nearest_mode scales",
)
def _resize(context: ConverterContext) -> Tensor:
    given = one_sample(context, context.tensor())
    sizes, scales = _new_sizes(context, given)
    kept = [axis for axis in (1, given.ndim - 1) if scales[axis] == 1]
    if given.ndim not in (3, 4) or scales[0] != 1 or not kept or not 0 < min(sizes) <= max(sizes[1:]) < 2**20:
        context.refuse(f"scales or sizes that make {list(given.shape)} into {sizes}")
    order = [0, kept[0], *(axis for axis in range(1, given.ndim) if axis != kept[0])]
    link = _as_image(given.transpose(order))
    pairs = [(given.shape[axis], sizes[axis]) for axis in order[2:]]
    if max(map(max, pairs)) > 4096:
        context.refuse("sizes over 4,096")
    theirs = [_their_resampling(context, given.shape[axis], sizes[axis], scales[axis]) for axis in order[2:]]
    for method, grid in product(get_args(Method)[::-1], get_args(Grid)[::-1]):
        ours = (resize_matrix(side, size, method, grid) for side, size in pairs)
        if all(np.allclose(one, other, atol=1e-5) for one, other in zip(ours, theirs, strict=True)):
            break
    else:
        context.refuse("this coordinate_transformation_mode and nearest_mode with these scales")
    shape = (*_pair([size for _, size in pairs]), link.shape[2])
    factors = [size / side for size, side in zip(shape[:2], link.shape, strict=False)]
    if (method, grid) == ("nearest", "origin") and all(factor.is_integer() for factor in factors):
        link = link if factors == [1, 1] else link.then("upsample", shape, factor=tuple(map(int, factors)))
    elif factors[0] == factors[1] and (factors[0] * 8).is_integer():
        link = link.then("resize", shape, factor=factors[0], method=method, grid=grid)
    else:
        link = link.then("resize", shape, height=shape[0], width=shape[1], method=method, grid=grid)
    return _from_image(link, given.ndim).transpose(np.argsort(order).tolist())
