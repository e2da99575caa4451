"""What a user does with a network, and the views and the room that each activity needs."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Activity:
    """One of the window's modes, such as Build or Train, with the layout of its views."""

    title: str
    about: str
    left: tuple[str, ...]
    """The titles of the views in the left pane."""
    right: tuple[str, ...]
    left_share: float
    """Of the two panes' width."""
    height_share: float
    """Of the height that the canvas and the views have together."""
    min_height: int = 0
    """If the views would get fewer pixels than this, side panels fold away to make room."""
    spares: tuple[str, ...] = ()
    """The side panels that may fold, in that order."""

    @property
    def name(self) -> str:
        """The key under which the activity is stored and named in commands."""
        return self.title.lower()


BUILD = Activity(
    "Build",
    "The network's problems, the data's rows, and each layer's parameters, FLOPs and memory",
    left=("Problems", "Rows", "Costs"),
    right=(),
    left_share=1.0,
    height_share=0.3,
)
TRAIN = Activity(
    "Train",
    "The loss, beside the selected layer's activations, weights and gradients",
    left=("Curves", "Experiment"),
    right=("Activations", "Weights", "Gradients"),
    left_share=0.54,
    height_share=0.42,
    min_height=240,
    spares=("inspector", "palette"),
)
EVALUATE = Activity(
    "Evaluate",
    "The metrics and their charts, beside the worst predictions",
    left=("Evaluation",),
    right=("Samples", "Activations"),
    left_share=0.66,
    height_share=0.53,
    min_height=300,
    spares=("palette", "inspector"),
)
TRY = Activity(
    "Try",
    "Predictions for your own input",
    left=("Try it", "Predictions"),
    right=("Activations",),
    left_share=0.66,
    height_share=0.53,
    min_height=300,
    spares=("palette", "inspector"),
)
COMPARE = Activity(
    "Compare",
    "Earlier runs and studies, beside their charts",
    left=("Runs", "Study"),
    right=("Compare", "Charts"),
    left_share=0.55,
    height_share=0.53,
    min_height=300,
    spares=("palette", "inspector"),
)
ACTIVITIES = (BUILD, TRAIN, EVALUATE, TRY, COMPARE)
