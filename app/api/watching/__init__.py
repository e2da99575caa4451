"""Looking inside a run, with unfused Programs that write no training state."""

from .focus import Focus
from .pictures import OF_SEQUENCES, Example, Picture, Slider, glimpse
from .trying import Attempt, Form
from .watcher import Activations, Watch, Watcher, place_of

__all__ = [
    "OF_SEQUENCES",
    "Activations",
    "Attempt",
    "Example",
    "Focus",
    "Form",
    "Picture",
    "Slider",
    "Watch",
    "Watcher",
    "glimpse",
    "place_of",
]
