"""A new task, with a loss, a metric and a decoding of its own, takes five source files. This adds one to a copy."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from gradwire import app, engine, nodes, resources
from support.samples import write_csv, written

ADDITIONS = {
    "nodes/runtime/tasks/counts.py": """
from dataclasses import dataclass

import numpy as np

from ....engine.metrics.intervals import accuracy_influence
from .numbers import Regression


@dataclass(frozen=True, kw_only=True)
class Counts(Regression):
    key = "counts"
    metric_names = (*Regression.metric_names, "exact")

    @classmethod
    def suits(cls, target):
        return super().suits(target) and target.column.startswith("number_of_")

    @classmethod
    def starter_head(cls, target):
        return [("dense", {"units": 7, "activation": "relu"}), *super().starter_head(target)]

    @classmethod
    def starter_loss(cls, target):
        return "count_error", {}

    def bands(self, prediction, level=None, spread=None):
        return np.round(super().bands(prediction, level, spread))

    @property
    def headline(self):
        return "exact"

    @property
    def checkpoint_metric(self):
        return "exact"

    def value_metrics(self, bands, truth):
        return super().value_metrics(bands, truth) | {"exact": float(np.mean(self.point(bands) == truth.round()))}

    def influence(self, outcome, metric):
        return accuracy_influence(self.residuals(outcome)[outcome.scored].round(), 0)


TASKS = (Counts,)
""",
    "engine/metrics/table.py": """
METRICS["exact"] = Metric("exact", "exact matches", in_percent=True)
""",
    "nodes/library/losses.py": """
from ..runtime.tasks.counts import Counts


class CountError(SquaredError):
    '''Squared error, for a prediction that is rounded.'''

    name = "count_error"
    title = "Count error"

    def task(self, name, target):
        return Counts.of(name, self.weight, target)


TYPES = (*TYPES, CountError)
""",
    "nodes/exchange/onnx_out/outputs.py": """
from ...runtime.tasks.counts import Counts


@write_outputs.register(Counts)
def _counts(task, raw):
    graph = raw.writer.graph
    rounded = graph("Round", _in_units(task, raw))
    return Written(graph.output(f"count{raw.suffix}", rounded, np.float32, raw.value.shape))
""",
    "nodes/exchange/pytorch/outputs.py": """
from ...runtime.tasks.counts import Counts


@output_code.register(Counts)
class _Counts(_Numbers):
    def decode(self, method, x, scaling):
        x = super().decode(method, x, scaling)
        return method.like(x, f"{x}.round()")
""",
}

JOURNEY = """
import json
from gradwire.app import api

api.new("g.gradwire", data="eggs.csv", settings={"target": "number_of_eggs", "task": "regress"})
found = {"train": api.train("g.gradwire", "m.gwmodel", epochs=30, device="numpy")}
found["evaluate"] = api.evaluate("m.gwmodel", "eggs.csv", device="numpy")
api.predict("m.gwmodel", "eggs.csv", "out.csv", device="numpy")
for to, name in (("onnx", "m.onnx"), ("numpy", "plain"), ("pytorch", "code"), ("report", "m.html")):
    found[to] = api.export("m.gwmodel", to, name)
print(json.dumps(found))
"""


@pytest.mark.slow
def test_a_task_that_is_added_in_five_files_is_trained_scored_predicted_and_exported():
    assert len(ADDITIONS) <= 5
    copy = Path("source").absolute()
    for package in (app, engine, nodes, resources):
        shutil.copytree(Path(package.__file__).parent, copy.joinpath(*package.__name__.split(".")))
    for name, text in ADDITIONS.items():
        with (copy / "gradwire" / name).open("a", encoding="utf-8") as file:
            file.write(text)
    hens = np.random.default_rng(0).integers(0, 6, 300)
    noise = np.random.default_rng(1).normal(0, 0.2, (300, 2))
    write_csv("eggs.csv", "a,b,number_of_eggs", np.column_stack([hens[:, None] + noise, hens]).round(2).tolist())

    environment = os.environ | {"PYTHONPATH": str(copy)}
    done = subprocess.run([sys.executable, "-B", "-c", JOURNEY], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)

    graph = json.loads(Path("g.gradwire").read_text(encoding="utf-8"))
    *_, hidden, _, loss = graph["nodes"]
    assert (hidden["settings"]["units"], loss["type"]) == (7, "count_error")
    estimate = found["train"]["validation"]["estimate"]
    assert (estimate["metric"], estimate["verdict"]) == ("exact", "better")
    rows = written("out.csv")
    assert all(float(row["prediction"]).is_integer() for row in rows)
    right = [float(row["prediction"]) == float(row["number_of_eggs"]) for row in rows]
    assert found["evaluate"]["exact"] == pytest.approx(np.mean(right))
    for to in ("onnx", "numpy", "pytorch") if find_spec("torch") else ("onnx", "numpy"):
        assert found[to]["max_difference"] == 0
    report = Path("m.html").read_text(encoding="utf-8")
    assert "Exact matches" in report and "Residuals" in report
