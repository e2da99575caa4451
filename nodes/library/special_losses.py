"""Losses for special needs: hard examples, margins, overlap, distributions, and anything a graph computes."""

from __future__ import annotations

from ...engine.errors import GradwireError
from ...engine.graph import Value, ops
from ...engine.heads import Head
from ..declaration import Builder, Port, Ports, Signal, setting
from ..runtime.schema import Field
from .losses import ClassLoss, WeightedLoss, one_hot, require_numbers, require_shape


class FocalLoss(ClassLoss):
    """Cross-entropy that down-weights easy samples.

    loss = −(1 − p)^γ · log p, where p = softmax(prediction)[target]
    """

    name = "focal_loss"
    title = "Focal loss"
    aliases = ("CategoricalFocalCrossentropy", "sigmoid_focal_loss")
    main_setting = "gamma"

    gamma: float = setting(2.0, "How strongly easy samples are down-weighted. 0 gives cross-entropy.", ge=0, le=20)

    def of_scores(self, builder: Builder, scores: Value, labels: Value) -> Value:
        losses = ops.SoftmaxLoss()(scores, labels)
        missed = ops.Clamp(1e-12, 1)(ops.Affine(-1.0, 1.0)(ops.Curve("exp")(ops.Affine(-1.0)(losses))))
        return ops.Multiply()(losses, ops.Power(self.gamma)(missed))


class HingeLoss(ClassLoss):
    """The multi-class margin loss, as in a support vector machine.

    loss = Σ max(0, margin − prediction[target] + prediction[other]) / classes. Probabilities come from softmax.
    """

    name = "hinge_loss"
    title = "Hinge loss"
    aliases = ("svm", "margin", "CategoricalHinge", "MultiMarginLoss")
    main_setting = "margin"

    margin: float = setting(1.0, "The required lead of the true class's score.", gt=0)

    def of_scores(self, builder: Builder, scores: Value, labels: Value) -> Value:
        last, hot = (len(labels.shape),), one_hot(builder, labels, scores.shape[-1])
        right = ops.Reshape((*labels.shape, 1))(ops.Reduce(last)(ops.Multiply()(scores, hot)))
        shortfalls = ops.Rectify()(ops.Affine(1.0, self.margin)(ops.Subtract()(scores, right)))
        return ops.Reduce(last, mean=True)(ops.Multiply()(shortfalls, ops.Affine(-1.0, 1.0)(hot)))


class DiceLoss(ClassLoss):
    """A segmentation loss on the overlap of predicted and true regions, whatever their size.

    For each sample and class, 1 − (2 Σ p · t + s) / (Σ p + Σ t + s) over the pixels, averaged. p is
    softmax(prediction).
    """

    name = "dice_loss"
    title = "Dice loss"
    aliases = ("segmentation", "overlap", "Dice")

    smoothing: float = setting(1.0, "The smoothing term s, for classes absent from an image.", gt=0)

    def of_scores(self, builder: Builder, scores: Value, labels: Value) -> Value:
        if len(labels.shape) != 3:
            raise GradwireError("Dice loss needs masks as its target. Use Cross-entropy for one class per sample.")
        shares, hot, total = ops.Softmax()(scores), one_hot(builder, labels, scores.shape[-1]), ops.Reduce((1, 2))
        both = ops.Affine(2.0, self.smoothing)(total(ops.Multiply()(shares, hot)))
        either = ops.Affine(1.0, self.smoothing)(total(ops.Add()(shares, hot)))
        return ops.Reduce((1,), mean=True)(ops.Affine(-1.0, 1.0)(ops.Multiply()(both, ops.Power(-1)(either))))


class KLDivergence(WeightedLoss):
    """The Kullback–Leibler divergence between target and predicted probabilities, as in distillation.

    loss = Σ target · (log target − log softmax(prediction)) over the last axis. The target holds probabilities.
    """

    name = "kl_divergence"
    title = "KL divergence"
    aliases = ("distillation", "KLDivergence", "KLDivLoss")

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        require_numbers(self.title, target)
        require_shape(prediction, target.shape, f"KL divergence needs the target's shape, {target.type}")
        shares = ops.Softmax()(prediction.value)
        logs = (ops.Curve("log")(ops.Clamp(1e-30, 1)(value)) for value in (target.value, shares))
        return ops.Reduce((len(target.shape),))(ops.Multiply()(target.value, ops.Subtract()(*logs))), shares


class Penalty(WeightedLoss):
    """The base of losses that have no target."""

    main_setting = "weight"

    def input_ports(self) -> Ports:
        return (Port("input", "value"),)

    def amounts(self, *parts: Signal) -> Value:
        """Return the values whose mean is the loss."""
        return parts[0].value

    def build(self, builder: Builder, *parts: Signal) -> dict[str, Signal]:
        amounts = parts[0].becomes(self.amounts(*parts))
        return super().build(builder, amounts, amounts)

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        return prediction.value, prediction.value


class ScalarLoss(Penalty):
    """Minimises its input, so that a graph can compute a custom loss.

    loss = the mean of all its values
    """

    name = "scalar_loss"
    title = "Custom loss"
    aliases = ("custom loss", "penalty", "minimise", "add_loss")


class ContrastiveDivergence(Penalty):
    """Trains an RBM. Connect it to the RBM's divergence output.

    loss = F(v) − F(v_k), averaged. Only its gradient matters: the value may be negative and need not fall, so the
    validation loss leaves it out.
    """

    name = "contrastive_divergence"
    title = "Contrastive divergence"
    aliases = ("rbm", "cd")

    def head(self, name: str, target: Field | None) -> Head:
        return Head(name, self.share, falls=False)


class NormalKL(Penalty):
    """Keeps a variational autoencoder's latent codes near the standard normal distribution.

    loss = ½ Σ (mean² + exp(log variance) − log variance − 1) over the last axis
    """

    name = "normal_kl"
    title = "KL to normal"
    aliases = ("vae", "prior")

    def input_ports(self) -> Ports:
        return Port("mean", "mean"), Port("log_variance", "log variance")

    def amounts(self, *parts: Signal) -> Value:
        mean, log_variance = parts
        require_shape(log_variance, mean.shape, f"The log variance needs the mean's shape, {mean.type}")
        spread = ops.Subtract()(ops.Curve("exp")(log_variance.value), log_variance.value)
        each = ops.Affine(0.5, -0.5)(ops.Add()(ops.Power(2)(mean.value), spread))
        return ops.Reshape((*each.shape[:-1], 1))(ops.Reduce((len(mean.shape),))(each))


TYPES = (FocalLoss, HingeLoss, DiceLoss, KLDivergence, NormalKL, ContrastiveDivergence, ScalarLoss)
