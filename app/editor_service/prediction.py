"""Writing a file of predictions for the window, which follows it and may cancel it."""

from __future__ import annotations

from collections.abc import Callable

from ...nodes.runtime.progress import Cancelled, listening
from ..evaluation.prediction_file import predict_with_excerpt
from ..jobs.child_process import throttled
from ..models.model_file import TrainedModel
from ..worker.messages import CancelPrediction, Event, NotPredicted, Predict, Predicted, Predicting


def write_predictions(
    command: Predict,
    model: TrainedModel,
    device: str,
    send: Callable[[Event], None],
    coming: Callable[[], list[object]],
) -> None:
    """`coming` gives the commands that wait behind this one."""

    @throttled
    def hear(stage: str, share: float) -> None:
        if CancelPrediction(command.output) in coming():
            raise Cancelled
        send(Predicting(command.output, stage, share))

    try:
        with listening(hear):
            hear(f"Reading {command.data.name}", 0)
            send(Predicted(*predict_with_excerpt(model, command.data, command.output, command.sheet, device)))
    except Cancelled:
        send(NotPredicted(command.output))
