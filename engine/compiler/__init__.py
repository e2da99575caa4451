"""From a tensor graph to a Program: passes, the memory plan, and replay."""

from .gradients import differentiate, gradient_name, gradients
from .grouping import group_pointwise
from .memory import MemoryPlan, plan_memory
from .passes import INFERENCE, TRAINING, WATCHING, Pass, fuse, prune, run_passes
from .program import Program

__all__ = [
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
    "group_pointwise",
    "plan_memory",
    "prune",
    "run_passes",
]
