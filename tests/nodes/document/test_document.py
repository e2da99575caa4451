"""Edits can be undone, keep wires with their ports, and refuse to break a graph."""

import random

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
from support.samples import HEAD, branching, chain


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
        (AddWire(Wire("toy_1", "features", "dense_2", "input")), "already has a wire"),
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


def wire(source, target):
    return {"source": source, "source_port": "output", "target": target, "target_port": "input"}
