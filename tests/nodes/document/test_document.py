import difflib
import json
import random
import shutil
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.nodes.document import (
    UNSET,
    AddNode,
    AddWire,
    Batch,
    InvalidEdit,
    MoveNode,
    Node,
    SetSetting,
    Wire,
    configure,
    connect,
    delete,
    graph_text,
)
from support.samples import HEAD, branching, chain, write_houses


def random_edit(graph, chance):
    names = list(graph.nodes)
    first, second = (chance.choice(names) for _ in range(2)) if names else (None, None)
    kind = chance.choice(list(graph.registry))
    match chance.randrange(6) if names else 0:
        case 1:
            return delete(graph, [first])
        case 2:
            return MoveNode(first, (chance.randrange(999), chance.randrange(999)))
        case 3:
            return configure(
                graph,
                chance.choice([first, None]),
                {chance.choice(["units", "inputs"]): chance.choice([2, 3, "x", UNSET])},
            )
        case 4 | 5 if (outputs := graph.ports(graph.nodes[first])[1]) and (
            inputs := graph.ports(graph.nodes[second])[0]
        ):
            return connect(graph, Wire(first, chance.choice(outputs).name, second, chance.choice(inputs).name))
    return AddNode(Node(graph.new_id(kind), kind))


@pytest.mark.parametrize("seed", range(5))
def test_undoing_random_edits_passes_through_the_same_bytes(seed):
    graph, chance, history = branching(), random.Random(seed), []
    for _ in range(300):
        before = graph_text(graph)
        try:
            history.append((graph.apply(random_edit(graph, chance)), before))
        except InvalidEdit:
            assert graph_text(graph) == before
    for undo, before in reversed(history):
        graph.apply(undo)
        assert graph_text(graph) == before


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (AddWire(Wire("dense_2", "output", "dense_1", "input")), "would make a loop"),
        (AddWire(Wire("dense_1", "output", "dense_1", "input")), "cannot feed itself"),
        (AddWire(Wire("toy_1", "features", "dense_2", "input")), "has a wire already"),
        (AddNode(Node("dense_1", "dense")), "share the id"),
        (AddNode(Node("a/b", "dense")), "cannot be a node's id"),
        (Batch((MoveNode("dense_1", (5, 5)), SetSetting("absent", "units", 1))), 'no node "absent"'),
    ],
)
def test_a_structural_fault_is_refused_and_changes_nothing(edit, words):
    graph = chain("toy", "dense", HEAD)
    before = graph_text(graph)
    with pytest.raises(InvalidEdit, match=words):
        graph.apply(edit)
    assert graph_text(graph) == before


def test_a_port_takes_its_wire_along():
    builder = api.GraphBuilder()
    toy = builder.add("toy")
    builder.add("add", toy, toy, toy)
    builder.graph.apply(configure(builder.graph, "add_1", {"inputs": 2}))
    assert [wire.target_port for wire in builder.graph.wires] == ["input_1", "input_2"]


@pytest.mark.parametrize(
    ("targets", "wired"),
    [
        (["b"], {"of_b": "target"}),
        (["b", "a"], {"of_a": "target_2", "of_b": "target"}),
        (["c", "b"], {"of_a": "target", "of_b": "target_2"}),
    ],
)
def test_a_wire_stays_with_its_target_column(targets, wired):
    builder = api.GraphBuilder()
    table = builder.add("table", target=["a", "b"])
    builder.add("output", table["target"], id="of_a")
    builder.add("output", table["target_2"], id="of_b")
    builder.graph.apply(configure(builder.graph, "table_1", {"target": targets}))
    assert {wire.target: wire.source_port for wire in builder.graph.wires} == wired


def test_a_diff_shows_only_the_edit():
    graph = branching()
    before = graph_text(graph).splitlines()
    graph.apply(SetSetting("conv2d_1", "kernel", 5))
    assert [line[0] for line in difflib.ndiff(before, graph_text(graph).splitlines()) if line[0] in "+-"] == ["-", "+"]


def test_what_is_unknown_survives():
    data = json.loads(graph_text(chain("toy", HEAD)))
    data["nodes"][1] |= {"type": "future", "settings": {"depth": [1, {"a": None}]}, "colour": "röd"}
    data |= {"notes": [{"text": "<b>hej</b>"}], "view": {"zoom": 2}}
    Path("in.gradwire").write_text(json.dumps(data))
    api.save_graph(api.load_graph("in.gradwire"), "out.gradwire")
    assert json.loads(Path("out.gradwire").read_bytes()) == data


def test_a_graph_moves_with_its_data():
    Path("old/data").mkdir(parents=True)
    graph = chain(("table", {"path": write_houses("old/data/h.csv"), "target": "price"}), HEAD, loss="squared_error")
    api.save_graph(graph, "old/g.gradwire")
    assert '"path": "data/h.csv"' in Path("old/g.gradwire").read_text()
    shutil.move("old", "nouveau dossier é")
    assert api.train("nouveau dossier é/g.gradwire", epochs=1)["steps"] == 3


def with_changes(**changes):
    return json.dumps(json.loads(graph_text(chain("toy", "dense", HEAD))) | changes).encode()


def wire(source, target):
    return {"source": source, "source_port": "output", "target": target, "target_port": "input"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "it is empty"),
        (with_changes()[:150], "ends too early"),
        (b"{nodes}", "broken at line 1"),
        (b"\xff\xfe\x00", "not UTF-8"),
        (b"[]", 'no "format"'),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"format": 1, "format": 1}', "stands twice"),
        (b'{"format": 1, "nodes": [], "training": {"learning_rate": 1e999}}', "not a finite number"),
        (b'{"format": 1, "nodes": [], "description": "\\ud800"}', "half of a Unicode character"),
        (b'{"format": 1}', '"nodes" is missing'),
        (with_changes(format=3), "Install a newer Gradwire"),
        (with_changes(nodes=[{"id": "a", "type": "dense", "position": "here"}]), "nodes.0.position"),
        (with_changes(nodes=[{"id": "a", "type": "dense"}] * 2), "share the id"),
        (with_changes(wires=[wire("absent", "dense_1")]), '"absent"'),
        (with_changes(wires=[wire("dense_1", "dense_2"), wire("dense_2", "dense_1")]), "form a loop"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_a_sentence(content, words):
    Path("bad.gradwire").write_bytes(content)
    with pytest.raises(api.GradwireError, match=words) as caught:
        api.load_graph("bad.gradwire")
    assert str(caught.value).startswith("bad.gradwire ")
