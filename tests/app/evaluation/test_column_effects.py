"""Permutation importance and Shapley values, on models whose true answers are known."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.evaluation.chart_data import Selection
from gradwire.app.evaluation.importance import REPEATS, PermutationImportance, donors
from gradwire.app.inspection.attribution import shapley_values
from gradwire.app.inspection.placeholder import placeholder_data
from gradwire.app.inspection.try_it import UserSample
from gradwire.app.inspection.watcher import Watch, Watcher
from gradwire.app.runs.training_setup import TrainingSetup
from gradwire.app.worker import messages
from gradwire.app.worker.channel import Inbox
from gradwire.app.worker.server import Server
from gradwire.nodes.document import graph_to_data
from gradwire.nodes.runtime.input_columns import InputColumn
from gradwire.nodes.runtime.sample_kinds.registry import sample_kind
from support.exports import public_model
from support.outcomes import make_linear, untrained
from support.samples import HEAD, PENGUINS, chain, same_weights, write_csv, write_reviews, write_sales

SLOPES = {"a": 3, "b": -1, "kind = y": 4}
TRYING = frozenset({"try"})


def linear(rows):
    """A table with y = 3a − b + 4·(kind is y) and an idle column, and a network that gives y plus a constant."""
    numbers = np.random.default_rng(0).normal(size=(rows, 3)).round(3).tolist()
    cells = [(a, b, idle, "xy"[n % 2], round(3 * a - b + 4 * (n % 2), 3)) for n, (a, b, idle) in enumerate(numbers)]
    table = "table", {"path": write_csv("rows.csv", "a,b,idle,kind,y", cells), "target": "y"}
    setup, store = untrained(chain(table, HEAD, loss="squared_error"))
    return setup, store, make_linear(setup, store, SLOPES)


def terms(samples):
    """By column, what it adds to y in each row."""
    cards = [samples.card(row).facts for row in range(len(samples))]
    found = {name: np.array([SLOPES.get(name, 0) * float(card[name]) for card in cards]) for name in ("a", "b", "idle")}
    return found | {"kind": np.array([4.0 * (card["kind"] == "y") for card in cards])}


def measured(setup, weights):
    shuffler, shares = PermutationImportance(setup, setup.network.heads[0], setup.data.validation, weights), []
    while not shuffler.is_finished:
        shuffler.advance()
        shares.append(shuffler.done)
    assert shares == sorted(shares) and shares[-1] == pytest.approx(1)
    return shuffler.result


def sales(**settings):
    series = {"path": write_sales(days=120), "time": "day", "series": "shop", "target": "units", "known": "offer"}
    return untrained(api.new(data=series.pop("path"), settings={"task": "forecast", **series, **settings}))


def test_importance_is_the_rise_in_error_over_all_rows_with_its_interval():
    setup, _, weights = linear(6000)
    found, parts = measured(setup, weights), terms(setup.data.validation)
    assert found.rows == len(setup.data.validation) > 1024 and found.measure == "mean absolute error"
    assert [one.column for one in found.columns] == ["a", "kind", "b", "idle"]
    schema = setup.data.schema
    offset = schema.targets[0].number.mean - sum(SLOPES[name] * schema.step_for(name).mean for name in "ab")
    assert found.error == pytest.approx(abs(offset), abs=1e-4)
    for one in found.columns:
        own = parts[one.column]
        shuffled = [np.abs(offset + own[donors(len(own), repeat)] - own) for repeat in range(REPEATS)]
        rises = np.mean(shuffled, axis=0) - abs(offset)
        reach = 1.962 * rises.std(ddof=1) / len(rises) ** 0.5
        assert (one.low, one.rise, one.high) == pytest.approx(rises.mean() + np.array([-reach, 0, reach]), abs=1e-4)


def test_each_shuffle_is_another_permutation_that_moves_every_row():
    first, second = donors(50, 0), donors(50, 1)
    assert sorted(first) == list(range(50)) and not np.any(first == np.arange(50)) and np.any(first != second)


def test_importance_for_classes_is_the_rise_in_log_loss_of_a_file_with_that_column_shuffled():
    setup, store = untrained(chain(PENGUINS, HEAD))
    samples, weights = setup.data.validation, store.snapshot()
    cards = [samples.card(row).facts for row in range(len(samples))]
    truth, model = samples.classes("target"), public_model(setup.model(weights))

    def loss(order):
        rows = [(card | {"island": cards[other]["island"]}).values() for card, other in zip(cards, order, strict=True)]
        (probabilities,) = model.predict(write_csv("new.csv", ",".join(cards[0]), rows), device="numpy").values()
        return -np.log(probabilities[np.arange(len(truth)), truth]).mean()

    wanted = np.mean([loss(donors(len(cards), repeat)) for repeat in range(REPEATS)]) - loss(range(len(cards)))
    (island,) = [one for one in measured(setup, weights).columns if one.column == "island"]
    assert island.rise == pytest.approx(wanted, abs=1e-5) and abs(wanted) > 1e-3


def test_a_window_keeps_its_own_truth_when_it_gets_another_history():
    setup, store = sales()
    silent = {name: np.zeros_like(values) for name, values in store.snapshot().weights.items()}
    store.load(silent)
    # With no weights, the forecast is the mean of the window's past.
    samples = setup.data.validation
    batch = samples.take(np.arange(len(samples)))
    level, truth = batch["target:level"], batch["target"] * batch["target:spread"] + batch["target:level"]
    shuffled = np.mean([np.abs(level[donors(len(level), repeat)] - truth).mean() for repeat in range(REPEATS)])
    first, *others = measured(setup, store.snapshot()).columns
    assert (first.column, first.rise) == (
        "past units",
        pytest.approx(shuffled - np.abs(level - truth).mean(), rel=1e-4),
    )
    assert {one.column: round(one.rise, 2) for one in others} == {"offer": 0, "calendar": 0, "shop": 0}


def test_the_columns_of_a_series_or_a_text_cover_all_that_differs_between_rows():
    reviews = "table", {"path": write_reviews(), "target": "label", "features": False, "types": {"review": "text"}}
    for setup, _ in (sales(), untrained(chain(reviews, "embedding", "mean_over_time", HEAD))):
        batch, donor = (setup.data.train.take(np.array(rows)) for rows in ([0, 1], [-1, -2]))
        for column in sample_kind(setup.data.schema).input_columns():
            batch = column.exchanged(batch, donor)
        assert {port for port in batch if np.any(batch[port] != donor[port])} <= {"target"}


def exact_shapley(function, row, references):
    """By the definition: the mean marginal effect over all orders and references."""
    effects, orders = np.zeros(len(row)), list(permutations(range(len(row))))
    for order in orders:
        mixed = references.copy()
        for column in order:
            before, mixed[:, column] = function(mixed).mean(), row[column]
            effects[column] += function(mixed).mean() - before
    return effects / len(orders)


@pytest.mark.parametrize(
    ("function", "tolerance"),
    [
        (lambda x: x[:, 0] * x[:, 1] + np.sin(x[:, 2]), 1e-12),
        (lambda x: np.tanh(x[:, 0] * x[:, 1] - x[:, 2]), 0.03),
    ],
)
def test_shapley_values_match_the_definition_and_add_up(function, tolerance):
    references, row = np.random.default_rng(0).normal(size=(256, 4)), np.array([1.0, 2.0, -1.0, 5.0])
    columns = [InputColumn(str(place), None, (("x", slice(place, place + 1)),)) for place in range(4)]
    effects, average = shapley_values(lambda batch: function(batch["x"]), columns, {"x": row[None]}, {"x": references})
    np.testing.assert_allclose(effects, exact_shapley(function, row, references), atol=tolerance)
    assert effects[3] == 0 and average == pytest.approx(function(references).mean())
    assert average + effects.sum() == pytest.approx(function(row[None]).item())


def test_a_typed_row_is_explained_in_the_targets_units_against_the_training_rows():
    setup, store, _ = linear(200)
    cells = {"a": "2", "b": "-0.5", "idle": "3", "kind": "x"}
    seen = Watcher(setup, store).look(Watch(pages=TRYING, attempt=UserSample(cells)))
    found, means = seen.contributions, {name: own.mean() for name, own in terms(setup.data.train).items()}
    wanted = {"a": 6 - means["a"], "kind": -means["kind"], "b": 0.5 - means["b"], "idle": 0}
    assert [(one.column, one.cell) for one in found.columns] == [(name, cells[name]) for name in wanted]
    assert [one.effect for one in found.columns] == pytest.approx(list(wanted.values()), abs=1e-4)
    assert (found.subject, found.references) == ("y", len(setup.data.train))
    assert found.prediction == pytest.approx(seen.prediction.values[0], abs=1e-4)


def test_a_model_without_its_data_is_explained_against_typical_values():
    setup, store, _ = linear(200)
    data = placeholder_data(setup.data.schema, setup.network.graph, "float32")
    watcher = Watcher(TrainingSetup.of(setup.graph, "numpy", data=data), store)
    seen = watcher.look(Watch(pages=TRYING, attempt=UserSample({"a": "2", "kind": "y"})))
    effects = {one.column: one.effect for one in seen.contributions.columns}
    assert effects == pytest.approx({"a": 3 * (2 - float(seen.cells["a"])), "kind": 4, "b": 0, "idle": 0}, abs=1e-4)
    assert seen.contributions.references == 0


def test_a_class_is_explained_in_probability():
    seen = Watcher(*untrained(chain(PENGUINS, ("dense", {"activation": "relu"}), HEAD))).look(Watch(pages=TRYING))
    found, probabilities = seen.contributions, seen.prediction.values
    assert found.is_probability and found.subject == seen.prediction.names[probabilities.argmax()]
    assert found.average + sum(one.effect for one in found.columns) == pytest.approx(probabilities.max(), abs=1e-5)


def test_a_forecast_is_explained_in_the_targets_units():
    setup, store = sales()
    store.load({name: np.zeros_like(values) for name, values in store.snapshot().weights.items()})
    seen = Watcher(setup, store).look(Watch(pages=TRYING))
    forecast, (first, *others) = seen.forecast, seen.contributions.columns
    history = forecast.segment.history
    level = forecast.truth[history - setup.data.schema.timeline.past : history].mean()
    levels = setup.data.train.take(np.arange(len(setup.data.train)))["target:level"]
    assert np.nanmean(forecast.predicted) == pytest.approx(level, rel=1e-5)
    assert (first.column, first.effect) == ("past units", pytest.approx(level - levels.mean(), rel=1e-4))
    assert float(first.cell.split()[0].replace(",", "")) == pytest.approx(level, rel=0.01)
    assert not any(one.effect for one in others)
    assert [one.cell for one in others if one.column == "shop"] == [forecast.segment.series]


def test_a_forecast_is_explained_at_one_step_so_that_a_cycle_does_not_cancel():
    setup, store = sales()
    seen = Watcher(setup, store).look(Watch(pages=TRYING))
    name, _, step = seen.contributions.subject.partition(" at step ")
    predicted = seen.forecast.predicted[seen.forecast.segment.history + int(step) - 1]
    assert name == "units" and seen.contributions.prediction == pytest.approx(predicted, rel=1e-4)
    assert predicted != pytest.approx(np.nanmean(seen.forecast.predicted), rel=1e-3)


class Mailbox(Inbox):
    def __init__(self):
        super().__init__()
        self.events = []

    def send(self, message):
        self.events.append(message[1])

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


def test_a_request_for_rows_or_classes_that_an_edit_has_taken_away_does_not_end_the_run():
    server = Server(mailbox := Mailbox())
    server.handle(messages.Start(graph_to_data(chain(PENGUINS, HEAD)), Path("runs").absolute(), "numpy"))
    for request in (messages.Evaluate(selection=Selection(row=5000)), messages.Evaluate(index=3)):
        server.handle(request)
        assert mailbox.of(messages.Evaluated)[-1].request == messages.Evaluate()
    server.driver.end()


@pytest.mark.slow
def test_importance_is_measured_only_when_wanted_and_leaves_the_run_as_it_would_be():
    graph, server = chain(PENGUINS, HEAD, epochs=40), Server(mailbox := Mailbox())
    server.handle(messages.Start(graph_to_data(graph), Path("runs").absolute(), "numpy"))
    while not mailbox.of(messages.Validated):
        server.work()
    server.handle(messages.Evaluate())
    server.work()
    assert not mailbox.of(messages.ImportanceMeasured)

    server.handle(messages.WatchImportance(True))
    while server.idle_seconds() is not None:
        server.work()
    early = mailbox.of(messages.ImportanceMeasured)[-1]
    assert early.done == 1 and early.importance.step == mailbox.of(messages.Evaluated)[0].step

    server.handle(messages.WatchImportance(False))
    server.handle(messages.Evaluate())
    assert server.idle_seconds() is None
    server.handle(messages.WatchImportance(True))
    while server.idle_seconds() is not None:
        server.work()
    late = mailbox.of(messages.ImportanceMeasured)[-1].importance
    assert late.step == mailbox.of(messages.Evaluated)[-1].step > early.importance.step
    assert late.error == pytest.approx(mailbox.of(messages.Evaluated)[-1].charts.metrics["loss"], rel=1e-5)
    api.train(graph, "direct.gwmodel", device="numpy")
    assert same_weights(server.driver.run.model(best=True).weights, api.load_model("direct.gwmodel").weights)
