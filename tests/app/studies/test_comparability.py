"""The metrics that rank a study's runs, and the settings that make scores incomparable."""

import pytest

from gradwire.app import api
from gradwire.app.studies.comparability import comparability_warnings, ranking_metrics


@pytest.mark.parametrize("template", ["spirals", "dlinear"])
def test_the_metrics_on_offer_are_those_that_a_run_has(template):
    graph = api.new(template=template)
    validation = api.train(graph, epochs=1, threads=1)["validation"]
    assert set(ranking_metrics(graph)[0]) == {name for name, value in validation.items() if isinstance(value, float)}


def test_a_setting_that_changes_the_measure_is_doubted():
    graph, fair = api.new(template="spirals"), ["dense_1.units", "training.epochs", "cross_entropy_1.smoothing"]
    assert comparability_warnings(graph, fair, None, "") == []
    assert ["changes the loss" in one for one in comparability_warnings(graph, fair, None, "loss")] == [True]
    assert "easier data" in comparability_warnings(graph, ["data.noise"], 3, "")[0]
