"""Losses, and the mark for what a model predicts."""

from __future__ import annotations

from ...engine.errors import GradwireError
from ...engine.graph import Value, ops
from ..declaration import Builder, LossNode, OutputNode, Signal, setting


class WeightedLoss(LossNode):
    weight: float = setting(1.0, "The factor with which this loss enters the total.", gt=0)

    @property
    def share(self) -> float:
        return self.weight

    def caption(self) -> str:
        return "" if self.weight == 1 else f"weight {self.weight:g}"


def _mismatch(prediction: Signal, wanted: tuple[int, ...], needs: str) -> GradwireError:
    if len(prediction.shape) > len(wanted):
        remedy = "Put Flatten or global pooling before the last Dense."
    elif len(wanted) == 1 and len(prediction.shape) == 1:
        remedy = "End the network in a Dense whose units follow the target."
    else:
        remedy = "Give both the same shape, for example with Flatten."
    return GradwireError(f"{needs}, but the prediction has the shape {prediction.type}. {remedy}")


class CrossEntropy(WeightedLoss):
    """The loss for choosing one of several classes. It takes raw scores, and applies softmax itself.

    loss = −log softmax(prediction)[target], averaged over the batch
    """

    name = "cross_entropy"
    title = "Cross-entropy"
    aliases = ("log loss", "classification")

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        classes = len(target.type.class_names)
        if not classes:
            raise GradwireError(
                "Cross-entropy needs classes as its target, but gets numbers. "
                "Wire the data's target port to it and set the "
                "table's task to classify, or use Squared error."
            )
        if prediction.shape != (classes,):
            raise _mismatch(prediction, (classes,), f"Cross-entropy needs one score for each of the {classes} classes")
        if prediction.probabilities:
            builder.warnings.append(
                "Cross-entropy applies softmax itself, and a second one slows learning. Remove the Softmax before it."
            )
        # The loss finds the probabilities too, but predicting must not need a target.
        return ops.SoftmaxLoss()(prediction.value, target.value), ops.Softmax()(prediction.value)


class SquaredError(WeightedLoss):
    """The loss for predicting numbers.

    loss = (prediction − target)², averaged over all values. A table's target is standardised for it; metrics and
    predictions are in the target's own units.
    """

    name = "squared_error"
    title = "Squared error"
    aliases = ("mse", "l2", "regression")

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        if target.type.class_names:
            raise GradwireError(
                f"Squared error needs numbers as its target, but gets {target.type}. "
                "Use Cross-entropy, or set the table's task to regress."
            )
        if prediction.shape != target.shape:
            raise _mismatch(prediction, target.shape, f"Squared error needs the target's shape, {target.type}")
        return ops.Power(2)(ops.Subtract()(prediction.value, target.value)), prediction.value


class Output(OutputNode):
    """Marks what the model predicts. Without one, that is what the first loss compares.

    If a loss compares the same wire, the prediction is class probabilities, or numbers in the target's units, and
    that loss gives the headline metrics. Any other wire comes out as it is.
    """

    name = "output"
    title = "Output"


TYPES = (CrossEntropy, SquaredError, Output)
