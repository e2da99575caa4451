"""The memory and time of writing predictions for many classes, beside NumPy and pandas doing the same work.

The peer reads the table, runs the same weights over all rows at once, and writes the probabilities with pandas.
Memory is how far a process's peak grows beyond that of the same job on ten rows.
"""

import argparse
import json
import resource
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import processes

from gradwire.app import api

CLASSES, FEW_ROWS = 1000, 10


def make_files(folder: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    labels = [f"k{row % CLASSES}" for row in range(5 * CLASSES)]
    pd.DataFrame({"x": random.normal(size=len(labels)).round(4), "y": labels}).to_csv(folder / "train.csv", index=False)
    for name, count in (("few", FEW_ROWS), ("many", rows)):
        pd.DataFrame({"x": random.normal(size=count).round(4)}).to_csv(folder / f"{name}.csv", index=False)
    builder = api.GraphBuilder(epochs=1)
    table = builder.add("table", path=str(folder / "train.csv"), target="y")
    builder.add("cross_entropy", builder.add("dense", table, units="target"), table["target"])
    api.train(builder.graph, folder / "model.gwmodel", threads=1)


def predict_with_pandas(model: api.Model, data: Path, output: Path) -> None:
    bias, matrix = sorted(model.weights.values(), key=np.ndim)
    frame, classes = pd.read_csv(data), model.classes["y"]
    scores = frame[["x"]].to_numpy(np.float32) @ matrix + bias
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    frame["prediction"] = np.array(classes)[scores.argmax(axis=1)]
    probabilities = pd.DataFrame(scores, columns=[f"probability_{name}" for name in classes], copy=False)
    pd.concat([frame, probabilities], axis=1).to_csv(output, index=False)


def measure(side: str, folder: Path) -> list[float]:
    """Seconds, and the growth of the peak memory in MB."""
    model, peaks, seconds = api.load_model(folder / "model.gwmodel"), [], 0.0
    for name in ("few", "many"):
        began = time.perf_counter()
        if side == "pandas":
            predict_with_pandas(model, folder / f"{name}.csv", folder / "out.csv")
        else:
            api.predict(model, folder / f"{name}.csv", folder / "out.csv", threads=1)
        seconds = time.perf_counter() - began
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return [seconds, (peaks[1] - peaks[0]) / 1000]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--side", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        side, folder = options.side[0], Path(options.side[1])
        print(json.dumps(make_files(folder, options.rows) if side == "make" else measure(side, folder)))
        return

    with tempfile.TemporaryDirectory() as scratch:

        def run(side: str) -> list[float]:
            return processes.run(__file__, [f"--rows={options.rows}", "--side", side, scratch], limit=3600)

        run("make")
        rounds = [(run("gradwire"), run("pandas")) for _ in range(options.rounds)]
    print(processes.machine(1, "cpu", ["pandas"]))
    caption = (
        f"{options.rows:,} rows of {CLASSES:,} classes, whose probabilities take {options.rows * CLASSES * 4e-6:.0f} MB"
    )
    processes.print_head(caption, "gradwire", "NumPy and pandas", "Ratio")
    for place, (title, unit) in enumerate((("Time", "s"), ("Memory", "MB"))):
        ours, theirs = (statistics.median(pair[side][place] for pair in rounds) for side in (0, 1))
        ratio = f"{ours / theirs:.2f}" if theirs else "–"
        processes.print_row(title, f"{ours:.1f} {unit}", f"{theirs:.1f} {unit}", ratio)


if __name__ == "__main__":
    main()
