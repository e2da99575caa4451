"""Figures of graphs: what they say, that nothing in them overlaps, and their file formats."""

import itertools
import os
import random
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from gradwire.app import api
from gradwire.app.authoring.blocks import editable_copy
from gradwire.app.authoring.graphs import GraphBuilder, set_settings, template_names
from gradwire.app.figures.diagram import panels_of
from gradwire.app.figures.drawing import Shape, Text
from gradwire.app.figures.figure import figure_of
from gradwire.app.figures.routing import WIRE
from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import describe
from gradwire.nodes.document import AddNode, Annotate, Annotation, MoveNode, Node, SetLabel
from gradwire.nodes.lowering import analyze
from support.samples import HEAD, chain, write_houses

needs_qt = pytest.mark.skipif(not find_spec("PySide6"), reason="Qt is not installed")


def drawing_of(graph):
    return figure_of(graph, analyze(graph, describe), "name")


def texts_of(subject, **options):
    api.export(subject, "svg", "figure.svg", **options)
    return [text.text for text in ElementTree.parse("figure.svg").iterfind(".//{*}text")]


def meet(one, other, slack=0.3):
    return all(one[axis] + slack < other[axis + 2] and other[axis] + slack < one[axis + 2] for axis in (0, 1))


def holds(outer, inner):
    return all(outer[axis] <= inner[axis] and inner[axis + 2] <= outer[axis + 2] for axis in (0, 1))


def faults_of(drawing):
    """Whatever is clipped or covered, and wires from different ports that run along one another."""
    texts = {mark: mark.bounds for mark in drawing.marks if isinstance(mark, Text)}
    shapes = [mark for mark in drawing.marks if isinstance(mark, Shape)]
    boxes = [shape for shape in shapes if shape.closed and shape.stroke]
    cards = [shape.bounds for shape in boxes if shape.weight > 0.7]
    pieces = []
    for wire in (shape for shape in shapes if shape.stroke == WIRE):
        ends = zip([wire.start, *(step[-1] for step in wire.steps)], wire.steps, strict=False)
        pieces += [(wire.start, Shape(start, [step]).bounds) for start, step in ends if len(step) == 1]
    whole = 0, 0, drawing.width, drawing.height
    faults = [("clipped", mark) for mark in drawing.marks if not holds(whole, mark.bounds)]
    faults += [
        ("texts", one, other) for one, other in itertools.combinations(texts, 2) if meet(texts[one], texts[other])
    ]
    faults += [("cards", pair) for pair in itertools.combinations(cards, 2) if meet(*pair)]
    for box in (shape.bounds for shape in boxes):
        faults += [("edge", text) for text, bounds in texts.items() if meet(box, bounds) and not holds(box, bounds)]
    for _, piece in pieces:
        faults += [("struck", text) for text, bounds in texts.items() if meet(piece, bounds)]
        faults += [("pierced", card) for card in cards if meet(piece, card)]
    for (start, one), (other_start, other) in itertools.combinations(pieces, 2):
        shared = sorted(min(one[axis + 2], other[axis + 2]) - max(one[axis], other[axis]) for axis in (0, 1))
        if start != other_start and shared[0] > -1.5 and shared[1] > 1:
            faults.append(("merged", one, other))
    return faults


def tangle(seed, count):
    """Layers, skips and merges at random, with labels and frames."""
    choose, builder = random.Random(seed), GraphBuilder()
    outlets = [toy := builder.add("toy")]
    for place in range(count):
        near, far = choose.choice(outlets[-2:]), choose.choice(outlets[-7:])
        kind = choose.choice(["dense", "dense", "relu", "concatenate", "formula"]) if place else "dense"
        settings = {"dense": {"units": 2}, "formula": {"formula": "sigmoid(gate) * value"}}.get(kind, {})
        outlets.append(builder.add(kind, *[near, far][: 1 + (kind in ("concatenate", "formula"))], **settings))
    builder.add("cross_entropy", builder.add("dense", outlets[-1], units="target"), toy["target"])
    graph = builder.graph
    for place, name in enumerate(graph.nodes):
        graph.apply(MoveNode(name, (200 * place, 0)))
    graph.apply(SetLabel(choose.choice(outlets).id, "A label of the user's own"))
    for number in range(seed % 4):
        place, size = (200 * choose.randrange(count) - 10, -50), (200 * choose.randint(1, 5), 300)
        graph.apply(Annotate(f"f{number}", Annotation(f"f{number}", "frame", f"Part {number}", place, size, "blue")))
    return graph


@pytest.mark.parametrize("template", template_names())
def test_a_template_is_drawn_whole_and_clear(template):
    graph = api.new(template=template)
    drawing = drawing_of(graph)
    assert faults_of(drawing) == []
    said = " ".join(mark.text for mark in drawing.marks if isinstance(mark, Text))
    assert f"{api.check(graph)['parameters']:,} parameters" in said
    assert max(drawing.width, drawing.height) < 1100


