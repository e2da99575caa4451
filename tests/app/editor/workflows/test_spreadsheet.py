"""From a spreadsheet of customers to a predictor for a colleague who has only NumPy."""

import csv
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt

from gradwire.app import api
from support.charts import Mouse
from support.own_data import evaluation, predicted, set_epochs, set_setting, write_calls
from support.samples import write_csv, written
from support.table_page import accept, open_table, reopen, set_column
from support.window_tasks import export

pytestmark = pytest.mark.slow

_WITH_NUMPY_ALONE = """
import runpy, sys
sys.modules.update(dict.fromkeys(["gradwire", "pyarrow", "pydantic", "pandas", "PIL", "llvmlite"]))
sys.argv = sys.argv[1:]
sys.path.insert(0, "for_ana")
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(params=["made up", "bank-marketing"])
def table(request):
    if request.param == "made up":
        return write_calls()
    return Path(shutil.copyfile(request.getfixturevalue("shared_data") / "bank-marketing/bank.csv", "bank.csv"))


def choose_the_columns(user, table):
    page = open_table(user, table)
    assert page.question.target.currentText() == "y"
    user.choose(page.question.target, "age")
    accept(user)
    assert "squared_error_1" in user.graph.nodes
    user.choose(reopen(user).question.target, "y")
    set_column(user, "duration", "role", "ignore")
    accept(user)
    (inputs,) = user.document.report_of("table_1").schema.inputs
    columns = {step.column for step in inputs.steps}
    assert "age" in columns and not columns & {"y", "duration"}
    assert user.graph.description == "Predicts y from bank.csv." and user.document.analysis.errors == []
    assert user.graph.nodes["cross_entropy_1"].settings == {"threshold_for": "balanced_accuracy"}


def beat_the_baseline(user):
    user.train()
    page = evaluation(user)
    assert (page.metrics.verdict, page.metrics.baseline) == ("Beats the baseline on ROC AUC", "Baseline: always “no”")
    metrics = page.answer.charts.metrics
    assert metrics["roc_auc"] > 0.7 and metrics["average_precision"] > 2 * metrics["baseline"]["average_precision"]


def choose_a_threshold(user):
    """For fewer and surer calls."""
    page, chart = evaluation(user), user.window.views.evaluation.chart
    (_, false_before), (_, true_before) = page.answer.charts.confusion
    user.choose(page.views, "Precision–recall")
    assert "Drag the dot" in page.caption.text()
    dot = chart.spec.layers[-1]
    automatic = page.answer.charts.task.threshold
    Mouse(chart).drag((dot.xs[0], dot.ys[0]), (0.3, 0.7))
    threshold = user.graph.nodes["cross_entropy_1"].settings["threshold"]
    user.wait(lambda: page.answer.charts.task.threshold == threshold)
    (_, false), (_, true) = page.answer.charts.confusion
    assert threshold > automatic + 0.1 and true / (true + false) > true_before / (true_before + false_before)
    return threshold


def compare_three_variants(user):
    epochs = user.graph.training["epochs"]
    set_epochs(user, fewer := epochs // 4)
    user.double_click(user.node("ensemble"))
    views, layers = user.window.views, user.document.place.graph.nodes
    units, rate = layers["dense_1"].settings["units"], layers["dropout_1"].settings["rate"]
    for variant in (("dense_1", "units", 16), ("dropout_1", "rate", 0.5), ("dense_2", "units", 32)):
        set_setting(user, *variant)
        user.train()
    user.press("Alt+Up")
    user.open_tab(views.left, "Runs")
    runs = views.runs.table
    changed = f"dense_2 units {units} → 32", f"dropout_1 rate {rate} → 0.5", f"dense_1 units {units} → 16"
    news = [*(f"ensemble/{change}" for change in changed), ""]
    news[2] = f"epochs {epochs} → {fewer}, {news[2]}"
    assert [runs.item(line, 1).data(Qt.ItemDataRole.UserRole) for line in range(runs.rowCount())] == news
    assert runs.horizontalHeaderItem(3).text() == "ROC AUC"
    for line in range(1, 4):
        spot = runs.viewport().mapTo(user.window, runs.visualItemRect(runs.item(line, 0)).center())
        user.click(spot, Qt.KeyboardModifier.ControlModifier)
    user.wait(lambda: len(views.compare.chart.curves) == 4)
    assert views.compare.chart.name == "roc_auc"
    lines = views.compare.differences.toPlainText().splitlines()
    assert all(new in line for new, line in zip(news[2::-1], lines, strict=True))


def score(user, name, rows, columns):
    write_csv(f"{name}.csv", ",".join(columns), [[row[column] for column in columns] for row in rows])
    user.canvas.toast.hide()
    user.answering(lambda: user.press("Ctrl+P"), Path(f"{name}.csv").absolute(), Path(f"{name} scored").absolute())
    user.wait(lambda: f"Wrote {len(rows)} rows" in user.message)
    return written(f"{name} scored.csv")


def chances(rows):
    return np.array([float(row["probability_yes"]) for row in rows])


def score_a_new_file(user, table, threshold):
    with table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter=";"))[:400]
    usual = score(user, "usual", rows, list(rows[0]))
    scored = score(user, "new", rows, [column for column in reversed(rows[0]) if column not in ("y", "duration")])
    assert chances(scored).tolist() == chances(usual).tolist()
    said = np.array([row["prediction"] == "yes" for row in scored])
    assert said.tolist() == (chances(scored) >= threshold).tolist()
    assert said.sum() > 0 and said.sum() != (chances(scored) >= 0.5).sum()
    page = predicted(user)
    assert page.caption.text() == f"400 rows: {400 - said.sum()} no, {said.sum()} yes"
    return scored


def hand_it_on(user, scored):
    export(user, "NumPy", Path("for_ana").absolute())
    command = [sys.executable, "-I", "-c", _WITH_NUMPY_ALONE, "for_ana/predict.py", "new.csv", "-o", "hers.csv"]
    subprocess.run(command, check=True, timeout=300)
    hers = written("hers.csv")
    assert [row["prediction"] for row in hers] == [row["prediction"] for row in scored]
    np.testing.assert_allclose(chances(hers), chances(scored), atol=1e-5)


def test_predicting_from_a_spreadsheet(user, table):
    choose_the_columns(user, table)
    user.answering(lambda: user.press("Ctrl+S"), Path("calls").absolute())
    beat_the_baseline(user)
    threshold = choose_a_threshold(user)
    compare_three_variants(user)
    hand_it_on(user, score_a_new_file(user, table, threshold))


def drop_on_the_trained_graph(user, path, *answers, until):
    def act():
        user.drop_file(Path(path).absolute())
        user.wait(until)

    user.answering(act, *answers)


def see_which_columns_matter(user):
    page = evaluation(user)
    user.choose(page.views, "Permutation importance")
    user.wait(lambda: page.measured and page.measured.importance)
    return [one.column for one in page.measured.importance.columns]


def learn_whether_a_simpler_model_would_do(user):
    """The answers follow a linear rule, so one would. The first try is cancelled."""
    page, job = evaluation(user), user.session.simpler_models
    user.click(user.button("Would a simpler model do?"))
    user.wait(lambda: job.progress and job.progress[0] != "Starting")
    user.click(page.simpler.cancel)
    assert job.progress is None and page.simpler.result is None
    user.click(page.simpler.fit)
    user.wait(lambda: page.simpler.result or job.error)
    result, metrics = page.simpler.result, page.answer.charts.metrics
    assert not job.error and result["rows"] == page.answer.charts.rows and not page.simpler.again.isVisible()
    assert result["network"]["roc_auc"] == pytest.approx(metrics["roc_auc"])
    assert result["network"]["accuracy"] == pytest.approx(metrics["accuracy"])
    assert all(model["scores"]["roc_auc"] > 0.85 for model in result["models"].values())
    assert page.simpler.verdict.text().startswith("A simpler model") and page.simpler.table.isVisible()
    page.save_table(Path("compared.csv"))
    assert [row["model"] for row in written("compared.csv")] == ["network", "linear model", "boosted trees", "baseline"]


def train_on_a_month_later(user, rows):
    """With more rows, a new job, and the columns in another order."""
    state, columns = user.session.state, list(reversed(rows[0]))
    steps = state.result["steps"]
    newer = [row | {"job": "pilot", "balance": int(row["balance"]) + 1} for row in rows[:300]]
    write_csv("later.csv", ",".join(columns), [[row[column] for column in columns] for row in rows + newer])
    drop_on_the_trained_graph(
        user, "later.csv", "Continue training", until=lambda: state.result and state.result["steps"] > steps
    )
    assert state.result["validation"]["roc_auc"] > 0.7


def test_from_a_dropped_spreadsheet_to_a_model_without_its_customers(user):
    table = write_calls()
    with table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter=";"))
    page = open_table(user, table)
    assert page.question.target.currentText() == "y"
    assert max(page.setup.survey.columns, key=lambda column: column.relation or 0).info.name == "duration"
    set_column(user, "duration", "role", "ignore")
    accept(user)
    beat_the_baseline(user)
    learn_whether_a_simpler_model_would_do(user)
    important = see_which_columns_matter(user)
    assert important[-1] == "balance" and "duration" not in important

    write_csv("new.csv", "job,age,poutcome,balance", [("student", 85, "success", 100), ("admin.", 20, "failure", 100)])
    scored = Path("scored").absolute()
    drop_on_the_trained_graph(user, "new.csv", "Score it…", scored, until=user.window.views.predicted.isVisible)
    assert [row["prediction"] for row in written("scored.csv")] == ["yes", "no"]

    train_on_a_month_later(user, rows)
    export(user, "Bundle", "Graph and weights", Path("for_ana").absolute())
    with zipfile.ZipFile("for_ana.gwpack") as bundle:
        assert not [name for name in bundle.namelist() if name.endswith(".csv")]
    table.unlink()
    Path("later.csv").unlink()
    write_csv("pilots.csv", "age,job,balance,poutcome", [(85, "pilot", 100, "success")])
    api.predict("for_ana.gwpack", "pilots.csv", "hers.csv")
    (hers,) = written("hers.csv")
    assert hers["prediction"] == "yes" and not hers.get("warnings")
