"""Blocks compute what their nodes would, and making or unmaking one changes no result."""

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring import block_library, blocks
from gradwire.app.authoring.graphs import BlockBuilder, copy_of, set_settings
from gradwire.app.models.loading import read_model
from gradwire.app.models.model_file import TrainedModel
from gradwire.nodes.data import describe
from gradwire.nodes.document import InvalidEdit, graph_to_data
from gradwire.nodes.lowering import analyze, assemble
from support.networks import Bench, analysis_of, workbench
from support.samples import HEAD, PENGUINS, chain, write_houses

ROW, PICTURE = (6,), (5, 4, 8)


def network(shape=ROW):
    builder = workbench()
    return builder, builder.add("fed", id="x", shape=shape)


def finished(builder, last):
    builder.add("tanh", last, id="end")
    return builder.graph


def results(graph, state=None):
    bench = Bench(graph, "end")
    if state is not None:
        assert bench.state.keys() == state.keys()
        bench.state = state
    x = np.random.default_rng(0).normal(size=(3, *graph.nodes["x"].settings["shape"]))
    return bench.run({"x0": x})["output"], bench.state, x


def moved(name, moves):
    old = next((old for old in moves if name.startswith(f"{old}/")), None)
    return name if old is None else moves[old] + name.removeprefix(old)


def apply_harmlessly(graph, edit, moves=()):
    """The edit keeps the predictions and how each weight learns, and is undone and redone exactly."""

    def learning():
        states = analysis_of(graph).states.items()
        return {name: (getattr(state, "rate", 0), getattr(state, "optimizer", "")) for name, state in states}

    before, (output, state, _), learned = graph_to_data(graph), results(graph), learning()
    undo = graph.apply(edit)
    after = graph_to_data(graph)
    assert after != before
    carried = {moved(name, moves): values for name, values in state.items()}
    np.testing.assert_allclose(results(graph, carried)[0], output, atol=1e-12)
    assert learning() == {moved(name, moves): how for name, how in learned.items()}
    redo = graph.apply(undo)
    assert graph_to_data(graph) == before
    graph.apply(redo)
    assert graph_to_data(graph) == after


def group(graph, *names):
    edit, name, moves = blocks.group(graph, names)
    apply_harmlessly(graph, edit, moves)
    return name


def ungroup(graph, name):
    apply_harmlessly(graph, *blocks.ungroup(graph, name, analysis_of(graph)))


def messages(graph):
    return " ".join(map(str, analysis_of(graph).errors))


def branches():
    builder, x = network()
    a = builder.add("dense", x, id="a", units=6, activation="tanh")
    b = builder.add("dense", a, x, id="b", units=6)
    c = builder.add("batch_norm", builder.add("add", a, b, id="sum"), id="c")
    return finished(builder, builder.add("concatenate", c, b, a, id="joined"))


def squeezing(builder):
    """x + up(tanh(down(x))), narrowed by `reduction`."""
    inner = builder.block("squeeze", reduction=2)
    x = inner.add("block_input", id="input")
    down = inner.add("dense", x, id="down", units="channels // reduction", activation="tanh")
    inner.add("block_output", inner.add("add", x, inner.add("dense", down, id="up", units="channels")), id="output")


def squeezed(**settings):
    builder, x = network()
    squeezing(builder)
    return finished(builder, builder.add("block:squeeze", x, id="it", **settings))


def nested(**settings):
    builder, x = network()
    squeezing(builder)
    outer = builder.block("outer", narrow=3)
    inner = outer.add("block:squeeze", outer.add("block_input", id="input"), id="sub", reduction="narrow", repeat=2)
    outer.add("block_output", outer.add("layer_norm", inner, id="norm"), id="output")
    return finished(builder, builder.add("block:outer", x, id="it", **settings))


def tied(**settings):
    builder, x = network()
    inner = builder.block("tied")
    start = inner.add("block_input", id="input")
    a = inner.add("dense", start, id="a", units=6, activation="tanh")
    b = inner.add("dense", a, id="b", units=6, activation="tanh", shares="a")
    inner.add("block_output", inner.add("dense", b, start, id="c", units=6, tie=["a.T", "a"]), id="output")
    return finished(builder, builder.add("block:tied", x, id="it", **settings))


@pytest.mark.parametrize("names", [["a"], ["a", "b"], ["b", "sum", "c"], ["a", "b", "sum", "c", "joined"]])
def test_grouping_and_ungrouping_change_nothing(names):
    graph = branches()
    wires = set(graph.wires)
    name = group(graph, *names)
    assert graph.nodes.keys().isdisjoint(names)
    ungroup(graph, name)
    assert set(graph.wires) == wires


