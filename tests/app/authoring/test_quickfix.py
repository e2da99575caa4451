"""Causes of shape conflicts, and their fixes."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring.quickfix.causes import cause_of
from gradwire.app.authoring.quickfix.search import fixes_of
from gradwire.app.cli.commands import app
from gradwire.nodes.data import describe
from gradwire.nodes.document import RemoveWire, delete, graph_to_data
from gradwire.nodes.lowering import analyze
from support.networks import analysis_of, workbench
from support.samples import DIGITS, HEAD, PENGUINS, chain, write_idx

TEXTS = "table", {"path": "sample:reviews", "target": "opinion", "features": False, "types": {"text": "text"}}


def grown(builder, start, layers):
    for layer in layers:
        name, settings = (layer, {}) if isinstance(layer, str) else layer
        start = builder.add(name, start, **settings)
    return start


def merging(shape, merge, *branches):
    builder = workbench()
    start = builder.add("fed", id="x", shape=shape)
    builder.add(merge, *(grown(builder, start, layers) for layers in branches), id="merge")
    return builder.graph


def examined(graph):
    """The first error's cause and fixes. Each fix must leave no error, and be undone to the byte."""

    def lowered():
        return analysis_of(graph, True) if "fed" in graph.registry else analyze(graph, describe)

    analysis, before = lowered(), json.dumps(graph_to_data(graph))
    problem = analysis.errors[0]
    cause, fixes = cause_of(graph, analysis, problem), fixes_of(graph, analysis, problem)
    for fix in fixes:
        assert json.dumps(graph_to_data(graph)) == before
        undo = graph.apply(fix.edit(graph))
        assert lowered().errors == [], fix.label
        graph.apply(undo)
    assert json.dumps(graph_to_data(graph)) == before
    return cause and cause.node, [fix.label for fix in fixes]


def test_check_traces_254_and_255_to_the_pooling():
    write_idx("train-images-idx3-ubyte", np.random.default_rng(0).integers(0, 255, (20, 255, 255), np.uint8))
    write_idx("train-labels-idx1-ubyte", np.arange(20, dtype=np.uint8) % 2)
    builder = api.GraphBuilder()
    images = builder.add("images", path="train-images-idx3-ubyte")
    joined = builder.add("concatenate", grown(builder, images, ["max_pool", "relu", "upsample"]), images)
    builder.add("cross_entropy", grown(builder, joined, ["global_average_pool", HEAD]), images["target"])
    api.save_graph(builder.graph, "odd.gradwire")
    result = CliRunner().invoke(app, ["check", "odd.gradwire", "--json"])
    (problem,) = (one for one in json.loads(result.stdout)["problems"] if one["severity"] == "error")
    assert (result.exit_code, problem["node"], problem["cause"]) == (1, "concatenate_1", "max_pool_1")
    assert "gets 254×254×1 and 255×255×1" in result.stderr
    assert "max_pool_1, which turns 255×255×1 into 127×127×1, and so leaves the height at 254 instead" in result.stderr
    assert "fix: Pad to 255×255 after upsample_1\n  fix: Crop to 254×254 after images_1" in result.stderr


def conv(filters, **settings):
    return "conv2d", {"filters": filters, **settings}


@pytest.mark.parametrize(
    ("graph", "cause", "fixes"),
    [
        (
            merging((10, 10, 1), "add", ["max_pool", "max_pool", "upsample", "upsample"], []),
            "max_pool_2",
            ["Pad to 10×10 after upsample_2", "Crop to 8×8 after x"],
        ),
        (
            merging((10, 10, 1), "add", ["max_pool", "max_pool", "upsample"], ["average_pool"]),
            "max_pool_2",
            ["Pad to 5×5 after upsample_1", "Crop to 4×4 after average_pool_1"],
        ),
        (
            merging((8, 9, 1), "concatenate", [], [conv(4, stride=2), "upsample"]),
            "conv2d_1",
            ["Pad to 8×10 after x", "Crop to 8×9 after upsample_1"],
        ),
        (
            merging((8, 8, 4), "add", [conv(8, stride=2), "relu"], []),
            "conv2d_1",
            ["Pool to 4×4 and project to 8 channels after x", "Upsample to 8×8 and project to 4 channels after relu_1"],
        ),
        (
            merging((5,), "add", [("dense", {"units": 5})], [("dense", {"units": 7}), "relu"]),
            "dense_2",
            ["Project to 7 features after dense_1", "Project to 5 features after relu_1", "Set units to 5 in dense_2"],
        ),
        (
            merging((4, 4, 2), "concatenate", ["flatten", "dense"], ["relu"]),
            "flatten_1",
            ["Insert Flatten", "Insert Global average"],
        ),
        (
            merging((9, 4), "arithmetic", [("conv1d", {"filters": 4, "padding": "valid"})], []),
            "conv1d_1",
            ["Crop to 7 steps after x", "Pad to 9 steps after conv1d_1"],
        ),
        (
            merging((8, 8, 4), "add", [("residual_block", {"filters": 6})], []),
            "residual_block_1",
            [
                "Project to 6 channels after x",
                "Project to 4 channels after residual_block_1",
                "Set filters to 4 in residual_block_1",
            ],
        ),
        (
            merging((8, 8, 1), "add", [], ["max_pool"], ["max_pool", "max_pool"]),
            "max_pool_3",
            ["Pool to 2×2", "Upsample to 8×8", "Fit 2 inputs to 4×4×1"],
        ),
        (merging((6, 3), "gru", [("lstm", {"returns": "last"})]), "lstm_1", ["Let lstm_1 return all steps"]),
        (merging((4, 4, 1), "max_pool", ["max_pool", "max_pool", "relu"]), "max_pool_2", ['Use "same" padding']),
    ],
)
def test_a_merge_or_a_layer_names_its_cause_and_is_mended(graph, cause, fixes):
    found, offered = examined(graph)
    assert (found, offered[: len(fixes)]) == (cause, fixes)


