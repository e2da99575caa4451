"""Each kind of data goes through each job, since what one job writes, the next must read."""

from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.runs.run_folder import RunFolder
from support.samples import (
    write_csv,
    write_houses,
    write_photos,
    write_rare,
    write_reviews,
    write_sales,
    write_shapes,
    write_tags,
)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


def write_named_like_scores():
    values = np.random.default_rng(0).normal(size=(120, 3)).round(3).tolist()
    return write_csv("odd.csv", "step,baseline,columns", [(step, *row[1:]) for step, row in enumerate(values)])


KINDS = {
    "two classes": (lambda: write_rare(rows=240), {"target": "y"}),
    "two numbers": (write_houses, {"target": ["price", "rent"]}),
    "a number and a class": (write_houses, {"target": ["price", "area"]}),
    "labels": (write_tags, {"target": ["east", "north"], "task": "multilabel"}),
    "text": (lambda: write_reviews(rows=100), {"target": "label"}),
    "photos": (lambda: write_photos(side=16), {}),
    "masks": (lambda: write_shapes(count=20), {}),
    "forecast": (lambda: write_sales(days=120), {"target": "units", "task": "forecast", "test": 0.15}),
    "two forecasts": (lambda: write_sales(days=120), {"target": ["units", "offer"], "task": "forecast", "test": 0.15}),
    "names of scores": (
        write_named_like_scores,
        {"target": ["baseline", "columns"], "task": "forecast", "time": "step", "past": 6, "horizon": 2},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_is_resumed_replayed_used_exported_and_swept(kind):
    write, settings = KINDS[kind]
    api.new("g.gradwire", data=(data := write()), settings=settings)
    folder = Path(api.train("g.gradwire", epochs=1)["run"])
    steps = RunFolder(folder).record["steps"]
    assert api.train("g.gradwire", "m.gwmodel", resume="last", epochs=2)["steps"] == 2 * steps
    assert RunFolder(folder).state == "finished" and RunFolder(folder).history().last_step == 2 * steps
    assert api.replay(folder)["identical"]
    assert np.isfinite(api.evaluate("m.gwmodel", data)["loss"]) and api.predict("m.gwmodel", data, "out.csv")["rows"]
    for to, name in (("onnx", "m.onnx"), ("numpy", "plain")):
        assert api.export("g.gradwire", to, name, run=folder)["max_difference"] <= 1e-4
    for to, name in (("report", "m.html"), ("bundle", "m.gwpack")):
        api.export("g.gradwire", to, name, run=folder)
    assert api.train("m.gwpack", epochs=1)["state"] == "finished"
    options = {"settings": {"training.epochs": 1}, "workers": 1, "table": "trials.csv"}
    assert api.sweep("g.gradwire", {"training.learning_rate": [0.01]}, **options)["best"]
    assert {run.state for run in RunFolder.all_in(folder.parent)} == {"finished"}
