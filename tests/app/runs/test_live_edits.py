"""Editing, resuming, branching and replaying runs, without a window."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring import blocks
from gradwire.app.models.loading import read_model
from gradwire.app.runs import checkpoints
from gradwire.app.runs.run_folder import RunFolder
from gradwire.nodes.data import describe
from gradwire.nodes.lowering import analyze
from support.live import Live
from support.samples import DIGITS, HEAD, PENGUINS, branching, chain, same_weights, write_houses, written

PLAIN_PENGUINS = PENGUINS[0], PENGUINS[1] | {"blanks": "fill", "outliers": "keep"}
RELU = "dense", {"units": 8, "activation": "relu"}
TEXTS = "table", {"path": "sample:reviews", "target": "opinion", "features": False, "types": {"text": "text"}}


def of(arrays, node):
    return {name: values for name, values in arrays.items() if name.startswith(f"{node}/")}


def last_of(folder):
    return read_model(Path(folder, "checkpoints/last.gwmodel")).state


def test_an_edit_and_its_undoing_leave_no_trace():
    edited, plain = Live(branching()), Live(branching())
    for there, back in (
        ({"training.clip_norm": 5}, {"training.clip_norm": 0}),
        ({"conv2d_2.bypass": True}, {"conv2d_2.bypass": False}),
    ):
        edited.set(there)
        edited.set(back)
    edited.apply(edited.remove("batch_norm_1"))
    edited.go(30)
    plain.go(30)
    assert same_weights(edited.state.weights, plain.state.weights)
    assert same_weights(edited.state.optimizer, plain.state.optimizer)


def test_untouched_layers_keep_weights_and_optimiser_state_and_a_new_one_counts_its_own_steps():
    live = Live(chain(PENGUINS, RELU, HEAD))
    before = live.state
    name = live.insert("dense_1", "dense", units=8)
    for node in ("dense_1", "dense_2"):
        assert same_weights(of(live.state.weights, node), of(before.weights, node))
        assert same_weights(of(live.state.optimizer, node), of(before.optimizer, node))
    first = live.state.weights[f"{name}/weight"]
    live.go(1)
    # Adam's first step moves each weight by the rate, if its corrections start anew.
    assert np.abs(live.state.weights[f"{name}/weight"] - first).max() == pytest.approx(1e-3, rel=0.01)
    assert {count for _, count in live.run.loop.stepper.counts().values()} == {1, 8}


@pytest.mark.parametrize(
    ("layers", "after", "new"),
    [
        ((PENGUINS, RELU, HEAD), "dense_1", RELU),
        ((DIGITS, "conv2d", "flatten", HEAD), "conv2d_1", ("conv2d", {"kernel": [4, 3]})),
        ((DIGITS, "conv2d", "flatten", HEAD), "conv2d_1", ("conv2d", {"groups": 8, "dilation": 2})),
        ((TEXTS, "embedding", "max_over_time", HEAD), "embedding_1", ("conv1d", {"padding": "causal"})),
    ],
)
def test_a_new_layer_that_keeps_the_shape_starts_near_the_identity(layers, after, new):
    live = Live(chain(*layers, learning_rate=0.02), 25)
    before = live.predictions
    live.insert(after, new[0], **new[1])
    assert 0 < np.abs(live.predictions - before).max() < 0.05


@pytest.mark.parametrize(
    ("layers", "change"),
    [
        ((PENGUINS, RELU, "batch_norm", HEAD), {"dense_1.units": 20}),
        ((DIGITS, ("conv2d", {"filters": 4}), "max_pool", "flatten", "dropout", HEAD), {"conv2d_1.filters": 7}),
        ((DIGITS, ("conv2d", {"filters": 4}), "flatten", HEAD), {"conv2d_1.kernel": 5}),
        ((TEXTS, "embedding", ("lstm", {"units": 6, "returns": "last"}), HEAD), {"lstm_1.units": 9}),
        ((PENGUINS, ("maxout", {"units": 4}), HEAD), {"maxout_1.units": 6}),
    ],
)
def test_a_larger_layer_goes_on_predicting_the_same(layers, change):
    live = Live(chain(*layers, learning_rate=0.03), 150)
    before = live.predictions
    live.set(change)
    assert before.std() > 0.1 and np.abs(live.predictions - before).max() < 0.06


def test_a_branch_that_grows_before_a_join_keeps_the_others_rows_in_place():
    builder = api.GraphBuilder()
    table = builder.add(PENGUINS[0], **PENGUINS[1])
    joined = builder.add("concatenate", *(builder.add("dense", table, units=units) for units in (3, 4)))
    builder.add("cross_entropy", builder.add("dense", joined, units="target"), table["target"])
    live = Live(builder.graph)
    before = live.state.weights["dense_3/weight"]
    live.set({"dense_1.units": 5})
    assert np.array_equal(live.state.weights["dense_3/weight"][[0, 1, 2, 5, 6, 7, 8]], before)


def test_a_smaller_layer_keeps_what_fits_and_growing_back_restores_the_rest():
    live = Live(chain(PENGUINS, RELU, HEAD))
    before = live.state
    live.set({"dense_1.units": 3})
    assert np.array_equal(live.state.weights["dense_1/weight"], before.weights["dense_1/weight"][:, :3])
    assert np.array_equal(live.state.optimizer["dense_2/weight:mean"], before.optimizer["dense_2/weight:mean"][:3])
    live.set({"dense_1.units": 8})
    assert same_weights(live.state.weights, before.weights)


@pytest.mark.parametrize("initializer", ["auto", "identity"])
def test_every_added_unit_gets_gradient(initializer):
    # After a sigmoid all inputs are positive and alike, so about half of all random ReLU units are silent.
    live = Live(
        chain(
            PLAIN_PENGUINS,
            ("dense", {"units": 4, "activation": "sigmoid"}),
            (RELU[0], RELU[1] | {"initializer": initializer}),
            HEAD,
        )
    )
    live.set({"dense_2.units": 60})
    before = live.state.weights["dense_2/weight"]
    live.go(3)
    assert (live.state.weights["dense_2/weight"] != before).any(axis=0)[8:].all()


def test_a_new_node_with_an_old_id_starts_anew_and_undo_still_finds_the_old_one():
    live = Live(chain(PENGUINS, RELU, RELU, HEAD))
    old, undo = of(live.state.weights, "dense_2"), live.remove("dense_2")
    assert live.insert("dense_1", RELU[0], **RELU[1]) == "dense_2"
    assert not same_weights(of(live.state.weights, "dense_2"), old)
    live.remove("dense_2")
    live.go(3)
    live.apply(undo)
    assert same_weights(of(live.state.weights, "dense_2"), old)


def test_weights_follow_their_nodes_into_and_out_of_blocks():
    live = Live(chain(DIGITS, ("conv2d", {"filters": 8}), ("involution", {"kernel": 3}), "flatten", HEAD))
    before = live.predictions
    live.apply(blocks.editable_copy(live.graph, "involution_1", analyze(live.graph, describe)))
    live.apply(blocks.group(live.graph, ["conv2d_1", "involution_1"])[0])
    assert "group_1/involution_1/norm/mean" in live.state.weights and np.array_equal(live.predictions, before)
    for name in ("group_1", "involution_1"):
        live.apply(blocks.ungroup(live.graph, name, analyze(live.graph, describe))[0])
    assert "norm/mean" in live.state.weights and np.array_equal(live.predictions, before)


def test_freezing_the_optimiser_and_the_batch_size_act_at_once():
    live = Live(chain(PENGUINS, RELU, HEAD, batch_size=25, epochs=2), 4)
    said = live.set({"dense_1.frozen": True, "training.optimizer": "rmsprop", "training.batch_size": 60})
    before = live.state.weights
    # 175 rows are left of the first epoch, and the second has 275.
    assert (said, live.run.loop.total_steps) == ("froze dense_1, batch size 25 → 60 and 1 more", 4 + 3 + 5)
    live.go(100)
    assert live.run.loop.step == 12 and set(live.state.optimizer) == {"dense_2/weight:square", "dense_2/bias:square"}
    assert same_weights(of(live.state.weights, "dense_1"), of(before, "dense_1"))
    assert not same_weights(of(live.state.weights, "dense_2"), of(before, "dense_2"))


def test_leaving_a_column_out_keeps_the_others_weights():
    live = Live(chain(PENGUINS, RELU, HEAD))

    def by_feature():
        names = live.run.setup.data.schema.inputs[0].feature_names
        return dict(zip(names, live.state.weights["dense_1/weight"].tolist(), strict=True))

    before = by_feature()
    live.set({"data.ignore": ["island"]})
    assert by_feature() == {name: row for name, row in before.items() if not name.startswith("island")}


def test_an_edit_that_is_refused_leaves_the_run_as_it_was():
    live, plain = (Live(chain(PENGUINS, *[RELU] * 20, HEAD)) for _ in range(2))
    with pytest.raises(api.GradwireError, match="of memory"):
        live.set({f"dense_{place}.units": 60_000 for place in range(1, 21)})
    live.go(5)
    plain.go(5)
    assert same_weights(live.state.weights, plain.state.weights) and live.run.folder.edits() == []


def steered(device="numpy"):
    live = Live(branching(epochs=3, schedule="plateau", drop_every=1, validate_every=4, clip_norm=1), device=device)
    undo = live.remove("conv2d_2")
    live.go(5)
    live.set({"training.learning_rate": 0.05, "training.batch_size": 70})
    live.insert("dropout_1", "dense", units=12, activation="relu")
    live.go(6)
    live.apply(undo)
    return live


@pytest.mark.parametrize("device", ["cpu", "numpy"])
def test_a_resumed_run_equals_an_uninterrupted_one_and_so_does_its_replay(device):
    whole, cut = steered(device), steered(device)
    whole.go(1000)
    wanted = whole.run.close()
    cut.go(9)
    assert cut.run.close()["state"] == "stopped"
    resumed = api.train(branching(), resume=cut.run.folder.path)
    assert [resumed[key] for key in ("steps", "best_step", "validation", "device")] == [
        wanted[key] for key in ("steps", "best_step", "validation", "device")
    ]
    assert last_of(resumed["run"]).position.drops > 0
    for part in ("weights", "optimizer"):
        assert same_weights(*(getattr(last_of(result["run"]), part) for result in (resumed, wanted)))
    assert api.replay(resumed["run"])["identical"]


def test_a_replay_says_when_it_differs():
    live = steered()
    live.go(3)
    live.run.close()
    log = live.run.folder.path / "edits.jsonl"
    log.write_text(log.read_text().replace('"learning_rate": 0.05', '"learning_rate": 0.04'))
    assert not api.replay(live.run.folder.path)["identical"]


def test_after_a_kill_a_run_goes_on_from_its_last_checkpoint(monkeypatch):
    plain, killed = Live(branching(), 1000), Live(branching())
    killed.run.save_checkpoints()
    monkeypatch.setattr(killed.run, "save_checkpoints", lambda: None)
    killed.go(3)
    killed.set({"training.learning_rate": 0.5})
    killed.go(3)
    with pytest.raises(api.GradwireError, match="is training"):
        api.train(branching(), resume=killed.run.folder.path)
    killed.run.folder.release()
    with (killed.run.folder.path / "metrics.jsonl").open("a") as log:
        log.write('{"step": 14, "loss')
    assert [run["state"] for run in api.runs("g.gradwire")["runs"]] == ["running", "interrupted"]
    folder = RunFolder(Path(api.train(branching(), resume=killed.run.folder.path)["run"]))
    assert same_weights(last_of(folder.path).weights, plain.state.weights) and folder.edits() == []
    assert np.array_equal(*(one.history().training["loss"].values for one in (folder, plain.run.folder)))


@pytest.mark.slow
def test_a_branch_goes_on_from_a_checkpoint_with_its_graph():
    live = Live(branching())
    live.set({"conv2d_1.filters": 9, "conv2d_2.filters": 9})
    live.go(20)
    live.run.close()
    branch = api.train(branching(), resume=live.run.folder.path, from_step=7)
    assert same_weights(last_of(branch["run"]).weights, Live(branching(), 1000).state.weights)
    assert api.runs("g.gradwire")["runs"][1]["parent"] == {"run": str(live.run.folder.path), "step": 7}
    history = RunFolder(Path(branch["run"])).history()
    assert len(history.training["loss"]) == 66 and history.marks == [(7, "branched from run 1")]
    assert api.replay(branch["run"])["identical"]


@pytest.mark.slow
def test_checkpoints_thin_out_within_the_budget_and_keep_the_best_and_the_last():
    live = Live(
        chain(PLAIN_PENGUINS, ("dense", {"units": 1000}), HEAD, epochs=40, checkpoint_budget=2, learning_rate=0.01), 0
    )
    for turn in range(40):
        live.go(5)
        live.run.save_checkpoints()
        if turn == 30:
            best = live.run.loop.best.position.step
            live.set({"dense_1.activation": "tanh", "training.learning_rate": 50})
    live.run.close()
    steps = [one.step for one in checkpoints.checkpoints_of(live.run.folder)]
    assert sum(file.stat().st_size for file in live.run.folder.path.glob("checkpoints/*")) <= 2e6
    assert (
        {0, best, live.run.loop.best.position.step, 200} <= {*steps}
        and 6 < len(steps) < 14
        and np.diff(steps).max() < 60
    )


def test_changed_data_is_noticed_and_a_moved_project_resumes():
    Path("old").mkdir()
    api.new("old/g.gradwire", data=write_houses("old/houses.csv"), settings={"target": "price"})
    api.train("old/g.gradwire", epochs=1, device="numpy")
    api.train("old/g.gradwire", resume="last", epochs=2)
    shutil.move("old", "new")
    assert api.train("new/g.gradwire", resume="1", epochs=3)["steps"] == 15
    write_houses("new/houses.csv", rows=150)
    with pytest.raises(api.GradwireError, match="The data has changed since run 1"):
        api.train("new/g.gradwire", resume="1", epochs=4)
    assert api.runs("new/g.gradwire")["runs"][0]["state"] == "finished"


def test_a_run_from_before_edits_were_counted_resumes():
    shutil.copytree(Path(__file__).parents[2] / "released/format-1/penguins.runs", "g.runs")
    (listed,) = api.runs("g.gradwire")["runs"]
    assert (listed["state"], listed["steps"], listed["edits"]) == ("stopped", 12, 1)
    result = api.train(chain(PENGUINS, HEAD), resume="g.runs/0001")
    whole = Live(chain(PLAIN_PENGUINS, RELU, HEAD, epochs=6), 7)
    whole.set({"training.learning_rate": 0.02})
    whole.go(100)
    np.testing.assert_allclose(
        last_of(result["run"]).weights["dense_1/weight"], whole.state.weights["dense_1/weight"], atol=1e-5
    )


def test_runs_are_compared_named_saved_and_deleted():
    api.save_graph(chain(PENGUINS, RELU, HEAD, epochs=2), "g.gradwire")
    first = api.train("g.gradwire", device="numpy")["run"]
    second = api.train("g.gradwire", device="numpy", seed=3, settings={"dense_1.units": 5})["run"]
    assert api.compare_runs(first, second)["differences"] == ["dense_1 units 8 → 5", "seed 0 → 3"]
    api.name_run(second, "narrow")
    api.train("g.gradwire", resume="narrow", epochs=3)
    api.save_curves(second, "curves.csv")
    rows, record = written("curves.csv"), json.loads(Path(second, "run.json").read_text())
    assert (len(rows), rows[9]["edit"], rows[9]["epoch"], record["name"]) == (15, "then epochs 2 → 3", "2.0", "narrow")
    assert max(float(row["validation accuracy"] or 0) for row in rows) == pytest.approx(
        record["validation"]["accuracy"]
    )
    api.delete_run(first)
    assert [run["name"] for run in api.runs("g.gradwire")["runs"]] == ["narrow"]
    with pytest.raises(api.GradwireError, match=r'no run "7".* or one of: narrow, last'):
        api.train("g.gradwire", resume="7")
