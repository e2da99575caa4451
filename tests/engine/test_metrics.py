import numpy as np
import pytest

from gradwire.engine.training.metrics import class_metrics, number_metrics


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
    found = number_metrics(np.array([1.0, 2, 5]), np.array([1.0, 3, 2]), scale=10)
    assert found == pytest.approx({"rmse": 10 * (10 / 3) ** 0.5, "mae": 40 / 3, "r2": 1 - 10 / 2})
    assert number_metrics(np.ones(2), np.zeros(2))["r2"] is None
