"""Inserting, removing and replacing nodes in a chain, and laying cards out."""

import json
import random
from itertools import pairwise
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import template_names
from gradwire.nodes import document as edits
from gradwire.nodes.document import Annotate, Annotation, Batch, Wire, graph_text
from gradwire.nodes.document.cards import Box, box_around, box_of


def covered(graph):
    boxes = sorted(box_of(graph, name) for name in graph.nodes)
    return [(one, other) for at, one in enumerate(boxes) for other in boxes[at + 1 :] if one.meets(other)]


@pytest.mark.parametrize("template", template_names())
def test_a_node_goes_on_any_wire_without_covering_another_and_leaves_no_trace(template):
    graph = api.new(template=template)
    text, wires = graph_text(graph), graph.wires
    for wire in wires:
        edit, name = edits.insert_on(graph, wire, "relu")
        undo = graph.apply(edit)
        assert covered(graph) == []
        back = graph.apply(edits.dissolve(graph, [name]))
        assert graph.wires == wires
        graph.apply(Batch((back, undo)))
        assert graph_text(graph) == text


def tangle(seed, count):
    chance, builder = random.Random(seed), api.GraphBuilder()
    outlets = [builder.add("toy")]
    for _ in range(count):
        given = [chance.choice(outlets[-4:]) for _ in range(chance.choice([1, 1, 2]))]
        outlets.append(builder.add("add" if given[1:] else "relu", *given))
    builder.add("cross_entropy", outlets[-1], outlets[0]["target"])
    builder.add("dense")
    return builder.graph


@pytest.mark.parametrize("graph", [*template_names(), *range(8)])
def test_tidy_cards_are_apart_and_no_wire_runs_under_one(graph):
    geometry = pytest.importorskip("gradwire.app.editor.canvas.geometry")
    graph = api.new(template=graph) if isinstance(graph, str) else tangle(graph, 8 + 6 * graph)
    graph.apply(edits.tidy(graph))
    text, boxes = graph_text(graph), {name: box_of(graph, name).grown(-6) for name in graph.nodes}
    assert covered(graph) == []
    for wire in graph.wires:
        start, end = (
            geometry.CardLayout(*graph.ports(graph.nodes[name])).port_position(
                graph.nodes[name].position, port, is_output
            )
            for name, port, is_output in ((wire.source, wire.source_port, True), (wire.target, wire.target_port, False))
        )
        stops = [geometry.QPointF(*stop) for stop in (start, end, *graph.points.get(wire, ()))]
        path = geometry.wire_path(*stops[:2], stops[2:])
        spots = [Box.at(path.pointAtPercent(share / 60).toTuple(), 0, 0) for share in range(61)]
        assert [name for name, box in boxes.items() if any(map(box.holds, spots))] == [], wire
    graph.apply(edits.tidy(graph))
    assert graph_text(graph) == text


def test_healing_keeps_an_image_and_its_mask_apart():
    builder = api.GraphBuilder()
    data = builder.add("images")
    flipped = builder.add("random_flip", data, data["target"], with_mask=True)
    builder.add("cross_entropy", builder.add("relu", flipped), flipped["mask"])
    graph = builder.graph
    graph.apply(edits.dissolve(graph, ["relu_1", "random_flip_1"]))
    assert {(wire.source_port, wire.target_port) for wire in graph.wires} == {
        (data.port, "prediction"),
        ("target", "target"),
    }


def test_an_exchange_keeps_every_input_and_only_the_settings_that_fit():
    builder = api.GraphBuilder()
    data = builder.add("toy")
    builder.add("dense", builder.add("add", data, data, data), units="target", activation="tanh")
    graph = builder.graph
    graph.apply(edits.replace_node(graph, "add_1", "concatenate")[0])
    graph.apply(edits.replace_node(graph, "dense_1", "conv2d")[0])
    assert len(graph.incoming["concatenate_1"]) == 3 and graph.nodes["conv2d_1"].settings == {"activation": "tanh"}


def test_a_frame_grows_with_what_is_inserted_in_it():
    graph = api.new(template="spirals")
    box = Box.around([box_of(graph, name) for name in ("dense_1", "dense_2")]).grown(10)
    graph.apply(Annotate("frame", Annotation("frame", "frame", "", box.corner, box.size)))
    graph.apply(edits.insert_on(graph, graph.incoming["dense_2"]["input"], "relu")[0])
    held = [name for name in graph.nodes if box_around(graph.annotations["frame"]).holds(box_of(graph, name))]
    assert held == ["dense_1", "dense_2", "relu_1"]


def test_what_is_only_for_the_eye_is_saved_and_odd_forms_of_it_survive():
    graph = api.new(template="spirals")
    note = Annotation("note_1", "note", "två\nrader", (1, 2), (100, 50), "blue")
    marks = edits.SetLabel("dense_1", "Först"), edits.SetCollapsed("dense_2", True), Annotate(note.id, note)
    graph.apply(Batch((*marks, edits.SetPoints(graph.wires[0], ((3, 4),)))))
    api.save_graph(graph, "a.gradwire")
    again = api.load_graph("a.gradwire")
    assert (again.nodes, again.points, again.annotations) == (graph.nodes, graph.points, graph.annotations)
    data = json.loads(graph_text(graph))
    data["nodes"][0] |= {"label": 7, "collapsed": "yes"}
    data["notes"] += [data["notes"][0], {**data["notes"][0], "id": "other", "size": [-1, 0]}]
    Path("b.gradwire").write_text(json.dumps(data))
    assert json.loads(graph_text(api.load_graph("b.gradwire"))) == data


def test_a_loop_is_refused_from_either_end():
    graph, names = api.GraphBuilder().graph, [f"n{index}" for index in range(30)]
    graph.apply(Batch(tuple(edits.AddNode(edits.Node(name, "add")) for name in names)))
    graph.apply(Batch(tuple(edits.AddWire(Wire(first, "output", second, "a")) for first, second in pairwise(names))))
    for first, second in ((0, 29), (3, 4), (28, 29), (0, 1)):
        assert "loop" in graph.wire_error(Wire(names[second], "output", names[first], "b"))
        assert graph.wire_error(Wire(names[first], "output", names[second], "b")) is None
