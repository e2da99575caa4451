"""Writing a file of predictions for the window, which follows it and may cancel it."""

from __future__ import annotations

from collections.abc import Callable

from ...nodes.runtime.progress import Cancelled, listening
from ..evaluation.prediction_file import predict_with_excerpt
from ..jobs.child_process import throttled
from ..models.model_file import TrainedModel
from ..worker.messages import CancelPrediction, Event, NotPredicted, Predict, Predicting, PredictionsWritten


def write_predictions(
    command: Predict,
    model: TrainedModel,
    device: str,
    send: Callable[[Event], None],
    queued: Callable[[], list[object]],
) -> None:
    """Write the predictions, and send progress and the outcome. `queued` gives the commands behind this one."""

    @throttled
    def on_progress(stage: str, share: float) -> None:
        if CancelPrediction(command.output) in queued():
            raise Cancelled
        send(Predicting(command.output, stage, share))

    try:
        with listening(on_progress):
            on_progress(f"Reading {command.data.name}", 0)
            send(PredictionsWritten(*predict_with_excerpt(model, command.data, command.output, command.sheet, device)))
    except Cancelled:
        send(NotPredicted(command.output))
