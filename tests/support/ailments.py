"""For each kind of finding, a graph that provokes it and the node at fault."""

import numpy as np

from .samples import HEAD, PENGUINS, chain, write_csv


def dense(activation, **more):
    return "dense", {"units": 16, "activation": activation, **more}


def noisy_labels():
    random = np.random.default_rng(0)
    values = random.normal(size=(120, 12)).round(3)
    rows = [(*row, "ab"[int(row[0] + random.normal(0, 0.8) > 0)]) for row in values]
    return "table", {"path": write_csv("noisy.csv", ",".join("cdefghijklmny"), rows), "target": "y", "validation": 0.5}


AILMENTS = {
    "dead_units": lambda: (chain(PENGUINS, dense("relu", bias_start=-30), HEAD), "dense_1"),
    "saturation": lambda: (chain(PENGUINS, dense("tanh", initial_scale=100), HEAD), "dense_1"),
    "vanishing": lambda: (chain(PENGUINS, *[dense("sigmoid")] * 9, HEAD, optimizer="sgd"), "dense_1"),
    "exploding": lambda: (chain(PENGUINS, *[dense("none", initial_scale=12)] * 6, HEAD, learning_rate=1e-6), "dense_1"),
    "double_softmax": lambda: (chain(PENGUINS, HEAD, "softmax"), "softmax_1"),
    "no_gradient": lambda: (chain(PENGUINS, dense("tanh"), "stop_gradient", HEAD), "dense_1"),
    "overfitting": lambda: (
        chain(noisy_labels(), dense("relu"), HEAD, learning_rate=0.02, epochs=200),
        "cross_entropy_1",
    ),
    "baseline": lambda: (chain(("toy", {"pattern": "circles"}), HEAD, learning_rate=0.01), "cross_entropy_1"),
}
