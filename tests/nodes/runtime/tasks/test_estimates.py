"""Intervals of headline scores cover the truth, also where rows depend on each other, and decide the verdict."""

import math

import numpy as np
import pytest

from gradwire.engine.heads import Head
from gradwire.engine.metrics.estimates import Estimate
from gradwire.engine.training import score
from gradwire.nodes.runtime.tasks.classes import Classification
from gradwire.nodes.runtime.tasks.labels import MultiLabel
from gradwire.nodes.runtime.tasks.masks import Segmentation
from gradwire.nodes.runtime.tasks.numbers import Regression
from gradwire.nodes.runtime.tasks.outcome import Outcome
from gradwire.nodes.runtime.tasks.quantiles import QuantileRegression

EVEN, RARE = Classification("h", shares=(0.5, 0.5)), Classification("h", shares=(0.9, 0.1))
NUMBERS = Regression("h", scale=1.0)
REPEATS = 400


def estimate(task, prediction, target, clusters=None):
    return Estimate.within(task.assess(Outcome(prediction, target), clusters))


def guesses(right, labels, classes=2):
    """Probabilities that give the label where `right`, and else the next class."""
    return np.eye(classes)[np.where(right, labels, (labels + 1) % classes)]


def even_classes(random):
    labels = random.integers(0, 2, 60)
    return estimate(EVEN, guesses(random.random(60) < 0.9, labels), labels), 0.9


def uneven_classes(random):
    labels, recalls = np.repeat([0, 1, 2], [150, 40, 8]), np.array([0.9, 0.6, 0.3])
    task = Classification("h", shares=(0.76, 0.2, 0.04))
    return estimate(task, guesses(random.random(198) < recalls[labels], labels, 3), labels), 0.6


def rare_class(random):
    labels = np.repeat([0, 1], [180, 20])
    positive = 1 / (1 + np.exp(-random.normal(size=200) - labels))
    return estimate(RARE, np.column_stack([1 - positive, positive]), labels), (1 + math.erf(0.5)) / 2


def labels_that_go_together(random):
    truth = np.repeat(random.random((80, 1)) < 0.4, 5, axis=1)
    scores = 1 / (1 + np.exp(-random.normal(size=(80, 1)) - truth))
    return estimate(MultiLabel("h", shares=(0.4,) * 5), scores, truth.astype(float)), (1 + math.erf(0.5)) / 2


def numbers(random):
    return estimate(NUMBERS, random.normal(0, 2, (50, 1)), np.zeros((50, 1))), 2.0


def quantiles(random):
    target = random.normal(10, 1, (100, 1))
    task = QuantileRegression("h", scale=1.0, quantiles=(0.1, 0.5, 0.9))
    return estimate(task, np.tile([9.0, 10.0, 11.0], (100, 1)), target), math.sqrt(2 / math.pi) / 10


def grouped_classes(random):
    groups, labels = np.repeat(np.arange(15), 40), random.integers(0, 2, 600)
    right = random.random(600) < random.beta(2, 0.5, 15)[groups]
    return estimate(EVEN, guesses(right, labels), labels, groups), 0.8


def grouped_numbers(random):
    groups = np.repeat(np.arange(25), 20)
    errors = 0.8 * random.normal(size=25)[groups] + 0.6 * random.normal(size=500)
    return estimate(NUMBERS, errors[:, None], np.zeros((500, 1)), groups), 1.0


def masks(random):
    labels = random.integers(0, 2, (30, 8, 8))
    right = random.random(labels.shape) < random.beta(2, 0.5, (30, 1, 1))
    return estimate(Segmentation("h", shares=(0.5, 0.5)), guesses(right, labels), labels), 0.8 / 1.2


@pytest.mark.parametrize(
    "sample",
    [
        even_classes,
        uneven_classes,
        rare_class,
        labels_that_go_together,
        numbers,
        quantiles,
        grouped_classes,
        grouped_numbers,
        masks,
    ],
)
def test_an_interval_covers_the_truth_and_is_not_idly_wide(sample):
    random = np.random.default_rng(0)
    drawn = [sample(random) for _ in range(REPEATS)]
    truth, (lows, highs) = drawn[0][1], np.array([found.interval for found, _ in drawn]).T
    assert np.mean((lows <= truth) & (truth <= highs)) >= 0.92
    needed = 2 * 1.96 * np.std([found.score for found, _ in drawn])
    assert np.mean(highs - lows) < 1.3 * needed


