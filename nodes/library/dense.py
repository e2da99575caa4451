"""Fully connected layers."""

from __future__ import annotations

from functools import reduce

from ...engine.errors import GradwireError
from ...engine.graph import Value, ops
from ..data.base_source import numbered_port
from ..declaration import (
    FOLLOW_TARGET,
    Builder,
    Family,
    Layer,
    Names,
    Port,
    Ports,
    Pretrained,
    ShapeConflict,
    ShapeMismatch,
    Signal,
    Width,
    WrongShape,
    aligned,
    as_conflict,
    setting,
)
from .activations import ActivationName, activate, gain_for
from .axes import max_along


def bias_and_activation(builder: Builder, product: Value, bias: bool, activation: ActivationName) -> Value:
    """Add a learned bias to a product if `bias` is set, and apply the activation."""
    if bias:
        product = ops.Add()(product, builder.vector("bias", product.shape[-1], builder.bias_start))
    return activate(activation, product)


class Dense(Layer, Pretrained):
    """A fully connected layer: each unit is a weighted sum of all input features.

    y = activation(Σ x_i W_i + b). It acts on the last axis: …×features becomes …×units. An input with fewer axes is
    broadcast over the steps. Noisy weights are W + s · ε in training, with ε resampled at each step.
    """

    name = "dense"
    title = "Dense"
    aliases = ("Linear", "fully connected", "LazyLinear")
    family = Family.DENSE

    units: Width = setting(64, "Number of output features, or target to match the nearest loss.")
    activation: ActivationName = setting("none", "The activation function.")
    bias: bool = setting(True, "Add a learned bias.")
    inputs: int = setting(1, "Number of inputs, each with its own weight matrix.", "Matrices", ge=1, le=32)
    tie: Names = setting(
        (),
        "Weight tying: for each input, own or the id of a Dense. "
        "ID.T transposes its matrix, and ID/weight_2 is its second.",
        "Matrices",
    )
    noisy: bool = setting(False, "Add noise with a learned scale to the weights in training.", "Matrices")
    sigma_init: float = setting(0.017, "Initial scale of that noise.", "Matrices", ge=0, title="Initial noise")

    @property
    def follows_target(self) -> bool:
        return self.units == FOLLOW_TARGET

    def input_ports(self) -> Ports:
        return tuple(Port(numbered_port("input", index)) for index in range(self.inputs))

    def references(self) -> list[str]:
        return [*super().references(), *(tie.removesuffix(".T").partition("/")[0] for tie in self.tie if tie != "own")]

    def _product(self, builder: Builder, x: Value, index: int) -> Value:
        shape, own = (x.shape[-1], builder.target_width or int(self.units)), numbered_port("weight", index)
        tie = self.tie[index] if index < len(self.tie) else "own"
        other, transposed = tie.removesuffix(".T"), tie.endswith(".T")
        borrowed = f"../{other}" if "/" in other else f"../{other}/weight"
        name = own if tie == "own" else borrowed
        matrix = builder.weights(name, shape[::-1] if transposed else shape, gain_for(self.activation) / self.inputs)
        if self.noisy:
            strength = ops.Parameter(
                numbered_port("sigma", index), matrix.shape, ops.Initializer(self.sigma_init), decays=False
            )
            spread = builder.graph.leaf(strength)
            if builder.training:
                matrix = ops.Add()(matrix, ops.Multiply()(spread, builder.draw(ops.Normal, own, matrix.shape)))
        return ops.Project(transposed)(x, matrix)

    def build(self, builder: Builder, *parts: Signal) -> Signal:
        if len(self.tie) > len(parts):
            raise GradwireError(f"tie has {len(self.tie)} entries for {len(parts)} inputs. Give one for each input.")
        values, lead = aligned(*parts)
        with as_conflict(ShapeMismatch(-1, broadcasts=True), "Its inputs may differ only in their last axis."):
            total = reduce(ops.Add(), (self._product(builder, value, index) for index, value in enumerate(values)))
        return lead.becomes(bias_and_activation(builder, total, self.bias, self.activation))

    def caption(self) -> str:
        words = "follows target" if self.follows_target else self.units, self.activation, "tied" if self.tie else "none"
        return " · ".join(str(word) for word in words if word != "none")


