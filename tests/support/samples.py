"""Small graphs and data files for tests."""

import csv
import struct
from pathlib import Path

import numpy as np
from PIL import Image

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


def written(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, header, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def everything(samples):
    return samples.take(np.arange(len(samples)))


def write_image(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels)).save(path, **options)
    return path


def write_photos(folder="photos", count=12, side=32, seed=0):
    """Noise that is mostly red, or mostly blue."""
    random = np.random.default_rng(seed)
    for name, channel in (("red", 0), ("blue", 2)):
        for number in range(count):
            pixels = random.integers(0, 100, (side, side, 3), np.uint8)
            pixels[..., channel] += 150
            write_image(f"{folder}/{name}/{number}.png", pixels)
    return folder


def write_shapes(folder="shapes", count=40, colour=255):
    """Images of a bright square on noise, and masks that mark it."""
    random = np.random.default_rng(0)
    for number in range(count):
        mask, (top, left) = np.zeros((16, 16), bool), random.integers(0, 10, 2)
        mask[top : top + 6, left : left + 6] = True
        write_image(f"{folder}/images/{number}.png", (random.integers(0, 90, mask.shape) + 150 * mask).astype(np.uint8))
        write_image(f"{folder}/masks/{number}.png", np.multiply.outer(mask, colour).astype(np.uint8))
    return folder


def write_reviews(path="reviews.csv", rows=300):
    """One word of each text tells its label."""
    random, filler = np.random.default_rng(0), [f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    lines = []
    for row in range(rows):
        words = [*random.choice(filler, random.integers(4, 12)), ("Great", "awful!")[row % 2]]
        lines.append((" ".join(random.permutation(words)), ("good", "bad")[row % 2]))
    return write_csv(path, "review,label", lines)


def write_sales(path="sales.csv", days=240, ahead=0):
    """Two shops of very different size, busy at weekends, and half as much again during an offer."""
    random, rows = np.random.default_rng(0), []
    for shop, size in (("small", 20), ("large", 2000)):
        for step, day in enumerate(np.datetime64("2023-01-02") + np.arange(days + ahead)):
            offer = int(random.random() < 0.2) if step < days else step % 2
            units = size * (1 + (step % 7 > 4)) * (1 + offer / 2) * random.normal(1, 0.02)
            rows.append((day, shop, offer, round(units, 1) if step < days else ""))
    return write_csv(path, "day,shop,offer,units", rows)


def write_rare(path="rare.csv", rows=1000):
    random = np.random.default_rng(0)
    lines = [(round(random.normal(2 * (row % 12 == 0)), 4), "usual" if row % 12 else "rare") for row in range(rows)]
    return write_csv(path, "x,y", lines)


def write_columns(path, columns):
    """Write a table from its columns, by name."""
    return write_csv(path, ",".join(columns), zip(*columns.values(), strict=True))


def write_tags():
    points = np.random.default_rng(0).normal(size=(120, 2)).round(3).tolist()
    return write_csv("tags.csv", "a,b,east,north", [(x, y, int(x > 0), int(y > 0)) for x, y in points])
