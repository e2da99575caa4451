"""Training: the state store, optimisers, the step, metrics, and the loop around them."""

from .estimates import Estimate
from .events import Diverged, Event, Stepped, Validated
from .inference import Dataset, Inference
from .loop import TrainingLoop, TrainingProblem
from .metrics import LOWER_IS_BETTER, Metrics
from .probing import Fault, Fixed, locate_fault, with_slopes
from .recipe import OptimizerName, Recipe, ScheduleName, Stage
from .scoring import Outcome, evaluate, score
from .step import TrainingStep, step_memory
from .store import Position, Snapshot, StateStore

__all__ = [
    "LOWER_IS_BETTER",
    "Dataset",
    "Diverged",
    "Estimate",
    "Event",
    "Fault",
    "Fixed",
    "Inference",
    "Metrics",
    "OptimizerName",
    "Outcome",
    "Position",
    "Recipe",
    "ScheduleName",
    "Snapshot",
    "Stage",
    "StateStore",
    "Stepped",
    "TrainingLoop",
    "TrainingProblem",
    "TrainingStep",
    "Validated",
    "evaluate",
    "locate_fault",
    "score",
    "step_memory",
    "with_slopes",
]
