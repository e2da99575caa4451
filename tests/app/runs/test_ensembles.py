"""Blocks with several members: how they learn, stop, resume, go on with other data and export."""

from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import copy_of, set_settings
from gradwire.app.runs.launcher import Launcher
from gradwire.app.runs.training_setup import TrainingSetup
from gradwire.engine.training import Validated
from support.changing_data import WAYS, Trained, last_model, write_rows
from support.samples import everything, same_weights

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MEMBERS = 3


def noisy_rows(count, seed=0, colours=("red", "blue")):
    random, rows = np.random.default_rng(seed), []
    for _ in range(count):
        first, second, colour = *random.normal(size=2).round(4), str(random.choice(colours))
        y = first + 3 * (colour == "amber") + random.normal()
        rows.append({"first": first, "colour": colour, "second": second, "y": round(y, 4)})
    return rows


def ensemble(rows=None, *, before=None, after=None, size=MEMBERS, data=None, **training):
    builder = api.GraphBuilder(**{"epochs": 6, "batch_size": 32, "learning_rate": 0.03} | training)
    table = builder.add("table", path=write_rows("rows.csv", rows or noisy_rows(200)), target="y", **data or {})
    member = builder.block("member")
    last = member.add("number_embedding", member.add("block_input", id="input"), terms=4, size=2)
    last = member.add("dense", member.add("feature_scale", last), id="hidden", units=16, activation="tanh")
    member.add("block_output", member.add("dense", last, id="head", units="target"), id="output")
    last = builder.add(before, table) if before else table
    last = builder.add("block:member", last, id="ensemble", ensemble_size=size)
    builder.add("squared_error", builder.add(after, last) if after else last, table["target"], id="loss")
    return builder.graph


def loop_of(graph, start=None, sink=lambda event: None):
    return TrainingSetup.of(graph, "numpy").loop(start, sink)


def finished(loop):
    while not loop.finished:
        loop.advance(1000)
    return loop


def of_member(weights, number):
    return {name: values for name, values in weights.items() if name.startswith(f"ensemble/{number}/")}


def member_outputs(setup, weights, samples):
    """Each member's prediction, from the same network with that member's weights in every place."""
    loop, found = setup.loop(), []
    for number in range(1, MEMBERS + 1):
        cloned = {name: weights[f"ensemble/{number}/{name.split('/', 2)[2]}"] for name in weights}
        loop.store.load(cloned)
        found.append(loop.results(samples)["loss:prediction"])
    return np.array(found)


def test_the_prediction_is_the_mean_of_members_that_differ():
    setup = TrainingSetup.of(ensemble(), "numpy")
    loop = setup.loop()
    members = member_outputs(setup, loop.store.snapshot().weights, setup.data.validation)
    assert members.std(axis=0).min() > 1e-3
    np.testing.assert_allclose(loop.results(setup.data.validation)["loss:prediction"], members.mean(axis=0), atol=1e-6)


def test_the_training_loss_is_the_mean_of_the_members_losses_on_the_rows_that_each_learns_from():
    setup = TrainingSetup.of(ensemble(batch_size=1000, member_holdout=0.25), "numpy")
    loop, train = setup.loop(), setup.data.train
    errors = member_outputs(setup, loop.store.snapshot().weights, train) - everything(train)["target"]
    learned = ~setup.problem.ensemble.held_out(0.25).T
    assert 0.6 < learned.mean() < 0.9 and (learned.sum(axis=0) >= MEMBERS - 1).all()
    assert loop.take_steps(1)[0][0] == pytest.approx((errors[..., 0] ** 2 * learned).mean() / 0.75, rel=1e-5)


def test_a_member_learns_nothing_from_its_own_rows():
    setup = TrainingSetup.of(ensemble(epochs=2), "numpy")
    before = finished(setup.loop()).store.snapshot().weights
    own = setup.problem.ensemble.held_out(0.125)[:, 0]
    targets = setup.data.train._encoded["target"]
    targets[setup.data.train._rows[own]] += 5
    try:
        after = finished(setup.loop()).store.snapshot().weights
    finally:
        targets[setup.data.train._rows[own]] -= 5
    assert same_weights(of_member(before, 1), of_member(after, 1))
    assert not same_weights(of_member(before, 2), of_member(after, 2))


def test_each_member_keeps_the_weights_that_did_best_on_its_own_rows():
    setup = TrainingSetup.of(ensemble(epochs=12), "numpy")
    loop, history, train = setup.loop(), [], setup.data.train
    while not loop.finished:
        loop.advance(1000)
        history.append(loop.store.snapshot().weights)
    own, target = setup.problem.ensemble.held_out(0.125).T, everything(train)["target"]
    losses = [((member_outputs(setup, weights, train) - target)[..., 0] ** 2 * own).sum(axis=1) for weights in history]
    epochs = np.argmin(losses, axis=0)
    assert len(set(epochs)) > 1
    for number, epoch in enumerate(epochs, start=1):
        assert same_weights(of_member(loop.best.weights, number), of_member(history[epoch], number))


