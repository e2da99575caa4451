"""Renew resources/previews, the welcome page's pictures, by training each template on its bundled sample.

Name some templates to renew only those. The samples that are shown are validation rows, drawn with a fixed seed and
not picked by their result.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradwire import resources
from gradwire.app.authoring.graphs import data_node, load_template, set_settings, template_names
from gradwire.app.authoring.template_gallery import TemplatePreview
from gradwire.app.runs.launcher import Launcher
from gradwire.engine.graph import random
from gradwire.engine.training import ArrayDataset, Inference
from gradwire.nodes.data import prepare
from gradwire.nodes.library.sources import Images
from gradwire.nodes.runtime.inputs.numbers import ScaledNumber
from gradwire.nodes.runtime.samples import Batch, Samples

FEWER_EPOCHS = {"resnet": 2, "involution-net": 5, "tft": 3, "text-transfer": 4}
"""For the templates whose own recipe takes more than a few seconds."""
MASK_COLORS = np.array([(40, 44, 54), (79, 157, 251), (242, 161, 84)], np.uint8)


def draw_rows(samples: Samples, count: int, name: str) -> NDArray[np.intp]:
    return random.permutation(0, name, len(samples))[:count]


def pictures_of(samples: Samples, rows: NDArray[np.intp]) -> NDArray[np.uint8]:
    pictures = [samples.card(row).picture for row in rows.tolist()]
    return np.stack([np.atleast_3d(picture) for picture in pictures if picture is not None])


def as_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(np.rint(values.clip(0, 1) * 255), np.uint8)


class Trained:
    """A template after training on one thread."""

    def __init__(self, name: str, folder: Path) -> None:
        graph = load_template(name)
        if name in FEWER_EPOCHS:
            set_settings(graph, {"training.epochs": FEWER_EPOCHS[name]})
        self.name, self._run = name, Launcher(device="cpu", threads=1).begin(graph, folder)
        while not self._run.loop.finished:
            self._run.advance()
        self.schema, self.validation = self._run.setup.data.schema, self._run.setup.data.validation

    def rows(self, count: int) -> NDArray[np.intp]:
        return draw_rows(self.validation, count, self.name)

    def predict(self, batch: Batch) -> NDArray[Any]:
        network = self._run.setup.network
        graph = network.graph.with_outputs({"prediction": network.predictions[0].value})
        return Inference(graph, self._run.loop.store, 256).run(ArrayDataset(batch))["prediction"]

    @property
    def class_names(self) -> tuple[str, ...]:
        labels = self.schema.targets[0].labels
        assert labels is not None
        return tuple(labels.names)

    def classify(self, rows: NDArray[np.intp]) -> tuple[tuple[str, ...], tuple[bool, ...]]:
        """Return each row's predicted class, and whether that is wrong."""
        batch = self.validation.take(rows)
        predicted = self.predict(batch).argmax(axis=-1)
        return tuple(self.class_names[index] for index in predicted), tuple((predicted != batch["target"]).tolist())


def boundary(trained: Trained) -> TemplatePreview:
    height, width = 64, 256
    batch = trained.validation.take(trained.rows(200))
    reach = 1.08 * np.abs(batch["features"]).max() * np.array([width / height, 1])
    down, across = (np.indices((height, width)).reshape(2, -1) + 0.5) / [[height], [width]]
    plane = (2 * np.column_stack([across, 1 - down]) - 1) * reach
    chances = trained.predict({"features": plane.astype(np.float32)})[:, 1]
    points = np.column_stack([(batch["features"] / reach + 1) / 2, batch["target"]])
    return TemplatePreview("boundary", as_bytes(chances).reshape(1, 1, height, width, 1), points.astype(np.float16))


def scatter(across: str, up: str, trained: Trained) -> TemplatePreview:
    batch, field = trained.validation.take(trained.rows(200)), trained.schema.inputs[0]
    assert {across, up} <= {step.column for step in field.steps if isinstance(step, ScaledNumber)}
    places = batch[field.port][:, [field.feature_names.index(across), field.feature_names.index(up)]]
    places = (places - places.min(axis=0)) / np.ptp(places, axis=0)
    points = np.column_stack([places, trained.predict(batch).argmax(axis=1)])
    return TemplatePreview("scatter", values=points.astype(np.float16), labels=trained.class_names)


