"""The Predicted tab, and predicting with a graph that was trained on another day."""

from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.editor.widgets.theme import color
from gradwire.app.evaluation.excerpt import ExcerptBuilder
from gradwire.app.evaluation.forecasts import SeriesSegment
from gradwire.app.evaluation.prediction_file import predict_with_excerpt
from gradwire.app.models.loading import read_model
from gradwire.app.runs.run_folder import RunFolder
from gradwire.nodes.runtime.inputs.series import Clock
from gradwire.nodes.runtime.predictions.writing import OutputBlock
from gradwire.nodes.runtime.progress import Cancelled, listening
from support.own_data import evaluation, predicted
from support.samples import HEAD, chain, write_csv, write_rare, write_shapes, written


@pytest.fixture
def small(spirals):
    spirals.window.resize(1280, 720)
    spirals.settle()
    return spirals


def shown(user, excerpt):
    user.session.job_queue.predicted.emit(excerpt)
    page = predicted(user)
    user.settle()
    page.grab()
    assert user.window.size().toTuple() == (1280, 720)
    return page


def titles(page):
    model = page.table.model()
    return [model.headerData(place, Qt.Orientation.Horizontal) for place in range(model.columnCount())]


def line(page, number):
    model = page.table.model()
    return [model.index(number, place).data() for place in range(model.columnCount())]


def excerpt_of(path, columns, given, horizon, segments=()):
    """The first `given` columns came with the rows."""
    names, builder = list(columns), ExcerptBuilder(path, horizon)
    predicted = {name: columns[name] for name in names[given:]}
    builder.add(
        names, OutputBlock([columns[name] for name in names[:given]], predicted, [""] * len(columns[names[0]]), 0)
    )
    return builder.build({}, [], segments)


def excerpt_for(data, **settings):
    graph = api.new(data=data, settings=settings)
    api.train(graph, output="quick.gwmodel", settings={"training.epochs": 1}, device="numpy")
    return predict_with_excerpt(read_model("quick.gwmodel"), data, "out.csv", "", "numpy")[1]


def test_predicted_columns_come_second_and_are_told_from_given_ones_of_a_like_name(small):
    rows = [(f"<b>{n}</b>", n % 7, ("1.50", "<i>2")[n % 2], 999.7 + n) for n in range(1200)]
    data = write_csv("odd.csv", "name,prediction,grade,price", rows)
    page = shown(small, excerpt_for(data, target=["grade", "price"], ignore=["name"], types={"grade": "category"}))
    first, file = written("out.csv")[0], written("out.csv")
    assert titles(page) == ["name", *list(first)[4:], "prediction", "grade", "price"]
    cells = dict(zip(titles(page), line(page, 0), strict=True))
    assert (cells["name"], cells["prediction_grade"]) == ("<b>0</b>", first["prediction_grade"])
    assert cells["probability_grade_1.50"] == f"{float(first['probability_grade_1.50']):.3f}"
    assert cells["prediction_price"] == f"{float(first['prediction_price']):,.0f}"
    count = sum(row["prediction_grade"] == first["prediction_grade"] for row in file)
    assert page.caption.text().startswith("1,200 rows (first 1,000 shown): ")
    assert f"{count:,} {first['prediction_grade']}" in page.caption.text()
    assert not page.chart.isVisible() and not page.series.isVisible()
    tints = [page.table.model().index(0, place).data(Qt.ItemDataRole.ForegroundRole) for place in (0, 1)]
    assert tints == [color("muted"), None]


def test_warnings_stand_beside_the_prediction_and_labels_give_the_scores(small):
    api.train(api.new(data=write_rare(rows=240)), output="quick.gwmodel", epochs=1, device="numpy")
    write_csv("new.csv", "x,y", [(0.5, "usual"), (900, "rare"), (0.1, ""), (0.2, "usual")])
    page = shown(small, predict_with_excerpt(read_model("quick.gwmodel"), "new.csv", "out.csv", "", "numpy")[1])
    assert titles(page)[:3] == ["x", "prediction", "warnings"]
    assert [line(page, row)[2][:18] for row in range(3)] == ["", '"x" is far outside', ""]
    assert page.table.model().index(1, 2).data(Qt.ItemDataRole.ForegroundRole) == color("warning")
    assert page.caption.text().startswith("4 rows, 1 with warnings: ")
    assert "on 3 rows" in page.scores.text() and page.scores.text().endswith("Not scored: 1 row.")
    write_csv("new.csv", "x", [(0.5,)])
    page = shown(small, predict_with_excerpt(read_model("quick.gwmodel"), "new.csv", "out.csv", "", "numpy")[1])
    assert "warnings" not in titles(page) and not page.scores.isVisible()