class Maxout(Layer):
    """Each unit is the maximum of several weighted sums, and so learns its own activation.

    y = max_k (x W_k + b_k). …×features becomes …×units.
    """

    name = "maxout"
    title = "Maxout"
    aliases = ("MaxoutDense",)
    family = Family.DENSE

    units: int = setting(64, "Number of output features.", ge=1, le=100_000)
    pieces: int = setting(2, "Number of linear pieces per unit.", ge=1, le=64)

    def build(self, builder: Builder, x: Signal) -> Signal:
        sums = ops.Project()(x.value, builder.weights("weight", (x.shape[-1], self.units * self.pieces)))
        sums = bias_and_activation(builder, sums, True, "none")
        sums = ops.Reshape((*x.value.shape[:-1], self.pieces, self.units))(sums)
        return x.becomes(max_along(sums, len(x.shape)))

    def caption(self) -> str:
        return f"{self.units} · {self.pieces} pieces"


class RBM(Layer):
    """A restricted Boltzmann machine, which learns features of inputs between 0 and 1 without labels.

    The output is p(h|v) = σ(v W + c), and the reconstruction σ(p(h|v) Wᵀ + b). With the free energy F(v) = −b·v − Σ
    softplus(v W + c), divergence is F(v) − F(v_k), where v_k comes from k Gibbs steps and is held constant. Connect it
    to Contrastive divergence.
    """

    name = "rbm"
    title = "RBM"
    aliases = ("boltzmann", "deep belief")
    family = Family.DENSE

    units: int = setting(64, "Number of hidden units.", ge=1, le=100_000)
    rounds: int = setting(1, "Number of Gibbs sampling steps, k.", ge=1, le=100)
    chains: int = setting(0, "Number of persistent chains (PCD). 0 restarts them from each batch.", ge=0, le=100_000)

    def output_ports(self) -> Ports:
        return Port("output"), Port("reconstruction", "reconstruction"), Port("divergence", "divergence")

    def build(self, builder: Builder, x: Signal) -> dict[str, Signal]:
        if len(x.shape) != 1:
            raise ShapeConflict(
                f"An RBM needs a flat vector of features, but gets {x.type}. Put Flatten before it.",
                WrongShape(x.type, (None,)),
            )
        matrix = builder.weights("weight", (x.shape[0], self.units), 0.1)
        hidden = builder.vector("bias", self.units, builder.bias_start)
        visible = builder.vector("visible_bias", x.shape[0])
        sigmoid, total = ops.Curve("sigmoid"), ops.Reduce((1,))

        def up(v: Value) -> Value:
            return ops.Add()(ops.Project()(v, matrix), hidden)

        def down(h: Value) -> Value:
            return ops.Add()(ops.Project(transposed=True)(h, matrix), visible)

        def drawn(scores: Value, name: str) -> Value:
            return ops.Exceeds()(sigmoid(scores), builder.draw(ops.Uniform, name, scores.shape))

        def neg_energy(v: Value) -> Value:
            return ops.Add()(total(ops.Multiply()(v, visible)), total(ops.Curve("softplus")(up(v))))

        kept = builder.graph.leaf(ops.State("chains", (self.chains, x.shape[0]))) if self.chains else None
        sampled = kept or x.value
        for turn in range(self.rounds):
            sampled = drawn(down(drawn(up(sampled), f"hidden {turn}")), f"visible {turn}")
        sampled = ops.StopGradient()(sampled)
        if kept and builder.training and not builder.frozen:
            ops.Assign().outputs(kept, sampled)
        gap = ops.Subtract()(ops.mean_of_all(neg_energy(sampled)) if kept else neg_energy(sampled), neg_energy(x.value))
        output = sigmoid(up(x.value))
        values = output, sigmoid(down(output)), ops.Reshape((*gap.shape, 1))(gap)
        return {port.name: x.becomes(value) for port, value in zip(self.output_ports(), values, strict=True)}

    def caption(self) -> str:
        return f"{self.units} · {'PCD' if self.chains else 'CD'}-{self.rounds}"


TYPES = (Dense, Maxout, RBM)
