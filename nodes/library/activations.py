"""Activations, as nodes and as the `activation` setting of other nodes."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar, Literal

from ...engine.graph import Value, ops
from ..declaration import Builder, Family, Learner, NodeType, Signal, setting
from .axes import max_along

ActivationName = Literal["none", "relu", "leaky_relu", "elu", "gelu", "silu", "mish", "softplus", "sigmoid", "tanh"]

_LEAK = 0.01


def activate(name: ActivationName, x: Value) -> Value:
    """Apply the activation of this name."""
    if name == "none":
        return x
    if name == "relu" or name == "leaky_relu":
        return ops.Rectify(0.0 if name == "relu" else _LEAK)(x)
    return ops.Curve(name)(x)


def gain_for(name: ActivationName) -> float:
    """Return the initialiser's gain. Activations that zero half of their inputs need twice the variance."""
    return 1.0 if name in ("none", "sigmoid", "tanh") else 2.0


class Activation(NodeType):
    """The base of activations whose node type has the same name as their `activation` setting."""

    name: ClassVar[ActivationName]
    family = Family.ACTIVATION

    def build(self, builder: Builder, x: Signal) -> Signal:
        return x.becomes(activate(self.name, x.value))


class ReLU(Activation):
    """The rectified linear unit: sets negative values to 0.

    y = max(x, 0)
    """

    name = "relu"
    title = "ReLU"
    aliases = ("ReLU",)


class LeakyReLU(Activation):
    """A ReLU with a small slope for negative values, which avoids dead units.

    y = x where x > 0, else slope · x
    """

    name = "leaky_relu"
    title = "Leaky ReLU"
    aliases = ("LeakyReLU",)

    slope: float = setting(_LEAK, "The slope for negative values.", ge=0, le=1)

    def build(self, builder: Builder, x: Signal) -> Signal:
        return x.becomes(ops.Rectify(self.slope)(x.value))

    def caption(self) -> str:
        return f"slope {self.slope:g}"


class PReLU(Learner):
    """A leaky ReLU that learns its slope for each channel.

    y = x where x > 0, else slope · x
    """

    name = "prelu"
    title = "PReLU"
    aliases = ("PReLU",)
    family = Family.ACTIVATION

    slope: float = setting(0.25, "Initial value of the slopes.")

    def build(self, builder: Builder, x: Signal) -> Signal:
        positive, slopes = ops.Rectify()(x.value), builder.vector("slope", x.shape[-1], self.slope)
        return x.becomes(ops.Add()(positive, ops.Multiply()(ops.Subtract()(x.value, positive), slopes)))


class ELU(Activation):
    """Like ReLU, but approaches −1 smoothly for negative values.

    y = x where x > 0, else exp(x) − 1
    """

    name = "elu"
    title = "ELU"
    aliases = ("ELU",)


class GELU(Activation):
    """A smooth ReLU, common in transformers.

    y = x · Φ(x), where Φ is the standard normal CDF
    """

    name = "gelu"
    title = "GELU"
    aliases = ("GELU",)


class SiLU(Activation):
    """A smooth ReLU in which each value gates itself. Also called swish.

    y = x · σ(x)
    """

    name = "silu"
    title = "SiLU"
    aliases = ("SiLU", "swish")


class Mish(Activation):
    """A smooth ReLU with a small dip below 0.

    y = x · tanh(softplus(x))
    """

    name = "mish"
    title = "Mish"
    aliases = ("Mish",)


class Softplus(Activation):
    """A smooth ReLU that is always positive.

    y = log(1 + exp(x))
    """

    name = "softplus"
    title = "Softplus"
    aliases = ("Softplus",)


class Sigmoid(Activation):
    """Maps each value to the range 0 to 1.

    y = σ(x) = 1 / (1 + exp(−x))
    """

    name = "sigmoid"
    title = "Sigmoid"
    aliases = ("Sigmoid",)


class Tanh(Activation):
    """Maps each value to the range −1 to 1.

    y = tanh(x)
    """

    name = "tanh"
    title = "Tanh"
    aliases = ("Tanh",)


class Softmax(NodeType):
    """Turns logits into probabilities. Cross-entropy already includes it.

    y = exp(x) / Σ exp(x), over the last axis
    """

    name = "softmax"
    title = "Softmax"
    aliases = ("Softmax",)
    family = Family.ACTIVATION

    def build(self, builder: Builder, x: Signal) -> Signal:
        return replace(x.becomes(ops.Softmax()(x.value)), probabilities=True)


class LogSoftmax(NodeType):
    """The logarithm of softmax, computed in a numerically stable way.

    y = x − log Σ exp(x), over the last axis
    """

    name = "log_softmax"
    title = "Log softmax"
    aliases = ("LogSoftmax",)
    family = Family.ACTIVATION

    def build(self, builder: Builder, x: Signal) -> Signal:
        value, last, thin = x.masked(), len(x.shape), ops.Reshape((*x.value.shape[:-1], 1))
        below = ops.Subtract()(value, ops.StopGradient()(thin(max_along(value, last))))
        return x.becomes(ops.Subtract()(below, thin(ops.Curve("log")(ops.Reduce((last,))(ops.Curve("exp")(below))))))


TYPES = (ReLU, LeakyReLU, PReLU, ELU, GELU, SiLU, Mish, Softplus, Sigmoid, Tanh, Softmax, LogSoftmax)
