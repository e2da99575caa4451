"""Sweeps from start to end: scheduling, lost workers, pruning, resuming and refusals."""

import json
import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from gradwire.app.jobs import study_plan
from gradwire.app.studies.pool import plan_slots
from gradwire.nodes.document import graph_to_data
from support.samples import written

SHORT = {"training.epochs": 4}
GRID = {"dense_1.units": [4, 16], "training.learning_rate": "0.001,0.03"}


@pytest.fixture
def spirals():
    api.new("g.gradwire", template="spirals")
    return "g.gradwire"


def scores(result):
    return [trial["validation"]["loss"] for trial in result["trials"]]


@pytest.mark.slow
def test_a_grid_is_ordinary_runs_and_survives_a_lost_worker_and_an_interruption(spirals):
    plain = api.sweep(spirals, GRID, settings=SHORT, workers=2, threads=2, table="t.csv")
    assert str(Path.cwd()) not in Path("t.csv").read_text() and ".runs/0001" in Path("t.csv").read_text()
    assert [tuple(trial["settings"].values()) for trial in plain["trials"]] == [
        (4, 0.001),
        (4, 0.03),
        (16, 0.001),
        (16, 0.03),
    ]
    alone = api.train(api.load_graph(spirals), threads=1, settings=SHORT | plain["best"]["settings"])
    assert alone["validation"]["accuracy"] == plain["best"]["score"]
    assert plain["best"]["score"] == max(trial["validation"]["accuracy"] for trial in plain["trials"])
    assert {run["run"] for run in api.runs(spirals)["runs"]} == {trial["run"] for trial in plain["trials"]}
    assert [float(row["loss"]) for row in written("t.csv")] == scores(plain)

    killed, ended = [], []

    def meddle(study):
        if not killed:
            killed.append(study.pool[0].task)
            study.pool[0].process.kill()
        ended[:] = [trial.run for trial in study.trials if trial.ended]
        if len(ended) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match="after 2 of 4"):
        api.sweep(spirals, GRID, settings=SHORT, workers=1, threads=1, _watch=meddle)
    resumed = api.sweep(spirals, GRID, settings=SHORT, workers=1, threads=1)
    assert killed == [0] and scores(resumed) == scores(plain) and resumed["study"] != plain["study"]
    assert [trial["run"] for trial in resumed["trials"][:2]] == ended


@pytest.mark.slow
def test_trials_that_diverge_fail_or_crash_are_recorded_and_the_rest_go_on(spirals):
    def crash(study):
        if study.pool[0].task == 3:
            study.pool[0].process.kill()

    settings = SHORT | {"training.optimizer": "sgd"}
    vary = {"training.learning_rate": [1e30, -1, 0.1, 0.2]}
    result = api.sweep(spirals, vary, settings=settings, workers=1, _watch=crash)
    assert [trial["state"] for trial in result["trials"]] == ["diverged", "failed", "finished", "crashed"]
    assert [bool(trial["why"]) for trial in result["trials"]] == [True, True, False, True]
    assert ("memory" in result["trials"][3]["why"]) == (os.name != "nt")  # Windows kills nothing for lack of memory.
    assert result["best"]["settings"] == {"training.learning_rate": 0.1} and "=-1" in result["notices"][0]


@pytest.mark.slow
def test_a_hopeless_trial_is_pruned_and_not_ranked(spirals):
    vary = {"training.learning_rate": [0.01, 0.012, 0.014, 0.016, 1e-7]}
    result = api.sweep(spirals, vary, prune=True, workers=1, settings={"training.epochs": 300})
    assert [trial["state"] for trial in result["trials"]] == ["finished"] * 4 + ["pruned"]
    assert len(result["ranking"]) == 4


@pytest.mark.slow
def test_the_command_sweeps_over_seeds_and_folds(spirals):
    line = (
        "sweep g.gradwire --vary dense_1.units=2:40:log --trials 2 --seeds 2 --folds 2 --set training.epochs=1 --json"
    )
    result = json.loads(CliRunner().invoke(app, line.split()).stdout)
    assert len({(trial["candidate"], trial["seed"], trial["fold"]) for trial in result["trials"]}) == 8
    assert len(set(scores(result))) == 8 and result["best"]["deviation"] > 0
    assert isinstance(result["best"]["settings"]["dense_1.units"], int)
    names = {run["run"]: run["name"] for run in api.runs(spirals)["runs"]}
    assert names[result["trials"][-1]["run"]] == "study 1, trial 2, seed 1, fold 2"
    twice = CliRunner().invoke(app, [*line.split(), "--vary", "dense_1.units=3"])
    assert twice.exit_code == 2 and "named twice" in twice.output


@pytest.mark.parametrize(
    ("vary", "options", "words"),
    [
        ({"dense_1.unit": "1,2"}, {}, "Did you mean units"),
        ({"dense_9.units": "1,2"}, {}, "dense_9"),
        ({"dense_1.units": "0:8:log"}, {}, "is not a range"),
        ({"dense_1.units": ""}, {}, "no values"),
        ({"dense_1.units": "2:8"}, {"method": "grid"}, "needs listed values"),
        ({"dense_1.units": "2,8"}, {"workers": 3, "threads": 2}, "cannot share"),
        ({"dense_1.units": "2,8"}, {"metric": "rmse"}, "Choose one of loss, accuracy"),
        ({"data.fold": "1,2"}, {"folds": 3}, "has no effect"),
        ({"dense_1.units": [2, float("nan")]}, {}, "Give finite numbers"),
        ({"dense_1.units": "2,8"}, {"table": "g.gradwire"}, "not a CSV"),
    ],
)
def test_a_wrong_sweep_is_refused_before_any_run(spirals, vary, options, words):
    with pytest.raises(api.GradwireError, match=words):
        api.sweep(spirals, vary, **options)
    assert not Path("g.runs").exists()


def test_a_plan_from_a_file_cannot_name_a_table_to_write(monkeypatch):
    plan = {"kind": "sweep", "vary": [["training.epochs", [1]]], "table": "other.csv"}
    monkeypatch.setattr(study_plan, "publish", lambda update: None)
    study_plan.run_plan(plan, graph_to_data(api.new(template="spirals")), Path("runs").absolute(), "cpu", None)
    assert Path("runs/0001/run.json").exists() and not Path("other.csv").exists()


def test_workers_never_take_more_threads_than_there_are():
    assert [[slot.threads for slot in plan_slots(None, runs, "cpu", None, 8)] for runs in (1, 3, 99)] == [
        [8],
        [2] * 3,
        [1] * 8,
    ]
