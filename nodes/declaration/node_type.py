"""Node types. Each is declared once, as a class; an instance is that type with valid settings."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, reduce
from typing import Any, ClassVar

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, TensorType, Value, ops
from ...engine.heads import Head
from ..data import Source
from ..runtime.sample_kinds.registry import sample_kind
from ..runtime.schema import Field
from ..runtime.tasks.numbers import Regression
from ..runtime.tasks.task import Task
from ..runtime.wording import one_line
from .builder import MEMBER, Builder, Signal, axes_for, blend
from .settings import SettingInfo, Settings, setting
from .wire_types import IMAGE, SEQUENCE, WireType


class Family(StrEnum):
    """The sections of the palette, in their order. Each node type names one as its `family`."""

    DATA = "Data"
    DENSE = "Dense and gated"
    CONVOLUTION = "Convolution"
    POOLING = "Pooling"
    SEQUENCE = "Text and series"
    ATTENTION = "Attention"
    NORMALIZE = "Normalise"
    SHAPE = "Shape and merge"
    LOSS = "Losses and output"
    ACTIVATION = "Activations"
    AUGMENT = "Augment"
    TENSOR = "Tensors"
    BLOCK = "Blocks"


@dataclass(frozen=True)
class Port:
    """An input or output of a node.

    Attributes:
        name: Its name in graph files. A released name must not change.
        label: The text beside it on the node's card, if any.
        takes_classes: Whether an input accepts class labels. Otherwise they are reported as a problem.
        takes_tokens: Whether an input accepts a text's tokens, or a category's index.

    Example:
        def input_ports(self):
            return Port("left", "left"), Port("right", "right")
    """

    name: str
    label: str = ""
    takes_classes: bool = False
    takes_tokens: bool = False


Ports = tuple[Port, ...]


class NodeType(Settings):
    """The base of all node types. An instance is a type with valid settings.

    A subclass's fields, made with `setting`, are its settings. Its docstring is its help: a summary, then the formula
    and shapes. The palette, the inspector, validation and the reference all follow from the class.

    Attributes:
        name: The type's name in graph files.
        title: Its name in the editor.
        family: Its section of the palette.

    Example:
        class Square(NodeType):
            '''Squares each value.'''

            name = "square"
            title = "Square"
            family = Family.ACTIVATION

            def build(self, builder, x):
                return x.becomes(ops.Power(2)(x.value))
    """

    name: ClassVar[str]
    title: ClassVar[str]
    family: ClassVar[Family]
    aliases: ClassVar[tuple[str, ...]] = ()
    """Other names that the palette's search knows."""
    main_setting: ClassVar[str | None] = None
    """The setting that can be changed on its card, or "" for none. By default it is the first number or choice."""

    bypass: bool = setting(False, "Skip this node: its first input passes through unchanged.", "Use", exclude=True)

    def input_ports(self) -> Ports:
        """Return the inputs, in the order in which `build` gets them. They may depend on the settings."""
        return (Port("input"),)

    def output_ports(self) -> Ports:
        """Return the outputs. They may depend on the settings."""
        return (Port("output"),)

    @classmethod
    @cache
    def declared(cls) -> dict[str, SettingInfo]:
        plain = cls.model_construct()
        passes = bool(plain.input_ports() and plain.output_ports())
        return {name: info for name, info in super().declared().items() if passes or name != "bypass"}

    @property
    def follows_target(self) -> bool:
        """Whether `build` needs `builder.target_width`."""
        return False

    def build(self, builder: Builder, *inputs: Any, **_: Any) -> Signal | Mapping[str, Signal]:
        """Write the node's ops.

        Args:
            builder: Creates weights, constants and random numbers, and tells the mode.
            *inputs: A Signal for each input port.

        Returns:
            The output's Signal or, with several outputs, a dictionary of them by port name.

        Raises:
            GradwireError: If the inputs do not fit. The message is shown on the node.
        """
        raise NotImplementedError

    @classmethod
    def implied_by(cls, changes: Mapping[str, Any], present: Mapping[str, Any]) -> dict[str, object]:
        """Return the further changes of settings without which a user's `changes` would have no effect."""
        return {}

    def references(self) -> list[str]:
        """Return the ids of the other nodes that the settings name."""
        return []

    def caption(self) -> str:
        """Return the main settings in a few words, for the node's card."""
        return ""

    @classmethod
    def help(cls) -> tuple[str, str]:
        """Return the first paragraph of the class's docstring, and the rest."""
        first, *rest = (one_line(part) for part in inspect.cleandoc(cls.__doc__ or "").split("\n\n"))
        return first, "\n\n".join(rest)


