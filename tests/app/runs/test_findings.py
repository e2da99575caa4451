"""A run's findings and their fixes, the learning-rate finder, and overfitting one batch."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings, template_names
from gradwire.app.cli.commands import app
from gradwire.app.runs.launcher import Launcher
from support.ailments import AILMENTS, dense
from support.pretrained import offline
from support.samples import HEAD, PENGUINS, chain, write_csv

# The larger ones are examined along their first steps here, and to their end by benchmarks/findings.py.
FIRST_STEPS = {"rednet-26": 2, "rednet-50": 2, "resnet": 5, "involution-net": 5, "unet": 10, "tft": 10, "transfer": 10}


@pytest.mark.parametrize("kind", AILMENTS)
def test_the_command_line_prints_each_finding_with_its_node(kind):
    graph, node = AILMENTS[kind]()
    api.save_graph(graph, "g.gradwire")
    printed = CliRunner().invoke(app, ["train", "g.gradwire", "--device", "numpy"]).stdout
    (found,) = (one for one in json.loads(Path("g.runs/0001/run.json").read_text())["findings"] if one["kind"] == kind)
    assert f"finding: {node}: {found['message']} {found['remedy']}" in printed


@pytest.mark.parametrize("name", template_names())
@pytest.mark.slow
def test_healthy_templates_raise_none(name):
    run, due = Launcher().begin(offline(name), Path("runs")), 0
    while not run.loop.finished and due <= FIRST_STEPS.get(name, 120 if name != "spirals" else 10**6):
        while run.loop.step < due and not run.loop.finished:
            run.advance(due - run.loop.step)
        run.examine()
        assert run.findings == [], run.loop.step
        due = 3 * due + 2


@pytest.mark.parametrize(
    ("layers", "training", "said"),
    [
        (
            [dense("tanh"), ("formula", {"formula": "log(a)"}), dense("none")],
            {},
            "output of formula_1 was.*No weight had changed",
        ),
        (
            [dense("none"), ("formula", {"formula": "sqrt(abs(a * 0))"}), dense("none")],
            {},
            "a gradient in formula_1 was",
        ),
        (
            [dense("none"), ("formula", {"formula": "exp(a)"})],
            {"learning_rate": 20},
            "output of formula_1 was.*Lower the learning rate from 20",
        ),
        ([dense("none", rate_factor=1e30), "tanh"], {"learning_rate": 1e10}, "the weights of dense_1 were"),
    ],
)
@pytest.mark.parametrize("device", ["cpu", "numpy"])
def test_divergence_names_the_first_node_that_was_not_finite(layers, training, said, device):
    with pytest.raises(api.GradwireError, match=said):
        api.train(chain(PENGUINS, *layers, HEAD, **training), device=device)


def test_the_suggested_rate_trains_far_better_than_the_ends_of_the_range():
    graph = chain(PENGUINS, dense("relu"), HEAD, optimizer="sgd")

    def loss(rate):
        return api.train(graph, settings={"training.learning_rate": rate}, device="numpy")["validation"]["loss"]

    found = api.find_rate(graph, device="numpy")
    assert len(found["rates"]) == len(found["losses"]) > 50
    assert loss(found["suggested"]) < loss(found["rates"][10]) / 4


def test_one_batch_is_learned_only_by_a_network_that_can():
    spirals = "toy", {"pattern": "spirals"}
    assert api.overfit_batch(chain(spirals, *[dense("relu"), "dropout"] * 2, HEAD, learning_rate=0.01), device="numpy")[
        "learned"
    ]
    assert not api.overfit_batch(chain(spirals, HEAD, learning_rate=0.01), device="numpy")["learned"]


@pytest.mark.slow
def test_the_batch_to_overfit_has_a_rare_class_too_so_that_ignoring_the_inputs_fails():
    rows = [(place, "rare" if place % 25 == 7 else "usual") for place in range(300)]
    source = "table", {"path": write_csv("rare.csv", "x,y", rows), "target": "y", "keep": ["x"]}
    blind = chain(source, ("formula", {"formula": "0 * a"}), HEAD, learning_rate=0.1)
    assert not api.overfit_batch(blind, device="numpy")["learned"]


MASS = "table", {"path": "sample:penguins", "target": "body_mass_g"}


def wide(activation, **more):
    return dense(activation, units=32, **more)


def head(activation):
    return dense(activation, units="target")


def trained(graph):
    run = Launcher("numpy").begin(graph, Path("runs"))
    while not run.loop.finished and not run.loop.diverged:
        run.advance(100)
    run.close()
    return run


# The graph, and then the finding's kind, its node and some of its words.
MISTAKES = {
    "normal initialiser": lambda: (
        chain("toy", *[dense("relu", units=64, initializer="normal")] * 8, HEAD, epochs=10),
        ("exploding", "dense_1", "the normal initialiser"),
    ),
    "tanh at a high rate": lambda: (
        chain("toy", wide("tanh"), wide("tanh"), HEAD, epochs=20, learning_rate=1),
        ("saturation", "dense_2", "learning rate of 1 "),
    ),
    "tanh with large weights": lambda: (
        chain(PENGUINS, dense("tanh", initial_scale=100), HEAD, learning_rate=0.01),
        ("saturation", "dense_1", "initial scale of 100"),
    ),
    "relu on scores": lambda: (
        chain(PENGUINS, wide("relu"), head("relu"), learning_rate=0.01),
        ("output_activation", "dense_2", "below 0"),
    ),
    "sigmoid on scores": lambda: (
        chain(PENGUINS, wide("relu"), HEAD, "sigmoid", learning_rate=0.01),
        ("output_activation", "sigmoid_1", "between 0 and 1"),
    ),
    "relu on a scaled target": lambda: (
        chain(MASS, wide("relu"), head("relu"), loss="squared_error", learning_rate=0.01),
        ("output_activation", "dense_2", "cannot reach"),
    ),
    "huge rate": lambda: (
        chain("toy", wide("leaky_relu"), wide("leaky_relu"), HEAD, epochs=10, learning_rate=10),
        ("high_loss", "cross_entropy_1", "learning rate of 10 "),
    ),
    "softmax behind dropout": lambda: (
        chain(PENGUINS, wide("relu"), HEAD, "softmax", "dropout", learning_rate=0.01),
        ("double_softmax", "softmax_1", "softmax again"),
    ),
    "constant initialiser": lambda: (
        chain("toy", *[wide("relu", initializer="constant")] * 2, HEAD, epochs=20),
        ("alike_units", "dense_1", "constant initialiser"),
    ),
    "five sigmoids": lambda: (
        chain("toy", *[wide("sigmoid")] * 5, HEAD, epochs=30, learning_rate=0.1, optimizer="sgd"),
        ("vanishing", "dense_1", "instead of sigmoid"),
    ),
    "rate factor": lambda: (
        chain(MASS, wide("none", rate_factor=1e7), HEAD, loss="squared_error", optimizer="sgd", learning_rate=0.01),
        ("divergence", None, "dense_1 has an LR multiplier of 10 million"),
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named_and_its_fix_leaves_no_finding(mistake):
    graph, (kind, node, words) = MISTAKES[mistake]()
    run = trained(graph)
    (found,) = (one for one in run.findings if one.kind == kind and node in (None, one.node))
    assert words in f"{found.message} {found.remedy}" and not found.is_fixed_in(run.setup.analysis)
    graph = MISTAKES[mistake]()[0]
    for path, settings in found.fix.settings.items():
        set_settings(graph, {f"{path}.{name}": value for name, value in settings.items()})
    run = trained(graph)
    assert run.findings == [] and found.is_fixed_in(run.setup.analysis)


@pytest.mark.parametrize(
    "graph",
    [
        lambda: chain(PENGUINS, wide("relu"), dense("none", units="target", initializer="constant", initial_scale=0)),
        lambda: chain(PENGUINS, wide("relu"), wide("tanh", initializer="constant", initial_scale=0), HEAD),
        lambda: chain("toy", *[wide("tanh")] * 5, HEAD, epochs=30, learning_rate=0.03, optimizer="sgd"),
        lambda: chain(PENGUINS, HEAD, learning_rate=0.3),
    ],
)
def test_sound_look_alikes_raise_none(graph):
    assert trained(graph()).findings == []


def test_the_rate_finder_is_not_misled_by_a_shallow_curve():
    graph = chain("toy", *[wide("relu")] * 8, HEAD, epochs=30, optimizer="sgd")
    rate = api.find_rate(graph, device="numpy")["suggested"]
    assert api.train(graph, settings={"training.learning_rate": rate}, device="numpy")["validation"]["accuracy"] > 0.95


@pytest.mark.parametrize("seed", [0, 1])
def test_losses_that_jump_about_at_a_high_rate_are_not_called_overfitting(seed):
    layers = ("toy", {"pattern": "spirals"}), ("dense", {"units": 64, "activation": "relu"}), HEAD
    run = Launcher().begin(chain(*layers, learning_rate=1.0, epochs=60, seed=seed, batch_size=32), Path("runs"))
    while not run.loop.finished:
        run.advance(25)
        run.examine()
        assert "overfitting" not in [finding.kind for finding in run.findings], run.loop.step
