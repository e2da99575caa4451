"""Losses, and the mark for what a model predicts."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from ...engine.errors import GradwireError
from ...engine.graph import Value, ops
from ..data.sources.described import Layout, NumberType
from ..declaration import (
    Builder,
    LossNode,
    Names,
    Numbers,
    OutputNode,
    Port,
    Ports,
    Quantiles,
    ShapeConflict,
    Signal,
    WireType,
    WrongShape,
    setting,
)
from ..numerals import number_text
from ..runtime.labels import label_indices
from ..runtime.schema import Field
from ..runtime.tasks.classes import Classification, chooses_threshold
from ..runtime.tasks.labels import MultiLabel
from ..runtime.tasks.masks import Segmentation
from ..runtime.tasks.quantiles import QuantileRegression


class WeightedLoss(LossNode):
    """The base of losses that have a weight in the total."""

    main_setting = ""

    weight: float = setting(1.0, "The weight of this loss in the total loss.", gt=0)

    @property
    def share(self) -> float:
        return self.weight

    def caption(self) -> str:
        return "" if self.weight == 1 else f"weight {number_text(self.weight)}"


def require_shape(prediction: Signal, wanted: tuple[int, ...], needs: str) -> None:
    """Raise a ShapeConflict with a remedy unless the prediction has the shape `wanted`. `needs` begins the message."""
    if prediction.shape == wanted:
        return
    if len(prediction.shape) > len(wanted):
        remedy = "Put Flatten or global pooling before the last Dense."
    elif prediction.shape[:-1] == wanted[:-1]:
        remedy = "End the network in a Dense whose units follow the target."
    elif len(wanted) == 2:
        remedy = "Use Dense to steps, with the series' future as its steps."
    elif len(wanted) == 3 and len(prediction.shape) == 3:
        remedy = "Undo each pooling with an Upsample, and use image sizes that the pooling divides evenly."
    else:
        remedy = "Give both the same shape, for example with Flatten."
    raise ShapeConflict(
        f"{needs}, but the prediction has the shape {prediction.type}. {remedy}", WrongShape(prediction.type, wanted)
    )


def require_numbers(title: str, target: Signal) -> None:
    """Raise GradwireError if the target of the loss with this title holds classes."""
    if target.type.class_names:
        raise GradwireError(
            f"{title} needs numbers as its target, but gets {target.type}. "
            "Use Cross-entropy, or set the table's task to regress."
        )


def one_hot(builder: Builder, labels: Value, classes: int) -> Value:
    """Return class indices as one-hot vectors along a new last axis."""
    places = ops.Lookup()(builder.constants([[place] for place in range(classes)]), labels)
    gaps = ops.Power(2)(ops.Subtract()(places, builder.constants(range(classes))))
    return ops.Exceeds()(builder.graph.leaf(ops.Constant(0.5)), gaps)


def _min_confidence_setting() -> Any:
    return setting(
        0.0,
        "Rows whose predicted answer has a lower probability are marked as unsure and left unanswered. 0 answers all.",
        ge=0,
        le=1,
        title="Minimum confidence",
    )


def _unsure_caption(min_confidence: float) -> str:
    return f"unsure below {min_confidence:g}" if min_confidence else ""


class ClassLoss(WeightedLoss):
    """The base of losses on logits, one for each class."""

    class_weights: Literal["none", "balanced"] = setting(
        "none", "balanced weights each class inversely to its frequency."
    )
    class_factors: Numbers = setting((), "An extra weight for each class, in class order.")
    positive: str = setting("", "The positive class, if there are two. By default, the rarer.", title="Positive class")
    threshold: float = setting(
        0.5, "Decision threshold on the positive class's probability, for two classes.", gt=0, le=1
    )
    threshold_for: Literal["fixed", "f1", "balanced_accuracy"] = setting(
        "fixed", "Tune a saved model's threshold for this metric on the validation set."
    )
    min_confidence: float = _min_confidence_setting()

    @classmethod
    def implied_by(cls, changes: Mapping[str, Any], present: Mapping[str, Any]) -> dict[str, object]:
        """A threshold that the user sets replaces one that would be chosen."""
        is_chosen = chooses_threshold(present)
        return {"threshold_for": "fixed"} if is_chosen and isinstance(changes.get("threshold"), int | float) else {}

    def input_ports(self) -> Ports:
        return Port("prediction", "prediction"), Port("target", "target", takes_classes=True, takes_tokens=True)

    def task(self, name: str, target: Field) -> Classification | None:
        if (labels := target.labels) is None:
            return None
        shares, positive = labels.shares, 1
        if len(shares) == 2 and self.positive:
            found = max(label_indices([self.positive], known)[0] for known in (labels.classes, labels.names))
            if (positive := int(found)) < 0:
                raise GradwireError(f'There is no class "{self.positive}". Choose {" or ".join(labels.names)}.')
        elif len(shares) == 2:
            positive = int(shares[1] <= shares[0])
        weights = tuple(1 / (len(shares) * share) for share in shares if self.class_weights == "balanced")
        if self.class_factors:
            if len(self.class_factors) != len(shares):
                raise GradwireError(f"Class factors needs a number for each of: {', '.join(labels.names)[:200]}.")
            weights = tuple(map(operator.mul, weights or [1.0] * len(shares), self.class_factors))
        threshold = self.threshold if len(shares) == 2 else 0.5
        kind = Segmentation if Segmentation.suits(target) else Classification
        task = kind(name, self.weight, shares=shares, class_weights=weights, positive=positive, threshold=threshold)
        return replace(task, min_confidence=self.min_confidence) if task.has_confidence else task

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        classes = target.type.classes
        if target.field and target.field.label_shares:
            raise GradwireError(
                f"A row may have several of these labels, but {self.title} predicts only one. Use Binary cross-entropy."
            )
        if not classes:
            raise GradwireError(
                f"{self.title} needs classes as its target, but gets numbers. "
                "Connect the data's target port to it and set the table's task to classify, or use Squared error."
            )
        places = "steps" if target.lengths else "pixels"
        each = f" at each of {'×'.join(map(str, target.shape))} {places}" if target.shape else ""
        require_shape(
            prediction,
            (*target.shape, classes),
            f"{self.title} needs one score for each of the {classes} classes{each}",
        )
        if prediction.probabilities:
            builder.warnings.append(
                f"{self.title} applies softmax itself, and a second one slows learning. Remove the Softmax before it."
            )
        if classes > 2 and (self.threshold != 0.5 or self.threshold_for != "fixed"):
            builder.warnings.append(f"The threshold has no effect: it needs two classes, and there are {classes}.")
        losses = self.of_scores(builder, prediction.value, target.value)
        task = self.task("", target.field) if target.field else None
        if self.min_confidence and not (task and task.has_confidence):
            builder.warnings.append("A minimum confidence needs one class for each row, and has no effect here.")
        if task and task.class_weights and losses.shape == target.value.shape:
            table = ops.Reshape((classes, 1))(builder.graph.leaf(ops.Constants(task.class_weights)))
            losses = ops.Multiply()(losses, ops.Reshape(losses.shape)(ops.Lookup()(table, target.value)))
        # The loss finds the probabilities too, but predicting must not need a target.
        return losses, ops.Softmax()(prediction.value)

    def caption(self) -> str:
        parts = (
            super().caption(),
            f"≥ {self.threshold:.2g}" if self.threshold != 0.5 else "",
            "balanced" if self.class_weights != "none" else "",
            _unsure_caption(self.min_confidence),
        )
        return ", ".join(filter(None, parts))

    def of_scores(self, builder: Builder, scores: Value, labels: Value) -> Value:
        """Return the loss of each sample, pixel or step, given the logits and the class indices."""
        raise NotImplementedError


class CrossEntropy(ClassLoss):
    """The standard loss for classification. It takes logits, and applies softmax itself.

    loss = −log softmax(prediction)[target], averaged over the batch, and over the pixels of a mask or the tokens of a
    text
    """

    name = "cross_entropy"
    title = "Cross-entropy"
    aliases = (
        "log loss",
        "classification",
        "CrossEntropyLoss",
        "SparseCategoricalCrossentropy",
        "CategoricalCrossentropy",
        "NLLLoss",
    )

    smoothing: float = setting(0.0, "Label smoothing: the probability spread evenly over all classes.", ge=0, lt=1)

    @property
    def is_plain(self) -> bool:
        return not self.smoothing

    def of_scores(self, builder: Builder, scores: Value, labels: Value) -> Value:
        losses, last = ops.SoftmaxLoss()(scores, labels), (len(labels.shape),)
        if not self.smoothing:
            return losses
        right = ops.Reduce(last)(ops.Multiply()(scores, one_hot(builder, labels, scores.shape[-1])))
        return ops.Add()(losses, ops.Affine(self.smoothing)(ops.Subtract()(right, ops.Reduce(last, mean=True)(scores))))


class BinaryCrossEntropy(WeightedLoss):
    """The loss for multi-label classification. It takes logits, and applies the sigmoid itself.

    loss = −target · log σ(prediction) − (1 − target) · log(1 − σ(prediction)), averaged over all values
    """

    name = "binary_cross_entropy"
    title = "Binary cross-entropy"
    aliases = ("bce", "multi-label", "BCEWithLogitsLoss", "BCELoss", "BinaryCrossentropy")

    threshold: float = setting(0.5, "Decision threshold on each label's probability.", gt=0, le=1)
    min_confidence: float = _min_confidence_setting()

    @property
    def is_plain(self) -> bool:
        return True

    def caption(self) -> str:
        return ", ".join(filter(None, (super().caption(), _unsure_caption(self.min_confidence))))

    def task(self, name: str, target: Field) -> MultiLabel | None:
        if not MultiLabel.suits(target):
            return None
        task = MultiLabel(name, self.weight, shares=target.label_shares, threshold=self.threshold)
        return replace(task, min_confidence=self.min_confidence)

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        if target.field and target.field.role == "target" and not target.field.label_shares:
            raise GradwireError(
                "Binary cross-entropy needs a target of 0s and 1s. Set the table's task to multilabel, or use "
                + ("Cross-entropy." if target.field.labels else "Squared error.")
            )
        require_shape(prediction, target.shape, f"Binary cross-entropy needs the target's shape, {target.type}")
        scores = prediction.value
        losses = ops.Subtract()(ops.Curve("softplus")(scores), ops.Multiply()(scores, target.value))
        return losses, ops.Curve("sigmoid")(scores)


class NumberLoss(WeightedLoss):
    """The base of regression losses, which are a function of the error."""

    def of_errors(self, errors: Value) -> Value:
        """Return the loss of each value, given prediction − target."""
        raise NotImplementedError

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        require_numbers(self.title, target)
        require_shape(prediction, target.shape, f"{self.title} needs the target's shape, {target.type}")
        return self.of_errors(ops.Subtract()(prediction.value, target.value)), prediction.value


class SquaredError(NumberLoss):
    """Mean squared error, the standard loss for regression.

    loss = (prediction − target)², averaged over all values. A table's target is standardised for it; metrics and
    predictions are in the target's own units.
    """

    name = "squared_error"
    title = "Squared error"
    aliases = ("mse", "l2", "regression", "MSELoss", "MeanSquaredError")

    @property
    def is_plain(self) -> bool:
        return True

    def of_errors(self, errors: Value) -> Value:
        return ops.Power(2)(errors)


class AbsoluteError(NumberLoss):
    """Mean absolute error: a regression loss that resists outliers and fits the median.

    loss = |prediction − target|, averaged over all values
    """

    name = "absolute_error"
    title = "Absolute error"
    aliases = ("mae", "l1", "L1Loss", "MeanAbsoluteError")

    def of_errors(self, errors: Value) -> Value:
        return ops.Curve("abs")(errors)


class HuberLoss(NumberLoss):
    """Squared error for small errors, and absolute error for large ones.

    loss = e² / 2 up to |e| = delta, and delta · (|e| − delta / 2) beyond
    """

    name = "huber_loss"
    title = "Huber loss"
    aliases = ("smooth l1", "HuberLoss", "SmoothL1Loss", "Huber")
    main_setting = "delta"

    delta: float = setting(
        1.0, "The error at which the loss becomes linear, in standard deviations of the target.", gt=0
    )

    def of_errors(self, errors: Value) -> Value:
        near = ops.Clamp(-self.delta, self.delta)(errors)
        return ops.Multiply()(near, ops.Subtract()(errors, ops.Affine(0.5)(near)))


class QuantileLoss(WeightedLoss):
    """The pinball loss, for predicting quantiles of the target and so prediction intervals.

    loss = max(q · e, (q − 1) · e) with e = target − prediction, summed over the quantiles q and averaged over the
    rest. The prediction's last axis holds all quantiles of the first target, then those of the next.
    """

    name = "quantile_loss"
    title = "Quantile loss"
    aliases = ("pinball", "forecast")
    main_setting = "quantiles"

    quantiles: Quantiles = setting(
        (0.1, 0.5, 0.9), "The quantiles to predict. The nearest to 0.5 is the point prediction."
    )

    @property
    def is_plain(self) -> bool:
        return True

    def width_for(self, target: WireType) -> int:
        return super().width_for(target) * len(self.quantiles)

    def task(self, name: str, target: Field) -> QuantileRegression | None:
        return QuantileRegression.of(name, self.weight, target, quantiles=self.quantiles) if target.number else None

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        require_numbers(self.title, target)
        wanted, shape = (*target.shape[:-1], self.width_for(target.type)), target.value.shape
        require_shape(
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
    """Marks the model's output. Without this node, it is the first loss's prediction.

    If the same wire feeds a loss, the output is class probabilities or numbers in the target's units, and that loss
    gives the main metrics. Any other wire is output unchanged.
    """

    name = "output"
    title = "Output"

    called: str = setting("", "The output's name in the imported network, kept on ONNX export.", "As imported")
    shape: str = setting("", "Its original shape, with N for the batch.", "As imported")
    layout: Layout = setting("channels_last", "Its original channel layout.", "As imported")
    type: NumberType = setting("float32", "Its original data type.", "As imported")
    classes: Names = setting((), "A classifier's class names, in the order of its scores.", "As imported")

    def caption(self) -> str:
        return self.called


TYPES = (CrossEntropy, BinaryCrossEntropy, SquaredError, AbsoluteError, HuberLoss, QuantileLoss, Output)
