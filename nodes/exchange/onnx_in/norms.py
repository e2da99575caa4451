"""Normalisation."""

from __future__ import annotations

import math

import numpy as np

from .context import ConverterContext, converts, short_float
from .layout import Tensor, channels_last
from .pointwise import combine, formula
from .shapes import reduced
from .windows import one_sample


@converts("BatchNormalization", "epsilon momentum spatial is_test training_mode")
def _batch_norm(context: ConverterContext) -> Tensor:
    context.require("training_mode", 0)
    context.require("spatial", 1)
    x = context.tensor()
    link, order, frame = x.along(1) if x.ndim > 1 else x.reshape((-1, 1)).along(1)
    names = {"gain": "scale", "bias": "B", "mean": "input_mean", "variance": "input_var"}
    weights = {
        ours: context.constant(place, theirs).reshape(link.shape[-1])[order]
        for place, (ours, theirs) in enumerate(names.items(), start=1)
    }
    momentum = short_float(round(1 - context.get("momentum", 0.9), 6))
    link = link.then(
        "batch_norm", epsilon=context.get("epsilon", 1e-5) or 1e-30, momentum=momentum if 0 < momentum <= 1 else 0.1
    ).holding(**weights)
    return x.through(link, None if x.ndim == 1 else frame)


def _lies_in_groups(x: Tensor) -> bool:
    """Whether each of its channels is a run of the wire's. PyTorch writes group norm as such an instance norm."""
    width, channels = x.link.shape[-1], x.shape[1]
    if width % channels:
        return False
    return bool((x.places.reshape(channels, -1) % width // (width // channels) == np.arange(channels)[:, None]).all())


@converts("InstanceNormalization GroupNormalization", "epsilon num_groups stash_type")
def _group_norm(context: ConverterContext) -> Tensor:
    x = one_sample(context, context.tensor())
    channels, frame = x.shape[1], channels_last(x.ndim)
    # Before opset 21, a group's channels share their scale and offset.
    gain, bias = (context.constant(place, name) for place, name in ((1, "scale"), (2, "bias")))
    in_place = _lies_in_groups(x)
    link = x.link if in_place else x.in_frame(frame)
    link = link.then("group_norm", groups=context.get("num_groups", channels), epsilon=context.get("epsilon", 1e-5))
    link.holding(gain=gain.repeat(link.shape[-1] // len(gain)), bias=bias.repeat(link.shape[-1] // len(bias)))
    return x.through(link) if in_place else Tensor.on(link, x.shape, frame)


@converts("LayerNormalization RMSNormalization", "axis epsilon stash_type")
def _layer_norm(context: ConverterContext) -> list[Tensor]:
    given, centred = context.tensor(), context.node.op_type == "LayerNormalization"
    axis = context.axis(context.get("axis", -1), given.ndim)
    x = given.reshape((*given.shape[:axis], -1))
    link, order, frame = x.along(axis)
    link = link.then("layer_norm" if centred else "rms_norm", epsilon=context.get("epsilon", 1e-5))
    names = [("gain", "scale"), ("bias", "B")] if centred else [("gain", "scale")]
    for place, (ours, theirs) in enumerate(names, start=1):
        values = context.constant(place, theirs, np.zeros(1))
        if math.prod(values.shape[: axis - given.ndim]) > 1:
            context.refuse(f"a {theirs} that varies along axes that are not normalised")
        link.holding(**{ours: np.broadcast_to(values, (1,) * axis + given.shape[axis:]).reshape(-1)[order]})
    results = [x.through(link, frame).reshape(given.shape)]
    if any(context.used[1:]):
        axes = range(axis, given.ndim)
        mean = reduced(given, "mean", axes)
        variance = reduced(formula(combine("Sub", given, mean), "x ** 2"), "mean", axes)
        results += [mean, formula(variance, f"(x + {context.get('epsilon', 1e-5)}) ** -0.5")]
    return results


@converts("LRN", "alpha beta bias size")
def _local_response(context: ConverterContext) -> Tensor:
    x = context.tensor()
    frame = x.ending_in(1)
    link = x.in_frame(frame).then("local_response_norm", **context.attributes)
    return Tensor.on(link, x.shape, frame)


@converts("LpNormalization", "axis p")
def _unit_length(context: ConverterContext) -> Tensor:
    x, is_square = context.tensor(), context.require("p", 2, 1) == 2
    axis = context.axis(context.get("axis", -1), x.ndim)
    total = reduced(formula(x, "x ** 2" if is_square else "abs(x)"), "sum", [axis])
    return combine("Div", x, formula(total, "sqrt(max(1e-30, x))" if is_square else "max(1e-30, x)"))
