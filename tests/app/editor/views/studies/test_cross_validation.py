"""Cross-validation and intervals in the window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gradwire.app import api
from gradwire.app.formatting import range_text
from gradwire.engine.metrics.estimates import Estimate


@pytest.mark.slow
def test_the_window_cross_validates_and_shows_each_fold_and_the_verdict(user):
    user.open_graph(api.new(template="penguins"))
    user.document.configure(None, {"epochs": 5})
    window, page = user.window, user.window.views.study

    def ask(dialog):
        assert dialog.message.text().startswith("5 runs") and not dialog.seeds.isVisible()
        dialog.folds.selectAll()
        QTest.keyClicks(dialog.folds, "3")
        assert dialog.message.text() == "3 runs, each scored on its held-out fold."
        QTest.mouseClick(dialog.start, Qt.MouseButton.LeftButton)

    user.answering(window.commands["cross_validate"].trigger, ask)
    user.wait(lambda: not window.study_controller.active)
    assert page.model.titles == ["Fold", "Accuracy", "95% interval", "Baseline", "Rows"]
    assert [row.cells[0][0] for row in page.model.rows] == ["1", "2", "3"]
    assert sum(row.cells[-1][1] for row in page.model.rows) == 344
    assert "on 344 rows (95% interval" in page.finding.text() and "Beats the baseline" in page.finding.text()
    assert window.views.charts.kinds.currentText() == "Folds" and window.views.charts.chart.spec
    assert not page.apply.isVisible()


def test_a_forecast_is_told_that_it_has_no_folds(user):
    user.open_graph(api.new(template="dlinear"))
    user.window.commands["cross_validate"].trigger()
    assert "have no folds" in user.message and not user.window.study_controller.active


@pytest.mark.slow
def test_the_toolbar_and_the_evaluation_tab_show_the_runs_own_estimate(user):
    user.open_graph(api.new(template="penguins"))
    user.document.configure(None, {"epochs": 5})
    user.train()
    views, estimate = user.window.views, Estimate.within(api.runs("mine.gradwire")["runs"][0]["validation"])
    user.open_tab(views.left, "Evaluation")
    user.wait(lambda: views.evaluation.answer)
    assert views.evaluation.metrics.estimate == estimate and estimate.tries > 1
    assert user.window.toolbar.interval.text() == f"{range_text(estimate)} · 69 rows"
