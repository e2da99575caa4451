"""The layers and the training of a starter network for images, chosen by their size and number."""

from __future__ import annotations

import math
from typing import Any

from .starter_layers import Branch, NodeSpec, dense

_WORK = 7e12
"""The forward FLOPs of a whole run, which two cores get through in two to three minutes."""
_FEWEST_EPOCHS, _USUAL_EPOCHS, _MOST_EPOCHS = 5, 30, 80
_ROWS_FOR_AN_EPOCH = 4
"""Beyond the usual epochs, each further one needs this many photos. A few dozen are soon learned by heart."""
_EPOCHS_FOR_SHIFTS, _SIDE_FOR_SHIFTS = 16, 24
"""In a shorter run small images do not get learned by heart, and in smaller ones a shift by a pixel is too much."""
_MOST_STAGES, _MOST_FILTERS = 5, 128
SMOOTHING = 0.05


class _Convolutions:
    """Collects the convolutional layers, and counts their FLOPs for one image."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.layers: list[NodeSpec] = []
        self.flops = 0
        self._height, self._width, self._channels = shape

    def _count(self, filters: int, convolutions: int) -> None:
        for _ in range(convolutions):
            self.flops += 18 * self._height * self._width * self._channels * filters
            self._channels = filters

    def add_block(self, filters: int, convolutions: int = 1) -> None:
        """Add a Conv block, which halves the image if it can."""
        settings: dict[str, Any] = {"filters": filters}
        self._count(filters, 1)
        if min(self._height, self._width) > 1:
            self._height, self._width = self._height // 2, self._width // 2
        else:
            settings["pool"] = False
        if convolutions > 1:
            settings["convolutions"] = convolutions
            self._count(filters, convolutions - 1)
        self.layers.append(("conv_block", settings))

    def add_residual(self) -> None:
        """Add a Residual block that keeps the shape."""
        self._count(self._channels, 2)
        self.layers.append(("residual_block", {}))

    def epochs(self, rows: int, most: int) -> int:
        """Return how many epochs fit into a run."""
        return min(max(int(_WORK / (self.flops * rows)), _FEWEST_EPOCHS), most)


def _stages(shape: tuple[int, ...]) -> int:
    """How often to halve the image, so that its shorter side ends between 4 and 7 pixels."""
    return min(max(int(math.log2(min(shape[:2]) / 4)), 1), _MOST_STAGES)


def _branch(layers: list[NodeSpec], largest_batch: int, epochs: int, nodes_a_row: int) -> Branch:
    training = {"epochs": epochs, "learning_rate": 0.005, "weight_decay": 0.1, "schedule": "one_cycle"}
    return Branch(layers, largest_batch, epochs, nodes_a_row=nodes_a_row, training=training, smoothing=SMOOTHING)


def small_image_branch(shape: tuple[int, ...], rows: int, classifies: bool) -> Branch:
    """Return the branch for digits, letters or icons, in which it matters where a stroke lies."""
    convolutions = _Convolutions(shape)
    for stage in range(_stages(shape)):
        convolutions.add_block(32 * 2**stage, convolutions=2)
    epochs = convolutions.epochs(rows, _USUAL_EPOCHS)
    layers = [*convolutions.layers, ("flatten", {}), ("dropout", {}), dense(128 if rows >= 10_000 else 64)]
    if classifies and epochs >= _EPOCHS_FOR_SHIFTS and min(shape[:2]) >= _SIDE_FOR_SHIFTS:
        layers.insert(0, ("random_shift", {"share": 0.05}))
    return _branch(layers, 128, epochs, nodes_a_row=4)


def photo_branch(shape: tuple[int, ...], rows: int, classifies: bool) -> Branch:
    """Return the branch for photos. Flips are not part of it, since they depend on what the photos show."""
    convolutions, stages = _Convolutions(shape), _stages(shape)
    for stage in range(stages):
        if stage == stages - 1:
            convolutions.add_residual()
        convolutions.add_block(min((32 if stages < 4 else 16) * 2**stage, _MOST_FILTERS))
    epochs = convolutions.epochs(rows, min(max(rows // _ROWS_FOR_AN_EPOCH, _USUAL_EPOCHS), _MOST_EPOCHS))
    if not classifies:  # A number may be a place or an angle, which moving or averaging the image would lose.
        return _branch([*convolutions.layers, ("flatten", {}), ("dropout", {})], 32, epochs, nodes_a_row=5)
    return _branch([("random_shift", {}), *convolutions.layers, ("global_average_pool", {})], 32, epochs, nodes_a_row=5)
