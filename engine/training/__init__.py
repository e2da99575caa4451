"""Training: the loop, its step and its state.

`loop` runs `step` on the `store`'s weights as the `recipe` says, in the `order` of each epoch, and reports `events`.
`inference` runs a network forwards, and `scoring` gathers its heads' metrics. `initializers` gives the first weights.
`frozen` finds layers that do not learn, and `feature_cache` keeps what they give. `probing` looks at gradients, and
finds where a run diverged. `members` stops each member of an ensemble early.
"""

from ..backends import Dataset
from .events import Diverged, Event, Stepped, Validated
from .inference import ArrayDataset, Inference
from .loop import TrainingLoop, TrainingProblem
from .members import Ensemble
from .probing import Fault, locate_fault, with_gradients
from .recipe import OptimizerName, Recipe, ScheduleName, Stage
from .scoring import score
from .step import TrainingStep, step_memory
from .store import Position, Snapshot, StateStore

__all__ = [
    "ArrayDataset",
    "Dataset",
    "Diverged",
    "Ensemble",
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
