"""Small graphs and data files for tests."""

import struct
from pathlib import Path

import numpy as np

from gradwire.app import api


def chain(source, *layers, loss="cross_entropy", **training):
    """A graph of a data node and layers in a row. Each is a type's name, or that with its settings."""
    builder = api.GraphBuilder(**training)
    outlets = []
    for node in (source, *layers):
        name, settings = (node, {}) if isinstance(node, str) else node
        outlets.append(builder.add(name, *outlets[-1:], **settings))
    if loss:
        builder.add(loss, outlets[-1], outlets[0]["target"])
    return builder.graph


HEAD = "dense", {"units": "target"}
DIGITS = "images", {"path": "sample:digits"}
PENGUINS = "table", {"path": "sample:penguins", "target": "species"}


def branching(**training):
    """Every kind of layer, with branches, merges and two losses."""
    builder = api.GraphBuilder(**{"epochs": 2, "batch_size": 50, "learning_rate": 0.01} | training)
    add = builder.add
    images = add(DIGITS[0], **DIGITS[1])
    stem = add("gelu", add("batch_norm", add("conv2d", images, filters=6, bias=False)))
    summed = add("add", stem, add("conv2d", stem, filters=6, activation="relu"))
    joined = add("concatenate", add("max_pool", summed), add("average_pool", stem))
    main = add("dense", add("dropout", add("flatten", joined)), units="target")
    side = add("dense", add("global_average_pool", joined), units="target")
    add("cross_entropy", main, images["target"], id="main")
    add("cross_entropy", side, images["target"], id="side", weight=0.3)
    return builder.graph


def write_idx(path, array, code=0x08):
    array = np.asarray(array)
    Path(path).write_bytes(struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes())


def write_houses(path="houses.csv", rows=200):
    """price = 1000 · size + 20,000 in the north; rent = size / 2."""
    random = np.random.default_rng(0)
    lines = ["size,area,price,rent"]
    for size, north in zip(random.uniform(40, 200, rows).round(1), random.random(rows) < 0.5, strict=True):
        lines.append(f"{size},{'north' if north else 'south'},{1000 * size + 20_000 * north:.0f},{size / 2}")
    Path(path).write_text("\n".join(lines) + "\n")
    return path


def same_weights(first, second):
    return first.keys() == second.keys() and all(first[name].tobytes() == second[name].tobytes() for name in first)
