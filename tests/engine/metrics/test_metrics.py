"""The metrics, against values that are worked out by counting."""

import numpy as np
import pytest

from gradwire.engine.metrics.classification import class_metrics, label_metrics
from gradwire.engine.metrics.regression import number_metrics, quantile_metrics
from gradwire.engine.metrics.roc_auc import Ranking
from gradwire.engine.training.order import epoch_order


def two_classes(scores):
    return np.stack([1 - np.array(scores), scores], axis=1)


def test_class_metrics_of_a_worked_example():
    found = class_metrics(two_classes([0.9, 0.8, 0.6, 0.4, 0.1]), np.array([1, 0, 0, 1, 0]))
    assert found == pytest.approx(
        {
            "accuracy": 2 / 5,
            "balanced_accuracy": (1 / 2 + 1 / 3) / 2,
            "f1": 2 / 5,
            "roc_auc": 4 / 6,
            "average_precision": (1 + 2 / 4) / 2,
        }
    )


def test_the_area_is_the_chance_of_ranking_a_pair_right_with_ties_halved():
    random = np.random.default_rng(0)
    scores, labels = random.integers(0, 6, 200) / 5, random.integers(0, 2, 200)
    gaps = scores[labels == 1][:, None] - scores[labels == 0]
    assert class_metrics(two_classes(scores), labels)["roc_auc"] == pytest.approx(np.mean((np.sign(gaps) + 1) / 2))


def test_what_one_class_leaves_undefined_is_none():
    found = class_metrics(np.array([[0.7, 0.2, 0.1]] * 3), np.zeros(3, int))
    assert found == {"accuracy": 1, "balanced_accuracy": 1, "f1": 1, "roc_auc": None, "average_precision": None}


def test_number_metrics_are_in_the_targets_units():
    found = number_metrics(np.array([10.0, 20, 50]), np.array([10.0, 30, 20]))
    assert found == pytest.approx({"rmse": 10 * (10 / 3) ** 0.5, "mae": 40 / 3, "r2": 1 - 10 / 2})
    assert number_metrics(np.ones(2), np.zeros(2))["r2"] is None


def test_a_threshold_and_the_best_one():
    scores, labels = np.array([0.9, 0.8, 0.6, 0.4, 0.1]), np.array([1, 0, 0, 1, 0])
    assert class_metrics(two_classes(scores), labels, 1, 0.85)["accuracy"] == 4 / 5
    assert class_metrics(two_classes(scores), labels, 0, 0.15)["accuracy"] == 4 / 5
    ranking = Ranking.of(labels == 1, scores)
    assert (ranking.best_threshold("balanced_accuracy"), ranking.threshold_at(3)) == (0.85, 0.25)


def test_labels_pixels_and_quantiles_of_worked_examples():
    found = label_metrics(np.array([[0.9, 0.6], [0.2, 0.7], [0.1, 0.3]]), np.array([[1, 0], [1, 1], [0, 0]], bool))
    assert (found["accuracy"], found["f1"], found["roc_auc"]) == pytest.approx((4 / 6, 2 / 3, 1))
    found = class_metrics(two_classes([1, 1, 0, 0]), np.array([1, 0, 0, 0]), pixels=True)
    assert found["iou"] == pytest.approx((1 / 2 + 2 / 3) / 2)
    found = quantile_metrics(np.array([[0.0, 2, 4], [5, 6, 7]]), np.array([3.0, 9]), (0.1, 0.5, 0.9))
    assert found == pytest.approx({"q_risk": (1 + 3) / 12, "coverage": 0.5})


def test_a_balanced_epoch_draws_each_class_equally_and_each_row_evenly():
    classes = np.array([0] * 80 + [2] * 7 + [3] * 3)
    order = epoch_order(0, 0, 90, classes)
    assert np.bincount(classes[order]).tolist() == [30, 0, 30, 30]
    assert set(np.bincount(order)[80:87]) == {4, 5}
    assert set(order) != set(epoch_order(0, 1, 90, classes))
