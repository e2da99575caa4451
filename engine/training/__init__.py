"""Training: the state store, optimisers, the step, and the loop around them."""

from .events import Diverged, Event, Stepped, Validated
from .inference import Dataset, Inference
from .loop import TrainingLoop, TrainingProblem
from .probing import ArrayDataset, Fault, locate_fault, with_gradients
from .recipe import OptimizerName, Recipe, ScheduleName, Stage
from .scoring import score
from .step import TrainingStep, step_memory
from .store import Position, Snapshot, StateStore

__all__ = [
    "ArrayDataset",
    "Dataset",
    "Diverged",
    "Event",
    "Fault",
    "Inference",
    "OptimizerName",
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
    "locate_fault",
    "score",
    "step_memory",
    "with_gradients",
]
