"""Pruning, fusion, differentiation, grouping and the memory plan."""

import numpy as np

from gradwire.engine.backends import Backend
from gradwire.engine.checks import CASES, CaseRun
from gradwire.engine.compiler import INFERENCE, TRAINING, Program, fuse, plan_memory, prune, run_passes
from gradwire.engine.graph import BATCH, TensorGraph, TensorType, ops


def kinds(calls):
    return [type(call.op) for call in calls if not isinstance(call.op, ops.Leaf)]


def dense_layer():
    graph = TensorGraph()
    x = graph.leaf(ops.Input("x", TensorType((BATCH, 4))))
    with graph.at("layer"):
        biased = ops.Add()(
            ops.Project()(x, graph.leaf(ops.Parameter("w", (4, 3)))), graph.leaf(ops.Parameter("b", (3,)))
        )
        graph.outputs["loss"] = ops.mean_of_all(ops.Rectify()(biased))
    return graph, biased


def test_pruning_keeps_what_outputs_and_writes_need():
    graph, biased = dense_layer()
    ops.Softmax()(biased)
    ops.Assign().outputs(graph.leaf(ops.State("s", (3,))), ops.Reduce((0,))(biased))
    assert kinds(prune(graph).calls) == [ops.Project, ops.Add, ops.Rectify, ops.Reduce, ops.Reduce, ops.Assign]


def test_fusion_spares_a_value_that_is_read_elsewhere():
    graph, biased = dense_layer()
    assert kinds(fuse(graph).calls) == [ops.FusedProject, ops.Reduce]
    graph.outputs["biased"] = biased
    assert kinds(fuse(graph).calls) == [ops.FusedProject, ops.Rectify, ops.Reduce]


def test_no_gradient_is_taken_for_the_data_and_ops_remember_their_node():
    calls = run_passes(dense_layer()[0], TRAINING).calls
    assert ops.Outer in kinds(calls)
    assert ops.Project not in kinds(calls)
    assert {call.origin for call in calls if isinstance(call.op, ops.Outer | ops.FusedProject)} == {"layer"}


def gated_layer(width):
    graph = TensorGraph()
    x = graph.leaf(ops.Input("x", TensorType((BATCH, 9, width))))
    x = ops.Softmax()(ops.Multiply()(x, graph.leaf(ops.Parameter("gain", (width,)))))
    halves = []
    for name in ("value", "gate"):
        with graph.at(name):
            product = ops.Project()(x, graph.leaf(ops.Parameter(f"{name}/w", (width, width))))
            halves.append(ops.Add()(product, graph.leaf(ops.Parameter(f"{name}/b", (width,)))))
    gated = ops.Multiply()(halves[0], ops.Curve("sigmoid")(halves[1]))
    graph.outputs["loss"] = ops.mean_of_all(ops.Softmax()(gated))
    return graph


def siblings(graph, passes):
    return [call.op for call in run_passes(graph, passes).calls if isinstance(call.op, ops.Siblings)]


def test_the_products_of_a_gate_go_as_one_and_so_do_their_gradients():
    forward, backward = siblings(gated_layer(8), TRAINING)
    assert [type(op) for op, _ in forward.steps] == [ops.FusedProject] * 2
    assert forward.origins == ("value", "gate")
    assert [type(op) for op, _ in backward.steps] == [*[ops.Outer, ops.Project, ops.Reduce] * 2, ops.Add]
    assert siblings(gated_layer(8), INFERENCE) == [forward]


def test_large_products_stay_apart():
    assert siblings(gated_layer(256), TRAINING) == []


def test_gradients_are_written_straight_into_the_store():
    graph = run_passes(dense_layer()[0], TRAINING)
    assert ops.Assign not in kinds(plan_memory(graph, 8).steps)
    assert ops.Assign in kinds(plan_memory(graph, 8, reuse=False).steps)


def test_state_that_is_still_read_is_not_overwritten_early():
    graph = TensorGraph()
    state = graph.leaf(ops.State("s", (2,)))
    doubled = ops.Affine(2.0)(state)
    graph.outputs["old"] = ops.Affine(1.0)(state)
    ops.Assign().outputs(state, doubled)
    store = {"s": np.ones(2, np.float32)}
    program = Program(graph, 1, Backend(), store)
    program.run({})
    assert (program.results()["old"].tolist(), store["s"].tolist()) == ([1, 1], [2, 2])


def test_a_long_chain_needs_two_buffers():
    graph = TensorGraph()
    x = graph.leaf(ops.Input("x", TensorType((BATCH, 16))))
    for _ in range(20):
        x = ops.Affine(2.0)(x)
    graph.outputs["x"] = x
    assert plan_memory(graph, 10).arena_bytes == 2 * 640
    assert plan_memory(graph, 10, reuse=False).arena_bytes == 21 * 640


def batched_ops(name):
    case = next(case for case in CASES if case.name == name)
    return [call.op for call in CaseRun(case).compiled().calls if isinstance(call.op, ops.Batched)]


def test_the_members_of_an_ensemble_go_through_each_product_together():
    products = [op for op in batched_ops("members, large") if isinstance(op.parts[0], ops.FusedProject)]
    assert [len(op.parts) for op in products] == [4, 4, 4]


def test_a_network_with_a_few_parallel_ops_keeps_its_order():
    assert batched_ops("siblings") == []
