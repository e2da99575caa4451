"""The bundled sample data, each with the settings that make its data node ready to train on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...nodes.document import UNSET

_CLOTHES = ["T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"]
_INDEPENDENT_OF_THE_DATA = ("scaling", "height", "width", "channels", "fit", "split_seed", "folds", "fold", "fold_role")
"""The settings of a data node that suit its network or its experiment, and so stay when a sample is chosen."""


@dataclass(frozen=True)
class SampleData:
    """A bundled data set, with the type and settings of the data node that reads it."""

    title: str
    about: str
    node_type: str
    settings: Mapping[str, Any]
    training: Mapping[str, Any]
    """Training settings under which a small network learns it."""
    aliases: tuple[str, ...] = ()

    def changes_from(self, present: Mapping[str, Any]) -> dict[str, Any]:
        """Return the changes that turn a data node with the `present` settings to this sample."""
        outdated = [name for name in present if name not in _INDEPENDENT_OF_THE_DATA]
        return {**self.settings, **{name: UNSET for name in outdated if name not in self.settings}}


def _toy(pattern: str, about: str, epochs: int) -> SampleData:
    training = {"epochs": epochs, "batch_size": 32, "learning_rate": 0.01}
    return SampleData(pattern.capitalize(), about, "toy", {"pattern": pattern}, training)


SAMPLES: tuple[SampleData, ...] = (
    SampleData(
        "Digits",
        "1,797 handwritten digits of 8×8 pixels, in ten classes.",
        "images",
        {"path": "sample:digits", "validation": 0.2},
        {"epochs": 20, "batch_size": 32, "learning_rate": 0.003},
        ("handwriting",),
    ),
    _toy("spirals", "Points in the plane that form two interleaved spirals.", 100),
    SampleData(
        "Penguins",
        "A table of 344 penguins, to predict the species from.",
        "table",
        {"path": "sample:penguins", "target": "species"},
        {"epochs": 40, "batch_size": 16, "learning_rate": 0.003},
    ),
    SampleData(
        "Clothes",
        "6,000 grey photos of clothes from Fashion-MNIST, 28×28 pixels each, in ten classes.",
        "images",
        {"path": "sample:fashion-mnist", "class_names": _CLOTHES},
        {"epochs": 10, "learning_rate": 0.002},
        ("fashion-mnist",),
    ),
    _toy("moons", "Points in the plane that form two half moons.", 30),
    _toy("circles", "Points in the plane that form one ring inside another.", 30),
    SampleData(
        "Reviews",
        "2,000 short synthetic reviews, each positive or negative.",
        "table",
        {"path": "sample:reviews", "target": "opinion", "types": {"text": "text"}, "features": False},
        {"epochs": 10, "batch_size": 32, "learning_rate": 0.003},
        ("sentiment",),
    ),
    SampleData(
        "Shop sales",
        "Synthetic hourly sales of some shops, to forecast a day ahead.",
        "series",
        {
            "path": "sample:demand",
            "target": "sales",
            "time": "time",
            "series": "shop",
            "known": "promotion",
            "past": 48,
            "horizon": 24,
        },
        {"epochs": 10, "learning_rate": 0.005},
        ("demand",),
    ),
    SampleData(
        "Shapes",
        "Synthetic images of discs and squares, with a mask that labels every pixel.",
        "images",
        {"path": "sample:shapes", "class_names": ["ground", "disc", "square"], "validation": 0.2},
        {"epochs": 15, "batch_size": 16, "learning_rate": 0.005},
        ("segmentation",),
    ),
    SampleData(
        "Flags",
        "Synthetic flags of 32×32 pixels, in 1,000 classes.",
        "images",
        {"path": "sample:flags"},
        {"epochs": 10, "batch_size": 32},
    ),
)


def samples_for(node_type: str) -> list[SampleData]:
    """Return the samples that a type of data node can read."""
    return [sample for sample in SAMPLES if sample.node_type == node_type]
