"""Optimiser steps. They change flat buffers in place, and read their rates from an input."""

from __future__ import annotations

from dataclasses import dataclass

from ..tensors import Op, TensorType


@dataclass(frozen=True)
class Update(Op):
    writes_state = True

    def infer(self, *inputs: TensorType) -> tuple[()]:
        return ()


@dataclass(frozen=True)
class MomentumUpdate(Update):
    """(weights, gradient, velocity, rates), the rates being (learning rate, momentum, decay)."""


@dataclass(frozen=True)
class AdamUpdate(Update):
    """(weights, gradient, mean, square, rates).

    The rates are (step size, 1 − β₁, 1 − β₂, ε, decay, shrink). Step size and ε include the bias corrections.
    Decay joins the gradient, as in Adam; shrink is the share taken off the weights directly, as in AdamW.
    """


@dataclass(frozen=True)
class NesterovUpdate(Update):
    """As MomentumUpdate, but the step looks one momentum ahead."""


@dataclass(frozen=True)
class RootUpdate(Update):
    """(weights, gradient, square, rates), for Adagrad and RMSProp.

    The rates are (learning rate, the share of the squares that is kept, that of the new square, ε, decay).
    """


@dataclass(frozen=True)
class AdadeltaUpdate(Update):
    """(weights, gradient, square, change, rates), with RootUpdate's rates."""


@dataclass(frozen=True)
class LimitNorm(Update):
    """(weights). Shrinks each output's weights to a length of at most `most`."""

    most: float
