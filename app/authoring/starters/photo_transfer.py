"""Adapting the template `transfer` to the user's photos: their size, their number, and what they show."""

from __future__ import annotations

from ....nodes.data import DataReport
from ....nodes.data.sources.image_options import SHRUNK_SIDE
from ....nodes.document import UNSET, Graph, configure, insert_on
from ....nodes.runtime.image_starters import SMOOTHING
from .decisions import Settings
from .networks import flip_layers, starter_loss

_PRETRAINED_SIDE = 160
_STEPS_AN_EPOCH = 12
"""With fewer, a new head has hardly left its warm-up when its stage ends."""

_RETRAINED_ROWS, _RETRAINED_SIDE = 500, 100
"""The fewest photos on which to retrain all layers, and the most pixels of their longer side."""
_RETRAINED_PIXELS, _RETRAINED_EPOCHS = 1.25e8, (3, 24)
"""The pixels of all epochs together, which two cores get through in under three minutes, and limits on the epochs."""
_FINE_SIDE, _COARSE_SIDE, _ENOUGH_EPOCHS = 96, 64, 10
"""The ResNet's stem shrinks a photo to a quarter. Enlarging it first gains more than epochs beyond so many do."""


def less_shrunk(settings: Settings, report: DataReport) -> Settings:
    """Return data settings that keep more of large photos than suits a network that learns from nothing."""
    assert report.schema is not None
    first, chosen = report.schema.inputs[0], settings.get("height") or settings.get("width")
    if chosen or not first.pixels or "fit" not in report.preview.read_as or max(first.shape[:2]) != SHRUNK_SIDE:
        return settings
    height, width = (round(side * _PRETRAINED_SIDE / SHRUNK_SIDE) for side in first.shape[:2])
    return settings | {"height": height, "width": width}


def _affordable_epochs(rows: int, shape: tuple[int, ...], side: int) -> int:
    pixels = shape[0] * shape[1] * max(side / max(shape[:2]), 1) ** 2
    fewest, most = _RETRAINED_EPOCHS
    return min(max(int(_RETRAINED_PIXELS / (pixels * rows)), fewest), most)


def _retrain_all_layers(graph: Graph, report: DataReport, shape: tuple[int, ...]) -> None:
    """Train the first three stages from the start, on flipped photos and with statistics of their own."""
    rows = report.rows["training"]
    side = _FINE_SIDE if _affordable_epochs(rows, shape, _FINE_SIDE) >= _ENOUGH_EPOCHS else _COARSE_SIDE
    epochs = _affordable_epochs(rows, shape, side)
    training = {"epochs": epochs, "learning_rate": 0.002, "schedule": "one_cycle", "stages": UNSET, "warm_up": UNSET}
    graph.apply(configure(graph, None, training))
    graph.apply(configure(graph, "resnet", {"enlarge_to": side, "stages": 3, "keep_statistics": False}))
    graph.apply(configure(graph, "head", {"rate_factor": 3}))
    for layer in flip_layers(report, "images"):
        graph.apply(insert_on(graph, graph.incoming["resnet"]["input"], *layer)[0])
    assert report.schema is not None
    loss = next(wire.target for wire in graph.outgoing["head"])
    graph.apply(configure(graph, loss, starter_loss(report.schema.targets[0], SMOOTHING)[1]))


def adapt_transfer(graph: Graph, report: DataReport) -> None:
    """Change the template's training to suit the data that it has been given.

    Photos with no top or bottom, such as aerial views and micrographs, are unlike ImageNet's. The last stage's features
    of objects help little with them, and the earlier stages have much to learn.
    """
    assert report.schema is not None
    rows = report.rows["training"]
    batch = min(max(rows // _STEPS_AN_EPOCH, 2), graph.training["batch_size"])
    graph.apply(configure(graph, None, {"batch_size": batch}))
    shape = next(field.shape for field in report.schema.inputs if field.port == "images")
    has_no_top = report.flips.get("images") in ("both", "any")
    if has_no_top and rows >= _RETRAINED_ROWS and max(shape[:2]) <= _RETRAINED_SIDE:
        _retrain_all_layers(graph, report, shape)