def test_the_reported_scores_are_those_of_the_kept_weights_on_rows_that_chose_nothing():
    setup, events = TrainingSetup.of(ensemble(), "numpy"), []
    loop = finished(setup.loop(None, events.append))
    last = [event for event in events if isinstance(event, Validated)][-1]
    assert last.metrics["loss"] == loop.score(setup.data.validation, loop.best)["loss"]
    targets = setup.data.validation._encoded["target"]
    targets[setup.data.validation._rows] *= -1
    try:
        assert same_weights(finished(setup.loop()).best.weights, loop.best.weights)
    finally:
        targets[setup.data.validation._rows] *= -1


def test_the_rows_of_a_group_are_held_out_together():
    rows = [row | {"shop": f"s{place % 50}"} for place, row in enumerate(noisy_rows(300))]
    setup = TrainingSetup.of(ensemble(rows, data={"group": "shop"}), "numpy")
    draws, groups = setup.problem.ensemble.draws, setup.data.train.groups
    assert len(set(zip(draws, groups, strict=True))) == len(set(groups)) == len(set(draws))


@pytest.mark.parametrize(
    "change",
    [{"before": "feature_scale"}, {"after": "noise"}, {"member_holdout": 0}, {"data": {"time": "second"}}],
    ids=["shared weights", "a node after the mean", "no hold-out", "a split by time"],
)
def test_validation_chooses_the_weights_where_members_cannot_stop_alone(change):
    events = []
    loop = finished(loop_of(ensemble(**change), sink=events.append))
    losses = {event.step: event.metrics["loss"] for event in events if isinstance(event, Validated)}
    assert loop.members is None and loop.best.position.step == min(losses, key=losses.get)


@pytest.mark.parametrize("ema_decay", [0, 0.9])
def test_a_resumed_run_ends_as_one_that_was_not_interrupted(ema_decay):
    graph = ensemble(schedule="cyclic", ema_decay=ema_decay)
    api.save_graph(graph, "g.gradwire")
    run = Launcher("numpy").begin(copy_of(graph), Path("g.runs"))
    while run.loop.step < 17:
        run.advance(1)
    run.close()
    resumed = api.train("g.gradwire", resume="1", device="numpy")
    best = api.load_model(Path(resumed["run"], "checkpoints", "best.gwmodel"))
    assert same_weights(best.weights, finished(loop_of(graph)).best.weights)


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_members_hold_out_the_same_rows_of_changed_data_and_learn_its_new_category(way):
    rows = noisy_rows(300)
    trained = Trained(ensemble(rows, schedule="cosine", learning_rate=0.01), 10)
    grown = [dict(reversed(row.items())) for row in noisy_rows(200, 1, ("amber", "red")) + rows]
    result = trained.go_on(way, {"data.path": write_rows("grown.csv", grown)}, epochs=15)
    unseen = write_rows("unseen.csv", noisy_rows(200, 2, ("amber",)))
    assert api.evaluate(Path(result["run"], "checkpoints", "best.gwmodel"), unseen, device="numpy")["rmse"] < 1.4
    first, later = (
        TrainingSetup.of(one, "numpy").problem.ensemble for one in (trained.graph, last_model(result).graph)
    )
    assert len(set(first.draws) & set(later.draws)) > 0.7 * len(first.draws)


def test_a_column_keeps_its_embedding_when_an_earlier_one_is_left_out():
    trained = Trained(ensemble(), 2)
    before = trained.run.loop.store.snapshot().weights
    result = trained.go_on("live edit", {"data.ignore": ["first"], "training.learning_rate": 1e-12})
    after = last_model(result).weights
    name = "ensemble/2/number_embedding_1/frequency"
    np.testing.assert_allclose(after[name], before[name][1:], atol=1e-6)
    # The inputs were first, two colours, second, and a vector of two for each number.
    np.testing.assert_allclose(after["ensemble/2/hidden/weight"], before["ensemble/2/hidden/weight"][[1, 2, 3, 6, 7]])


def test_members_can_be_added_while_it_trains():
    trained = Trained(ensemble(size=2), 2)
    before = trained.run.loop.store.snapshot().weights["ensemble/1/hidden/weight"]
    set_settings(edited := copy_of(trained.graph), {"ensemble.ensemble_size": 4, "training.epochs": 4})
    trained.run.edit(edited)
    assert np.array_equal(trained.run.loop.store.snapshot().weights["ensemble/1/hidden/weight"], before)
    trained.finish()
    assert trained.run.loop.members and trained.run.close()["state"] == "finished"


def test_a_problem_of_all_members_is_reported_once():
    graph = ensemble()
    set_settings(graph, {"ensemble/hidden.units": 0})
    assert [problem["node"] for problem in api.check(graph)["problems"]] == ["ensemble/1/hidden"]


def test_an_ensemble_cannot_also_repeat():
    graph = ensemble()
    set_settings(graph, {"ensemble.repeat": 2})
    (problem,) = api.check(graph)["problems"]
    assert "cannot both repeat and be an ensemble" in problem["message"]


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["periodic", "piecewise_linear"])
@pytest.mark.parametrize("form", ["onnx", "pytorch", "numpy"])
def test_it_exports(form, encoding):
    if form == "pytorch":
        pytest.importorskip("torch")
    graph = ensemble(epochs=1)
    set_settings(graph, {"ensemble/number_embedding_1.encoding": encoding})
    api.train(graph, output="m.gwmodel", device="numpy")
    assert api.export("m.gwmodel", form, "out.onnx" if form == "onnx" else "out")["max_difference"] < 1e-5
