import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from gradwire.app.jobs import study_plan
from gradwire.app.studies import ranges
from gradwire.app.studies.ablation import without
from gradwire.app.studies.apply_trial import applied
from gradwire.app.studies.comparability import doubts, metrics_of
from gradwire.app.studies.pool import seats_for
from gradwire.app.studies.ranges import Range, range_for, typed
from gradwire.app.studies.sampler import propose
from gradwire.engine.metrics.intervals import student_factor
from gradwire.nodes.data.splitting import splits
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
            killed.append(study.hands[0].task)
            study.hands[0].process.kill()
        ended[:] = [trial.run for trial in study.trials if trial.ended]
        if len(ended) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match="after 2 of 4"):
        api.sweep(spirals, GRID, settings=SHORT, workers=1, threads=1, _watch=meddle)
    resumed = api.sweep(spirals, GRID, settings=SHORT, workers=1, threads=1)
    assert killed == [0] and scores(resumed) == scores(plain) and resumed["study"] != plain["study"]
    assert [trial["run"] for trial in resumed["trials"][:2]] == ended


def test_trials_that_diverge_fail_or_crash_are_recorded_and_the_rest_go_on(spirals):
    def crash(study):
        if study.hands[0].task == 3:
            study.hands[0].process.kill()

    settings = SHORT | {"training.optimizer": "sgd"}
    vary = {"training.learning_rate": [1e30, -1, 0.1, 0.2]}
    result = api.sweep(spirals, vary, settings=settings, workers=1, _watch=crash)
    assert [trial["state"] for trial in result["trials"]] == ["diverged", "failed", "finished", "crashed"]
    assert [bool(trial["why"]) for trial in result["trials"]] == [True, True, False, True]
    assert result["best"]["settings"] == {"training.learning_rate": 0.1} and "=-1" in result["notices"][0]


def test_a_hopeless_trial_is_pruned_and_not_ranked(spirals):
    vary = {"training.learning_rate": [0.01, 0.012, 0.014, 0.016, 1e-7]}
    result = api.sweep(spirals, vary, prune=True, workers=1, settings={"training.epochs": 300})
    assert [trial["state"] for trial in result["trials"]] == ["finished"] * 4 + ["pruned"]
    assert len(result["ranking"]) == 4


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


def test_folds_hold_each_row_back_once_and_keep_classes_and_groups():
    classes, groups = np.repeat([0, 1], [40, 10]), np.arange(50) % 7
    held = [splits.fold(50, 5, place, 0, classes) for place in range(5)]
    assert np.sum(held, axis=0).tolist() == [1] * 50
    assert [Counter(classes[one].tolist()) for one in held] == [{0: 8, 1: 2}] * 5
    held = [splits.fold(50, 3, place, 0, groups=groups) for place in range(3)]
    assert sorted(group for one in held for group in set(groups[one])) == list(range(7))
    with pytest.raises(api.GradwireError, match="only 7 groups"):
        splits.fold(50, 8, 0, 0, groups=groups)


def test_tpe_closes_in_where_chance_does_not():
    ranges = {"rate": Range(low=1e-6, high=1, log=True), "kind": Range(([1, 1], [3, 3]))}

    def later_scores(method):
        scored = []
        for number in range(40):
            given = propose(method, ranges, 0, number, scored)
            scored.append((given, -abs(np.log10(given["rate"]) + 2) - (given["kind"] != [3, 3])))
        return np.mean([score for _, score in scored[20:]])

    assert later_scores("tpe") > later_scores("random") + 0.5


@pytest.mark.parametrize(
    ("address", "text", "expected"),
    [
        ("dense_1.activation", "relu, tanh", Range(("relu", "tanh"))),
        ("dense_1.bias", "true,false", Range((True, False))),
        ("training.learning_rate", ".1,1e-3", Range((0.1, 0.001))),
        ("dense_1.units", "2:8", Range(low=2, high=8, whole=True)),
        ("training.weight_decay", "0:1", Range(low=0, high=1)),
    ],
)
def test_ranges_are_read_as_the_setting_wants(address, text, expected):
    assert range_for(api.new(template="spirals"), address, text, []) == expected


