"""Naming, resuming and looking at runs, also damaged ones, and edits that must not undo what a run has done."""

import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring import blocks
from gradwire.app.authoring.graph_diff import changes, summary
from gradwire.app.authoring.graphs import copy_of, set_settings
from gradwire.app.cli.commands import app
from gradwire.app.runs import checkpoints, relocation, stages
from gradwire.app.runs.launcher import Launcher
from gradwire.app.runs.lookup import find_run
from gradwire.app.runs.run_folder import RunFolder
from gradwire.engine.errors import GradwireError
from support.samples import HEAD, PENGUINS, chain, same_weights, write_houses, write_sales

GRAPH = Path("g.gradwire")


def saved(**training):
    api.save_graph(chain(PENGUINS, "dense", HEAD, **{"epochs": 2} | training), GRAPH)


def train(**options):
    return api.train(GRAPH, device="numpy", **options)


def command(line):
    return CliRunner().invoke(app, line.split())


def advance(run, step):
    while run.loop.step < step and not run.loop.finished:
        run.advance(step - run.loop.step)


def edit(run, settings):
    set_settings(graph := copy_of(run.graph), settings)
    return run.edit(graph)


def test_a_number_always_means_that_run():
    saved()
    first, second = train()["run"], train()["run"]
    for name in ("1", " 007 ", "last"):
        with pytest.raises(GradwireError, match="cannot be a name"):
            api.name_run(second, name)
    RunFolder(Path(second)).update({"name": "1"})
    assert str(find_run("1", GRAPH).path) == first


def test_a_run_with_a_damaged_record_is_listed_and_can_be_deleted():
    saved()
    Path(train()["run"], "run.json").write_text("{")
    assert "unreadable" in command("runs g.gradwire").output
    assert "run.json is damaged" in command("train g.gradwire --resume 1 --epochs 5").output
    assert command("runs g.gradwire --delete 1").exit_code == 0 and not Path("g.runs/0001").exists()


def test_a_damaged_last_checkpoint_names_a_way_on_that_works():
    saved()
    last = Path(train()["run"], "checkpoints/last.gwmodel")
    last.write_bytes(last.read_bytes()[:-20])
    advice = command("train g.gradwire --resume 1 --epochs 5").output.partition("gradwire train GRAPH ")[2]
    assert "--from-step" in advice and command(f"train g.gradwire {advice}").exit_code == 0


def test_resuming_with_no_epochs_left_is_refused_and_leaves_no_edit():
    saved()
    train()
    for options in ("--epochs 1", "--set dense_1.units=3", ""):
        answer = command(f"train g.gradwire --resume 1 {options}")
        assert answer.exit_code == 1 and "give more than 2" in answer.output
    assert api.runs(GRAPH)["runs"][0]["edits"] == 0
    assert command("train g.gradwire --resume 1 -o m.gwmodel").exit_code == 0 and Path("m.gwmodel").exists()


def test_a_run_that_stopped_early_says_so_and_goes_on():
    saved(epochs=500, patience=2, learning_rate=0.3)
    assert "Early stopping ended the run" in command("train g.gradwire --device numpy").output
    steps, result = api.runs(GRAPH)["runs"][0]["steps"], train(resume="1")
    assert result["steps"] > steps and api.replay(result["run"])["identical"]


def test_looking_at_a_diverged_run_leaves_it_alone_and_an_empty_replay_is_refused():
    saved(learning_rate=1e30)
    with pytest.raises(GradwireError):
        train()
    folder = Path("g.runs/0001")
    before = {file: file.read_bytes() for file in folder.rglob("*.*") if file.name != ".lock"}
    assert json.loads(before[folder / "run.json"])["state"] == "diverged"
    assert Launcher().resume(RunFolder(folder)).close()["state"] == "diverged"
    assert before == {file: file.read_bytes() for file in folder.rglob("*.*") if file.name != ".lock"}
    with pytest.raises(GradwireError, match="no trained weights to compare"):
        api.replay(folder)


