"""Reading and writing `.gradwire` files."""

import difflib
import json
import shutil
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.nodes.document import (
    SetSetting,
    graph_text,
)
from support.samples import HEAD, branching, chain, write_houses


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
        (b'{"format": 1, "format": 1}', "appears twice"),
        (b'{"format": 1, "nodes": [], "training": {"learning_rate": 1e999}}', "not a finite number"),
        (b'{"format": 1, "nodes": [], "description": "\\ud800"}', "invalid Unicode character"),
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
