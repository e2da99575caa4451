"""Normalisation. Batch norm is an op in training only; in inference it is plain arithmetic."""

from __future__ import annotations

from dataclasses import dataclass

from ..tensors import Call, Op, TensorType, Value


@dataclass(frozen=True)
class BatchNorm(Op):
    """Normalise each channel over all other axes.

    Takes (x, gain, bias, running mean, running variance). Gives the result, the batch's mean and inverse
    deviation, and the new running mean and variance. A single value a channel has no variance, and leaves the
    running figures as they are.
    """

    epsilon: float
    momentum: float

    def infer(self, x: TensorType, gain: TensorType, *others: TensorType) -> tuple[TensorType, ...]:
        return x, gain, gain, gain, gain

    def flops(self, call: Call) -> int:
        return 6 * call.output.type.size()

    def gradient(self, call: Call, upstream: Value) -> list[Value | None]:
        x, gain = call.inputs[:2]
        return [*BatchNormGradient().outputs(upstream, x, gain, *call.outputs[1:3]), None, None]


@dataclass(frozen=True)
class BatchNormGradient(Op):
    """Takes (upstream, x, gain, mean, inverse deviation). Gives the gradients of x, gain and bias."""

    def infer(
        self, upstream: TensorType, x: TensorType, gain: TensorType, *others: TensorType
    ) -> tuple[TensorType, ...]:
        return x, gain, gain


@dataclass(frozen=True)
class Standardize(Op):
    """Divide by the root mean square over some axes, having first taken off their mean if `centred`.

    Also gives the inverse of that root, with those axes kept as 1.
    """

    axes: tuple[int, ...]
    epsilon: float
    centred: bool = True

    def infer(self, x: TensorType) -> tuple[TensorType, TensorType]:
        return x, TensorType(tuple(1 if axis in self.axes else size for axis, size in enumerate(x.shape)))

    def flops(self, call: Call) -> int:
        return 4 * call.output.type.size()

    def gradient(self, call: Call, upstream: Value) -> list[Value]:
        return [StandardizeGradient(self.axes, self.centred)(upstream, *call.outputs)]


@dataclass(frozen=True)
class StandardizeGradient(Op):
    """The gradient of `Standardize`. Takes (upstream, result, inverse root)."""

    axes: tuple[int, ...]
    centred: bool

    def infer(self, upstream: TensorType, *others: TensorType) -> TensorType:
        return upstream
