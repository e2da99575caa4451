"""Resuming when the data has changed, and when it has only moved."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.authoring.graphs import set_settings
from gradwire.app.cli.commands import app
from gradwire.app.models.loading import read_model
from gradwire.app.runs.run_folder import RunFolder
from support.live import Live
from support.samples import HEAD, chain, same_weights, write_houses, write_photos

RUN = Path("g.runs/0001")


def command(line):
    return CliRunner().invoke(app, ["train", "g.gradwire", *line.split()], catch_exceptions=False)


def houses(**more):
    """Its rate drops after validations without a gain, whose count an edit would reset."""
    source = "table", {"path": "houses.csv", "target": "price", **more}
    plan = {"epochs": 8, "learning_rate": 0.5, "schedule": "plateau", "drop_every": 3, "validate_every": 1}
    return chain(source, ("dense", {"units": 8}), HEAD, loss="squared_error", **plan)


def stopped(graph, steps=7):
    api.save_graph(graph, "g.gradwire")
    live = Live(graph, 2)
    live.set({"training.weight_decay": 0.01})
    live.go(steps)
    live.run.close()
    return live.run.folder


def last(folder):
    return read_model(Path(folder) / "checkpoints/last.gwmodel")


@pytest.fixture
def unbroken():
    write_houses()
    assert last(stopped(houses()).path).state.position.waited
    folder = stopped(houses(), 1000)
    assert last(folder.path).state.position.drops
    return last(folder.path).weights


def move():
    Path("elsewhere").mkdir()
    Path("houses.csv").rename("elsewhere/häuser.csv")


@pytest.mark.parametrize("option", ["--data ", "--set data.path=", "--set table_1.path="])
def test_a_run_goes_on_with_its_data_in_a_new_place_as_if_it_had_always_been_there(unbroken, option):
    move()
    refused = command("--resume 1")
    assert refused.exit_code == 1 and "houses.csv does not exist" in refused.stderr and "--data" in refused.stderr
    assert command(f"--resume 1 {option}elsewhere/häuser.csv -o m.gwmodel").exit_code == 0
    assert same_weights(last(RUN).weights, unbroken) and len(RunFolder(RUN).edits()) == 1
    assert api.load_model("m.gwmodel").graph.nodes["table_1"].settings["path"].endswith("häuser.csv")
    assert api.replay(RUN)["identical"]
    assert command("--resume 1 --epochs 9").exit_code == 0


def test_a_run_finds_its_data_where_the_graph_now_has_it(unbroken):
    move()
    set_settings(graph := api.load_graph("g.gradwire"), {"data.path": "elsewhere/häuser.csv"})
    api.save_graph(graph, "g.gradwire")
    assert command("--resume 1").exit_code == 0
    assert same_weights(last(RUN).weights, unbroken)


def test_a_branch_takes_moved_data_and_leaves_its_parent_alone(unbroken):
    move()
    before = {path: path.read_bytes() for path in RUN.rglob("*") if path.is_file()}
    result = command("--resume 1 --from-step 9 --data elsewhere/häuser.csv --json")
    assert json.loads(result.stdout)["steps"] == 24
    assert {path: path.read_bytes() for path in before} == before


def test_a_finished_run_gives_its_model_with_moved_data(unbroken):
    move()
    assert command("--resume 2 --data elsewhere/häuser.csv -o m.gwmodel").exit_code == 0
    assert same_weights(
        api.load_model("m.gwmodel").weights, api.load_model("g.runs/0002/checkpoints/best.gwmodel").weights
    )


def test_one_changed_cell_is_noticed_in_the_old_place_and_in_a_new_one(unbroken):
    lines = Path("houses.csv").read_text().splitlines()
    lines[50] = "1" + lines[50]
    Path("houses.csv").write_text("\n".join(lines) + "\n")
    before = {path: path.read_bytes() for path in RUN.rglob("*") if path.is_file()}
    changed = command("--resume 1")
    move()
    other = command("--resume 1 --data elsewhere/häuser.csv")
    assert changed.exit_code == 1 and "The data has changed since run 1 trained on it" in changed.stderr
    assert "resume with --data" in changed.stderr
    assert other.exit_code == 0 and "continues from its weights in a new run" in other.stderr
    assert {path: path.read_bytes() for path in before} == before
    old = api.load_model(RUN / "checkpoints" / "last.gwmodel")
    new = api.load_model(RunFolder.all_in(RUN.parent)[-1].checkpoint("start"))
    assert all(np.array_equal(values, new.weights[name]) for name, values in old.weights.items())


def test_other_data_is_an_edit_while_the_runs_own_is_there(unbroken):
    write_houses("more.csv", rows=300)
    assert command("--resume 1 --data more.csv").exit_code == 0
    assert RunFolder(RUN).edits()[1]["set"] == {"table_1.path": str(Path("more.csv").absolute())}


def test_moved_data_goes_together_with_new_test_data():
    write_houses(), write_houses("test.csv", 20), write_houses("new test.csv", 30)
    stopped(houses(test_path="test.csv"))
    move()
    api.train("g.gradwire", resume="1", data="elsewhere/häuser.csv", test_data="new test.csv")
    assert list(RunFolder(RUN).edits()[1]["set"]) == ["table_1.test_path"]


def test_a_moved_folder_of_images():
    stopped(chain(("images", {"path": write_photos(side=8)}), "flatten", HEAD, epochs=4, batch_size=4))
    shutil.move("photos", "pictures")
    assert command("--resume 1 --data pictures").exit_code == 0
    assert RunFolder(RUN).state == "finished"
