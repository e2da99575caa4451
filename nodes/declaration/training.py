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
    "cycles": {"cyclic"},
    "drop_every": {"step", "plateau"},
    "drop_factor": {"step", "plateau"},
}
"""Settings that only some optimisers or schedules read."""


class StageSettings(Settings):
    """One stage of training: which losses train which nodes, and for how long."""

    name: str = setting("", "The stage's name.")
    losses: Names = setting((), "The losses to minimise. By default, all.")
    nodes: Names = setting((), "The nodes and blocks to train. By default, all.")
    share: float = setting(1.0, "Its length relative to the other stages, when they run in sequence.", gt=0)

    def recipe(self) -> Stage:
        """Convert to the engine's form."""
        return Stage(**self.model_dump())


class TrainingSettings(Settings):
    """The settings of a graph that say how it is trained."""

    epochs: int = setting(10, "Number of passes over the training set.", ge=1, le=1_000_000)
    batch_size: int = setting(64, "Number of samples per training step.", ge=1, le=1_000_000)
    sampling: Literal["shuffled", "balanced"] = setting(
        "shuffled", "balanced oversamples rare classes, so that each class is equally frequent."
    )
    optimizer: OptimizerName = setting(
        "adam", "The algorithm that updates the weights from their gradients.", title="Optimiser"
    )
    learning_rate: float = setting(1e-3, "The optimiser's step size.", gt=0)
    schedule: ScheduleName = setting(
        "constant",
        "Learning rate schedule. cosine decays to 0, one_cycle first rises to the learning rate, and cyclic rises and "
        "falls several times. step drops at fixed intervals, and plateau drops when validation stops improving.",
    )
    momentum: float = setting(0.9, "SGD's momentum, or Adam's β₁.", ge=0, lt=1)
    beta2: float = setting(0.999, "Decay rate of Adam's average of squared gradients.", ge=0, lt=1, title="Adam β₂")
    epsilon: float = setting(
        1e-8, "Added to the optimiser's denominator for numerical stability.", gt=0, title="Epsilon ε"
    )
    weight_decay: float = setting(
        0.0, "L2 regularisation, decoupled in adamw. Biases and normalisation gains are exempt.", ge=0
    )
    validate_every: int = setting(0, "Validate every this many steps. 0 validates only at the end of each epoch.", ge=0)
    seed: int = setting(0, "Random seed for initialisation, shuffling, dropout and augmentation.", ge=0)
    precision: Precision = setting("float32", "Floating-point type. float64 needs the numpy or cuda device.")
    rho: float = setting(
        0.9, "Decay rate of RMSProp's and Adadelta's average of squared gradients.", ge=0, lt=1, title="Decay rate ρ"
    )
    warm_up: int = setting(
        0, "Steps over which the learning rate rises from 0 at the start.", "Schedule", ge=0, title="Warm-up"
    )
    cycles: int = setting(4, "Number of cycles, each twice as long as the one before.", "Schedule", ge=1, le=20)
    drop_every: int = setting(
        10, "Epochs between learning rate drops or, for plateau, validations without improvement.", "Schedule", ge=1
    )
    drop_factor: float = setting(0.1, "Multiplies the learning rate at each drop.", "Schedule", gt=0, le=1)
    patience: int = setting(
        0, "Early stopping: stop after this many validations without improvement. 0 disables it.", "Schedule", ge=0
    )
    member_holdout: float = setting(
        0.125,
        "Fraction of the training rows on which each member of an ensemble stops early. "
        "With 0, the validation set chooses the best weights.",
        "Schedule",
        ge=0,
        le=0.5,
        title="Member hold-out",
    )
    ema_decay: float = setting(
        0.0,
        "Validate and save an exponential moving average of the weights, with this decay per step, such as 0.99. "
        "0 disables it.",
        "Schedule",
        ge=0,
        lt=1,
        title="Weight average (EMA)",
    )
    clip_norm: float = setting(0.0, "Clip gradients to this global L2 norm. 0 disables it.", "Limits", ge=0)
    clip_value: float = setting(0.0, "Clip each gradient element to ± this value. 0 disables it.", "Limits", ge=0)
    l1: float = setting(0.0, "L1 regularisation, which makes the weights sparse.", "Limits", ge=0, title="L1")
    max_norm: float = setting(0.0, "Limit the L2 norm of each unit's weights. 0 disables it.", "Limits", ge=0)
    checkpoint_budget: int = setting(
        200,
        "Disk space for a run's checkpoints, in MB. The best and the last are always kept.",
        "Limits",
        ge=0,
        title="Checkpoints, MB",
    )
    start_from: DataPath = setting(
        "",
        "Start each new run from this model's weights, in the layers that match.",
        "Transfer",
        title="Starting model",
    )
    feature_cache: int = setting(
        1000,
        "Space for caching the outputs of frozen first layers, in MB. 0 disables it.",
        "Transfer",
        ge=0,
        title="Feature cache, MB",
    )
    tf32: bool = setting(
        False, "Allow faster GPU matrix products with about three digits of precision.", "GPU", title="TF32"
    )
    capture: bool = setting(False, "Replay each step as a CUDA graph, which is faster for small networks.", "GPU")
    stage_order: Literal["in_sequence", "in_turn"] = setting(
        "in_sequence", "in_sequence runs the stages one after another. in_turn runs them all on every batch.", "Stages"
    )
    stages: Annotated[tuple[StageSettings, ...], "stages"] = setting(
        (), "Training stages, each with its own losses and trainable nodes.", "Stages"
    )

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
