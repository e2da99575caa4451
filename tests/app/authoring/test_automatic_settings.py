"""ReLU on hidden layers, a bare output layer of the target's width, and the warnings where activations are wrong."""

import pytest

from gradwire.app import api
from gradwire.app.authoring.automatic_settings import adjust_automatic_settings
from gradwire.app.authoring.blocks import editable_copy
from gradwire.app.authoring.graphs import copy_of, load_template, template_names
from gradwire.app.authoring.main_settings import main_setting, usual_values
from gradwire.app.authoring.quickfix.search import fixes_of
from gradwire.app.authoring.sample_data import SAMPLES
from gradwire.nodes.data import describe
from gradwire.nodes.declaration import TrainingSettings
from gradwire.nodes.document import UNSET, Container, LazyBatch, SetSetting, graph_from_data, graph_to_data
from gradwire.nodes.library import REGISTRY
from gradwire.nodes.lowering import analyze

DIGITS = ("images", {"path": "sample:digits"})
HEAD = ("dense", {"units": "target"})


def chain(*links, loss="cross_entropy"):
    """Each link is a type, or a type with settings. The first is the data."""
    builder, outlets = api.GraphBuilder(), []
    for link in links:
        type_name, settings = (link, {}) if isinstance(link, str) else link
        outlets.append(builder.add(type_name, *outlets[-1:], **settings))
    builder.add(loss, outlets[-1], outlets[0]["target"])
    return builder.graph


def make_automatic(graph, name, width="units"):
    for setting in ("activation", width):
        graph.apply(SetSetting(name, setting, UNSET, automatic=True))


def adjust(graph):
    return graph.apply(LazyBatch(lambda graph: adjust_automatic_settings(graph, graph)))


def activation_warnings(graph):
    return [problem for problem in analyze(graph, describe).problems if problem.suggestion]


@pytest.mark.parametrize(
    ("after", "settings"),
    [
        ((), {"units": "target"}),
        (("dropout", "batch_norm"), {"units": "target"}),
        (("softmax",), {"units": "target"}),
        (("flatten",), {}),
        ((HEAD,), {"activation": "relu"}),
        (("batch_norm", HEAD), {"activation": "relu"}),
        (("batch_norm", "gelu", HEAD), {}),
        (("tanh", HEAD), {}),
    ],
)
def test_a_layer_follows_what_comes_after_it(after, settings):
    graph = chain("toy", "dense", *after)
    make_automatic(graph, "dense_1")
    before = graph_to_data(graph)
    undo = adjust(graph)
    assert graph.nodes["dense_1"].settings == settings
    graph.apply(undo)
    assert graph_to_data(graph) == before


@pytest.mark.parametrize(("after", "settings"), [((), {"units": "target"}), ((HEAD,), {"activation": "relu"})])
def test_a_layer_in_a_block_follows_what_comes_after_the_block(after, settings):
    builder = api.GraphBuilder()
    inner = builder.block("layer")
    inner.add("block_output", inner.add("dense", inner.add("block_input", id="input")), id="output")
    data = builder.add("toy")
    x = builder.add("block:layer", data)
    for type_name, given in after:
        x = builder.add(type_name, x, **given)
    builder.add("cross_entropy", x, data["target"])
    make_automatic(inner.graph, "dense_1")
    adjust(builder.graph)
    assert inner.graph.nodes["dense_1"].settings == settings
    assert analyze(builder.graph, describe).problems == []


def test_a_file_remembers_what_is_automatic_and_a_value_written_by_hand_wins():
    graph = chain("toy", "dense")
    make_automatic(graph, "dense_1")
    assert copy_of(graph).nodes["dense_1"].automatic == {"activation", "units"}
    data = graph_to_data(graph)
    data["nodes"][1]["settings"] = {"activation": "tanh", "units": 2}
    data["nodes"][0]["automatic"] = {"from": "a later version"}
    adjust(read := graph_from_data(data, REGISTRY))
    assert graph_to_data(read) == data


@pytest.mark.parametrize(
    "links",
    [
        ("toy", "dense", HEAD),
        ("toy", "dense", "dropout", "batch_norm", HEAD),
        ("toy", "dense", ("relu", {"bypass": True}), HEAD),
        (DIGITS, "conv2d", "average_pool", "flatten", "dropout", HEAD),
        (DIGITS, "conv2d", ("conv2d", {"activation": "relu"}), "flatten", HEAD),
    ],
)
def test_linear_layers_in_a_row_are_a_warning_that_one_fix_removes(links):
    graph = chain(*links)
    analysis = analyze(graph, describe)
    (problem,) = analysis.problems
    assert (problem.node, problem.severity) == (f"{links[1]}_1", "warning")
    (fix,) = fixes_of(graph, analysis, problem)
    assert fix.label == f"Add ReLU to {problem.node}"
    graph.apply(fix.edit(graph))
    assert analyze(graph, describe).problems == []


