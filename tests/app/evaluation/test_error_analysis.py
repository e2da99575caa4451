"""The selected samples, and the limits on what the charts of an evaluation hold."""

import numpy as np

from gradwire.app.evaluation.chart_data import Selection
from support.outcomes import class_evaluation, number_evaluation


def test_the_mistakes_of_a_class_are_its_misses_and_its_false_positives():
    evaluation = class_evaluation(np.eye(3)[[0, 1, 0, 2, 1]] * 0.7 + 0.1, [0, 0, 2, 1, 1], "abc")
    verdicts, total = evaluation.worst(10, Selection(mistakes=0))
    assert total == 2 and {verdict.row for verdict in verdicts} == {1, 2}


def test_a_matrix_of_150_classes_is_charted_but_not_stored():
    evaluation = class_evaluation(np.eye(150), np.roll(np.arange(150), 1), [f"c{n}" for n in range(150)])
    assert evaluation.charts(0).confusion[149, 0] == 1 and "confusion" not in evaluation.details()


def test_thinned_residuals_keep_the_largest():
    truth = np.random.default_rng(0).normal(size=20_000)
    truth[12_346] = 50
    residuals = number_evaluation(np.zeros(20_000), truth).charts(0).residuals
    assert len(residuals.rows) < 4300 and 12_346 in residuals.rows
    np.testing.assert_array_equal(residuals.pairs[:, 1], truth[residuals.rows])