def test_groups_nest():
    graph = branches()
    outer = group(graph, "a", group(graph, "b", "sum"), "c")
    assert f"{outer}/group_1/b/weight_2" in analysis_of(graph).states
    ungroup(graph, outer)
    ungroup(graph, "group_1")
    assert set(graph.wires) == set(branches().wires)


def test_what_cannot_be_grouped_or_ungrouped():
    graph = branches()
    with pytest.raises(InvalidEdit, match="Select the layers"):
        blocks.group(graph, [])
    with pytest.raises(InvalidEdit, match="b lies between"):
        blocks.group(graph, ["a", "sum"])
    with pytest.raises(InvalidEdit, match="a is not a block"):
        blocks.ungroup(graph, "a", analysis_of(graph))
    with pytest.raises(InvalidEdit, match="Select both, or neither"):
        blocks.group(tied().registry.blocks["tied"].body, ["a"])
    with pytest.raises(InvalidEdit, match="would mean something else"):
        blocks.group(squeezed().registry.blocks["squeeze"].body, ["down"])
    broken = squeezed(reduction=0)
    with pytest.raises(InvalidEdit, match="fix its problems"):
        blocks.ungroup(broken, "it", analysis_of(broken))


@pytest.mark.parametrize("shared", [False, True])
def test_a_repeat_runs_on_its_own_result(shared):
    graph = squeezed(repeat=3, shared_weights=shared, reduction=3)
    output, state, x = results(graph)
    for place in (1, 1, 1) if shared else (1, 2, 3):
        down, up = (f"it/{place}/{name}" for name in ("down", "up"))
        x = (
            x
            + np.tanh(x @ state[f"{down}/weight"] + state[f"{down}/bias"]) @ state[f"{up}/weight"]
            + state[f"{up}/bias"]
        )
    np.testing.assert_allclose(output, np.tanh(x))
    assert analysis_of(graph).parameters == (6 * 2 + 2 + 2 * 6 + 6) * (1 if shared else 3)


def test_expressions_see_each_repeat_s_own_input_and_place():
    builder, x = network()
    inner = builder.block("grow", step=2)
    grown = inner.add("dense", inner.add("block_input", id="x"), id="dense", units="x.features + step * index")
    inner.add("block_output", grown)
    analysis = analysis_of(finished(builder, builder.add("block:grow", x, id="it", repeat=3, step=5)))
    assert [analysis.states[f"it/{place}/dense/bias"].shape for place in (1, 2, 3)] == [(6,), (11,), (21,)]


def test_settings_reach_nested_blocks():
    graph = nested(narrow=6)
    assert analysis_of(graph).states["it/sub/2/down/weight"].shape == (6, 1)
    set_settings(graph, {"it/sub/down.units": 9})
    assert analysis_of(graph).states["it/sub/2/down/weight"].shape == (6, 9)
    set_settings(graph, {"it/nothing.units": 9})
    assert 'There is no node "nothing" in this block' in messages(graph)


@pytest.mark.parametrize("make", [squeezed, nested, tied])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"repeat": 3},
        {"repeat": 3, "shared_weights": True},
        {"frozen": True},
        {"rate_factor": 2, "optimizer": "sgd"},
    ],
    ids=str,
)
def test_ungrouping_unrolls_a_block(make, settings):
    graph = make(**settings)
    ungroup(graph, "it")
    assert "it" not in graph.nodes


def test_ungrouping_keeps_settings_for_nodes_deep_within():
    ungroup(nested(inner={"sub/down": {"activation": "sigmoid"}, "norm": {"epsilon": 0.5}}), "it")


COMPOSITES = [
    ("involution", PICTURE, {"kernel": 3, "stride": 2}),
    ("rednet_bottleneck", PICTURE, {"width": 8, "kernel": 3, "group_channels": 4, "frozen": True}),
    ("residual_block", PICTURE, {"filters": 4}),
    ("squeeze_excitation", PICTURE, {"inner": {"squeeze": {"activation": "tanh"}}}),
    ("transformer_block", (5, 4), {"heads": 2, "hidden": 3}),
    ("gated_residual", ROW, {"units": 4}),
    ("highway", ROW, {}),
]


