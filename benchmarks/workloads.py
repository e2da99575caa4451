"""The benchmark networks' sizes and batches, which are the same for all sides. Channels come last."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEARNING_RATE = 1e-3
BATCHES = 16
HEADS = 4
GROUPS, KERNEL = 4, 7
WIDTHS = (3, 4, 5)
STAGES = ((16, 1), (32, 2), (64, 2))
"""The residual blocks' widths and strides."""
QUANTILES = (0.1, 0.5, 0.9)
ARITHMETICS = ("float32", "tf32")
"""What a GPU multiplies in."""

Arrays = dict[str, NDArray[Any]]
Step = Callable[[int], Any]
"""Trains on the batch of that number, and gives its loss, which `float` waits for."""


class Weights(dict[str, Any]):
    """Arrays by Gradwire's names. `weights / "node"` holds those within a node, by the rest of their names."""

    def __truediv__(self, node: str) -> "Weights":
        start = f"{node}/"
        return Weights({name.removeprefix(start): array for name, array in self.items() if name.startswith(start)})


@dataclass(frozen=True)
class Workload:
    batch: int
    inputs: dict[str, tuple[int, ...]]
    """A sample's shape at each port."""
    classes: int = 10
    tokens: int = 0
    """If the input is a text, how many tokens there are. Every text has the full length."""
    horizon: int = 0
    """If the target is a series, its steps."""

    def batches(self) -> list[Arrays]:
        """By port. Each input comes with two different targets, so the loss never reaches 0.

        Gradients of a memorised batch shrink to subnormal numbers, which would slow some sides unfairly.
        """
        random = np.random.default_rng(1)

        def draw(shape: tuple[int, ...], below: int) -> NDArray[Any]:
            size = (self.batch, *shape)
            return random.integers(below, size=size, dtype=np.int32) if below else random.standard_normal(size, "f4")

        inputs = [{port: draw(shape, self.tokens) for port, shape in self.inputs.items()} for _ in range(BATCHES // 2)]
        target = ((self.horizon, 1), 0) if self.horizon else ((), self.classes)
        return [given | {"target": draw(*target)} for given in inputs * 2]


WORKLOADS = {
    "tiny": Workload(64, {"features": (16,)}),
    "mlp": Workload(64, {"features": (784,)}),
    "cnn": Workload(64, {"images": (28, 28, 1)}),
    "resnet": Workload(64, {"images": (32, 32, 3)}),
    "text-cnn": Workload(50, {"text": (40,)}, classes=6, tokens=10_000),
    "lstm": Workload(64, {"features": (48, 32)}),
    "involution": Workload(32, {"images": (32, 32, 3)}),
    "transformer": Workload(32, {"text": (64,)}, tokens=1_000),
    "tft": Workload(64, {"past": (96, 8), "future": (24, 4)}, horizon=24),
}

LARGE_WORKLOADS = {
    "resnet-18": Workload(64, {"images": (224, 224, 3)}),
    "resnet-50": Workload(64, {"images": (224, 224, 3)}),
    "encoder": Workload(32, {"text": (256,)}, tokens=30_000),
}
"""These are for a GPU."""

ALL_WORKLOADS = WORKLOADS | LARGE_WORKLOADS
