"""Layers with gates, up to the Temporal Fusion Transformer that is made of them."""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import Any

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, ops
from ..declaration import Builder, Family, InitializerName, NodeType, Port, Ports, Signal, Width, WireType, setting
from ..document import Composite, Given, PortRef, Sketch
from .activations import ActivationName
from .axes import AXIS_HELP, axis_of

_DROPOUT = "Dropout rate."
_UNITS = "Number of output features. 0 keeps the input's."
_CONTEXT = "Add an input for a context: one vector, or one per step."
_MAX_VARIABLES = 256


def _dropped(sketch: Sketch, x: PortRef, rate: float) -> PortRef:
    return sketch.add("dropout", "dropout", x, rate=rate) if rate else x


class Highway(Composite):
    """A dense layer with a gate that can let its input through unchanged, so that deep stacks train.

    t = σ(x W_t + b_t), y = t · activation(x W + b) + (1 − t) · x. The shape is unchanged.
    """

    name = "highway"
    title = "Highway"
    family = Family.DENSE

    activation: ActivationName = setting("relu", "The transform's activation.")
    gate_bias: float = setting(-2.0, "Initial value of b_t. Below 0, the layer starts close to the identity.")

    def draw(self, sketch: Sketch, x: Given) -> PortRef:
        changed = sketch.add("dense", "transform", x, units=x.width, activation=self.activation)
        gate = sketch.add("dense", "gate", x, units=x.width, activation="sigmoid", bias_start=self.gate_bias)
        return sketch.add("formula", "mix", changed, gate, x, formula="h * t + (1 - t) * x")


class GLU(Composite):
    """A gated linear unit: a linear projection multiplied by a sigmoid gate.

    y = σ(x W₁ + b₁) · (x W₂ + b₂). The axes from axis onwards are flattened first.
    """

    name = "glu"
    title = "GLU"
    aliases = ("gated linear unit", "GLU")
    family = Family.DENSE

    units: int = setting(0, _UNITS, ge=0, le=1_000_000)
    axis: int = setting(-1, f"The first axis to flatten. {AXIS_HELP}")
    bias: bool = setting(True, "Add learned biases.")
    noisy: bool = setting(False, "Add noise with a learned scale to the weights in training.")
    sigma_init: float = setting(0.017, "Initial scale of that noise.", ge=0, title="Initial noise")
    initializer: InitializerName = setting("auto", "Weight initialisation, as for Dense.", title="Initialiser")
    initial_scale: float = setting(1.0, "Scales the initial weights, or sets the constant.")
    bias_start: float = setting(0.0, "Initial value of the biases.", title="Initial bias")

    def draw(self, sketch: Sketch, given: Given) -> PortRef:
        x: PortRef = given
        if (axis := axis_of(given.type, self.axis)) < len(given.type.shape) - 1:
            x = sketch.add("reshape", "flatten", x, shape=(*given.type.shape[:axis], -1))
        chosen = self.model_dump(include={"bias", "noisy", "sigma_init", "initializer", "initial_scale", "bias_start"})
        value = sketch.add("dense", "value", x, units=self.units or given.width, **chosen)
        gate = sketch.add("dense", "gate", x, units=self.units or given.width, activation="sigmoid", **chosen)
        return sketch.add("arithmetic", "product", value, gate, operation="multiply")

    def caption(self) -> str:
        return str(self.units or "")


class GateAddNorm(Composite):
    """Gates a branch, adds a residual connection, and normalises.

    y = layer_norm(GLU(dropout(x)) + residual)
    """

    name = "gate_add_norm"
    title = "Gate, add, norm"
    family = Family.DENSE

    dropout: float = setting(0.1, _DROPOUT, ge=0, lt=1)
    with_residual: bool = setting(True, "Add an input for the residual.")

    def input_ports(self) -> Ports:
        return (Port("input"), Port("residual", "residual")) if self.with_residual else (Port("input"),)

    def draw(self, sketch: Sketch, x: Given, residual: Given | None = None) -> PortRef:
        gated = sketch.add("glu", "glu", _dropped(sketch, x, self.dropout), units=(residual or x).width)
        return sketch.add("layer_norm", "norm", sketch.add("add", "sum", gated, residual) if residual else gated)