@pytest.mark.parametrize(("name", "shape", "settings"), COMPOSITES, ids=[name for name, *_ in COMPOSITES])
def test_a_built_in_block_can_be_copied_or_ungrouped(name, shape, settings):
    builder, x = network(shape)
    graph = finished(builder, builder.add(name, x, id="it", **settings))
    ungroup(copy_of(graph), "it")
    apply_harmlessly(graph, blocks.editable_copy(graph, "it", analysis_of(graph)))
    assert graph.registry.block(graph.nodes["it"].type)
    assert np.array_equal(results(copy_of(graph))[0], results(graph)[0])


def test_an_editable_copy_is_apart_from_its_original():
    graph = squeezed(reduction=3, repeat=2)
    apply_harmlessly(graph, blocks.editable_copy(graph, "it", analysis_of(graph)))
    set_settings(graph.registry.block(graph.nodes["it"].type).body, {"down.units": 5})
    assert analysis_of(graph).states["it/1/down/bias"].shape == (5,)
    assert graph.registry.blocks["squeeze"].body.nodes["down"].settings["units"] == "channels // reduction"


def test_an_exposed_setting_is_set_from_outside_until_it_is_withdrawn():
    graph = squeezed()
    block, before, output = graph.registry.blocks["squeeze"], graph_to_data(graph), results(graph)[0]
    undo = block.body.apply(blocks.expose_setting(block, "down", "activation"))
    assert np.array_equal(results(graph)[0], output)
    changed = copy_of(graph)
    set_settings(changed, {"it.activation": "relu"})
    assert analysis_of(changed).nodes["it/down"].settings.activation == "relu"
    redo = block.body.apply(undo)
    assert graph_to_data(graph) == before
    block.body.apply(redo)
    block.body.apply(blocks.remove_setting(graph.registry.blocks["squeeze"], "activation"))
    assert graph_to_data(graph) == before


@pytest.mark.parametrize("name", ["involution", "conv2d", "dense", "block:squeeze"])
def test_every_setting_is_exposed_harmlessly_or_refused(name):
    builder, x = network(PICTURE)
    squeezing(builder)
    inner = builder.block("own")
    inner.add("block_output", inner.add(name, inner.add("block_input"), id="node"))
    graph, refused = finished(builder, builder.add("block:own", x, id="it")), set()
    settings = analysis_of(graph).nodes["it/node"].settings.model_dump()
    for setting in graph.registry[name].declared():
        try:
            inner.graph.apply(blocks.expose_setting(graph.registry.blocks["own"], "node", setting))
        except InvalidEdit:
            refused.add(setting)
    assert refused == settings.keys() & {"shares", "tie", "inner", "pretrained", "pretrained_layer"}
    assert messages(graph) == ""
    assert analysis_of(copy_of(graph)).nodes["it/node"].settings.model_dump() == settings


@pytest.mark.parametrize("through", ["first", "second"])
def test_a_block_that_holds_itself_is_a_problem(through):
    builder, x = network()
    bodies = {name: builder.block(name) for name in ("first", "second")}
    starts = {name: body.add("block_input", id="input") for name, body in bodies.items()}
    for name, body in bodies.items():
        body.add("block_output", starts[name], id="output")
    bodies["first"].add(f"block:{through}", starts["first"])
    bodies["second"].add("block:first", starts["second"])
    graph = finished(builder, builder.add("block:first", x))
    assert "contains itself" in messages(graph)
    assert "contains itself" in messages(copy_of(graph))


def test_faults_within_a_block_name_the_node_and_the_remedy():
    assert 'it/down: The setting units is "channels // reduction". It cannot' in messages(squeezed(reduction=0))
    crowded = squeezed(repeat=1000)
    for _ in range(20):
        BlockBuilder(crowded.registry.blocks["squeeze"].body).add("relu")
    assert "Use fewer repeats" in messages(crowded)
    builder, x = network()
    builder.block("empty").add("block_input")
    builder.add("block:empty", x)
    assert "The block has no output" in messages(builder.graph)


def test_the_library_brings_a_block_with_its_inner_ones_and_replaces_none():
    source = nested()
    block_library.save_block(source.registry.blocks["outer"])
    (kept,) = (block for block in block_library.saved_blocks() if block.name == "outer")
    assert block_library.import_block(source, kept)[0].edits == ()

    builder, x = network()
    builder.block("squeeze")
    edit, name = block_library.import_block(builder.graph, kept)
    builder.graph.apply(edit)
    assert np.array_equal(results(finished(builder, builder.add(name, x, id="it")))[0], results(source)[0])
    assert not builder.graph.registry.blocks["squeeze"].body.nodes


