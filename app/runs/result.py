"""The types of a run's result."""

from typing import NotRequired, TypedDict

from ...engine.metrics.scores import Scores
from ...nodes.runtime.tasks.task import DecisionRule
from ..models.weights.matching import WeightMatch
from .diagnostics.findings import FindingSummary


class TrainResult(TypedDict):
    """How a run ended. It is what `train` returns."""

    run: str
    """The run's folder."""
    device: str
    device_note: str
    start_from: NotRequired[WeightMatch]
    """Which layers started from another model's weights."""
    state: str
    steps: int
    seconds: float
    best_step: int
    """The step of the weights that were best on validation."""
    validation: Scores
    stopped_early: NotRequired[bool]
    still_improving: NotRequired[bool]
    """Whether the validation loss was still falling when the epochs ran out."""
    resume_settings: NotRequired[dict[str, int]]
    """If so, the `settings` with which to resume the run."""
    test: NotRequired[Scores]
    decision: NotRequired[DecisionRule]
    findings: list[FindingSummary]
    unsaved: NotRequired[str]
    """Why the run's folder is not up to date, as when the disk is full."""
    rescued: NotRequired[str]
    """The folder that took the weights instead."""
    notices: list[str]


class StoredResult(TypedDict):
    """The part of a run's result that its record keeps."""

    state: str
    steps: int
    best_step: int
    validation: Scores | None
    test: NotRequired[Scores]
    stopped_early: NotRequired[bool]
    still_improving: NotRequired[bool]
    resume_settings: NotRequired[dict[str, int]]