class GatedResidual(Composite):
    """A gated residual network (GRN): a small dense network that a gate can bypass.

    y = layer_norm(skip(a) + GLU(dropout(ELU(a W₁ + c W_c + b₁) W₂ + b₂))). skip is linear where the widths differ.
    """

    name = "gated_residual"
    title = "Gated residual"
    aliases = ("grn",)
    family = Family.DENSE

    units: int = setting(0, _UNITS, ge=0, le=1_000_000)
    hidden: int = setting(0, "Hidden size. 0 uses the output size.", ge=0, le=1_000_000)
    dropout: float = setting(0.1, _DROPOUT, ge=0, lt=1)
    with_context: bool = setting(False, _CONTEXT)

    def input_ports(self) -> Ports:
        return (Port("input"), Port("context", "context")) if self.with_context else (Port("input"),)

    def draw(self, sketch: Sketch, x: Given, *context: Given) -> PortRef:
        units = self.units or x.width
        inner = sketch.add(
            "dense", "first", x, *context, inputs=1 + len(context), units=self.hidden or units, activation="elu"
        )
        inner = sketch.add("dense", "second", inner, units=self.hidden or units)
        skip = x if units == x.width else sketch.add("dense", "skip", x, units=units)
        return sketch.add("gate_add_norm", "gate", inner, skip, dropout=self.dropout)

    def caption(self) -> str:
        return str(self.units or "")