@pytest.mark.parametrize(
    ("vary", "options", "words"),
    [
        ({"dense_1.unit": "1,2"}, {}, "Did you mean units"),
        ({"dense_9.units": "1,2"}, {}, "dense_9"),
        ({"dense_1.units": "0:8:log"}, {}, "is no range"),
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


@pytest.mark.parametrize(
    "values", [["relu", "tanh"], [[3, 3], 5], ["a,b", "c"], ["1", 2], [["sex"], []], ["1:2"], ["", "x"], [True, 0.5]]
)
def test_values_are_written_as_they_are_read(values):
    assert list(ranges._parse("", typed(values)).choices) == values
    assert typed(["relu", "tanh"]) == "relu, tanh"


@pytest.mark.parametrize("template", ["spirals", "dlinear"])
def test_the_metrics_on_offer_are_those_that_a_run_has(template):
    graph = api.new(template=template)
    validation = api.train(graph, epochs=1, threads=1)["validation"]
    assert set(metrics_of(graph)[0]) == {name for name, value in validation.items() if isinstance(value, float)}


def test_a_setting_that_changes_the_measure_is_doubted():
    graph, fair = api.new(template="spirals"), ["dense_1.units", "training.epochs", "cross_entropy_1.smoothing"]
    assert doubts(graph, fair, None, "") == []
    assert ["changes the loss" in one for one in doubts(graph, fair, None, "loss")] == [True]
    assert "easier data" in doubts(graph, ["data.noise"], 3, "")[0]


def test_a_plan_from_a_file_cannot_name_a_table_to_write(monkeypatch):
    plan = {"kind": "sweep", "vary": [["training.epochs", [1]]], "table": "other.csv"}
    monkeypatch.setattr(study_plan, "publish", lambda update: None)
    study_plan.run_plan(plan, graph_to_data(api.new(template="spirals")), Path("runs").absolute(), "cpu", None)
    assert Path("runs/0001/run.json").exists() and not Path("other.csv").exists()


def test_workers_never_take_more_threads_than_there_are():
    assert [[slot.threads for slot in seats_for(runs, "cpu", None, 8)] for runs in (1, 3, 99)] == [
        [8],
        [2] * 3,
        [1] * 8,
    ]


def test_students_factor_is_that_of_the_tables():
    assert [student_factor(degrees) for degrees in (1, 4, 30)] == pytest.approx([12.706, 2.776, 2.042], abs=1e-3)


def layered():
    builder = api.GraphBuilder(epochs=40, batch_size=32, learning_rate=0.01)
    layer = builder.block("layer")
    x = layer.add("relu", layer.add("dense", layer.add("block_input"), units=32), id="bend")
    layer.add("block_output", x)
    data = builder.add("toy", pattern="spirals")
    x = builder.add("dropout", builder.add("block:layer", data, id="layers", repeat=3), id="idle", rate=0)
    builder.add("cross_entropy", builder.add("dense", x, id="head", units="target"), data["target"])
    return builder.graph


@pytest.mark.slow
def test_the_activations_help_on_spirals_in_every_repeat_and_an_idle_node_does_not():
    result = api.ablate(layered(), ["layers/2/bend"], seeds=3)
    assert result["verdict"] == "helps" and result["interval"][0] > 0.15 and result["without"] < 0.7
    api.save_graph(layered(), "g.gradwire")
    done = CliRunner().invoke(
        app, ["ablate", "g.gradwire", "--node", "idle", "--seeds", "2", "--set", "training.epochs=3"]
    )
    assert "no effect" in done.stdout


def test_applied_settings_go_into_a_block_that_has_one_use():
    graph, unseen = applied(api.new(template="highway"), {"highways/highway_1.gate_bias": -1})
    assert graph.registry.blocks["highways"].body.nodes["highway_1"].settings["gate_bias"] == -1
    assert "inner" not in graph.nodes["highways"].settings and not unseen
    builder = api.GraphBuilder()
    layer = builder.block("layer")
    layer.add("block_output", layer.add("dense", layer.add("block_input"), units=4, id="mix"))
    builder.add("block:layer", builder.add("block:layer", builder.add("toy"), id="one"), id="other")
    graph, unseen = applied(builder.graph, {"one/mix.units": 9})
    assert graph.registry.blocks["layer"].body.nodes["mix"].settings["units"] == 4 and unseen == ["one/mix.units"]
    assert graph.nodes["one"].settings["inner"] == {"mix": {"units": 9}}


def test_a_setting_can_stand_in_and_a_senseless_ablation_is_refused():
    graph = api.new(template="spirals")
    plain = without(graph, ["dense_1"], {"dense_1": "activation=none bias=false"}, {})
    assert plain.nodes["dense_1"].settings == graph.nodes["dense_1"].settings | {"activation": "none", "bias": False}
    with pytest.raises(api.GradwireError, match="nothing passes through it"):
        api.ablate(graph, "data")
    with pytest.raises(api.GradwireError, match="like that already"):
        api.ablate(graph, "dense_2", settings={"dense_2.bypass": True})


def test_where_shapes_forbid_a_bypass_a_stand_in_is_asked_for_and_used():
    with pytest.raises(api.GradwireError, match="--stand-in"):
        api.ablate(layered(), ["head"])
    result = api.ablate(layered(), stand_ins={"head": "maxout 2"}, seeds=2, settings={"training.epochs": 1})
    whole, _, ablated, _ = (trial["parameters"] for trial in result["trials"])
    assert ablated == whole + 66
