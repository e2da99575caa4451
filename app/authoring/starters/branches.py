"""The layers that a starter network gives each kind of input."""

from __future__ import annotations

import math
from collections.abc import Callable

from ....nodes.runtime.inputs.categories import OneHot
from ....nodes.runtime.inputs.dates import Date
from ....nodes.runtime.inputs.images import Pixels
from ....nodes.runtime.inputs.numbers import ScaledNumber
from ....nodes.runtime.inputs.series import Timeline
from ....nodes.runtime.inputs.text import Tokens
from ....nodes.runtime.schema import Field, Schema
from ....nodes.runtime.starter_layers import Branch, NodeSpec, conv, dense

_SMALL_SIDE = 32


def is_photo(field: Field) -> bool:
    """Whether images are large enough to be photos. Small ones are digits, letters or icons, which a flip spoils."""
    return min(field.shape[:2]) >= _SMALL_SIDE


def _for_features(field: Field, schema: Schema, rows: int) -> Branch:
    # Many features for few rows are learned by heart, unless much is dropped.
    dropout: NodeSpec = "dropout", {"rate": 0.3 if field.shape[0] > 20 else 0.1}
    return Branch([dense(128 if rows >= 10_000 else 64), dropout] * 2)


def _for_text(field: Field, schema: Schema, rows: int) -> Branch:
    assert field.tokens is not None
    by_words = field.tokens.unit == "words"
    layers: list[NodeSpec] = [
        ("embedding", {"size": 64 if by_words else 24}),
        ("dropout", {}),
        ("conv1d", {"filters": 128, "kernel": 3 if by_words else 5, "activation": "relu"}),
        ("max_over_time", {}),
        ("dropout", {"rate": 0.5}),
    ]
    return Branch(layers, steps=1000, nodes_a_row=5)


def _for_images(field: Field, schema: Schema, rows: int) -> Branch:
    side = min(field.shape[:2])
    layers: list[NodeSpec] = []
    if not is_photo(field):
        for stage in range(max(1, int(math.log2(side / 4)))):
            layers.append(conv(32 * 2**stage))
            if side > 1:
                layers.append(("max_pool", {}))
        layers += [("flatten", {}), dense(128 if rows >= 10_000 else 64), ("dropout", {})]
        return Branch(layers, largest_batch=64, max_epochs=30, steps=2500)
    classifies = not any(target.number for target in schema.targets)
    if classifies:  # A number may be a place or an angle, which moving the image would falsify.
        if field.shape[2] != 1:
            layers.append(("random_flip", {}))
        layers.append(("random_shift", {}))
    stages = min(5, int(math.log2(side / 4)))
    for stage in range(stages):
        layers += [conv(min((32 if stages < 4 else 16) * 2**stage, 128)), ("max_pool", {}), ("batch_norm", {})]
    layers += [("global_average_pool" if classifies else "flatten", {}), ("dropout", {})]
    return Branch(layers, largest_batch=32, max_epochs=30, steps=2500, nodes_a_row=6)


def _for_series(field: Field, schema: Schema, rows: int) -> Branch:
    # The Dense acts on each step alone, and keeps the flattened window small.
    return Branch([("dense", {"units": 3 + len(schema.targets[0].steps)}), ("flatten", {})])


BRANCHES: dict[type, Callable[[Field, Schema, int], Branch]] = {
    ScaledNumber: _for_features,
    Date: _for_features,
    OneHot: _for_features,
    Tokens: _for_text,
    Pixels: _for_images,
    Timeline: _for_series,
}
"""For each input kind, what makes a field's branch. It also gets the whole schema, and the number of training rows."""


def branches_for(schema: Schema, rows: int) -> dict[str, Branch]:
    """Make the branch of each input, by its port."""
    return {field.port: BRANCHES[field.kind](field, schema, rows) for field in schema.inputs}
