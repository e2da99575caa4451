"""Reading images and labels from IDX files."""

import gzip
import struct
from pathlib import Path

import numpy as np
import pytest

from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import describe, prepare, read_samples
from gradwire.nodes.library.sources import Images
from support.samples import write_idx


def images(path="."):
    return Images(path=str(Path(path).absolute())).source()


def test_idx_with_channels_and_wide_pixels():
    pixels = np.arange(20 * 2 * 3 * 3).reshape(20, 2, 3, 3).astype(">i2")
    write_idx("train-images.idx4-short", pixels, 0x0B)
    write_idx("train-labels.idx1-short", np.arange(20, dtype=np.uint8) % 2)
    step = (schema := prepare(images()).schema).fields[0].steps[0]
    batch = read_samples(".", schema).samples.take(np.arange(20))
    np.testing.assert_allclose(batch["images"] * step.scale + step.mean, pixels, atol=1e-3)
    assert batch["target"].tolist() == [0, 1] * 10


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda pictures, labels: pictures.write_bytes(pictures.read_bytes()[:-1]), "is truncated"),
        (lambda pictures, labels: pictures.write_bytes(pictures.read_bytes()[:9]), "is truncated"),
        (lambda pictures, labels: pictures.write_bytes(gzip.compress(pictures.read_bytes())[:-9]), "is truncated"),
        (
            lambda pictures, labels: pictures.write_bytes(struct.pack(">4I", 0x803, 2**31, 2**20, 2**20)),
            "header declares",
        ),
        (lambda pictures, labels: pictures.write_text("hello"), "not an IDX file"),
        (lambda pictures, labels: pictures.unlink(), "holds no IDX images"),
        (lambda pictures, labels: labels.unlink(), "No labels were found"),
        (lambda pictures, labels: write_idx(labels, np.zeros(9, np.uint8)), "each of the 10 images"),
    ],
)
def test_bad_images_get_their_cause(damage, words):
    pictures, labels = Path("train-images-idx3-ubyte"), Path("train-labels-idx1-ubyte")
    write_idx(pictures, np.zeros((10, 4, 4), np.uint8))
    write_idx(labels, np.arange(10, dtype=np.uint8) % 2)
    damage(pictures, labels)
    with pytest.raises(GradwireError, match=words):
        prepare(images())


def test_the_full_fashion_set_loads(shared_data):
    assert describe(images(shared_data / "fashion-mnist")).rows == {
        "training": 54_000,
        "validation": 6_000,
        "test": 10_000,
    }
