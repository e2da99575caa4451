"""Optimiser steps. They change flat buffers in place, and read their rates from an input."""

from __future__ import annotations

from dataclasses import dataclass

from ..tensors import Op, TensorType


@dataclass(frozen=True)
class Update(Op):
    """The base of optimiser steps, which have no output."""

    writes_state = True

    def infer(self, *inputs: TensorType) -> tuple[()]:
        return ()


@dataclass(frozen=True)
class MomentumUpdate(Update):
    """SGD with momentum. Takes (weights, gradient, velocity, rates). The rates are (learning rate, momentum, decay)."""


@dataclass(frozen=True)
class AdamUpdate(Update):
    """Adam and AdamW. Takes (weights, gradient, mean, square, rates).

    The rates are (step size, 1 − β₁, 1 − β₂, ε, decay, shrink). Step size and ε include the bias corrections. Decay is
    added to the gradient, as in Adam; shrink is the fraction taken off the weights directly, as in AdamW.
    """


@dataclass(frozen=True)
class NesterovUpdate(Update):
    """SGD with Nesterov momentum. Takes what `MomentumUpdate` takes."""


@dataclass(frozen=True)
class RootUpdate(Update):
    """Adagrad and RMSProp. Takes (weights, gradient, square, rates).

    The rates are (learning rate, the weight of the old squares, that of the new square, ε, decay).
    """


@dataclass(frozen=True)
class AdadeltaUpdate(Update):
    """Adadelta. Takes (weights, gradient, square, change, rates), with the rates of `RootUpdate`."""


@dataclass(frozen=True)
class LimitNorm(Update):
    """A max-norm constraint. Takes weights, and scales each output unit's down to an L2 norm of at most `most`."""

    most: float