class WeightedSum(NodeType):
    """Splits the last axis into one part per weight, and returns their weighted sum.

    y = Σ w_i x_i. …×(parts · features) and …×parts become …×features.
    """

    name = "weighted_sum"
    title = "Weighted sum"
    family = Family.TENSOR

    def input_ports(self) -> Ports:
        return Port("input"), Port("weights", "weights")

    def build(self, builder: Builder, x: Signal, weights: Signal) -> Signal:
        outer, parts = (BATCH, *x.shape[:-1]), weights.shape[-1]
        if weights.shape[:-1] != x.shape[:-1] or x.shape[-1] % parts:
            raise GradwireError(
                f"{x.type} cannot be split into one part per weight ({weights.type}). "
                "Make its last axis a multiple of the number of weights, and its other axes equal to theirs."
            )
        mixed = ops.MatMul()(
            ops.Reshape((*outer, 1, parts))(weights.value), ops.Reshape((*outer, parts, x.shape[-1] // parts))(x.value)
        )
        return x.becomes(ops.Reshape((*outer, x.shape[-1] // parts))(mixed))


def variables_of(wire: WireType) -> dict[str, int]:
    """Return each variable's number of features, by name. They are the data's columns, or else single features."""
    if wire.field is None or wire.field.pixels:
        return {str(place + 1): 1 for place in range(wire.shape[-1])}
    columns = {step.column: len(step.features) for step in wire.field.steps if step.features}
    return columns | dict.fromkeys(wire.field.derived, 1)


class VariableSelection(Composite):
    """Learns how much each input variable matters, for each sample and step.

    Each variable is embedded as e_i; w = softmax(gated_residual(all e, context)); y = Σ w_i gated_residual_i(e_i).
    Connected directly to the data, the variables are its columns. Otherwise each feature is one.
    """

    name = "variable_selection"
    title = "Variable selection"
    aliases = ("vsn",)
    family = Family.DENSE

    units: int = setting(16, "The size of each variable's embedding, and of the output.", ge=1, le=100_000)
    dropout: float = setting(0.1, _DROPOUT, ge=0, lt=1)
    with_context: bool = setting(False, _CONTEXT)

    def input_ports(self) -> Ports:
        return (Port("input"), Port("context", "context")) if self.with_context else (Port("input"),)

    def output_ports(self) -> Ports:
        return Port("output"), Port("weights", "weights")

    def draw(self, sketch: Sketch, x: Given, *context: Given) -> dict[str, PortRef]:
        widths = variables_of(x.type)
        if len(widths) > _MAX_VARIABLES:
            raise GradwireError(
                f"This node gets {len(widths):,} variables, but supports at most {_MAX_VARIABLES}. "
                "Put a Dense before it."
            )
        embedded, refined = [], []
        for number, (start, stop) in enumerate(pairwise(accumulate(widths.values(), initial=0)), start=1):
            variable = sketch.add("slice", f"variable_{number}", x, start=start, stop=stop)
            embedded.append(sketch.add("dense", f"embed_{number}", variable, units=self.units))
            refined.append(sketch.add("gated_residual", f"refine_{number}", embedded[-1], dropout=self.dropout))

        def joined(name: str, parts: list[PortRef]) -> PortRef:
            return sketch.add("concatenate", name, *parts, inputs=len(parts)) if parts[1:] else parts[0]

        chosen: dict[str, Any] = {"units": len(widths), "hidden": self.units, "dropout": self.dropout}
        scores = sketch.add(
            "gated_residual", "score", joined("embedded", embedded), *context, with_context=bool(context), **chosen
        )
        weights = sketch.add("softmax", "shares", scores)
        return {"output": sketch.add("weighted_sum", "sum", joined("refined", refined), weights), "weights": weights}

    def caption(self) -> str:
        return str(self.units)


_TFT_PLAN = """
past             select_past    encoder         .             read         gate_lstm  enrich
future           select_future  weights         decoder       selected
enriched_future  attention      gate_attention  refine        gate_output  project    output
.                .              map             gated_future
"""
_STATIC_TFT_PLAN = """
static select_static memory_context state_context
. . past select_past encoder . read gate_lstm
. future selection_context select_future weights decoder selected
enrichment_context enrich enriched_future attention gate_attention refine gate_output project output
. . . . map gated_future
"""


class TFT(Composite):
    """The Temporal Fusion Transformer of Lim et al., a forecaster with interpretable attention.

    Variable selection feeds an encoder and a decoder LSTM. Their gated result is enriched, attended to from the
    future steps, refined, and projected. Static variables give contexts for selection, enrichment and the first state.
    """

    name = "tft"
    title = "TFT"
    aliases = ("temporal fusion transformer", "forecast")
    family = Family.SEQUENCE

    hidden: int = setting(32, "Hidden size of all layers.", ge=1, le=100_000)
    heads: int = setting(4, "Number of attention heads.", ge=1)
    dropout: float = setting(0.1, _DROPOUT, ge=0, lt=1)
    units: Width = setting("target", "Number of outputs per future step.")
    with_static: bool = setting(False, "Add an input for static variables.")

    def input_ports(self) -> Ports:
        names = ("past", "future", "static") if self.with_static else ("past", "future")
        return tuple(Port(name, name) for name in names)

    def output_ports(self) -> Ports:
        return Port("output"), Port("map", "attention"), Port("weights", "past weights")

    def draw(self, sketch: Sketch, past: Given, future: Given, static: Given | None = None) -> dict[str, PortRef]:
        past.type.require_sequence()
        future.type.require_sequence()
        units, drop = self.hidden, {"dropout": self.dropout}
        sketch.plan = _STATIC_TFT_PLAN if static else _TFT_PLAN
        contexts: dict[str, list[PortRef]] = {name: [] for name in ("selection", "enrichment", "state", "memory")}
        if static:
            summary = sketch.add("variable_selection", "select_static", static, units=units, **drop)
            contexts = {name: [sketch.add("gated_residual", f"{name}_context", summary, **drop)] for name in contexts}
        chosen: dict[str, Any] = {"units": units, "with_context": bool(static), **drop}
        before, after = (
            sketch.add("variable_selection", f"select_{x.node}", x, *contexts["selection"], **chosen)
            for x in (past, future)
        )
        first = *contexts["state"], *contexts["memory"]
        encoded = sketch.add("lstm", "encoder", before, *first, units=units, state_in=bool(static), state_out=True)
        decoded = sketch.add("lstm", "decoder", after, encoded["state"], encoded["memory"], units=units, state_in=True)
        both = (
            sketch.add("concatenate", name, *pair, axis="steps")
            for name, pair in (("read", (encoded, decoded)), ("selected", (before, after)))
        )
        gated = sketch.add("gate_add_norm", "gate_lstm", *both, **drop)
        enriched = sketch.add(
            "gated_residual", "enrich", gated, *contexts["enrichment"], with_context=bool(static), **drop
        )
        queries = sketch.add("slice", "enriched_future", enriched, axis=0, start=past.type.shape[0])
        attended = sketch.add("interpretable_attention", "attention", queries, enriched, heads=self.heads, cross=True)
        x = sketch.add("gate_add_norm", "gate_attention", attended, queries, **drop)
        x = sketch.add("gated_residual", "refine", x, **drop)
        skip = sketch.add("slice", "gated_future", gated, axis=0, start=past.type.shape[0])
        x = sketch.add("gate_add_norm", "gate_output", x, skip, **drop)
        output = sketch.add("dense", "project", x, units=self.units)
        return {"output": output, "map": attended["map"], "weights": before["weights"]}

    def caption(self) -> str:
        return f"{self.hidden} · {self.heads} heads"


TYPES = (GLU, Highway, GatedResidual, GateAddNorm, VariableSelection, TFT, WeightedSum)
