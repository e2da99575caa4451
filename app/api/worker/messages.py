"""What the worker and its client say to each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ....engine.training import Validated
from ..evaluation import Charts, Verdict
from ..watching import Activations

__all__ = ["Activations", "Validated"]


@dataclass(frozen=True)
class Start:
    """Begin a run, ending any other."""

    graph: dict[str, Any]
    runs_folder: Path
    device: str = "auto"
    paused: bool = False


@dataclass(frozen=True)
class SetPaused:
    paused: bool


@dataclass(frozen=True)
class StepOnce:
    pass


@dataclass(frozen=True)
class Stop:
    pass


@dataclass(frozen=True)
class SetLearningRate:
    rate: float


@dataclass(frozen=True)
class SetPace:
    """Stretch a run that would be over sooner to this many seconds. It has no effect on the weights."""

    least_seconds: float


@dataclass(frozen=True)
class Watch:
    node: str | None
    sample: int


@dataclass(frozen=True)
class SaveModel:
    path: Path
    best: bool


@dataclass(frozen=True)
class Predict:
    """With the weights that were best on validation."""

    data: Path
    output: Path


@dataclass(frozen=True)
class SetDecision:
    """A loss's settings that turn probabilities into a class."""

    loss: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Evaluate:
    """With the weights that were best on validation."""

    part: str = "validation"
    head: str | None = None
    index: int | None = None
    """The class to rank, or the target column to plot."""
    cell: tuple[int, int] | None = None
    """Truth and prediction of the samples to list."""


Command = (
    SetDecision
    | Evaluate
    | Start
    | SetPaused
    | StepOnce
    | Stop
    | SetLearningRate
    | SetPace
    | Watch
    | SaveModel
    | Predict
)


@dataclass(frozen=True)
class Preparing:
    stage: str


@dataclass(frozen=True)
class Started:
    folder: Path
    device: str
    device_note: str
    total_steps: int
    steps_per_epoch: int
    headline: str
    """The name of the metric to show first."""


@dataclass(frozen=True)
class Progress:
    """The losses of the steps up to and including `step`."""

    step: int
    losses: NDArray[Any]
    samples_a_second: float
    seconds_left: float


@dataclass(frozen=True)
class Ended:
    """The run is over, and its weights can still be watched and saved."""

    result: dict[str, Any]
    trouble: str = ""


@dataclass(frozen=True)
class Failed:
    """The run could not start or go on."""

    reason: str
    has_weights: bool = False


@dataclass(frozen=True)
class Saved:
    path: Path
    step: int


@dataclass(frozen=True)
class Predicted:
    result: dict[str, Any]


@dataclass(frozen=True)
class NotSaved:
    reason: str


@dataclass(frozen=True)
class Evaluated:
    """It has charts, or else the `trouble` that kept them."""

    request: Evaluate
    charts: Charts | None = None
    verdicts: list[Verdict] = field(default_factory=list)
    total: int = 0
    """How many samples the verdicts were chosen from."""
    step: int = 0
    best: bool = False
    heads: dict[str, str] = field(default_factory=dict)
    """By loss, what to call it."""
    parts: tuple[str, ...] = ()
    trouble: str = ""


Event = (
    Evaluated | Preparing | Started | Progress | Validated | Activations | Ended | Failed | Saved | Predicted | NotSaved
)