def test_the_verdict_is_on_the_rows_that_the_model_has_not_learned(small):
    path = write_csv("seen.csv", "x,y", [(row / 7, "ab"[row * row % 7 % 2]) for row in range(100)])
    api.train(chain(("table", {"path": path, "target": "y"}), HEAD), "quick.gwmodel", epochs=1, device="numpy")
    text = shown(
        small, predict_with_excerpt(read_model("quick.gwmodel"), path, "out.csv", "", "numpy")[1]
    ).scores.text()
    verdict, _, rest = text.partition(" With the 80 rows that it was trained on")
    assert verdict.startswith("On rows that are new to the model") and "on 20 rows" in verdict
    assert "baseline" in verdict and rest and "baseline" not in rest


def test_masks_are_listed_by_their_files_and_not_counted_as_classes(small):
    page = shown(small, excerpt_for(write_shapes(count=12)))
    assert page.caption.text() == "12 rows" and Path(line(page, 0)[1]).is_file()


def test_blank_rows_and_very_long_text_leave_the_table_in_shape(small):
    columns = {"text": ["a\nb" + "c" * 200_000, "d"], "prediction": ["x", None], "confidence": [1e-7, None]}
    page = shown(small, excerpt_of(Path("out.csv"), columns, 1, 0))
    assert line(page, 0) == ["a b" + "c" * 197, "x", "0.000"] and line(page, 1) == ["d", "", ""]
    assert page.caption.text() == "2 rows: 1 x, 1 other or blank" and page.table.columnWidth(0) <= 240


@pytest.mark.parametrize("horizon", [1, 24])
def test_any_series_and_target_of_a_forecast_can_be_drawn(small, horizon):
    rows = np.arange(500.0 * horizon)
    columns = {
        "shop": [f"<b>shop {row // horizon:.0f}" for row in rows],
        "week": [f"{row % horizon:g}" for row in rows],
    }
    for target, sign in (("units", 1), ("net_loss", -1)):
        for name, shift in (("prediction", 0), ("p10", -1), ("p90", 1)):
            columns[f"{name}_{target}"] = (sign * rows + shift).tolist()
    clock, times = Clock(unit="numbers", step=1), np.arange(-2.0, horizon)
    past = np.where(times < 0, 1.0, np.nan)
    segments = (
        SeriesSegment(f"<b>shop {n}", clock, times, {"units": past, "net_loss": n * past}, 2) for n in range(500)
    )
    page = shown(small, excerpt_of(Path("out.csv"), columns, 2, horizon, segments))
    assert page.caption.text() == {1: "500 series, 1 step ahead"}.get(
        horizon, "500 series, 24 steps ahead (first 416 shown)"
    )
    for picker in (page.series, page.target):
        picker.setFocus()
        QTest.keyClick(picker, Qt.Key.Key_End)
    last = 499 if horizon == 1 else 415
    own = -rows[last * horizon :][:horizon]
    assert list(page.chart.spec.table()) == [
        ["time", "history", "forecast", "p10", "p90"],
        ["-2", last, "", "", ""],
        ["-1", last, "", "", ""],
        *([str(step), "", value, value - 1, value + 1] for step, value in enumerate(own)),
    ]
    assert titles(page) == ["week", "prediction", "p10", "p90"] and page.table.model().rowCount() == horizon
    assert page.chart.spec.title == f"Forecast of net_loss for <b>shop {last}, from 0"


def test_a_small_window_keeps_its_width_with_every_tab_there(small):
    views = small.window.views
    for page in (views.experiment, views.study):
        views.left.set_page_available(page, True, switch=False)
    shown(small, excerpt_of(Path("out.csv"), {"x": ["1"], "prediction": [2.0]}, 1, 0))
    tabs = views.left.tabs
    assert tabs.tabRect(tabs.currentIndex()).right() < tabs.width()


@pytest.mark.slow
def test_a_graph_from_another_day_predicts_with_its_run_and_the_threshold_chosen_since(user):
    user.window.resize(1280, 720)
    graph = api.new("rare.gradwire", data=write_rare(rows=240))
    api.train("rare.gradwire", settings={"training.epochs": 40})
    graph.nodes["cross_entropy_1"].settings.update(threshold=0.3, threshold_for="fixed")
    user.open_graph(graph, "rare.gradwire")
    runs = user.window.views.runs
    user.wait(lambda: user.session.state.result)
    assert evaluation(user).answer.charts.task.threshold == 0.3 and user.document.history.isClean()

    user.open_tab(user.window.views.left, "Runs")
    user.click(runs.table.viewport().mapTo(user.window, runs.table.visualItemRect(runs.table.item(0, 0)).center()))
    user.click(runs.reopen)
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert user.graph.nodes["cross_entropy_1"].settings["threshold"] == 0.3
    assert evaluation(user).answer.charts.task.threshold == 0.3
    assert user.window.width() == 1280

    user.answering(lambda: user.press("Ctrl+P"), Path("rare.csv").absolute(), Path("scored").absolute())
    page, rows = predicted(user), written("scored.csv")
    chances, said = np.array([float(row["probability_rare"]) for row in rows]), [row["prediction"] for row in rows]
    assert said == np.where(chances >= 0.3, "rare", "usual").tolist() and ((chances > 0.3) & (chances < 0.5)).any()
    assert page.caption.text().startswith(f"240 rows: {said.count('usual')} usual")
    user.click(user.window.toolbar.restart)
    user.wait(lambda: not page.isVisible())


