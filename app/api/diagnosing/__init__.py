"""What is going wrong in a run, at which node, and what would help."""

from .census import Census, Examiner, Histogram
from .course import Course
from .device import of_device
from .findings import Finding, Fix
from .layers import of_census
from .outputs import of_design
from .scores import diverged, of_scores

__all__ = [
    "Census",
    "Course",
    "Examiner",
    "Finding",
    "Fix",
    "Histogram",
    "diverged",
    "of_census",
    "of_design",
    "of_device",
    "of_scores",
]
