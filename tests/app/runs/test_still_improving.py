"""A run that ends while still improving says so, and going on helps."""

import json
import shlex

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from gradwire.app.runs.diagnostics.improvement import is_still_improving, settings_to_go_on
from gradwire.app.runs.history import History
from gradwire.engine.training.recipe import Recipe, Stage
from support.samples import HEAD, chain, write_houses

EPOCHS = np.arange(1, 41)
SCORES = {"baseline": {"loss": 1.0}, "estimate": {"metric": "accuracy", "score": 0.9}}


def curve(losses):
    history = History()
    for epoch, loss in enumerate(losses, 1):
        history.take({"step": 10 * epoch, "validation": {"loss": float(loss)}})
    return history


@pytest.mark.parametrize(
    ("losses", "expected"),
    [
        (0.2 + 1 / np.sqrt(EPOCHS), True),
        (0.2 + 1 / np.sqrt(np.cumsum(1 + np.cos(np.pi * EPOCHS / 40))), True),
        (0.2 + 1 / np.sqrt(EPOCHS) + 0.2 * (-EPOCHS % 10) / 10, True),
        (0.3 + np.exp(-EPOCHS / 3), False),
        (0.3 + np.exp(-EPOCHS / 3) + EPOCHS / 200, False),
        (0.3 + ((EPOCHS - 31) / 15) ** 2, False),
        (0.3 + np.random.default_rng(0).normal(0, 0.02, 40) * (EPOCHS < 40) - 0.06 * (EPOCHS == 37), False),
        (1e-3 / EPOCHS, False),
        ([0.5], False),
    ],
    ids=["falling", "cosine", "cyclic", "converged", "overfit", "just turned", "a lucky epoch", "near 0", "one epoch"],
)
def test_only_a_loss_that_still_falls_counts(losses, expected):
    assert is_still_improving(curve(losses), 0, SCORES) is expected


def test_a_perfect_score_and_gains_before_the_last_stage_do_not_count():
    assert not is_still_improving(curve(1 / EPOCHS), 0, SCORES | {"estimate": {"metric": "accuracy", "score": 1.0}})
    staged = curve(np.where(EPOCHS < 30, 0.6, 0.3))
    assert is_still_improving(staged, 0, SCORES) and not is_still_improving(staged, 300, SCORES)


def test_only_the_last_stage_goes_on_and_so_only_its_length_is_added():
    stages = Stage("new head", share=240), Stage("fine-tuning", share=48)
    assert settings_to_go_on(Recipe(epochs=24, stages=stages)) == {"training.epochs": 28}
    assert settings_to_go_on(Recipe(epochs=2, stages=stages)) == {"training.epochs": 3}
    assert settings_to_go_on(Recipe(epochs=24, stages=stages, in_turn=True)) == {"training.epochs": 48}
    assert settings_to_go_on(Recipe(epochs=24)) == {"training.epochs": 48}


def houses(**training):
    source = "table", {"path": write_houses(rows=600), "target": "price", "ignore": ["rent"]}
    return chain(source, HEAD, loss="squared_error", **training)


@pytest.mark.slow
@pytest.mark.parametrize(
    "schedule",
    [
        {"schedule": "cosine", "patience": 3},
        {"schedule": "step", "drop_every": 5},
        {"schedule": "one_cycle"},
        {"schedule": "cyclic"},
    ],
)
def test_the_printed_command_trains_further_although_the_rate_has_decayed(schedule):
    api.save_graph(houses(epochs=6, learning_rate=0.01, **schedule), "my houses.gradwire")
    run = CliRunner().invoke
    first = json.loads(run(app, ["train", "my houses.gradwire", "-o", "m.gwmodel", "--json"]).stdout)
    assert first["still_improving"] and first["resume_settings"]["training.epochs"] == 12
    assert ("training.patience" in first["resume_settings"]) == ("patience" in schedule)
    command = shlex.split(first["resume_command"])[1:]
    second = json.loads(run(app, [*command, "--json"]).stdout)
    assert (second["run"], second["steps"]) == (first["run"], 2 * first["steps"])
    assert second["validation"]["rmse"] < 0.9 * first["validation"]["rmse"]
    assert api.evaluate("m.gwmodel", "houses.csv")["checkpoint"]["step"] == second["best_step"]
    assert "still improving when it ended" in run(app, ["train", "my houses.gradwire"]).stdout


@pytest.mark.slow
def test_a_run_that_has_converged_says_nothing():
    result = api.train(houses(epochs=60, learning_rate=0.05, schedule="cosine"))
    assert "still_improving" not in result and "resume_settings" not in result
