"""Blocks with several members: how they learn, stop, resume, go on with other data and export."""

from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graph_diff import changes
from gradwire.app.authoring.graphs import copy_of, set_settings, with_settings
from gradwire.app.authoring.quickfix.causes import cause_of
from gradwire.app.figures.diagram import panels_of
from gradwire.app.inspection.watcher import Watch
from gradwire.app.runs.diagnostics.causes import high_rate
from gradwire.app.runs.diagnostics.loss_trend import LossTrend
from gradwire.app.runs.diagnostics.scores import score_findings
from gradwire.app.runs.launcher import Launcher
from gradwire.app.runs.training_setup import TrainingSetup
from gradwire.app.studies.ablation import ablated_graph
from gradwire.app.studies.apply_trial import apply_settings
from gradwire.app.worker.run_monitor import RunMonitor
from gradwire.engine.errors import GradwireError
from gradwire.engine.training import Validated
from gradwire.nodes.data import describe
from gradwire.nodes.document import AddNode, Node
from gradwire.nodes.lowering import analyze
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


def test_the_views_after_a_run_get_the_kept_weights_even_if_the_last_step_improved_them():
    loop = finished(loop_of(ensemble(epochs=1, validate_every=1)))
    assert loop.best.position.step == loop.step and not same_weights(loop.best.weights, loop.store.snapshot().weights)
    assert not loop.is_at_best
    assert finished(loop_of(ensemble(epochs=1, member_holdout=0))).is_at_best
    assert not finished(loop_of(ensemble(epochs=1, member_holdout=0, ema_decay=0.9))).is_at_best


@pytest.mark.slow
@pytest.mark.parametrize("holdout", [0.125, 0.0])
def test_once_it_has_ended_an_ensemble_shows_its_kept_weights_and_another_network_says_that_it_does_not(holdout):
    graph = ensemble(noisy_rows(60), epochs=25, learning_rate=0.1, member_holdout=holdout)
    run = Launcher("numpy").begin(graph, Path("g.runs"))
    finished(run.loop)
    assert run.loop.best.position.step < run.loop.step
    seen = next(RunMonitor(run, Watch()).report(at_rest=True, ended=True))
    assert (seen.best, seen.is_past_best) == ((True, False) if holdout else (False, True))
    paused = next(RunMonitor(run, Watch()).report(at_rest=True, ended=False))
    run.folder.release()
    assert not paused.best and not paused.is_past_best


@pytest.mark.slow
@pytest.mark.parametrize("holdout", [0.125, 0.0])
def test_a_saved_model_gets_the_interval_of_its_run_on_the_validation_rows(holdout):
    estimate = api.train(ensemble(member_holdout=holdout), "m.gwmodel", device="numpy")["validation"]["estimate"]
    again = api.evaluate("m.gwmodel", "rows.csv", device="numpy")["unlearned"]["estimate"]
    assert (estimate["tries"] == 1) is bool(holdout)
    assert again["tries"] == estimate["tries"] and again["interval"] == pytest.approx(estimate["interval"])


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
    before = trained.run.loop.best.weights
    result = trained.go_on("live edit", {"data.ignore": ["first"], "training.learning_rate": 1e-12})
    after = last_model(result).weights
    name = "ensemble/2/number_embedding_1/frequency"
    np.testing.assert_allclose(after[name], before[name][1:], atol=1e-6)
    # The inputs were first, two colours, second, and a vector of two for each number.
    np.testing.assert_allclose(after["ensemble/2/hidden/weight"], before["ensemble/2/hidden/weight"][[1, 2, 3, 6, 7]])


def test_members_can_be_added_while_it_trains():
    trained = Trained(ensemble(size=2), 2)
    before = trained.run.loop.best.weights["ensemble/1/hidden/weight"]
    set_settings(edited := copy_of(trained.graph), {"ensemble.ensemble_size": 4, "training.epochs": 4})
    trained.run.edit(edited)
    assert np.array_equal(trained.run.loop.store.snapshot().weights["ensemble/1/hidden/weight"], before)
    trained.finish()
    assert trained.run.loop.members and trained.run.close()["state"] == "finished"


@pytest.mark.slow
@pytest.mark.parametrize("way", ["live edit", "resume", "resume on the same file"])
def test_training_on_other_data_starts_from_the_kept_weights_and_not_the_overfitted_last(way):
    rows = noisy_rows(120)
    trained = Trained(ensemble(rows), 25)
    kept, last = trained.run.loop.best.weights, trained.run.loop.store.snapshot().weights
    grown = write_rows("rows.csv" if "same" in way else "grown.csv", rows + noisy_rows(20, 1))
    result = trained.go_on(way.removesuffix(" on the same file"), {"data.path": grown, "training.learning_rate": 1e-12})
    name = "ensemble/1/head/weight"
    assert np.abs(kept[name] - last[name]).max() > 0.01
    np.testing.assert_allclose(last_model(result).weights[name], kept[name], atol=1e-6)


