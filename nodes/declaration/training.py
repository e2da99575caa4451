"""A graph's training settings."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields
from typing import Annotated, Literal

from ...engine.backends import Precision
from ...engine.training import OptimizerName, Recipe, ScheduleName, Stage
from .settings import DataPath, Names, Settings, setting

_USED_BY = {
    "momentum": {"adam", "adamw", "sgd", "nesterov"},
    "beta2": {"adam", "adamw"},
    "epsilon": {"adam", "adamw", "adagrad", "adadelta", "rmsprop"},
    "rho": {"adadelta", "rmsprop"},
    "drop_every": {"step", "plateau"},
    "drop_factor": {"step", "plateau"},
}
"""Settings that only some optimisers or schedules read."""


class StageSettings(Settings):
    """One stage of training: which losses train which nodes, and for how long."""

    name: str = setting("", "What to call it.")
    losses: Names = setting((), "The losses that it lowers. By default, all.")
    nodes: Names = setting((), "The nodes and blocks that learn in it. By default, all.")
    share: float = setting(1.0, "How long it lasts beside the others, if they come in sequence.", gt=0)

    def recipe(self) -> Stage:
        """Convert to the engine's form."""
        return Stage(**self.model_dump())


class TrainingSettings(Settings):
    """The settings of a graph that say how it is trained."""

    epochs: int = setting(10, "Passes over the training rows.", ge=1, le=1_000_000)
    batch_size: int = setting(64, "Samples in one step.", ge=1, le=1_000_000)
    sampling: Literal["shuffled", "balanced"] = setting(
        "shuffled", "With balanced, an epoch draws equally many rows of each class, and so repeats the rare ones."
    )
    optimizer: OptimizerName = setting(
        "adam", "The rule that turns gradients into changes of the weights.", title="Optimiser"
    )
    learning_rate: float = setting(1e-3, "The size of a step.", gt=0)
    schedule: ScheduleName = setting(
        "constant",
        "With cosine, the learning rate falls smoothly to 0. "
        "With step it drops at fixed times, and with plateau when validation stalls.",
    )
    momentum: float = setting(0.9, "How much of its direction a step keeps: SGD's momentum, and Adam's β₁.", ge=0, lt=1)
    beta2: float = setting(0.999, "How long Adam remembers the size of gradients.", ge=0, lt=1, title="Adam β₂")
    epsilon: float = setting(1e-8, "Keeps the optimiser's division away from 0.", gt=0, title="Epsilon ε")
    weight_decay: float = setting(0.0, "Pulls matrices and filters towards 0. Biases and gains are spared.", ge=0)
    validate_every: int = setting(
        0, "Steps between validations within an epoch. With 0, only its end is validated.", ge=0
    )
    seed: int = setting(0, "Settles the first weights, the order of samples, dropout and augmentation.", ge=0)
    precision: Precision = setting("float32", "float64 runs on the devices numpy and cuda.")
    rho: float = setting(
        0.9, "How long RMSProp and Adadelta remember the size of gradients.", ge=0, lt=1, title="Memory ρ"
    )
    warm_up: int = setting(
        0, "Steps over which the learning rate first rises from 0.", "Schedule", ge=0, title="Warm-up"
    )
    drop_every: int = setting(
        10, "Epochs between drops or, for plateau, validations without a new best.", "Schedule", ge=1
    )
    drop_factor: float = setting(0.1, "What a drop multiplies the learning rate by.", "Schedule", gt=0, le=1)
    patience: int = setting(0, "Stop after this many validations without a new best. With 0, never.", "Schedule", ge=0)
    clip_norm: float = setting(
        0.0, "The most that the length of all gradients together may be. 0 is no limit.", "Limits", ge=0
    )
    clip_value: float = setting(0.0, "The most that any one gradient may be. 0 is no limit.", "Limits", ge=0)
    l1: float = setting(
        0.0, "Pulls matrices and filters towards 0 by their sign, which makes them sparse.", "Limits", ge=0, title="L1"
    )
    max_norm: float = setting(
        0.0, "The most that the length of a unit's weights may be. 0 is no limit.", "Limits", ge=0
    )
    checkpoint_budget: int = setting(
        200,
        "Megabytes for a run's checkpoints. The best and the last are kept even beyond that.",
        "Limits",
        ge=0,
        title="Checkpoints, MB",
    )
    start_from: DataPath = setting(
        "", "A model whose weights start each new run, in the layers that they fit.", "Transfer", title="Starting model"
    )
    feature_cache: int = setting(
        1000,
        "Megabytes for keeping what frozen first layers give for each row, so that they run once. With 0, never.",
        "Transfer",
        ge=0,
        title="Feature cache, MB",
    )
    tf32: bool = setting(
        False, "Whether a GPU's matrix products may round to three digits, which is faster.", "GPU", title="TF32"
    )
    capture: bool = setting(
        False, "Whether a GPU replays each step as one CUDA graph, which is faster for small networks.", "GPU"
    )
    stage_order: Literal["in_sequence", "in_turn"] = setting(
        "in_sequence", "Whether stages share out the run, or each takes every batch.", "Stages"
    )
    stages: Annotated[tuple[StageSettings, ...], "stages"] = setting((), "Which losses train which nodes.", "Stages")

    def unused(self, optimizers: Iterable[str] = ()) -> set[str]:
        """Return the settings that have no effect, given the others and the `optimizers` that single nodes use."""
        chosen = {self.optimizer, self.schedule, *optimizers}
        unused = {name for name, users in _USED_BY.items() if not users & chosen}
        return unused if len(self.stages) > 1 else unused | {"stage_order"}

    def recipe(self) -> Recipe:
        """Convert to the engine's form."""
        stages = tuple(stage.recipe() for stage in self.stages) or (Stage(),)
        others = self.model_dump(include={field.name for field in fields(Recipe)} - {"stages"})
        return Recipe(stages=stages, in_turn=self.stage_order == "in_turn" and len(stages) > 1, **others)