def test_a_graph_and_a_model_keep_their_blocks():
    builder = api.GraphBuilder(epochs=2, learning_rate=0.01)
    squeezing(builder)
    data = builder.add("table", path=write_houses(), target="area")
    x = builder.add("block:squeeze", builder.add("dense", data, units=8), id="it", repeat=2, shared_weights=True)
    builder.add("cross_entropy", builder.add("dense", builder.add("highway", x), units="target"), data["target"])
    builder.graph.apply(blocks.group(builder.graph, ["it", "highway_1", "dense_2"])[0])
    api.save_graph(builder.graph, "blocks.gradwire")
    assert graph_to_data(api.load_graph("blocks.gradwire")) == graph_to_data(builder.graph)

    api.train("blocks.gradwire", "blocks.gwmodel", device="numpy")
    model = read_model("blocks.gwmodel")
    analysis = analyze(model.graph, describe)
    flat = copy_of(model.graph)
    edit, moves = blocks.ungroup(flat, "group_1", analysis)
    flat.apply(edit)
    weights = {moved(name, moves): values for name, values in model.weights.items()}
    TrainedModel(flat, model.schema, type(model.state)(weights)).save("flat.gwmodel")
    (ours,), (theirs,) = (
        api.load_model(path).predict("houses.csv", device="numpy").values()
        for path in ("blocks.gwmodel", "flat.gwmodel")
    )
    assert ours.std(axis=0).min() > 0.01
    assert np.array_equal(ours, theirs)


def test_an_output_still_knows_its_classes_after_grouping():
    builder = api.GraphBuilder()
    data = builder.add(PENGUINS[0], **PENGUINS[1])
    scores = builder.add("dense", data, id="scores", units="target")
    builder.add("cross_entropy", scores, data["target"], id="loss")
    builder.add("output", builder.add("softmax", scores, id="chances"))
    for names in (["scores"], ["chances"], ["scores", "chances"]):
        graph = copy_of(builder.graph)
        graph.apply(blocks.group(graph, names)[0])
        assert assemble(analyze(graph, describe)).predictions[0].loss == "loss"


def test_a_mask_may_pass_through_a_block():
    builder = workbench()
    x, mask = builder.add("fed", shape=PICTURE), builder.add("fed", key="y", shape=PICTURE[:2], holds="classes")
    flipped = builder.add("random_flip", x, mask, id="flip", with_mask=True)
    builder.add("cross_entropy", builder.add("conv2d", flipped, filters=5), flipped["mask"])
    builder.add(PENGUINS[0], **PENGUINS[1])
    builder.graph.apply(blocks.group(builder.graph, ["flip"])[0])
    assert analyze(builder.graph, describe).problems == []


def test_stages_follow_their_nodes_into_a_block_and_out():
    stages = [{"nodes": ["dense_1", "dense_3"]}, {}]
    graph = chain(PENGUINS, "dense", "dense", HEAD, stages=stages)
    graph.apply(blocks.group(graph, ["dense_1", "dense_2"])[0])
    assert graph.training["stages"] == [{"nodes": ["group_1/dense_1", "dense_3"]}, {}]
    set_settings(graph, {"training.stages": [*graph.training["stages"], {"nodes": ["group_1"]}]})
    graph.apply(blocks.ungroup(graph, "group_1", analyze(graph, describe))[0])
    assert graph.training["stages"] == [*stages, {"nodes": ["dense_1", "dense_2"]}]


@pytest.mark.parametrize("change", [blocks.editable_copy, blocks.ungroup])
def test_a_layer_is_not_fixed_to_one_size_where_its_block_is_used_at_several(change):
    graph = api.new(template="resnet")
    analysis = analyze(graph, describe)
    (path, *_) = (path for path in analysis.bodies if "/" in path)
    stage = path.partition("/")[0]
    body = graph.registry.block(graph.nodes[stage].type).body
    with pytest.raises(InvalidEdit, match=f"ungroup {stage} first"):
        change(body, path.rpartition("/")[2], analysis, path.rpartition("/")[0] + "/")
    graph.apply(blocks.ungroup(graph, stage, analysis)[0])
    graph.apply(blocks.editable_copy(graph, path.rpartition("/")[2], analyze(graph, describe)))
    assert api.check(graph)["parameters"] == analysis.parameters


def test_each_node_tells_its_memory():
    graph = chain("toy", ("dense", {"units": 8, "bias": False}), HEAD, batch_size=10)
    assert api.check(graph)["nodes"][1]["memory_bytes"] == {
        "training": {"lasting": 4 * 16 * 4, "temporary": 4 * 80 * 2},
        "inference": {"lasting": 4 * 16, "temporary": 4 * 80},
    }
