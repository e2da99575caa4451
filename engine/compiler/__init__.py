"""The compiler, which turns a tensor graph into a Program.

`passes` prunes and fuses, and lists the pipelines. `gradients` differentiates, `grouping` joins ops into single
kernels, `batching` does so across an ensemble's members, `memory` plans the buffers, and `program` binds the kernels to
them.
"""

from .gradients import differentiate, gradient_name, gradients
from .memory import MemoryPlan, plan_memory
from .passes import GROUPING, INFERENCE, INSPECTION, TRAINING, Pass, fuse, prune, run_passes
from .program import Program

__all__ = [
    "GROUPING",
    "INFERENCE",
    "INSPECTION",
    "TRAINING",
    "MemoryPlan",
    "Pass",
    "Program",
    "differentiate",
    "fuse",
    "gradient_name",
    "gradients",
    "plan_memory",
    "prune",
    "run_passes",
]
