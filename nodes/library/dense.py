"""Fully connected layers."""

from __future__ import annotations

from ...engine.graph import Value, ops
from ..declaration import FOLLOW_TARGET, Builder, Family, NodeType, Signal, Width, setting
from .activations import ActivationName, activate, gain_for


def bias_and_activation(builder: Builder, product: Value, bias: bool, activation: ActivationName) -> Value:
    if bias:
        product = ops.Add()(product, builder.vector("bias", product.shape[-1]))
    return activate(activation, product)


class Dense(NodeType):
    """Every unit is a weighted sum of all input features.

    y = activation(x W + b). It acts on the last axis: …×features becomes …×units.
    """

    name = "dense"
    title = "Dense"
    aliases = ("linear", "fully connected")
    family = Family.DENSE

    units: Width = setting(64, "How many values come out. It can follow the target of the nearest loss.")
    activation: ActivationName = setting("none", "Applied to each unit.")
    bias: bool = setting(True, "Whether each unit learns an offset.")

    @property
    def follows_target(self) -> bool:
        return self.units == FOLLOW_TARGET

    def build(self, builder: Builder, x: Signal) -> Signal:
        shape = x.shape[-1], builder.target_width or int(self.units)
        product = ops.Project()(x.value, builder.weights("weight", shape, gain_for(self.activation)))
        return x.becomes(bias_and_activation(builder, product, self.bias, self.activation))

    def caption(self) -> str:
        return f"{'follows target' if self.follows_target else self.units} · {self.activation}".removesuffix(" · none")


TYPES = (Dense,)
