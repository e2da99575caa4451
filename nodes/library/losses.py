"""Losses, and the mark for what a model predicts."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from ...engine.errors import GradwireError
from ...engine.graph import Value, ops
from ...engine.training import Head
from ..data import Field
from ..data.steps import indices
from ..declaration import Builder, LossNode, OutputNode, Quantiles, Signal, WireType, setting


class WeightedLoss(LossNode):
    weight: float = setting(1.0, "The factor with which this loss enters the total.", gt=0)

    @property
    def share(self) -> float:
        return self.weight

    def caption(self) -> str:
        return "" if self.weight == 1 else f"weight {self.weight:g}"


def _require_shape(prediction: Signal, wanted: tuple[int, ...], needs: str) -> None:
    if prediction.shape == wanted:
        return
    if len(prediction.shape) > len(wanted):
        remedy = "Put Flatten or global pooling before the last Dense."
    elif prediction.shape[:-1] == wanted[:-1]:
        remedy = "End the network in a Dense whose units follow the target."
    elif len(wanted) == 2:
        remedy = "Use Dense to steps, with the series' future as its steps."
    elif len(wanted) == 3 and len(prediction.shape) == 3:
        remedy = "Undo each pooling with an Upsample, on images whose sides it divides."
    else:
        remedy = "Give both the same shape, for example with Flatten."
    raise GradwireError(f"{needs}, but the prediction has the shape {prediction.type}. {remedy}")


def _require_numbers(title: str, target: Signal) -> None:
    if target.type.class_names:
        raise GradwireError(
            f"{title} needs numbers as its target, but gets {target.type}. "
            "Use Cross-entropy, or set the table's task to regress."
        )


class CrossEntropy(WeightedLoss):
    """The loss for choosing one of several classes. It takes raw scores, and applies softmax itself.

    loss = −log softmax(prediction)[target], averaged over the batch, and over the pixels of a mask
    """

    name = "cross_entropy"
    title = "Cross-entropy"
    aliases = ("log loss", "classification")

    class_weights: Literal["none", "balanced"] = setting(
        "none", "With balanced, each class counts as much in the loss as any other, however few its rows."
    )
    positive: str = setting("", "Of two classes, the one to find. By default, the rarer.", title="Positive class")
    threshold: float = setting(0.5, "Of two classes, the probability from which the positive is predicted.", gt=0, le=1)
    threshold_for: Literal["fixed", "f1", "balanced_accuracy"] = setting(
        "fixed", "Unless fixed, a saved model gets the threshold at which this is best on the validation rows."
    )

    def head(self, name: str, target: Field | None) -> Head:
        if not (target and (labels := target.labels)):
            return super().head(name, None)
        shares, positive = labels.shares, 1
        if len(shares) == 2 and self.positive:
            found = max(indices([self.positive], known)[0] for known in (labels.classes, labels.names))
            if (positive := int(found)) < 0:
                raise GradwireError(f'There is no class "{self.positive}". Choose {" or ".join(labels.names)}.')
        elif len(shares) == 2:
            positive = int(shares[1] <= shares[0])
        weights = tuple(1 / (len(shares) * share) for share in shares if self.class_weights == "balanced")
        threshold = self.threshold if len(shares) == 2 else 0.5
        return Head(
            name,
            self.weight,
            shares,
            pixels=bool(target.shape),
            class_weights=weights,
            positive=positive,
            threshold=threshold,
        )

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        classes = len(target.type.class_names)
        if target.field and target.field.label_shares:
            raise GradwireError(
                "A row may have several of these labels, and Cross-entropy picks one. Use Binary cross-entropy."
            )
        if not classes:
            raise GradwireError(
                "Cross-entropy needs classes as its target, but gets numbers. "
                "Wire the data's target port to it and set the table's task to classify, or use Squared error."
            )
        each = f" at each of {'×'.join(map(str, target.shape))} pixels" if target.shape else ""
        _require_shape(
            prediction,
            (*target.shape, classes),
            f"Cross-entropy needs one score for each of the {classes} classes{each}",
        )
        if prediction.probabilities:
            builder.warnings.append(
                "Cross-entropy applies softmax itself, and a second one slows learning. Remove the Softmax before it."
            )
        if classes > 2 and (self.threshold != 0.5 or self.threshold_for != "fixed"):
            builder.warnings.append(f"A threshold is for two classes, and has no effect on {classes}.")
        losses, head = ops.SoftmaxLoss()(prediction.value, target.value), self.head("", target.field)
        if head.class_weights:
            table = ops.Reshape((classes, 1))(builder.graph.leaf(ops.Constants(head.class_weights)))
            losses = ops.Multiply()(losses, ops.Reshape(losses.shape)(ops.Lookup()(table, target.value)))
        # The loss finds the probabilities too, but predicting must not need a target.
        return losses, ops.Softmax()(prediction.value)

    def caption(self) -> str:
        parts = (
            super().caption(),
            f"≥ {self.threshold:.2g}" * (self.threshold != 0.5),
            "balanced" * (self.class_weights != "none"),
        )
        return ", ".join(filter(None, parts))


class BinaryCrossEntropy(WeightedLoss):
    """The loss for labels of which a row may have any number. It takes raw scores, and applies the sigmoid itself.

    loss = −target · log σ(prediction) − (1 − target) · log(1 − σ(prediction)), averaged over all values
    """

    name = "binary_cross_entropy"
    title = "Binary cross-entropy"
    aliases = ("bce", "multi-label")

    threshold: float = setting(0.5, "The probability from which a label is predicted.", gt=0, le=1)

    def head(self, name: str, target: Field | None) -> Head:
        return Head(name, self.weight, target.label_shares if target else (), several=True, threshold=self.threshold)

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        if target.field and not target.field.label_shares:
            raise GradwireError(
                "Binary cross-entropy needs a target of 0s and 1s. Set the table's task to multilabel, or use "
                + ("Cross-entropy." if target.field.labels else "Squared error.")
            )
        _require_shape(prediction, target.shape, f"Binary cross-entropy needs the target's shape, {target.type}")
        scores = prediction.value
        return ops.Subtract()(ops.Curve("softplus")(scores), ops.Multiply()(scores, target.value)), ops.Curve(
            "sigmoid"
        )(scores)


class SquaredError(WeightedLoss):
    """The loss for predicting numbers.

    loss = (prediction − target)², averaged over all values. A table's target is standardised for it; metrics and
    predictions are in the target's own units.
    """

    name = "squared_error"
    title = "Squared error"
    aliases = ("mse", "l2", "regression")

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        _require_numbers(self.title, target)
        _require_shape(prediction, target.shape, f"Squared error needs the target's shape, {target.type}")
        return ops.Power(2)(ops.Subtract()(prediction.value, target.value)), prediction.value


class QuantileLoss(WeightedLoss):
    """The loss for predicting a range: values that the target stays below with given probabilities.

    loss = max(q · e, (q − 1) · e) with e = target − prediction, summed over the quantiles q and averaged over the
    rest. The prediction's last axis holds all quantiles of the first target, then those of the next.
    """

    name = "quantile_loss"
    title = "Quantile loss"
    aliases = ("pinball", "forecast")

    quantiles: Quantiles = setting((0.1, 0.5, 0.9), "The one nearest to 0.5 serves as the prediction.")

    def width_for(self, target: WireType) -> int:
        return super().width_for(target) * len(self.quantiles)

    def head(self, name: str, target: Field | None) -> Head:
        return replace(super().head(name, target), quantiles=self.quantiles)

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        _require_numbers(self.title, target)
        wanted, shape = (*target.shape[:-1], self.width_for(target.type)), target.value.shape
        _require_shape(
            prediction,
            wanted,
            f"Quantile loss needs {len(self.quantiles)} values for each of the target's {target.type}",
        )
        apart = ops.Reshape((*shape, len(self.quantiles)))(prediction.value)
        errors = ops.Subtract()(ops.Reshape((*shape, 1))(target.value), apart)
        # max(q e, (q − 1) e) = (q − 1) e + max(e, 0)
        slopes = builder.graph.leaf(ops.Constants(tuple(quantile - 1 for quantile in self.quantiles)))
        losses = ops.Add()(ops.Multiply()(errors, slopes), ops.Rectify()(errors))
        return ops.Reduce((len(shape),))(losses), prediction.value

    def caption(self) -> str:
        return " ".join(f"p{100 * quantile:g}" for quantile in self.quantiles)


class Output(OutputNode):
    """Marks what the model predicts. Without one, that is what the first loss compares.

    If a loss compares the same wire, the prediction is class probabilities, or numbers in the target's units, and
    that loss gives the headline metrics. Any other wire comes out as it is.
    """

    name = "output"
    title = "Output"


TYPES = (CrossEntropy, BinaryCrossEntropy, SquaredError, QuantileLoss, Output)