def test_finished_stages_stay_finished_when_the_epochs_or_the_batch_size_change():
    both = [{"name": "head", "nodes": ["dense_2"]}, {"name": "body", "nodes": ["dense_1"]}]
    run = Launcher("numpy").begin(chain(PENGUINS, "dense", HEAD, epochs=4, stages=both), Path("g.runs"))
    advance(run, 12)
    head = run.model(best=False).weights["dense_2/weight"]
    for settings in ({"training.epochs": 8}, {"training.batch_size": 100}, {"training.epochs": 12}):
        edit(run, settings)
        advance(run, run.loop.step + 2)
        assert stages.planned_ends(run.loop, run.setup.stage_ends) == ((2, 10),)
    run.close()
    for source in (Launcher().branch(checkpoints.nearest(run.folder, 18)), Launcher().resume(run.folder)):
        advance(source, 1000)
        source.close()
        assert np.array_equal(source.model(best=False).weights["dense_2/weight"], head)
        assert api.replay(source.folder.path)["identical"]


def test_a_branch_offers_its_parents_checkpoints_past_its_own_end():
    saved()
    parent = RunFolder(Path(train()["run"]))
    branch = Launcher().branch(checkpoints.nearest(parent, 0))
    branch.close()
    end = checkpoints.checkpoints_of(branch.folder)[-1]
    assert (end.step, end.folder.path) == (10, parent.path) and checkpoints.nearest(branch.folder, 10).step == 0


def test_a_node_that_stops_sharing_gets_a_copy():
    run = Launcher("numpy").begin(api.new(template="gan"), Path("g.runs"))
    advance(run, 2)
    assert edit(run, {"judge_fake.shares": ""}) == "judge_fake shares judge_real → none"
    weights = run.model(best=False).weights
    own = {name.replace("fake", "real"): values for name, values in weights.items() if "judge_fake" in name}
    assert own and same_weights(own, {name: weights[name] for name in own})
    advance(run, 4)
    run.close()
    assert api.replay(run.folder.path)["identical"]


def test_grouping_is_told_as_such():
    plain = api.new(template="spirals")
    grouped = copy_of(plain)
    grouped.apply(blocks.group(grouped, ["dense_1", "dense_2"])[0])
    assert summary(changes(plain, grouped)) == "grouped dense_1, dense_2 as group_1"
    assert summary(changes(grouped, plain)) == "ungrouped group_1 into dense_1, dense_2"


def test_moved_runs_keep_their_data_and_their_parents():
    api.new(GRAPH, data=write_houses(), settings={"target": "price"})
    train(epochs=2)
    train(resume="1", epochs=3)
    branch = Path(train(resume="1", from_step=10**6, epochs=4)["run"])
    Path("deep/er/h.runs/0004").mkdir(parents=True)
    moved, error = relocation.move_all([branch], Path("deep/er/h.runs").absolute())
    assert not error and [path.name for path in moved.values()] == ["0005", "0006"] and not branch.exists()
    assert RunFolder(moved[branch]).parent()[0].path.name == "0005"
    assert all(api.replay(path)["identical"] for path in moved.values())
    assert api.train(moved[branch] / "checkpoints/last.gwmodel", device="numpy")["state"] == "finished"


@pytest.mark.slow
def test_the_run_of_a_forecast_with_two_targets_is_listed_resumed_and_reported():
    api.new("two.gradwire", data=write_sales(days=120), settings={"task": "forecast", "target": ["units", "offer"]})
    first = api.train("two.gradwire", epochs=1)
    assert first["validation"]["columns"].keys() == {"units", "offer"}
    assert "finished" in command("runs two.gradwire").output
    assert command("train two.gradwire --resume last --epochs 2").exit_code == 0
    assert api.replay(first["run"])["identical"]
    api.export("two.gradwire", "report", "two.html", run=first["run"])
    assert "offer" in Path("two.html").read_text(encoding="utf-8")
    study = api.sweep("two.gradwire", {"training.learning_rate": [0.01]}, settings={"training.epochs": 1}, workers=1)
    assert study["best"] is not None