@pytest.mark.parametrize(
    "links",
    [
        ("toy", HEAD),
        ("toy", "dense", "dropout", "relu", HEAD),
        ("toy", "dense", "layer_norm", HEAD),
        ("toy", "glu", HEAD),
        ("toy", "gated_residual", HEAD),
        (DIGITS, "conv2d", "max_pool", "flatten", HEAD),
        (
            DIGITS,
            ("conv2d", {"filters": 4, "activation": "relu"}),
            ("conv2d", {"filters": 4, "groups": 4}),
            "flatten",
            HEAD,
        ),
    ],
)
def test_other_networks_get_no_such_warning(links):
    assert analyze(chain(*links), describe).problems == []


def test_relu_on_the_output_is_a_warning_and_matching_the_target_takes_it_off():
    graph = chain("toy", ("dense", {"units": 2, "activation": "relu"}))
    (problem,) = (analysis := analyze(graph, describe)).problems
    graph.apply(fixes_of(graph, analysis, problem)[0].edit(graph))
    assert "raw scores" in problem.message and analyze(graph, describe).problems == []

    graph = chain("toy", ("dense", {"activation": "relu"}))
    (problem,) = (analysis := analyze(graph, describe)).problems
    fix = fixes_of(graph, analysis, problem)[0]
    graph.apply(fix.edit(graph))
    assert fix.label == "Match the target in dense_1 and remove its ReLU"
    assert graph.nodes["dense_1"].settings == {"units": "target"}


@pytest.mark.parametrize(
    ("target", "loss", "usual"),
    [("species", "squared_error", "Cross-entropy"), ("body_mass_g", "cross_entropy", "Squared error")],
)
def test_a_loss_that_does_not_suit_the_target_is_replaced_by_a_fix(target, loss, usual):
    graph = chain(("table", {"path": "sample:penguins", "target": target}), HEAD, loss=loss)
    (problem,) = (analysis := analyze(graph, describe)).errors
    (fix,) = fixes_of(graph, analysis, problem)
    graph.apply(fix.edit(graph))
    assert fix.label == f"Replace it with {usual}" and analyze(graph, describe).errors == []


def test_a_missing_flatten_goes_before_the_first_dense():
    graph = chain(DIGITS, ("dense", {"activation": "relu"}), "dropout", HEAD)
    (problem,) = (analysis := analyze(graph, describe)).problems
    assert fixes_of(graph, analysis, problem)[0].label == "Insert Flatten before dense_1"


@pytest.mark.slow
@pytest.mark.parametrize("name", template_names())
def test_no_template_is_warned_of_its_activations_even_with_its_layers_opened(name):
    graph = load_template(name)
    assert activation_warnings(graph) == []
    for node in list(graph.nodes.values()):
        if node.type in REGISTRY and issubclass(REGISTRY[node.type], Container):
            graph.apply(editable_copy(graph, node.id, analyze(graph, describe), ""))
    assert analyze(graph, describe).errors == [] and activation_warnings(graph) == []


@pytest.mark.slow
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.title)
def test_each_sample_is_ready_and_its_starter_is_not_warned_of(sample):
    report = describe(REGISTRY[sample.node_type].parse(sample.settings).source())
    assert not report.error and report.schema.targets
    TrainingSettings.parse(sample.training)
    if path := sample.settings.get("path"):
        settings = {name: value for name, value in sample.settings.items() if name not in ("path", "features")}
        assert activation_warnings(api.new(data=path, settings=settings)) == []


def test_the_usual_values_of_every_main_setting_are_valid_and_hold_the_default():
    named = {name: main_setting(kind) for name, kind in REGISTRY.items()}
    assert [named[name].name for name in ("dense", "conv2d", "dropout", "lstm")] == [
        "units",
        "filters",
        "rate",
        "units",
    ]
    assert named["flatten"] is None and named["batch_norm"] is None
    for name, info in named.items():
        assert (info is None) == (REGISTRY[name].main_setting == "") or REGISTRY[name].main_setting is None, name
        if info:
            values = usual_values(REGISTRY[name], info, info.default)
            assert info.default in [getattr(REGISTRY[name].parse({info.name: value}), info.name) for value in values]