def test_a_prediction_tells_how_far_it_has_written_and_can_be_cancelled_to_the_last():
    api.train(api.new(data=write_rare(rows=240)), output="quick.gwmodel", epochs=1, device="numpy")
    Path("many.csv").write_text("x\n" + "0.5\n" * 30_000)
    Path("out.csv").write_text("earlier")
    shares = []

    def hear(stage, share):
        shares.extend([share] * (stage == "Predicting"))
        if shares[-1:] == [1]:
            raise Cancelled

    with listening(hear), pytest.raises(Cancelled):
        api.predict("quick.gwmodel", "many.csv", "out.csv", device="numpy")
    assert len(set(shares)) > 5 and shares == sorted(shares) and Path("out.csv").read_text() == "earlier"


@pytest.mark.slow
def test_a_prediction_that_is_refused_leaves_no_progress_behind(running):
    running.session.job_queue.predict(Path("absent.csv").absolute(), Path("out.csv").absolute())
    assert running.window.statusBar().loading.isVisible()
    running.wait(lambda: "absent.csv" in running.message)
    assert not running.window.statusBar().loading.isVisible() and running.session.state.active


@pytest.fixture
def predicting(user):
    """A run that is on, and a prediction with it that would take minutes, over a file of earlier ones."""
    table, wide = ("table", {"path": write_rare(rows=240), "target": "y"}), ("dense", {"units": 2000})
    user.open_graph(chain(table, wide, wide, HEAD, epochs=100_000, batch_size=2))
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.history.last_step)
    Path("many.csv").write_text("x\n" + "0.5\n1.5\n" * 150_000)
    Path("out.csv").write_text("earlier")
    user.session.job_queue.predict(Path("many.csv").absolute(), Path("out.csv").absolute())
    status = user.window.statusBar()
    user.wait(lambda: status.stage.text() == "Predicting" and status.bar.value() > 0)
    return user


@pytest.mark.slow
def test_a_long_prediction_can_be_cancelled_and_the_run_goes_on(predicting):
    user, status = predicting, predicting.window.statusBar()
    assert user.window.toolbar.status.text() == "The run is waiting for the prediction"
    user.click(status.cancel)
    user.wait(lambda: "out.csv was not written" in user.message)
    assert Path("out.csv").read_text() == "earlier" and not status.loading.isVisible()
    step = user.session.state.history.last_step
    user.wait(lambda: user.session.state.history.last_step > step)
    user.session.job_queue.predict(Path("rare.csv").absolute(), Path("out.csv").absolute())
    assert predicted(user).caption.text().startswith("240 rows")


@pytest.mark.slow
def test_closing_asks_before_it_gives_up_a_prediction_and_the_run_keeps_its_checkpoint(predicting):
    user, folder, step = predicting, predicting.session.state.run.folder, predicting.session.state.history.last_step
    user.session.job_queue.predict(Path("rare.csv").absolute(), Path("second.csv").absolute())
    user.session.job_queue.save_model(Path("kept.gwmodel").absolute(), best=True)
    user.answering(user.window.commands["export_onnx"].trigger, "ONNX Runtime", Path("third").absolute())
    user.wait(lambda: user.window.statusBar().stage.text() == "Predicting (and 2 more)")
    (question,) = user.answering(lambda: user.press("Ctrl+W"), "Close anyway")
    assert "still writing out.csv and second.csv and third.onnx" in question
    assert Path("out.csv").read_text() == "earlier" and not Path("second.csv").exists()
    assert api.load_model("kept.gwmodel").weights
    assert RunFolder(folder).state == "stopped" and RunFolder(folder).record["steps"] >= step


@pytest.mark.slow
def test_a_prediction_whose_process_dies_says_so(predicting):
    predicting.session.worker.client.process.kill()
    predicting.wait(lambda: "out.csv could not be written" in predicting.message)
    assert not predicting.window.statusBar().loading.isVisible()
