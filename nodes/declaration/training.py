"""A graph's training settings."""

from __future__ import annotations

from typing import Literal

from ...engine.backends import Precision
from ...engine.training import OptimizerName, Recipe, ScheduleName
from .settings import Settings, setting


class TrainingSettings(Settings):
    epochs: int = setting(10, "Passes over the training rows.", ge=1, le=1_000_000)
    batch_size: int = setting(64, "Samples in one step.", ge=1, le=1_000_000)
    sampling: Literal["shuffled", "balanced"] = setting(
        "shuffled", "With balanced, an epoch draws equally many rows of each class, and so repeats the rare ones."
    )
    optimizer: OptimizerName = setting(
        "adam", "The rule that turns gradients into changes of the weights.", title="Optimiser"
    )
    learning_rate: float = setting(1e-3, "The size of a step.", gt=0)
    schedule: ScheduleName = setting("constant", "With cosine, the learning rate falls smoothly to 0 over the run.")
    momentum: float = setting(0.9, "How much of its direction a step keeps: SGD's momentum, and Adam's β₁.", ge=0, lt=1)
    beta2: float = setting(0.999, "How long Adam remembers the size of gradients.", ge=0, lt=1, title="Adam β₂")
    epsilon: float = setting(1e-8, "Keeps Adam's division away from 0.", gt=0, title="Adam ε")
    weight_decay: float = setting(0.0, "Pulls matrices and filters towards 0. Biases and gains are spared.", ge=0)
    validate_every: int = setting(
        0, "Steps between validations within an epoch. With 0, only its end is validated.", ge=0
    )
    seed: int = setting(0, "Settles the first weights, the order of samples, dropout and augmentation.", ge=0)
    precision: Precision = setting("float32", "float64 runs on the devices numpy and cuda.")

    def recipe(self) -> Recipe:
        return Recipe(**self.model_dump(exclude={"precision", "sampling"}))
