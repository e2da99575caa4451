"""The scores of each class or label, against counting."""

from collections import Counter

import numpy as np
import pytest

from gradwire.nodes.runtime.tasks.labels import MultiLabel
from gradwire.nodes.runtime.tasks.outcome import Outcome
from support.outcomes import drawn, even_classes


def test_scores_by_class_agree_with_counting():
    random, names = np.random.default_rng(0), ("a", "b", "c", "never")
    probabilities = np.pad(random.dirichlet([1, 2, 3], 300), ((0, 0), (0, 1)))
    truth = drawn(random, probabilities)
    truth[:5] = -1
    pairs = list(zip(truth.tolist(), probabilities.argmax(axis=1).tolist(), strict=True))
    *scores, never = even_classes(4).class_scores(Outcome(probabilities, truth), names)
    for index, score in enumerate(scores):
        precision = np.mean([true == index for true, said in pairs if said == index])
        recall = np.mean([said == index for true, said in pairs if true == index])
        ((other, times),) = Counter(said for true, said in pairs if true == index != said).most_common(1)
        assert (score.precision, score.recall) == pytest.approx((precision, recall))
        assert score.f1 == pytest.approx(2 / (1 / precision + 1 / recall))
        assert (score.rows, score.taken_for, score.times_taken) == (np.sum(truth == index), names[other], times)
    assert (never.precision, never.recall, never.f1, never.taken_for) == (None, None, None, "")


def test_scores_follow_the_threshold_and_leave_out_rows_without_weight():
    probabilities = np.array([[0.7, 0.3], [0.9, 0.1], [0.6, 0.4], [0, 1]])
    weighted = Outcome(probabilities, np.array([1, 0, 0, 0]), np.array([1, 1, 1, 0]))
    no, yes = even_classes(2, threshold=0.25).class_scores(weighted, ("no", "yes"))
    assert (yes.precision, yes.recall, no.rows, no.recall, no.taken_for) == (0.5, 1, 2, 0.5, "yes")


def test_a_label_is_taken_for_what_is_wrongly_predicted_where_it_is_missed():
    predicted = np.array([[0, 1, 1], [0, 0, 1], [1, 1, 0], [1, 0, 0]]) * 0.9
    truth = np.array([[1, 1, 0], [1, 0, 0], [1, 0, 0], [0, 0, 1]])
    first, second, third = even_classes(3, MultiLabel).class_scores(Outcome(predicted, truth), ("a", "b", "c"))
    assert (first.precision, first.recall, first.taken_for, first.times_taken) == (0.5, 1 / 3, "c", 2)
    assert (second.precision, second.recall, second.taken_for) == (0.5, 1, "")
    assert (third.f1, third.taken_for) == (0, "a")
