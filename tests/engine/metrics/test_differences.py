import numpy as np
import pytest

from gradwire.engine.metrics.confidence import ConfidenceCurve
from gradwire.engine.metrics.differences import Difference
from gradwire.engine.metrics.intervals import mean_influence, rmse_influence


def of_accuracy(first, second, clusters=None, tries=1.0):
    influences = mean_influence(first.astype(float)), mean_influence(second.astype(float))
    return Difference.of("accuracy", first.mean() - second.mean(), influences, clusters, tries)


@pytest.mark.parametrize(("wins", "verdict"), [(0, "indistinguishable"), (5, "indistinguishable"), (7, "better")])
def test_a_few_rows_decide_no_sooner_than_in_mcnemars_exact_test(wins, verdict):
    assert of_accuracy(np.ones(70, bool), np.arange(70) >= wins).verdict == verdict


def test_the_interval_covers_the_true_difference_and_is_narrower_for_being_paired():
    random, covered = np.random.default_rng(0), []
    for _ in range(400):
        hardness = random.random(300)
        low, high = of_accuracy(hardness < 0.8, hardness + random.uniform(-0.1, 0.1, 300) < 0.75).interval
        covered.append(low <= 0.05 <= high)
        assert high - low < 2 * 1.96 * np.sqrt((0.8 * 0.2 + 0.75 * 0.25) / 300)
    assert 0.93 < np.mean(covered) < 0.99


def test_clusters_widen_the_interval_and_tries_widen_the_end_that_speaks_against_the_first():
    first, second = np.random.default_rng(0).random((2, 40)).repeat(10, axis=1) < [[0.9], [0.7]]
    plain, picked = of_accuracy(first, second).interval, of_accuracy(first, second, tries=4).interval
    assert np.ptp(of_accuracy(first, second, np.arange(400) // 10).interval) > 3 * np.ptp(plain)
    assert picked[0] < plain[0] and picked[1] == plain[1]
    assert of_accuracy(first, second, np.zeros(400, int)).interval is None


def test_a_lower_error_is_better():
    errors = np.random.default_rng(0).normal(size=200)
    difference = Difference.of("rmse", -errors.std(), (rmse_influence(errors), rmse_influence(2 * errors)), None)
    assert difference.verdict == "better"


def test_the_confidence_curve_counts_the_rows_that_reach_each_threshold():
    curve = ConfidenceCurve.of(np.array([0.4, 0.6, 0.6, 0.95]), np.array([False, True, False, True]), 0.61234)
    assert curve.thresholds[curve.places].tolist() == [0, 0.41, 0.61]
    assert curve.at(0.6) == {"min_confidence": 0.6, "rows": 3, "share": 0.75, "accuracy": 2 / 3}
    assert curve.at(0.61234)["accuracy"] == 1 and curve.at(0.99)["accuracy"] is None
