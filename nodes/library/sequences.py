"""Layers for text and series, whose wires are steps×features."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...engine.errors import GradwireError
from ...engine.graph import BATCH, ops
from ..data.pretrained.model_files import is_whole_model
from ..data.pretrained.word_vectors import vector_sizes
from ..declaration import (
    FLAT,
    FOLLOW_TARGET,
    SEQUENCE,
    Builder,
    DataPath,
    Family,
    Integers,
    Layer,
    NodeType,
    Port,
    Ports,
    Pretrained,
    ShapeConflict,
    Signal,
    Width,
    WrongShape,
    setting,
)
from ..document import Composite, Given, PortRef, Sketch
from .activations import ActivationName, activate, gain_for


class Embedding(Layer, Pretrained):
    """Maps each token of a text, or a category, to a learned vector.

    A sequence of tokens becomes steps×size, and a column of the type embedding becomes size features. The initial
    values are uniform, with standard deviation 0.1. They can also be pretrained word vectors.
    """

    name = "embedding"
    title = "Embedding"
    aliases = ("Embedding", "word vectors", "GloVe", "fastText", "word2vec")
    family = Family.SEQUENCE

    size: int = setting(64, "The embedding dimension.", ge=1, le=100_000)
    pretrained: DataPath = setting(
        "",
        "Initial vectors: a GloVe or fastText text file, which may be in .gz or .zip. Or a safetensors file, a model's "
        "folder or hub:OWNER/NAME, with the name of the layer.",
        "Pretrained",
        title="Word vectors",
    )

    @property
    def starts_from_word_vectors(self) -> bool:
        """Whether `pretrained` names a text file of words and their vectors."""
        is_layer = self.pretrained_layer or self.pretrained.endswith(".safetensors") or is_whole_model(self.pretrained)
        return bool(self.pretrained) and not is_layer

    @classmethod
    def implied_by(cls, changes: Mapping[str, Any], present: Mapping[str, Any]) -> dict[str, object]:
        """The size follows a file of word vectors. What is wrong with the file is said when a run starts."""
        node = cls.parse_leniently({**present, **changes}) if isinstance(changes.get("pretrained"), str) else None
        if node and node.starts_from_word_vectors:
            with suppress(GradwireError):
                sizes = vector_sizes(Path(node.pretrained))
                return {"size": min(sizes, key=lambda size: abs(size - node.size))}
        return {}

    def input_ports(self) -> Ports:
        return (Port("input", takes_tokens=True),)

    def build(self, builder: Builder, x: Signal) -> Signal:
        if not (x.field and x.field.ids):
            raise GradwireError(
                f"Embedding needs tokens, but gets {x.type} numbers. "
                "Connect it to a table's port for a column of the type text or embedding."
            )
        table = builder.weights("weight", (x.field.ids.size, self.size), 0.01 * x.field.ids.size)
        return x.becomes(ops.Lookup()(table, x.value), SEQUENCE if x.field.tokens else FLAT)

    def caption(self) -> str:
        return f"size {self.size}"


class ExpandWindows(NodeType):
    """Extracts sliding windows of steps and features, for a Dense to project.

    steps×features becomes (steps − width + 1)×(features − height + 1)×(width · height). A sample shorter than the
    window is padded with zeros.
    """

    name = "expand_windows"
    title = "Expand windows"
    aliases = ("Unfold",)
    family = Family.SEQUENCE

    width: int = setting(3, "Window size, in steps.", ge=1, le=512)
    height: int = setting(1, "Window size, in features.", ge=1, le=4096)

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_sequence()
        window = ops.Window((self.width, self.height), after=(max(0, self.width - x.shape[0]), 0))
        patches = ops.Patches(window)(ops.Reshape((BATCH, *x.shape, 1))(x.masked()))
        lengths = {"lengths": ops.WindowCount(self.width, 1)(x.lengths)} if x.lengths else {}
        return Signal(ops.Reshape(patches.shape[:-1])(patches), ("steps", "places", "features"), extras=lengths)


class TextConvolution(Composite):
    """A text CNN, which detects learned phrases of several lengths (Kim 2014).

    For each width, filters slide over the steps, and are max-pooled over time. steps×features becomes widths · filters
    features. Padding is ignored.
    """

    name = "text_convolution"
    title = "Text convolution"
    aliases = ("textcnn",)
    family = Family.CONVOLUTION

    widths: Integers = setting((3, 4, 5), "Kernel sizes of the parallel convolutions, in steps.")
    filters: int = setting(100, "Number of filters per width.", ge=1, le=100_000)
    height: int = setting(0, "Kernel size along the features. 0 covers them all.", ge=0, le=4096)
    activation: ActivationName = setting("relu", "The activation function.")

    def draw(self, sketch: Sketch, x: Given) -> PortRef:
        x.type.require_sequence()
        if not self.widths or min(self.widths) < 1 or len(set(self.widths)) < len(self.widths):
            raise GradwireError("The widths must be different numbers of 1 or more, such as 3, 4, 5.")
        if self.height > x.width:
            raise GradwireError(f"The height is {self.height}, but a step has {x.width} features. Lower it.")
        found = []
        for width in self.widths:
            if self.height:
                windows = sketch.add("expand_windows", f"windows_{width}", x, width=width, height=self.height)
                results = sketch.add(
                    "dense", f"filters_{width}", windows, units=self.filters, activation=self.activation
                )
                found.append(sketch.add("reduce", f"max_{width}", results, operation="max", axes=(0, 1)))
            else:
                chosen = {"kernel": width, "filters": self.filters, "activation": self.activation, "padding": "valid"}
                found.append(
                    sketch.add("max_over_time", f"max_{width}", sketch.add("conv1d", f"filters_{width}", x, **chosen))
                )
        return sketch.add("concatenate", "join", *found, inputs=len(found)) if found[1:] else found[0]

    def caption(self) -> str:
        return f"{self.filters} × widths {', '.join(map(str, self.widths))}"


class MaxOverTime(NodeType):
    """Takes each feature's maximum over the steps.

    steps×features becomes features. Padding is ignored.
    """

    name = "max_over_time"
    title = "Max over time"
    aliases = ("GlobalMaxPooling1D", "AdaptiveMaxPool1d")
    family = Family.POOLING

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_sequence()
        return Signal(ops.MaxOverSteps()(x.value, *filter(None, [x.lengths])), FLAT)


class MeanOverTime(NodeType):
    """Averages each feature over the steps.

    steps×features becomes features. Padding is ignored.
    """

    name = "mean_over_time"
    title = "Mean over time"
    aliases = ("GlobalAveragePooling1D", "AdaptiveAvgPool1d")
    family = Family.POOLING

    def build(self, builder: Builder, x: Signal) -> Signal:
        x.require_sequence()
        if x.lengths is None:
            return Signal(ops.Reduce((1,), mean=True)(x.value), FLAT)
        return Signal(ops.Reduce((1,))(ops.Multiply()(x.value, ops.StepMask(x.shape[0], mean=True)(x.lengths))), FLAT)


class DenseToSteps(Layer):
    """Projects a summary of the past onto each future step, and adds that step's known inputs.

    y_t = activation(s W_t + x_t U + b), with a matrix W_t for each step. The summary s is features; the steps x are
    steps×features; the result is steps×units.
    """

    name = "dense_to_steps"
    title = "Dense to steps"
    aliases = ("forecast", "decoder")
    family = Family.SEQUENCE

    units: Width = setting(32, "Number of outputs per step, or target to match the nearest loss.")
    activation: ActivationName = setting("none", "The activation function.")

    @property
    def follows_target(self) -> bool:
        return self.units == FOLLOW_TARGET

    def input_ports(self) -> Ports:
        return Port("summary", "summary"), Port("steps", "steps")

    def build(self, builder: Builder, summary: Signal, steps: Signal) -> Signal:
        steps.require_sequence()
        if summary.axes != FLAT:
            raise ShapeConflict(
                f"The summary must be a flat vector of features, but is {summary.type}. Put Flatten before it.",
                WrongShape(summary.type, (None,)),
            )
        units, gain = builder.target_width or int(self.units), gain_for(self.activation) / 2
        unfolded = ops.Project()(
            summary.value, builder.weights("weight", (summary.shape[0], steps.shape[0] * units), gain)
        )
        own = ops.Project()(steps.value, builder.weights("step_weight", (steps.shape[1], units), gain))
        total = ops.Add()(
            ops.Add()(own, builder.vector("bias", units, builder.bias_start)), ops.Reshape(own.shape)(unfolded)
        )
        return steps.becomes(activate(self.activation, total))

    def caption(self) -> str:
        return f"{'follows target' if self.follows_target else self.units} · {self.activation}".removesuffix(" · none")


TYPES = (Embedding, TextConvolution, ExpandWindows, MaxOverTime, MeanOverTime, DenseToSteps)