@pytest.mark.slow
def test_a_run_that_went_back_to_its_kept_weights_replays_exactly():
    result = Trained(ensemble(noisy_rows(120)), 10).go_on("resume", {"hidden.units": 20})
    assert api.replay(result["run"])["identical"]


def examined(graph):
    run = Launcher("numpy").begin(graph, Path("g.runs"))
    stats = run.examine()
    run.folder.release()
    return run.findings, stats


@pytest.mark.slow
def test_each_members_gradients_are_measured_against_that_at_its_own_loss():
    _, stats = examined(ensemble())
    heads = [stats.wires[f"ensemble/{number}/head", "output"] for number in range(1, MEMBERS + 1)]
    assert stats.wires["ensemble", "output"] == 1 and heads == [1] * MEMBERS
    assert stats.wires["ensemble/2/hidden", "output"] > 0


@pytest.mark.slow
def test_a_finding_of_all_members_is_reported_once():
    findings, _ = examined(with_settings(ensemble(), {"hidden.initializer": "normal", "hidden.initial_scale": 100}))
    assert [(one.kind, one.node) for one in findings] == [("saturation", "ensemble/1/hidden")]


@pytest.mark.slow
def test_an_activation_that_limits_the_members_outputs_is_found():
    graph = with_settings(ensemble(), {"head.activation": "relu"})
    assert [problem["node"] for problem in api.check(graph)["problems"]] == ["ensemble/1/head"]
    findings, _ = examined(with_settings(graph, {"head.activation": "sigmoid"}))
    assert [(one.kind, one.node) for one in findings] == [("output_activation", "ensemble/1/head")]


@pytest.mark.parametrize(("factor", "blamed"), [(10, "The learning rate of 5"), (1000, "ensemble/1/feature_scale_1")])
def test_a_usual_rate_factor_on_gains_is_not_blamed_for_a_high_learning_rate(factor, blamed):
    graph = with_settings(ensemble(learning_rate=5), {"feature_scale_1.rate_factor": factor})
    assert high_rate(analyze(graph, describe)).remedy.startswith(blamed)


@pytest.mark.slow
def test_overfitting_of_the_kept_weights_is_not_said_to_be_harmless():
    setup, trend = TrainingSetup.of(ensemble(), "numpy"), LossTrend()
    for step, (training, validation) in enumerate([(0.6, 0.5), (0.3, 0.9), (0.2, 0.9), (0.1, 0.9)]):
        trend.train(np.array([training]))
        trend.validate(step, validation)
    (finding,) = score_findings(setup, trend, {"loss": 0.9}, False, members_choose=True)
    assert "has these later weights" in finding.remedy and finding.fix.settings == {"training": {"member_holdout": 0}}


def test_a_figure_calls_the_copies_members():
    graph = ensemble()
    assert "first member of" in panels_of(graph, analyze(graph, describe), "g")[1].about


def test_a_change_of_size_names_the_ensemble_once():
    (change,) = changes(graph := ensemble(), with_settings(graph, {"ensemble.ensemble_size": 5}))
    assert change.text == "ensemble size 3 → 5"


def test_a_wrong_width_is_traced_to_the_layer_within():
    analysis = analyze(graph := with_settings(ensemble(), {"head.units": 3}), describe)
    (problem,) = analysis.errors
    assert cause_of(graph, analysis, problem).node == "ensemble/1/head"


def test_a_node_within_one_block_can_be_named_without_the_block():
    graph = ensemble()
    changed = with_settings(graph, {"hidden.units": 5})
    assert analyze(changed, describe).states["ensemble/3/hidden/weight"].shape[-1] == 5
    assert [change.text for change in changes(graph, changed)] == ["member/hidden units 16 → 5"]
    overridden = with_settings(graph, {"ensemble/hidden.units": 9, "hidden.units": 5})
    assert [change.text for change in changes(graph, overridden)] == ["ensemble/hidden units → 5"]
    with pytest.raises(GradwireError, match=r"The nodes are: table_1, ensemble, .*ensemble/hidden"):
        with_settings(graph, {"hiden.units": 5})
    applied, unseen = apply_settings(graph, {"hidden.units": 5})
    assert applied.registry.blocks["member"].body.nodes["hidden"].settings["units"] == 5 and not unseen
    ablated = ablated_graph(graph, ["hidden"], {"hidden": "dense 7 relu"}, {})
    assert analyze(ablated, describe).states["ensemble/1/head/weight"].shape[0] == 7


def test_a_node_that_several_blocks_have_needs_its_path():
    graph = ensemble()
    graph.apply(AddNode(Node("other", "block:member", {})))
    with pytest.raises(GradwireError, match="Write one of: ensemble/hidden, other/hidden"):
        set_settings(graph, {"hidden.units": 5})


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
