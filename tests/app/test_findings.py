import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.api.graphs import template_names
from gradwire.app.api.steering.launching import Launcher
from gradwire.app.cli.commands import app
from support.ailments import AILMENTS, dense
from support.samples import HEAD, PENGUINS, chain

# The larger ones are examined along their first steps here, and to their end by benchmarks/findings.py.
FIRST_STEPS = {"rednet-26": 2, "rednet-50": 2, "resnet": 5, "involution-net": 5, "unet": 10, "tft": 10}


@pytest.mark.parametrize("kind", AILMENTS)
def test_the_command_line_prints_each_finding_with_its_node(kind):
    graph, node = AILMENTS[kind]()
    api.save_graph(graph, "g.gradwire")
    printed = CliRunner().invoke(app, ["train", "g.gradwire", "--device", "numpy"]).stdout
    (found,) = (one for one in json.loads(Path("g.runs/0001/run.json").read_text())["findings"] if one["kind"] == kind)
    assert f"finding: {node}: {found['message']} {found['remedy']}" in printed


@pytest.mark.parametrize("name", template_names())
def test_healthy_templates_raise_none(name):
    run, due = Launcher().begin(api.new(template=name), Path("runs")), 0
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
