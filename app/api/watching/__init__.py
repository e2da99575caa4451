"""Looking inside a run, with unfused Programs that write no training state."""

from .pictures import OF_SEQUENCES, Example, Picture, glimpse
from .trying import Attempt, Form
from .watcher import Activations, Watch, Watcher, place_of

__all__ = [
    "OF_SEQUENCES",
    "Activations",
    "Attempt",
    "Example",
    "Form",
    "Picture",
    "Watch",
    "Watcher",
    "glimpse",
    "place_of",
]
