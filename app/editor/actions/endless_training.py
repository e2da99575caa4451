"""A run that goes on until the user stops it, for instance to edit it live in a lesson."""

from __future__ import annotations

from ..state.run_options import SPEEDS
from .context import ActionContext

_ENDLESS = {"epochs": 100_000, "schedule": "constant"}
_FOLLOWABLE = "300 steps a second"


def keep_training(context: ActionContext) -> None:
    """Train until the user stops the run.

    This changes ordinary settings, so that the run can be resumed and replayed, and one undo step takes them back.
    """
    document, session = context.document, context.session
    if not document.check_trainable():
        return
    training = document.analysis.training
    if training.stage_order == "in_sequence" and training.stages[1:]:
        document.refused.emit(
            "The epochs are divided among the stages, so the first stage would never end. Raise the number of epochs "
            "instead."
        )
        return
    document.configure(None, _ENDLESS | ({"patience": 0} if training.patience else {}))
    if SPEEDS[session.options.speed].min_seconds:  # That would no longer slow anything down.
        session.options.set_speed(_FOLLOWABLE)
    if not session.state.active:
        session.controller.restart()
    context.navigator.show_view("Curves")
    document.informed.emit(
        "Training is now set to 100,000 epochs at a constant learning rate, so it runs until you press Stop."
    )