def labelled(count: int, trained: Trained) -> TemplatePreview:
    rows = trained.rows(count)
    labels, wrong = trained.classify(rows)
    return TemplatePreview("labelled", pictures_of(trained.validation, rows)[None], labels=labels, wrong=wrong)


def reviews(trained: Trained) -> TemplatePreview:
    """Show the first reviews that are short enough for a tile."""
    texts = {row: trained.validation.card(row).facts["text"] for row in trained.rows(400).tolist()}
    rows = [row for row, text in texts.items() if len(text) <= 34][:3]
    labels, wrong = trained.classify(np.array(rows))
    return TemplatePreview("texts", labels=labels, wrong=wrong, texts=tuple(texts[row] for row in rows))


def generated(trained: Trained) -> TemplatePreview:
    images = as_bytes(trained.predict(trained.validation.take(trained.rows(10))))
    return TemplatePreview("grid", images.reshape(2, 5, *images.shape[1:]))


def rebuilt(noise: float, trained: Trained) -> TemplatePreview:
    batch = trained.validation.take(trained.rows(4))
    clean = batch["images"]
    given = (clean + noise * random.normal(0, "noise", clean.size).reshape(clean.shape)).astype(clean.dtype)
    images = np.stack([given, trained.predict(batch | {"images": given})])
    return TemplatePreview("grid", as_bytes(images), texts=("in", "out"))


def masks(trained: Trained) -> TemplatePreview:
    batch = trained.validation.take(trained.rows(4))
    given = batch["images"]
    given = as_bytes((given - given.min()) / np.ptp(given))
    found = MASK_COLORS[trained.predict(batch).argmax(axis=-1)]
    return TemplatePreview("grid", np.stack([np.broadcast_to(given, found.shape), found]), texts=("in", "out"))


def forecast(trained: Trained) -> TemplatePreview:
    batch = trained.validation.take(trained.rows(1))
    past, predicted = batch["past"][0, -48:, 0], trained.predict(batch)[0]
    values = np.full((len(past) + len(predicted), 4), np.nan)
    values[:, 0] = np.concatenate([past, batch["target"][0, :, 0]])
    values[len(past) :, 1] = predicted[:, predicted.shape[1] // 2]
    if predicted.shape[1] > 1:
        values[len(past) :, 2:] = predicted[:, [0, -1]]
    return TemplatePreview("forecast", values=values.astype(np.float16))


def untrained(name: str) -> TemplatePreview:
    """Show what a template takes in and what kind of answer it gives, without training it."""
    graph = load_template(name)
    data = prepare(Images.parse(graph.nodes[data_node(graph)].settings).source())
    classes = data.schema.targets[0].labels
    assert classes is not None
    images = pictures_of(data.validation, draw_rows(data.validation, 4, name))
    answer = f"one of {len(classes.names):,} classes"
    return TemplatePreview("untrained", images.reshape(2, 2, *images.shape[1:]), labels=(answer,))


PICTURES: dict[str, Callable[[Trained], TemplatePreview]] = {
    "spirals": boundary,
    "penguins": partial(scatter, "bill_length_mm", "bill_depth_mm"),
    "glu-tabular": partial(scatter, "flipper_length_mm", "bill_length_mm"),
    **dict.fromkeys(("digits", "highway", "dbn"), partial(labelled, 4)),
    **dict.fromkeys(("fashion-cnn", "resnet", "involution-net"), partial(labelled, 3)),
    **dict.fromkeys(("text-cnn", "lstm", "transformer", "text-transfer"), reviews),
    **dict.fromkeys(("dlinear", "seq2seq-attention", "tft"), forecast),
    "gan": generated,
    "autoencoder": partial(rebuilt, 0.3),
    "vae": partial(rebuilt, 0.0),
    "unet": masks,
}
"""The other templates take minutes to train."""


def main(folder: Path) -> None:
    resources.PREVIEWS.mkdir(exist_ok=True)
    for name in sys.argv[1:] or template_names():
        began = time.process_time()
        preview = PICTURES[name](Trained(name, folder)) if name in PICTURES else untrained(name)
        preview.save(name)
        print(f"{name}: {preview.kind}, {time.process_time() - began:.1f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as runs:
        main(Path(runs))
