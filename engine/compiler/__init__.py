"""From a tensor graph to a Program: passes, the memory plan, and replay."""

from .gradients import differentiate, gradient_name, gradients
from .memory import MemoryPlan, plan_memory
from .passes import GROUPING, INFERENCE, TRAINING, WATCHING, Pass, fuse, prune, run_passes
from .program import Program

__all__ = [
    "GROUPING",
    "INFERENCE",
    "TRAINING",
    "WATCHING",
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
