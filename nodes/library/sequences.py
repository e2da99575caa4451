"""Layers for text and series, whose wires are steps×features."""

from __future__ import annotations

import math
from typing import Literal

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, ops
from ..declaration import (
    FLAT,
    FOLLOW_TARGET,
    SEQUENCE,
    Builder,
    Family,
    NodeType,
    Port,
    Ports,
    Signal,
    Width,
    setting,
)
from .activations import ActivationName, activate, gain_for
from .dense import bias_and_activation


class Embedding(NodeType):
    """Gives each token of a text a learned vector.

    steps of tokens become steps×size. The vectors start small, uniform with deviation 0.1.
    """

    name = "embedding"
    title = "Embedding"
    family = Family.SEQUENCE

    size: int = setting(64, "How many values a token gets.", ge=1, le=100_000)

    def input_ports(self) -> Ports:
        return (Port("input", takes_tokens=True),)

    def build(self, builder: Builder, x: Signal) -> Signal:
        if not (x.field and x.field.tokens):
            raise GradwireError(
                f"Embedding needs tokens, but gets {x.type} numbers. Wire it to a table's port for a text column."
            )
        start = ops.Initializer(spread=0.1 * math.sqrt(3))
        table = builder.graph.leaf(ops.Parameter("weight", (x.field.tokens.size, self.size), start))
        return x.becomes(ops.Lookup()(table, x.value), SEQUENCE)

    def caption(self) -> str:
        return f"{self.size} a token"


class Conv1D(NodeType):
    """Slides small learned filters along a text or a series.

    y = activation(x ⋆ W + b). steps×features becomes ⌈steps/stride⌉×filters with same or causal padding. What lies
    past a sample's length counts as zeros, and a sample shorter than the filter is padded up to it.
    """

    name = "conv1d"
    title = "Conv 1D"
    aliases = ("convolution", "temporal")
    family = Family.CONVOLUTION

    filters: Width = setting(64, "How many features come out. It can follow the target of the nearest loss.")
    kernel: int = setting(3, "How many steps a filter covers.", ge=1, le=4096)
    stride: int = setting(1, "How far the filter moves at a time.", ge=1, le=4096)
    padding: Literal["same", "valid", "causal"] = setting(
        "same", "With same or causal, stride 1 keeps the length. With causal, no step sees a later one."
    )
    dilation: int = setting(1, "The distance between the steps that a filter reads.", ge=1, le=4096)
    activation: ActivationName = setting("none", "Applied to each value.")
    bias: bool = setting(True, "Whether each filter learns an offset.")

    @property
    def follows_target(self) -> bool:
        return self.filters == FOLLOW_TARGET

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_sequence()
        (steps, features), extra = x.shape, (self.kernel - 1) * self.dilation
        before = {"same": extra // 2, "valid": 0, "causal": extra}[self.padding]
        after = max(0, extra + 1 - steps) if self.padding == "valid" else extra - before
        window = ops.Window((1, self.kernel), (1, self.stride), (1, self.dilation), (0, before), (0, after))
        shape = self.kernel, features, builder.target_width or int(self.filters)
        filters = ops.Reshape((1, *shape))(builder.weights("weight", shape, gain_for(self.activation)))
        product = ops.Convolve(window)(ops.Reshape((BATCH, 1, steps, features))(x.masked()), filters)
        result = bias_and_activation(builder, product, self.bias, self.activation)
        result = ops.Reshape((BATCH, *result.shape[2:]))(result)
        if x.lengths is None:
            return x.becomes(result)
        count = ops.WindowCount(1 + extra * (self.padding == "valid"), self.stride)
        return Signal(result, SEQUENCE, extras={"lengths": count(x.lengths)})

    def caption(self) -> str:
        stride = "" if self.stride == 1 else f" / {self.stride}"
        return f"{self.filters} · width {self.kernel}{stride} · {self.activation}".removesuffix(" · none")


class MaxOverTime(NodeType):
    """Keeps one value for each feature: its largest at any step.

    steps×features becomes features. Steps past a sample's length never win.
    """

    name = "max_over_time"
    title = "Max over time"
    aliases = ("global max pooling 1d",)
    family = Family.POOLING

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_sequence()
        return Signal(ops.MaxOverSteps()(x.value, *filter(None, [x.lengths])), FLAT)


class MeanOverTime(NodeType):
    """Keeps one value for each feature: its mean over the steps.

    steps×features becomes features. Steps past a sample's length do not count.
    """

    name = "mean_over_time"
    title = "Mean over time"
    aliases = ("global average pooling 1d",)
    family = Family.POOLING

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_sequence()
        if x.lengths is None:
            return Signal(ops.Reduce((1,), mean=True)(x.value), FLAT)
        return Signal(ops.Reduce((1,))(ops.Multiply()(x.value, ops.StepMask(x.shape[0], mean=True)(x.lengths))), FLAT)


class DenseToSteps(NodeType):
    """Unfolds a summary of the past over the future steps, and adds what is known of each.

    y_t = activation(s W_t + x_t U + b), with a matrix W_t for each step. The summary s is features; the steps x are
    steps×features; the result is steps×units.
    """

    name = "dense_to_steps"
    title = "Dense to steps"
    aliases = ("forecast", "decoder")
    family = Family.SEQUENCE

    units: Width = setting(32, "How many values each step gets. It can follow the target of the nearest loss.")
    activation: ActivationName = setting("none", "Applied to each unit.")

    @property
    def follows_target(self) -> bool:
        return self.units == FOLLOW_TARGET

    def input_ports(self) -> Ports:
        return Port("summary", "summary"), Port("steps", "steps")

    def build(self, builder: Builder, summary: Signal, steps: Signal) -> Signal:
        steps.require_sequence()
        if summary.axes != FLAT:
            raise GradwireError(
                f"The summary must be one row of features, but is {summary.type}. Put Flatten before it."
            )
        units, gain = builder.target_width or int(self.units), gain_for(self.activation) / 2
        unfolded = ops.Project()(
            summary.value, builder.weights("weight", (summary.shape[0], steps.shape[0] * units), gain)
        )
        own = ops.Project()(steps.value, builder.weights("step_weight", (steps.shape[1], units), gain))
        total = ops.Add()(ops.Add()(own, builder.vector("bias", units)), ops.Reshape(own.shape)(unfolded))
        return steps.becomes(activate(self.activation, total))

    def caption(self) -> str:
        return f"{'follows target' if self.follows_target else self.units} · {self.activation}".removesuffix(" · none")


TYPES = (Embedding, Conv1D, MaxOverTime, MeanOverTime, DenseToSteps)
