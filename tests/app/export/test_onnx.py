"""The ONNX export gives the engine's answers, from raw inputs."""

import csv
import json
import os
import re
import sys
import unicodedata
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring.graphs import template_names
from gradwire.app.cli.commands import app
from gradwire.app.jobs.model import open_model
from gradwire.engine.graph import ops
from gradwire.nodes.exchange.onnx_out import Boundary, onnx_model, writer
from gradwire.nodes.exchange.onnx_session import open_session
from gradwire.nodes.exchange.verify import engine_outputs, largest_difference
from support.exports import node_deployment, node_feeds, stirred
from support.node_cases import CASES


def compare_node(name, settings, inputs, training=False):
    boundary = Boundary(deployment := node_deployment(name, settings, inputs, training))
    onnx.checker.check_model(model := onnx_model(boundary, name), full_check=True)
    session = open_session(model.SerializeToString())
    for count in (1, 7):
        feeds = node_feeds(deployment, inputs, count)
        given = {key: values.astype(np.int64) if values.dtype.kind == "i" else values for key, values in feeds.items()}
        found = dict(
            zip(boundary.written, session.run(None, given or {"samples": np.zeros(count, np.float32)}), strict=True)
        )
        assert largest_difference(found, engine_outputs(deployment, feeds, count)) < 1e-4
    return session


@pytest.mark.parametrize(("name", "settings", "inputs", "training", "expected"), CASES)
def test_every_node_type_agrees(name, settings, inputs, training, expected):
    compare_node(name, settings, inputs)


@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, settings) for name, settings, inputs, *_ in (case.values for case in CASES) if inputs == [(9, 3)]],
)
def test_sequences_of_their_own_lengths_agree(name, settings):
    try:
        node_deployment(name, settings, inputs := [((9, 3), "ragged")])
    except AssertionError:
        pytest.skip("the node takes no sequences of different lengths")
    compare_node(name, settings, inputs)


def test_noise_is_drawn_unless_it_is_given():
    session = compare_node("dropout", {"rate": 0.25}, [(4000,)], training=True)
    (kept,) = session.run(None, {"x0": np.ones((3, 4000), np.float32)})
    assert np.unique(kept) == pytest.approx([0, 4 / 3]) and (kept > 0).mean() == pytest.approx(0.75, abs=0.03)
    assert not np.array_equal(kept[0], kept[1])


@pytest.mark.parametrize("name", template_names())
def test_every_template_agrees(name):
    assert api.export(stirred(name), "onnx", "net.onnx")["max_difference"] < 1e-4
    onnx.checker.check_model("net.onnx", full_check=True)


def test_images_stay_channels_first_between_convolutions():
    api.export(stirred("resnet"), "onnx", "net.onnx")
    assert [node.op_type for node in onnx.load("net.onnx").graph.node].count("Transpose") == 1