@pytest.mark.parametrize(
    ("graph", "cause", "fix"),
    [
        (chain(PENGUINS, "dense", "relu"), "dense_1", "Match the target in dense_1"),
        (chain(PENGUINS, "maxout"), "maxout_1", "Add a Dense sized to the target"),
        (chain(DIGITS, HEAD), "images_1", "Insert Flatten before dense_1"),
        (chain(DIGITS, "dense"), "images_1", "Insert Flatten before dense_1 and match the target"),
        (chain(DIGITS, "conv2d"), "images_1", "Insert Flatten and a Dense"),
        (chain(PENGUINS, "lstm", "flatten", HEAD), "table_1", "Reshape to 15×1"),
        (chain(DIGITS, "flatten", "residual_block", "flatten", HEAD), "flatten_1", "Bypass flatten_1"),
        (chain(TEXTS, "lstm", "mean_over_time", HEAD), None, "Insert Embedding"),
        (chain(TEXTS, "text_convolution", HEAD), "table_1", "Insert Embedding"),
    ],
)
def test_a_chain_is_mended(graph, cause, fix):
    found, offered = examined(graph)
    assert (found, offered[0]) == (cause, fix)


def test_a_loss_and_the_layer_that_waits_for_it_offer_the_target():
    graph = chain(PENGUINS, HEAD)
    graph.apply(RemoveWire(graph.incoming["cross_entropy_1"]["target"]))
    analysis = analyze(graph, describe)
    offers = {one.node: [fix.label for fix in fixes_of(graph, analysis, one)] for one in analysis.errors}
    assert offers == {"dense_1": ["Wire the target"], "cross_entropy_1": ["Wire the target"]}
    assert examined(graph) == (None, ["Wire the target"])


def test_a_problem_that_is_not_about_shapes_has_no_cause_and_no_fix():
    assert examined(chain(DIGITS, conv(4, groups=3), "flatten", HEAD)) == (None, [])


def in_blocks(*widths, repeat=1):
    builder = workbench()
    block = builder.block("skip")
    given = block.add("block_input")
    block.add("block_output", block.add("add", block.add("dense", given, units=7), given))
    for width in widths:
        builder.add("block:skip", builder.add("fed", shape=[width]), repeat=repeat)
    return builder.graph


def test_a_fix_within_a_block_must_suit_every_use_and_repeat():
    project, back, resize = (
        "Project to 7 features after block_input_1",
        "Project to 5 features after dense_1",
        "Set units to 5 in dense_1",
    )
    assert examined(in_blocks(5, repeat=3)) == ("skip_1/1/dense_1", [project, back, resize])
    assert examined(in_blocks(5, 6)) == ("skip_1/dense_1", [project])
    assert examined(in_blocks(5, 7)) == ("skip_1/dense_1", [project])


def test_an_analysis_from_before_a_deletion_gives_nothing():
    graph = chain(PENGUINS, "dense")
    analysis = analyze(graph, describe)
    graph.apply(delete(graph, ["dense_1"]))
    assert cause_of(graph, analysis, analysis.errors[0]) is None and fixes_of(graph, analysis, analysis.errors[0]) == []


def test_every_fix_offered_for_random_wiring_removes_its_problem():
    random, mended = np.random.default_rng(0), 0
    single = ["dense", "conv2d", "conv1d", "max_pool", "upsample", "flatten", "lstm", "rbm", "transformer_block"]
    several = {"add": 2, "concatenate": 3, "formula": 2, "matmul": 2, "attend": 3, "dense_to_steps": 2, "dense": 2}
    menu = [*((name, 1) for name in single), *several.items()]
    for _ in range(12):
        builder = workbench()
        graph, outlets = builder.graph, [builder.add("fed", shape=shape) for shape in ([9], [5, 4], [7, 6, 2])]
        for name, count in (menu[place] for place in random.integers(len(menu), size=12)):
            new = builder.add(name, *(outlets[place] for place in random.integers(len(outlets), size=count)))
            if not analysis_of(graph, True).errors:
                outlets.append(new)
            else:
                mended += bool(examined(graph)[1])
                graph.apply(delete(graph, [new.id]))
    assert mended > 40
