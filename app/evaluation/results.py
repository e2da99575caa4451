"""The types of what evaluating and predicting return."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from ...engine.metrics.confidence import AnsweredRows
from ...engine.metrics.scores import Scores
from ...nodes.runtime.predictions.writing import WrittenPredictions
from ...nodes.runtime.tasks.task import DecisionRule
from .simpler.results import SimplerModels


class Confusion(TypedDict):
    """A confusion matrix, with a row of `counts` for each true class and a column for each predicted one."""

    classes: list[str]
    counts: list[list[int]]
    unseen: NotRequired[list[int]]
    """The row for true classes that the model does not know."""


class WorstSample(TypedDict):
    """One of the samples with the largest errors."""

    sample: str
    truth: str
    prediction: str
    error: float | None


class CheckpointPosition(TypedDict):
    """How far a model's weights were trained."""

    step: int
    epoch: int


class ErrorDetails(TypedDict, total=False):
    """What the error analysis adds to the scores of a model that has a task."""

    worst: list[WorstSample]
    confusion: Confusion
    decision: DecisionRule
    by_confidence: list[AnsweredRows]
    """For some minimum confidences, the share of the rows that would be answered, and the accuracy on those."""
    answered: AnsweredRows
    """The same for the model's own minimum confidence, if it has one. All other scores count every row."""


class FileScores(Scores, ErrorDetails):
    """A model's scores on one file or folder."""

    rows: int
    unscored: int
    """The number of rows with no label or no prediction, or whose label is an accepted suggestion."""
    learned: int | None
    """None where repeated rows are natural, and for a model of format 1 whose training rows cannot be recovered."""
    unlearned: NotRequired[Scores]
    """If the model was trained on only some of the rows, its scores on the others."""
    checkpoint: CheckpointPosition


class EvaluateResult(FileScores):
    """What `evaluate` returns."""

    notices: list[str]
    simpler_models: NotRequired[SimplerModels]


class LabelledScores(TypedDict, total=False):
    """The scores that predicting gives where the data has labels."""

    scores: FileScores
    scores_by_file: dict[str, FileScores]


class PredictResult(WrittenPredictions, LabelledScores):
    """What `predict` returns."""