def write_table(name, header, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def test_raw_rows_give_the_labels_that_predict_gives_with_its_threshold():
    random, header = np.random.default_rng(0), ["label", "größe", "day", "y"]
    days = [datetime(2020, 1, 1) + timedelta(hours=int(hours)) for hours in random.integers(20_000, size=200)]
    rows = [
        [random.choice(["Red", "green", ""]), "" if place % 9 == 0 else 1e7 + size, day, "yes" if size > 0 else "=no"]
        for place, (size, day) in enumerate(zip(random.normal(size=200), days, strict=True))
    ]
    write_table("rows.csv", header, rows)
    graph = api.new(data="rows.csv", settings={"target": "y"})
    api.train(graph, output="m.gwmodel", epochs=3, settings={"cross_entropy_1.threshold": 0.4})
    rows[0][0], rows[1][0] = "RED", "mauve"
    write_table("new.csv", header, rows)
    api.predict("m.gwmodel", "new.csv", "expected.csv")
    expected = list(csv.DictReader(Path("expected.csv").read_text(encoding="utf-8-sig").splitlines()))

    api.export("m.gwmodel", "onnx", "m.onnx")
    session = open_session(Path("m.onnx"))
    shares, labels = session.run(
        None,
        {
            "label": np.array([row[0] for row in rows], object),
            "größe": np.array([row[1] or np.nan for row in rows]),
            "day": np.array([(day - datetime(1970, 1, 1)).total_seconds() for day in days]),
        },
    )
    known = json.loads(session.get_modelmeta().custom_metadata_map["labels"])
    assert list(labels) == [row["prediction"].lstrip("'") for row in expected] != [known[at] for at in shares.argmax(1)]
    np.testing.assert_allclose(
        shares[:, known.index("yes")], [float(row["probability_yes"]) for row in expected], atol=1e-5
    )


@pytest.mark.parametrize("scaling", ["training", "window"])
def test_a_raw_window_gives_the_forecast_that_predict_gives(scaling):
    times = [datetime(2021, 3, 1) + timedelta(hours=hours) for hours in range(600)]
    sales = 500 + 40 * np.sin(np.arange(600) / 24 * 2 * np.pi) + np.random.default_rng(0).normal(size=600)
    write_table("s.csv", ["when", "sales"], zip(times, sales, strict=True))
    settings = {"target": "sales", "time": "when", "past": 48, "horizon": 6, "scaling": scaling}
    model = stirred(api.new(template="tft", data="s.csv", settings=settings))
    api.export(model, "onnx", "m.onnx")
    session, seconds = (
        open_session(Path("m.onnx")),
        (times[0] - datetime(1970, 1, 1)).total_seconds() + 3600.0 * np.arange(606),
    )
    window = {
        "past/sales": sales[-48:],
        "past/time": seconds[552:600],
        "past/filled in": np.zeros(48, bool),
        "future/time": seconds[600:],
        "a season before/sales": sales[-open_model(model).schema.timeline.season :][:6],
        "deviation/sales": np.array(sales.std()),
    }
    (found,) = session.run(None, {one.name: window[one.name][None] for one in session.get_inputs()})
    np.testing.assert_allclose(found, *model.predict("s.csv").values(), rtol=1e-5)


def test_the_command_exports_an_untrained_graph_of_one_layer():
    builder = api.GraphBuilder()
    data = builder.add("toy")
    builder.add("cross_entropy", builder.add("dense", data, units="target"), data["target"])
    api.save_graph(builder.graph, "g.gradwire")
    done = CliRunner().invoke(app, ["export", "g.gradwire", "--to", "onnx", "-o", "g.onnx", "--json"])
    result = json.loads(done.stdout)
    assert result["files"] == ["g.onnx"] and result["max_difference"] < 1e-6 and "untrained" in done.stderr


def test_a_mismatch_or_an_unknown_op_leaves_the_old_file(monkeypatch):
    Path("net.onnx").write_text("old")
    monkeypatch.setitem(writer.RULES, ops.Softmax, lambda op, own, x: own.graph("Sigmoid", own.plain(x)))
    with pytest.raises(api.GradwireError, match="differ from Gradwire's"):
        api.export(stirred("penguins"), "onnx", "net.onnx")
    monkeypatch.delitem(writer.RULES, ops.Convolve)
    with pytest.raises(api.GradwireError, match=r"does not support conv2d_1 \(Convolve\), conv2d_2"):
        api.export(stirred("digits"), "onnx", "net.onnx")
    assert os.listdir() == ["net.onnx"] and Path("net.onnx").read_text() == "old"  # noqa: PTH208


def test_without_the_runtime_it_says_that_it_could_not_check(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    result = api.export(stirred("spirals"), "onnx", "net.onnx")
    assert result["max_difference"] is None and "pip install onnxruntime" in result["unchecked"]


def test_a_place_that_cannot_be_written_is_an_error():
    done = CliRunner().invoke(app, ["new", "g.gradwire", "--template", "spirals"])
    done = CliRunner().invoke(app, ["export", "g.gradwire", "--to", "onnx", "-o", "nowhere/g.onnx"])
    assert done.exit_code == 1 and "cannot be written" in done.stderr and done.stdout == ""


def test_several_outputs_are_named_by_their_targets():
    api.export(api.new(data="sample:penguins", settings={"target": ["species", "body_mass_g"]}), "onnx", "net.onnx")
    session = open_session(Path("net.onnx"))
    names = [output.name for output in session.get_outputs()]
    assert names == ["probabilities_species", "label_species", "prediction_body_mass_g"]
    assert (
        json.loads(session.get_modelmeta().custom_metadata_map["gradwire"])["outputs"][names[0]]["target"] == "species"
    )


def test_the_metadata_is_enough_to_tokenize():
    texts = ["It’s GOOD, isn't it?", "call 0123456 now…", "ﬁne 日本", "never-seen words"]
    write_table("texts.csv", ["text", "y"], [(f"{texts[row % 3]} {row}", "ab"[row % 2]) for row in range(60)])
    write_table("new.csv", ["text"], zip(texts))
    model = stirred(api.new(data="texts.csv", settings={"target": "y", "types": {"text": "text"}, "tokens": "words"}))
    api.export(model, "onnx", "net.onnx")
    session = open_session(Path("net.onnx"))
    step = json.loads(session.get_modelmeta().custom_metadata_map["gradwire"])["inputs"]["text"]
    known, ids = (
        {word: place + 2 for place, word in enumerate(step["vocabulary"])},
        np.zeros((4, step["length"]), np.int64),
    )
    for row, text in enumerate(texts):
        words = re.findall(step["pattern"], unicodedata.normalize("NFKC", text).replace("’", "'").casefold())
        for place, word in enumerate(words[: step["length"]]):
            ids[row, place] = known.get(word, known.get(f"<{len(word)} digits>", 1) if word.isdecimal() else 1)
    np.testing.assert_allclose(session.run(None, {"text": ids})[0], *model.predict("new.csv").values(), atol=1e-5)