def test_tangled_graphs_are_drawn_clear():
    assert {seed: found for seed in range(1, 30, 2) if (found := faults_of(drawing_of(tangle(seed, 4 + seed))))} == {}


def test_a_figure_has_settings_shapes_counts_and_an_inset_for_each_block():
    assert {"32 filters · 3×3 · relu", "28×28×32", "18.5 k", "10 units"} <= set(
        texts_of(api.new(template="fashion-cnn"))
    )
    texts = texts_of(api.new(template="rednet-50"))
    assert {"(b) RedNet stem", "(c) RedNet stage × 3, 4, 6, 3", "RedNet stage 3 (c)", "× 6"} <= set(texts)


def test_the_users_words_stay_text():
    graph, words = api.new(template="spirals"), '</text><script>&"'
    graph.apply(SetLabel("dense_1", f"{words}\0"))
    graph.apply(SetLabel("dense_2", "長い名前" * 50))
    graph.apply(Annotate("note", Annotation("note", "note", "First line\nSecond line", (0, 900), (100, 100))))
    x, y = graph.nodes["dense_1"].position
    graph.apply(Annotate("frame", Annotation("frame", "frame", "Hidden", (x - 5, y - 5), (170, 100))))
    assert {words, "First line", "Second line", "Hidden", "<b>"} <= set(texts_of(graph, name="<b>"))
    assert faults_of(drawing_of(graph)) == []


def test_a_graph_with_problems_or_without_its_data_is_drawn_as_far_as_it_is_known():
    assert "It has no nodes." in texts_of(api.new())
    graph = api.new(template="unet")
    set_settings(graph, {"data.path": "gone"})
    graph.apply(AddNode(Node("odd", "no_such_type")))
    texts = texts_of(graph)
    assert {"(d) Up", "filters = skip.channels", "unknown type"} <= set(texts)
    assert not any("parameters" in text or "filters · 3×3" in text for text in texts)
    assert any("gone" in notice for notice in api.export(graph, "svg", "figure.svg")["notices"])
    assert faults_of(drawing_of(graph)) == []


def test_a_model_knows_its_shapes_without_the_data():
    graph = api.new(data=write_houses(), settings={"target": "price"})
    api.train(graph, "houses.gwmodel", epochs=1, device="numpy")
    whole = texts_of(graph, name="houses")
    Path("houses.csv").unlink()
    assert texts_of("houses.gwmodel") == whole and "1 unit" in whole


def test_a_long_chain_is_broken_into_columns():
    builder = GraphBuilder()
    outlet = builder.add("toy")
    for _ in range(300):
        outlet = builder.add("relu", outlet)
    drawing = drawing_of(builder.graph)
    assert 0.6 < drawing.width / drawing.height < 2.5


@needs_qt
def test_pdf_and_png_need_no_display_and_show_the_same(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    drawing = drawing_of(graph := api.new(template="spirals"))
    for kind in ("pdf", "png"):
        api.export(graph, kind, f"figure.{kind}", name="name")
    pdf = Path("figure.pdf").read_bytes()
    page = [float(side) for side in re.search(rb"/MediaBox \[0 0 (\S+) (\S+)\]", pdf).groups()]
    assert page == pytest.approx([0.75 * drawing.width, 0.75 * drawing.height], abs=1)
    assert b"/FontFile" in pdf and b"/ToUnicode" in pdf and b"/Subtype /Image" not in pdf
    with Image.open("figure.png") as image:
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
        pixels, scale = np.asarray(image.convert("L")), image.width / drawing.width
    assert pixels[[0, -1]].min() == pixels[:, [0, -1]].min() == 255
    for text in (mark for mark in drawing.marks if isinstance(mark, Text)):
        left, top, right, bottom = (round(scale * side) for side in text.bounds)
        assert pixels[top:bottom, left:right].min() < 120, text


def test_svg_and_the_report_need_no_qt_and_a_pdf_says_what_it_lacks(monkeypatch):
    Path("PySide6.py").write_text("raise ImportError('libEGL.so.1: cannot open shared object file')")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)
    script = "from gradwire.app import api\nfor to in 'svg', 'report': api.export(api.new(template='spirals'), to, to)"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=100)
    assert "<svg" in Path("svg").read_text(encoding="utf-8") and "<svg" in Path("report").read_text(encoding="utf-8")
    with pytest.raises(GradwireError, match=r"libEGL.*export SVG"):
        api.export(api.new(template="spirals"), "pdf", "figure.pdf")
    assert not Path("figure.pdf").exists()


def test_an_editable_copy_does_not_pass_for_the_built_in_layer():
    graph = chain(("images", {"path": "sample:digits"}), ("conv2d", {"filters": 16}), "involution", "flatten", HEAD)
    editable_copy(graph, "involution_1", analyze(graph, describe)).apply(graph)
    top, _ = panels_of(graph, analyze(graph, describe), "name")
    assert top.cards["involution_1"].title == "My Involution (b)"
