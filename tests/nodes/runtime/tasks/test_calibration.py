"""The reliability diagram, against counting and against known truths."""

import numpy as np
import pytest

from gradwire.engine.metrics.calibration import expected_error
from gradwire.nodes.runtime.tasks.labels import MultiLabel
from gradwire.nodes.runtime.tasks.outcome import Outcome
from gradwire.nodes.runtime.tasks.quantiles import QuantileRegression
from support.outcomes import drawn, even_classes


def class_calibration(probabilities, truth, index=None, clusters=None):
    return even_classes(probabilities.shape[-1]).calibration(Outcome(probabilities, truth), index, clusters)


@pytest.mark.parametrize(("classes", "index"), [(2, None), (5, None), (5, 3)])
def test_bins_agree_with_counting_and_with_wilsons_formula(classes, index):
    random = np.random.default_rng(1)
    probabilities = random.dirichlet([0.5] * classes, 400)
    truth = random.integers(classes, size=400)
    asked = probabilities.argmax(axis=1) if classes > 2 and index is None else np.full(400, index or 1)
    stated, happened = probabilities[np.arange(400), asked], asked == truth
    points = class_calibration(probabilities, truth, index)
    assert sum(point.count for point in points) == 400
    for point in points:
        inside = (point.bin / 10 <= stated) & (stated < (point.bin + 1) / 10)
        count, share = inside.sum(), happened[inside].mean()
        assert (point.count, point.stated, point.observed) == pytest.approx((count, stated[inside].mean(), share))
        # Wilson's ends are the p for which the share lies 1.96 standard errors away.
        ends = np.sort(np.roots([1 + 1.959964**2 / count, -2 * share - 1.959964**2 / count, share**2]))
        assert (point.low, point.high) == pytest.approx(ends, abs=1e-6)


def test_an_overconfident_model_falls_below_the_diagonal_and_a_calibrated_one_does_not():
    random = np.random.default_rng(2)
    honest = random.dirichlet([1] * 4, 20_000)
    truth, bold = drawn(random, honest), honest**4 / (honest**4).sum(axis=1, keepdims=True)
    assert expected_error(class_calibration(honest, truth)) < 0.015
    points = class_calibration(bold, truth)
    assert expected_error(points) > 0.2 and all(point.high < point.stated for point in points[2:])


def test_several_labels_are_pooled_or_taken_one_by_one():
    outcome = Outcome(np.array([[0.95, 1.0], [0.95, 0.15]]), np.array([[1, 0], [1, 0]]))
    pooled, second = (even_classes(2, MultiLabel).calibration(outcome, index, None) for index in (None, 1))
    assert [(point.bin, point.count, point.observed) for point in pooled] == [(1, 1, 0), (9, 3, 2 / 3)]
    assert [(point.bin, point.count, point.observed) for point in second] == [(1, 1, 0), (9, 1, 0)]


def test_copies_of_rows_do_not_narrow_an_interval():
    truth = np.arange(200) % 4 > 0
    probabilities = np.tile([0.25, 0.75], (200, 1))
    (alone,) = class_calibration(probabilities, truth.astype(int))
    copies = probabilities.repeat(10, axis=0), truth.astype(int).repeat(10)
    (copied,) = class_calibration(*copies, None, np.arange(200).repeat(10))
    assert copied.count == 2000 and (copied.low, copied.high) == pytest.approx((alone.low, alone.high), abs=0.002)


def quantile_calibration(quantiles, truth, **fields):
    task = QuantileRegression("loss", scale=1.0, quantiles=(0.1, 0.5, 0.9), columns=("y",), **fields)
    return task.calibration(Outcome(np.tile(quantiles, (len(truth), 1)), truth[:, None]), None, None)


def test_quantiles_that_are_too_narrow_cover_less_than_their_level():
    truth = (np.arange(1000) + 0.5) / 1000
    points = quantile_calibration([0.3, 0.5, 0.7], truth)
    assert [(point.stated, point.observed) for point in points] == [(0.1, 0.3), (0.5, 0.5), (0.9, 0.7)]
    assert points[0].low > 0.1 and points[1].low < 0.5 < points[1].high


def test_a_quantile_of_0_is_right_for_counts_that_are_mostly_0():
    truth = np.where(np.arange(100) < 70, 1e-9, np.arange(100.0))
    points = quantile_calibration([-1, -1, -1], truth, floors=(0.0,))
    assert [point.observed for point in points] == [0.1, 0.5, 0.7]
