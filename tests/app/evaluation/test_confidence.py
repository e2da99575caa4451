"""The confidence of predictions, and setting unsure rows aside."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from gradwire.engine.errors import GradwireError
from gradwire.nodes.exchange.onnx_session import open_session
from support.samples import HEAD, chain, write_columns, written

pytestmark = pytest.mark.slow

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 300)).round(3)
TARGETS = {
    "classes": np.array(["low", "mid", "top"])[np.digitize(A + NOISE / 2, [-0.5, 0.5])],
    "rare": np.where(A + NOISE / 2 > 1.2, "yes", "no"),
    "labels": [
        f"{'east' if a > 0 else 'west'}|{'north' if b > 0 else 'south'}" for a, b in zip(A + NOISE, B, strict=True)
    ],
}


def trained(kind, **settings):
    write_columns("data.csv", {"a": A, "b": B, "y": TARGETS[kind]})
    source = {"path": "data.csv", "target": "y", "task": "multilabel" if kind == "labels" else "classify"}
    loss = "binary_cross_entropy" if kind == "labels" else "cross_entropy"
    graph = chain(("table", source), HEAD, loss=loss, epochs=10, learning_rate=0.05)
    settings |= {"threshold": 0.3} if kind == "rare" else {}
    api.train(graph, "m.gwmodel", settings={f"{loss}_1.{name}": value for name, value in settings.items()}, threads=1)
    return loss


def predicted(**options):
    return api.predict("m.gwmodel", "data.csv", "out.csv", **options), written("out.csv")


def probability_of_answer(row, kind):
    chances = {name.removeprefix("probability_"): float(cell) for name, cell in row.items() if "probability_" in name}
    if kind != "labels":
        return chances[row["prediction"]]
    return np.prod([chance if name in row["prediction"].split("|") else 1 - chance for name, chance in chances.items()])


@pytest.mark.parametrize("kind", TARGETS)
def test_unsure_rows_are_kept_marked_and_left_unanswered(kind):
    trained(kind)
    plain_result, plain = predicted()
    assert "unsure" not in plain_result and "unsure" not in plain[0]
    confidence = np.array([float(row["confidence"]) for row in plain])
    assert confidence == pytest.approx([probability_of_answer(row, kind) for row in plain])
    result, rows = predicted(min_confidence=0.6)
    is_sure = confidence >= 0.6
    assert 0 < result["unsure"] == (~is_sure).sum() < 300
    for row, before, sure in zip(rows, plain, is_sure, strict=True):
        assert row == before | ({"unsure": ""} if sure else {"unsure": "unsure", "prediction": ""})
    right = np.array([set(row["prediction"].split("|")) == set(row["y"].split("|")) for row in plain])
    answered = {
        "min_confidence": 0.6,
        "rows": is_sure.sum(),
        "share": is_sure.mean(),
        "accuracy": right[is_sure].mean(),
    }
    assert result["scores"]["answered"] == pytest.approx(answered)
    assert result["scores"]["accuracy"] == plain_result["scores"]["accuracy"]
    assert result["scores"]["by_confidence"][0]["accuracy"] == pytest.approx(right.mean())


@pytest.mark.parametrize("kind", TARGETS)
def test_the_minimum_confidence_travels_with_the_model_into_onnx(kind):
    trained(kind, min_confidence=0.6)
    _, rows = predicted()
    unsure = [row["unsure"] == "unsure" for row in rows]
    assert any(unsure) and "unsure" not in predicted(min_confidence=0)[0]
    api.export("m.gwmodel", "onnx", "m.onnx")
    feeds = {"a": A.astype(np.float32), "b": B.astype(np.float32)}
    session = open_session(Path("m.onnx"))
    feeds = {
        one.name: feeds[one.name].astype(np.float64 if "double" in one.type else np.float32)
        for one in session.get_inputs()
    }
    _, answers, confidence, marked = session.run(None, feeds)
    assert marked.tolist() == unsure
    assert confidence == pytest.approx([float(row["confidence"]) for row in rows], abs=1e-5)
    if kind == "labels":
        assert not answers[marked].any() and answers[~marked].any()
    else:
        assert answers.tolist() == [row["prediction"] for row in rows]


def test_it_can_be_set_for_an_export_and_reaches_numpy_and_the_report():
    settings = {f"{trained('classes')}_1.min_confidence": 0.6}
    _, rows = predicted(min_confidence=0.6)
    api.export("m.gwmodel", "numpy", "folder", settings=settings)
    command = [sys.executable, "folder/predict.py", "data.csv", "-o", "theirs.csv"]
    assert "Marked as unsure" in subprocess.run(command, check=True, capture_output=True, text=True).stdout
    theirs = written("theirs.csv")
    assert [(row["prediction"], row["unsure"]) for row in theirs] == [
        (row["prediction"], row["unsure"]) for row in rows
    ]
    assert "below 0.6" in Path("folder/README.md").read_text(encoding="utf-8")
    api.export("m.gwmodel", "report", "report.html", settings=settings)
    page = Path("report.html").read_text(encoding="utf-8")
    assert "rows answered, most confident first" in page and "At a minimum confidence of 0.6" in page


@pytest.mark.parametrize("kind", ["rare", "labels"])
def test_pytorch_code_marks_the_same_rows(kind, torch):
    trained(kind, min_confidence=0.6)
    assert api.export("m.gwmodel", "pytorch", "code")["max_difference"] < 1e-4
    assert (
        "def is_unsure(self, probabilities: Tensor, min_confidence: float = 0.6)" in Path("code/model.py").read_text()
    )


def test_the_commands_take_it_and_bad_values_are_refused():
    trained("classes")
    run = CliRunner().invoke
    text = run(app, ["predict", "m.gwmodel", "data.csv", "-o", "out.csv", "--min-confidence", "0.6"]).stdout
    result = json.loads(run(app, ["evaluate", "m.gwmodel", "data.csv", "--min-confidence", "0.6", "--json"]).stdout)
    assert f"without a prediction: {300 - result['answered']['rows']} of 300 rows" in text
    for wrong in (80, float("nan")):
        with pytest.raises(GradwireError, match="from 0 to 1"):
            predicted(min_confidence=wrong)
    numbers = chain(("table", {"path": "data.csv", "target": "a"}), HEAD, loss="squared_error", epochs=1)
    api.train(numbers, "m.gwmodel")
    with pytest.raises(GradwireError, match="gives no confidence"):
        predicted(min_confidence=0.5)
    assert "confidence" not in predicted()[1][0]