class DataNode(NodeType):
    """The base of node types that provide the data. They have an output for each field of their fitted schema."""

    family = Family.DATA

    def input_ports(self) -> Ports:
        return ()

    def source(self) -> Source:
        """Return the data source that the settings describe."""
        raise NotImplementedError

    def build(self, builder: Builder) -> dict[str, Signal]:
        assert builder.schema is not None
        signals = {}

        def leaf(name: str, shape: tuple[int, ...], whole: object = False) -> Value:
            return builder.graph.leaf(ops.Input(name, TensorType((BATCH, *shape), "int" if whole else "float")))

        weights = [field.port for field in builder.schema.fields if field.role == "weight"]
        for field in (*builder.schema.inputs, *builder.schema.targets):
            port, shape = field.port, field.shape
            axes = IMAGE[: len(shape)] if field.labels else axes_for(len(shape))
            if field.tokens:
                axes = SEQUENCE[:1]
            extras = {"lengths": leaf(f"{port}:lengths", (), True)} if field.has_lengths else {}
            if field.role == "target" and weights:
                extras = {"weights": leaf(weights[0], ())}
            elif field.role == "target":
                shapes = sample_kind(builder.schema).target_extras(field)
                extras = {name: leaf(f"{port}:{name}", size) for name, size in shapes.items()}
            signals[port] = Signal(leaf(port, shape, field.labels or field.ids), axes, field, extras=extras)
        return signals


class LossNode(NodeType):
    """The base of losses, which compare a prediction with a target.

    Subclasses write `compare`. `build` gives the signals "loss", "prediction" and "target" and, for an ensemble, each
    member's loss for every row.
    """

    family = Family.LOSS

    def input_ports(self) -> Ports:
        return Port("prediction", "prediction"), Port("target", "target", takes_classes=True)

    def output_ports(self) -> Ports:
        return ()

    @property
    def share(self) -> float:
        """The factor with which this loss enters the total."""
        raise NotImplementedError

    def compare(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        """Return the losses before averaging, and the prediction as a user wants it, such as probabilities."""
        raise NotImplementedError

    def width_for(self, target: WireType) -> int:
        """Return the width that the prediction must have for this target."""
        return target.classes or target.shape[-1]

    @property
    def is_plain(self) -> bool:
        """Whether the scorer can compute this loss for a baseline."""
        return False

    def head(self, name: str, target: Field | None) -> Head:
        """Return how the predictions are decoded and scored. `target` is None unless it comes from the data."""
        task = self.task(name, target) if target else None
        return replace(task, plain=self.is_plain) if task else Head(name, self.share)

    def task(self, name: str, target: Field) -> Task | None:
        """Return how this loss, as the node `name`, decodes and scores a target of the data, if it can."""
        return Regression.of(name, self.share, target) if Regression.suits(target) else None

    def _compare_known(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        """Like `compare`, but with the rows' weights, and without the steps past a sequence's length."""
        losses, predicted = self.compare(builder, prediction, target)
        if weights := target.extras.get("weights"):
            aligned = weights.shape + (1,) * (len(losses.shape) - len(weights.shape))
            losses = ops.Multiply()(losses, ops.Reshape(aligned)(weights))
        if (lengths := target.lengths or prediction.lengths) and len(losses.shape) > 1:
            steps = Signal(losses, (), extras={"lengths": lengths})
            losses = ops.Reduce((1,))(ops.Multiply()(losses, steps.mask(mean=True)))
        return losses, predicted

    def _compare_mixed(self, builder: Builder, prediction: Signal, target: Signal) -> tuple[Value, Value]:
        """Like `_compare_known`, but after mixup the losses for both targets are blended as the samples were."""
        losses, predicted = self._compare_known(builder, prediction, target.without_partner())
        if builder.training and (mixed := target.partner()):
            if losses.shape[:1] != (BATCH,):
                raise GradwireError(f"{self.title} has no loss for each sample, so it cannot follow Mixup.")
            partner, share = mixed
            losses = blend(losses, self._compare_known(builder, prediction, partner)[0], share)
        return losses, predicted

    def _weighted(self, loss: Value) -> Signal:
        return Signal(loss if self.share == 1 else ops.Affine(self.share)(loss), ())

    def build(self, builder: Builder, prediction: Signal, target: Signal) -> dict[str, Signal]:
        losses, predicted = self._compare_mixed(builder, prediction, target)
        members = [self._compare_mixed(builder, member, target)[0] for member in prediction.members]
        builder.warnings[:] = dict.fromkeys(builder.warnings)
        if members and builder.training:
            # With the loss of their mean, members would learn to lean on each other, as parts of one wide network.
            losses = ops.Affine(1 / len(members))(reduce(ops.Add(), members))
        loss = self._weighted(ops.mean_of_all(losses))
        signals = {"loss": loss, "prediction": prediction.becomes(predicted), "target": target.without_partner()}
        if losses.shape[:1] == (BATCH,):
            within_row = tuple(range(1, len(losses.shape)))
            for number, own in enumerate(members, start=1):
                by_row = ops.Reduce(within_row, mean=True)(own) if within_row else own
                signals[f"{MEMBER}{number}"] = self._weighted(by_row)
        return signals


class OutputNode(NodeType):
    """The base of node types that mark what a model predicts. `build` gives the signal "prediction"."""

    family = Family.LOSS

    def output_ports(self) -> Ports:
        return ()

    def build(self, builder: Builder, x: Signal) -> dict[str, Signal]:
        return {"prediction": x}


Registry = Mapping[str, type[NodeType]]
