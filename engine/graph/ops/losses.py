"""Losses that need an op of their own to be stable."""

from __future__ import annotations

from dataclasses import dataclass

from ..tensors import Call, Op, ShapeError, TensorType, Value, shape_text
from .arithmetic import Elementwise


@dataclass(frozen=True)
class SoftmaxLoss(Op):
    """Softmax cross-entropy. Takes (logits, class indices). Gives each sample's loss, and the probabilities."""

    def infer(self, scores: TensorType, labels: TensorType) -> tuple[TensorType, TensorType]:
        if labels != TensorType(scores.shape[:-1], "int"):
            raise ShapeError(f"Scores of {shape_text(scores.shape)} need one class index for each row of scores.")
        return TensorType(labels.shape), scores

    def flops(self, call: Call) -> int:
        return 4 * call.inputs[0].type.size()

    def gradient(self, call: Call, upstream: Value) -> list[Value | None]:
        return [SoftmaxLossGradient()(call.outputs[1], call.inputs[1], upstream), None]


@dataclass(frozen=True)
class SoftmaxLossGradient(Elementwise):
    """The gradient of `SoftmaxLoss`. Takes (probabilities, class indices, upstream)."""
