"""The valid files that the fuzzers spoil."""

import os
from pathlib import Path

import numpy as np
import onnx

from gradwire.app import api
from support import onnx_files, samples
from support.onnx_files import node, noise
from support.samples import HEAD, chain

QUICK = {"device": "numpy", "threads": 1}


def write_originals(folder):
    """Small data of each kind, and for each a graph, its model and a run."""
    os.chdir(folder)
    random = np.random.default_rng(0)
    rows = [
        (
            f"2024-{1 + row % 12:02}-{1 + row % 28:02}",
            ("Zürich", "Porto, Norte")[row % 2],
            row * 37.5,
            1 + row % 3,
            "ab"[row // 2 % 2],
            f"t{row % 3}|t{row % 2}",
        )
        for row in range(30)
    ]
    samples.write_csv("homes.csv", "day,city,price,weight,sold,tags", rows)
    samples.write_reviews(rows=30)
    samples.write_sales(days=50, ahead=3)
    samples.write_shapes(count=8)
    samples.write_photos(count=4, side=6)
    Path("digits").mkdir()
    samples.write_idx("digits/x-images-idx3", random.integers(0, 255, (20, 6, 6), np.uint8))
    samples.write_idx("digits/x-labels-idx1", np.arange(20, dtype=np.uint8) % 2)

    def table(**settings):
        return "table", {"path": "homes.csv"} | settings

    graphs = {
        "classes": chain(table(target="sold", weight="weight"), ("dense", {"units": 4}), "batch_norm", "dropout", HEAD),
        "numbers": chain(table(target="price"), "highway", HEAD, loss="squared_error"),
        "labels": chain(table(target="tags", task="multilabel"), HEAD, loss="binary_cross_entropy"),
        "idx": chain(("images", {"path": "digits"}), ("conv2d", {"filters": 2}), "max_pool", "flatten", HEAD),
        "photos": chain(("images", {"path": "photos"}), ("conv2d", {"filters": 2}), "global_average_pool", HEAD),
        "masks": chain(("images", {"path": "shapes"}), ("conv2d", {"filters": "target"})),
        "texts": api.new(data="reviews.csv", settings={"target": "label", "types": {"review": "text"}}),
        "series": api.new(
            data="sales.csv",
            settings={"target": "units", "time": "day", "series": "shop", "known": "offer", "horizon": 3},
        ),
        "blocks": _with_blocks("2 * size", "a * sigmoid(a)"),
    }
    for name, graph in graphs.items():
        api.save_graph(graph, f"{name}.gradwire")
        api.train(f"{name}.gradwire", f"{name}.gwmodel", epochs=1, **QUICK)
    api.train("classes.gradwire", resume="last", epochs=2, settings={"dense_1.units": 5}, **QUICK)
    two = {"workers": 1, "seeds": 2, **QUICK}
    api.sweep("blocks.gradwire", {"training.learning_rate": [0.1, 0.01]}, settings={"training.epochs": 1}, **two)
    api.export("classes.gwmodel", "bundle", "classes.gwpack")
    api.import_onnx(onnx_files.classifier("image.onnx", side=6), "imported.gwmodel")
    _write_onnx_files()


DATA_OF = dict.fromkeys(("classes", "numbers", "labels"), "homes.csv")
DATA_OF |= {"idx": "digits", "photos": "photos", "masks": "shapes", "texts": "reviews.csv", "series": "sales.csv"}
DATA_OF |= {"imported": "digits", "blocks": "points.csv"}


def _with_blocks(expression, formula):
    builder = api.GraphBuilder()
    block = builder.block("stage", size=2)
    widened = block.add("dense", block.add("block_input", id="input"), units=expression)
    block.add("block_output", block.add("formula", widened, formula=formula), id="output")
    toy = builder.add("toy", points=40)
    builder.add(
        "cross_entropy", builder.add(HEAD[0], builder.add("block:stage", toy, repeat=2), **HEAD[1]), toy["target"]
    )
    Path("points.csv").write_text("x,y,class\n0.5,0.25,A\n-1,0,B\n")
    return builder.graph


def _write_onnx_files():
    def whole(*values):
        return np.array(values, np.int64)

    nodes = [
        node("Gemm", ["x", "w", "b"], ["a"], alpha=0.5),
        node("LayerNormalization", ["a", "b", "b"], ["c"], axis=-1),
        node("Split", ["c", "halves"], ["d", "e"], axis=1),
        node("LeakyRelu", ["d"], ["f"], alpha=0.1),
        node("Clip", ["e", "low"], ["g"]),
        node("Concat", ["f", "g"], ["h"], axis=1),
        node("Shape", ["h"], ["shape"]),
        node("Slice", ["shape", "zero", "one"], ["batch"]),
        node("Concat", ["batch", "halves"], ["sizes"], axis=0),
        node("Reshape", ["h", "sizes"], ["i"]),
        node("Transpose", ["i"], ["j"], perm=[0, 2, 1]),
        node("Constant", [], ["picked"], value=onnx.numpy_helper.from_array(whole(1, 0))),
        node("Gather", ["j", "picked"], ["k"], axis=1),
        node("ReduceMean", ["k"], ["y"], axes=[1], keepdims=0),
    ]
    weights = {"w": noise(3, 4), "b": noise(4), "halves": whole(2, 2), "zero": whole(0), "one": whole(1)}
    onnx_files.save(nodes, ["N", 3], weights | {"low": np.float32(0)}, path="rows.onnx")
    nodes = [
        node("Pad", ["x", "pads"], ["a"], mode="constant"),
        node("Conv", ["a", "w"], ["c"], group=2, strides=[2, 2], dilations=[1, 1]),
        node("BatchNormalization", ["c", "b", "b", "b", "ones"], ["d"], epsilon=1e-3),
        node("Resize", ["d", "", "scales"], ["e"], mode="nearest"),
        node("ConvTranspose", ["e", "up"], ["f"], strides=[2, 2]),
        node("AveragePool", ["f"], ["g"], kernel_shape=[2, 2], pads=[0, 0, 1, 1]),
        node("GlobalAveragePool", ["g"], ["h"]),
        node("Mul", ["g", "h"], ["i"]),
        node("Flatten", ["i"], ["y"]),
    ]
    weights = {"pads": whole(0, 0, 1, 1, 0, 0, 1, 1), "w": noise(2, 1, 3, 3), "b": noise(2), "up": noise(2, 1, 2, 2)}
    weights |= {"ones": np.ones(2, np.float32), "scales": np.float32([1, 1, 2, 2])}
    onnx_files.save(nodes, ["N", 2, 4, 4], weights, path="windows.onnx")
