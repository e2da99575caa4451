"""The events that the training loop reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from ..metrics.table import Metrics


@dataclass(frozen=True)
class Stepped:
    """Some steps were taken. `losses` are those up to and including `step`, which counts from 1."""

    step: int
    losses: NDArray[Any]
    samples: int
    epochs: float = 0.0
    seconds: float = 0.0
    parts: dict[str, NDArray[Any]] = field(default_factory=dict)
    """If there are several losses, each on its own. It is NaN in the steps that left it out."""


@dataclass(frozen=True)
class Validated:
    """The weights of `step` were scored on the validation rows. `best` says whether they are the best so far."""

    step: int
    metrics: Metrics
    best: bool


@dataclass(frozen=True)
class Diverged:
    """Numbers stopped being finite at `step`, and the state went back to that of `kept_step`."""

    step: int
    kept_step: int


Event = Stepped | Validated | Diverged
