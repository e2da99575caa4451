"""The base classes of nodes with weights, and the settings that they add."""

from __future__ import annotations

import math
from typing import Literal

from ...engine.graph import Shape, ops
from ...engine.training import OptimizerName
from .node_type import NodeType
from .settings import DataPath, setting

InitializerName = Literal["auto", "xavier", "he", "uniform", "normal", "orthogonal", "identity", "constant"]


class Learner(NodeType):
    """The base of node types with weights.

    It adds the settings `frozen`, `rate_factor`, `optimizer` and `shares`. On a block, they apply to all nodes within
    it. Subclasses write `build`, as for any `NodeType`.

    Example:
        class Scale(Learner):
            '''Multiplies each channel by a learned factor.'''

            name = "scale"
            title = "Scale"
            family = Family.NORMALIZE

            def build(self, builder, x):
                gain = builder.vector("gain", x.shape[-1], 1.0)
                return x.becomes(ops.Multiply()(x.value, gain))
    """

    frozen: bool = setting(False, "Keep its weights and running statistics fixed.", "Learning")
    rate_factor: float = setting(
        1.0, "Multiplies the learning rate for its weights.", "Learning", gt=0, title="LR multiplier"
    )
    optimizer: Literal["same", OptimizerName] = setting(
        "same", "Overrides the run's optimiser.", "Learning", title="Optimiser"
    )
    shares: str = setting(
        "", "The id of a node of the same shape to share weights with.", "Learning", title="Share weights"
    )

    def references(self) -> list[str]:
        return [self.shares] if self.shares else []


class Pretrained(NodeType):
    """The base of node types whose initial weights may come from a file.

    The file is named in the node's own settings, so it survives copying and grouping.
    """

    pretrained: DataPath = setting(
        "",
        "Initial weights: a safetensors file in PyTorch's layout, a model's folder, or hub:OWNER/NAME on Hugging Face.",
        "Pretrained",
        title="Pretrained weights",
    )
    pretrained_layer: str = setting(
        "",
        "The layer's name in that file, such as layer1.0.conv1. With [2:66] after it, only those rows are taken.",
        "Pretrained",
        title="Layer",
    )

    def pretrained_part(self, layer: str) -> dict[str, str]:
        """Return the settings with which a node within this one takes the weights of the part `layer`."""
        name = f"{self.pretrained_layer}.{layer}".removeprefix(".")
        return {"pretrained": self.pretrained, "pretrained_layer": name} if self.pretrained else {}


class Layer(Learner):
    """The base of node types with matrices or filters.

    Beside the settings of a `Learner`, it adds `initializer`, `initial_scale` and `bias_start`. `builder.weights`
    follows the first two by itself. Pass `builder.bias_start` to `builder.vector` for a bias.
    """

    initializer: InitializerName = setting(
        "auto",
        "Weight initialisation. xavier and he are uniform; auto has variance 1 or 2 / fan-in, to suit the activation. "
        "uniform is ±1, and normal is standard normal.",
        "Learning",
        title="Initialiser",
    )
    initial_scale: float = setting(1.0, "Scales the initial weights, or sets the constant.", "Learning")
    bias_start: float = setting(0.0, "Initial value of the biases.", "Learning", title="Initial bias")

    def start(self, shape: Shape, gain: float) -> ops.Initializer:
        """Return the initialiser that the settings ask for.

        Args:
            shape: The shape of the weights, whose last axis is the output.
            gain: The variance times the fan-in, for the initialiser "auto".
        """
        into, out_of = math.prod(shape[:-1]), math.prod(shape[:-2]) * shape[-1]
        variances = {"auto": gain / into, "xavier": 2 / (into + out_of), "he": 2 / into}
        match self.initializer:
            case "constant":
                return ops.Initializer(self.initial_scale)
            case "uniform" | "normal" | "orthogonal" | "identity" as form:
                return ops.Initializer(0.0, self.initial_scale, form)
        return ops.Initializer(spread=self.initial_scale * math.sqrt(3 * variances[self.initializer]))
