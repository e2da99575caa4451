"""The benchmark networks, described once for all sides, with the same weights and batches."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

CLASSES = 10
LEARNING_RATE = 1e-3
BATCHES = 16


@dataclass(frozen=True)
class Workload:
    """3×3 convolutions with ReLU and 2×2 max pooling, then dense layers with ReLU, then one for the classes."""

    shape: tuple[int, ...]
    convolutions: tuple[int, ...]
    hidden: tuple[int, ...]
    batch: int = 64

    def layers(self) -> list[tuple[NDArray[np.float32], NDArray[np.float32]]]:
        """Weights and biases, channels last."""
        random, width, shapes = np.random.default_rng(0), self.shape[-1], []
        for filters in self.convolutions:
            shapes.append((3, 3, width, filters))
            width = filters
        width *= int(np.prod([side >> len(self.convolutions) for side in self.shape[:-1]]))
        for units in (*self.hidden, CLASSES):
            shapes.append((width, units))
            width = units
        return [
            (
                (random.standard_normal(shape) * np.sqrt(2 / np.prod(shape[:-1]))).astype(np.float32),
                (0.01 * random.standard_normal(shape[-1])).astype(np.float32),
            )
            for shape in shapes
        ]

    def batches(self) -> list[tuple[NDArray[np.float32], NDArray[np.int32]]]:
        """Each input comes with two different sets of labels, so the loss never reaches 0.

        Gradients of a memorised batch shrink to subnormal numbers, which would slow some sides unfairly.
        """
        random = np.random.default_rng(1)
        inputs = [random.standard_normal((self.batch, *self.shape), np.float32) for _ in range(BATCHES // 2)]
        return [(x, random.integers(CLASSES, size=self.batch, dtype=np.int32)) for x in inputs * 2]


WORKLOADS = {
    "tiny": Workload((16,), (), (64, 64)),
    "mlp": Workload((784,), (), (256, 128)),
    "cnn": Workload((28, 28, 1), (32, 64), (128,)),
}