def test_accuracy_on_independent_rows_gets_wilsons_interval():
    labels = np.arange(263) % 2
    found = estimate(EVEN, guesses(np.arange(263) < 81, labels), labels)
    assert found.rows == 263 and found.interval == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_a_perfect_score_on_a_few_groups_proves_little():
    labels = np.arange(1000) % 2
    alone, grouped, single = (
        estimate(EVEN, np.eye(2)[labels], labels, groups)
        for groups in (None, np.arange(1000) // 200, np.zeros(1000, int))
    )
    assert alone.interval[0] > 0.99 and grouped.interval[0] < 0.6
    assert single.interval is None and single.verdict == "indistinguishable"


@pytest.mark.parametrize(
    ("metric", "value", "rows", "verdict"),
    [
        ("accuracy", 0.6, 50, "indistinguishable"),
        ("accuracy", 0.6, 500, "better"),
        ("accuracy", 0.4, 50, "indistinguishable"),
        ("accuracy", 0.4, 500, "worse"),
        ("rmse", 0.45, 20, "indistinguishable"),
        ("rmse", 0.45, 2000, "better"),
        ("rmse", 0.55, 2000, "worse"),
    ],
)
def test_the_verdict_respects_the_interval(metric, value, rows, verdict):
    assert Estimate(metric, value, rows, baseline=0.5, effective_rows=rows).verdict == verdict


def test_an_unknown_class_is_wrong():
    target, prediction = np.array([0, 1, -1, -1]), np.array([[0.9, 0.1], [0.1, 0.9], [0.9, 0.1], [0.2, 0.8]])
    outcome = Outcome(prediction, target)
    found = EVEN.assess(outcome)
    assert (found["accuracy"], found["balanced_accuracy"], found["estimate"]["rows"]) == (0.5, 2 / 3, 4)
    assert EVEN.loss(outcome) == pytest.approx(-math.log(0.9)) and found["baseline"]["loss"] == pytest.approx(
        math.log(2)
    )
    assert set(np.argsort(EVEN.errors(outcome))[2:]) == {2, 3}


def test_a_total_loss_has_the_sum_of_the_baselines_and_validation_in_training_has_no_estimate():
    values = np.arange(6.0)[:, None]
    results = {"loss": np.array(3.0), "a:loss": np.array(1.0), "b:loss": np.array(2.0)}
    results |= {f"{head}:{part}": values for head in "ab" for part in ("prediction", "target")}
    heads = [Regression("a", scale=1.0), Regression("b", scale=1.0)]
    found = score(results, heads, "a")
    assert found["loss"] == 3 and found["baseline"]["loss"] == 2 * found["heads"]["a"]["baseline"]["loss"] > 0
    weighted = score(results, [heads[0], Regression("b", 3.0, scale=1.0)], "a")
    assert weighted["baseline"]["loss"] == pytest.approx(2 * found["baseline"]["loss"])
    assert score(results, [heads[0], Head("b")], "a")["baseline"]["loss"] is None
    assert "estimate" in found["heads"]["b"] and "estimate" not in score(results, heads, "a", baseline=False)


def test_folds_that_train_on_each_other_do_not_beat_chance_on_coin_flips():
    random, wins = np.random.default_rng(0), 0
    for _ in range(REPEATS):
        inputs, labels, folds = random.normal(size=(200, 3)), np.arange(200) % 2, []
        for held in np.arange(200) // 40 == np.arange(5)[:, None]:
            direction = (2 * labels[~held] - 1) @ inputs[~held]
            folds.append(estimate(EVEN, np.eye(2)[(inputs[held] @ direction > 0).astype(int)], labels[held]))
        overall = Estimate.of_folds(folds)
        wins += overall.verdict == "better"
    assert overall.rows == 200 and wins / REPEATS <= 0.025


def test_the_best_of_many_tries_beats_chance_no_more_often_than_one_should():
    scores = np.random.default_rng(0).binomial(400, 0.5, (2000, 8)).max(axis=1) / 400
    drawn = [Estimate("accuracy", value, 400, baseline=0.5, effective_rows=400) for value in scores.tolist()]
    assert np.mean([found.verdict == "better" for found in drawn]) > 0.1
    assert np.mean([found.best_of(8).verdict == "better" for found in drawn]) < 0.035


@pytest.mark.parametrize(("share", "least", "most"), [(1.0, 0.0, 0.06), (0.75, 0.9, 1.0)])
def test_a_forecast_is_judged_beside_the_baseline_on_the_same_periods(share, least, most):
    """Periods differ widely in how hard they are. The forecast errs by `share` of the baseline's error."""
    random, periods, wins = np.random.default_rng(0), np.repeat(np.arange(12), 40), []
    for _ in range(REPEATS):
        hardness = random.lognormal(0, 0.5, 12)[periods, None, None]
        forecast, naive = random.normal(size=(2, len(periods), 1, 1)) * hardness
        outcome = Outcome(share * forecast, np.zeros_like(naive), naive=naive)
        wins.append(Estimate.within(NUMBERS.assess(outcome, periods)).verdict == "better")
    assert least <= np.mean(wins) <= most


def test_a_blind_guess_does_not_win_where_the_usual_class_is_rare():
    labels = np.repeat([0, 1], [100, 300])
    guessed = estimate(Classification("h", shares=(0.6, 0.4)), guesses(np.arange(400) % 2 == 0, labels), labels)
    assert (guessed.score, guessed.baseline, guessed.verdict) == (0.5, 0.5, "indistinguishable")
