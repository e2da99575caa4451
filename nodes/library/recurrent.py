"""Layers that read a sequence step by step, carrying a state."""

from __future__ import annotations

from typing import ClassVar, Literal, cast

from ...engine.graph import BATCH, Value, ops
from ..declaration import FLAT, Builder, Family, Layer, Port, Ports, ShapeConflict, Signal, WrongShape, setting


class Recurrent(Layer):
    """The base of recurrent layers. `carries` names the parts of their state."""

    family = Family.SEQUENCE
    carries: ClassVar[tuple[str, ...]] = ("state",)

    units: int = setting(64, "Hidden size, per direction.", ge=1, le=100_000)
    direction: Literal["forward", "backward", "both"] = setting(
        "forward", "The reading direction. both is bidirectional. Padding is skipped."
    )
    returns: Literal["all", "last"] = setting("all", "Output the hidden state of every step, or only the last.")
    state_in: bool = setting(False, "Add an input for the initial state, which is otherwise 0.")
    state_out: bool = setting(False, "Add an output for the final state.")

    @property
    def cell(self) -> ops.Cell:
        """The engine's name for the cell, which for most layers is that of their type."""
        return cast(ops.Cell, self.name)

    def input_ports(self) -> Ports:
        return Port("input"), *(Port(name, name) for name in self.carries if self.state_in)

    def output_ports(self) -> Ports:
        return Port("output"), *(Port(name, name) for name in self.carries if self.state_out)

    def _scan(self, builder: Builder, x: Signal, first: list[Value], backwards: bool) -> Value:
        units, width = self.units, self.units * ops.GATES[self.cell]
        end = "_backward" if backwards else ""
        projected = ops.Project()(x.value, builder.weights(f"weight{end}", (x.shape[1], width)))
        projected = ops.Add()(projected, builder.vector(f"bias{end}", width, builder.bias_start))
        zero = builder.graph.leaf(ops.Constant(0.0))
        if first:
            start = ops.Concatenate(1)(*first)
        else:
            start = ops.Spread((0, 1), False, shape=(BATCH, units * len(self.carries)))(zero)
        inner = builder.vector(f"inner_bias{end}", units) if self.cell == "gru" else builder.constants([0] * units)
        matrix = builder.weights(f"state_weight{end}", (units, width), 0.5)
        return ops.Recur(self.cell, backwards)(projected, matrix, start, inner, *filter(None, [x.lengths]))

    def build(self, builder: Builder, x: Signal, *starts: Signal) -> dict[str, Signal]:
        x.require_sequence()
        ways, units = {"forward": [False], "backward": [True], "both": [False, True]}[self.direction], self.units
        if odd := [start for start in starts if start.shape != (units * len(ways),)]:
            raise ShapeConflict(
                f"The initial state must have {units * len(ways)} features, but has the shape {odd[0].type}. "
                "Put a Dense before it.",
                WrongShape(odd[0].type, (units * len(ways),)),
            )

        def part(value: Value, place: int) -> Value:
            return ops.Slice(len(value.shape) - 1, place * units, (place + 1) * units)(value)

        steps, ends = [], []
        for place, backwards in enumerate(ways):
            states = self._scan(builder, x, [part(start.value, place) for start in starts], backwards)
            last = 0 if backwards else x.shape[0] - 1
            steps.append(part(states, 0))
            ends.append(ops.Reshape((BATCH, states.shape[2]))(ops.Slice(1, last, last + 1)(states)))
        final = {
            name: Signal(ops.Concatenate(1)(*(part(end, place) for end in ends)), FLAT)
            for place, name in enumerate(self.carries)
        }
        every = x.becomes(ops.Concatenate(2)(*steps) if len(steps) > 1 else steps[0])
        return {"output": every if self.returns == "all" else final["state"], **final}

    def caption(self) -> str:
        parts = [str(self.units)]
        if self.direction != "forward":
            parts.append(self.direction)
        if self.returns == "last":
            parts.append("last")
        return " · ".join(parts)


class RNN(Recurrent):
    """A simple (Elman) recurrent layer.

    h′ = activation(x W + h U + b). steps×features becomes steps×units, or units.
    """

    name = "rnn"
    title = "RNN"
    aliases = ("SimpleRNN", "elman", "RNNCell")

    activation: Literal["tanh", "relu"] = setting("tanh", "The activation function.")

    @property
    def cell(self) -> ops.Cell:
        return self.activation


class GRU(Recurrent):
    """A gated recurrent unit: its gates decide what to keep.

    r, z = σ(x W + h U + b); n = tanh(x W_n + b_n + r · (h U_n + c)); h′ = (1 − z) · n + z · h, as in PyTorch.
    """

    name = "gru"
    title = "GRU"
    aliases = ("GRU", "GRUCell")


class LSTM(Recurrent):
    """Long short-term memory: a recurrent layer with a cell state, for long sequences.

    i, f, g, o = x W + h U + b; c′ = σ(f) · c + σ(i) · tanh(g); h′ = σ(o) · tanh(c′). The port state is h, and memory is
    c.
    """

    name = "lstm"
    title = "LSTM"
    aliases = ("LSTM", "LSTMCell", "Bidirectional")
    carries = ("state", "memory")


class MinimalGatedUnit(Recurrent):
    """A recurrent layer with a single gate.

    g = σ(x W_g + h U_g + b_g); h′ = (1 − g) · h + g · tanh(x W + (g · h) U + b)
    """

    name = "mgu"
    title = "Minimal gated unit"


TYPES = (RNN, GRU, LSTM, MinimalGatedUnit)
