"""The scenes with tables, text and series."""

from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from gradwire import resources
from gradwire.app import api
from gradwire.app.editor.actions.study_dialogs import SweepDialog
from support.own_data import await_starter
from support.table_page import accept, open_table
from support.user import User
from support.views import try_it_result

from .camera import Pictures, Still, grab, pause, scene, shoot, shoot_view, turn_to

PENGUINS = resources.SAMPLES / "penguins.csv"


def train(user: User) -> None:
    user.settle()
    user.train()
    user.wait(lambda: user.session.state.result)


def with_export_menu(user: User) -> Still:
    button = user.button("Export")
    still, menu = shoot(user), button.menu()
    menu.popup(button.mapToGlobal(button.rect().bottomLeft()))
    pause(user)
    corner = button.mapTo(user.window, button.rect().bottomRight()) - QPoint(menu.width(), -2)
    still.image.paste(grab(menu), corner.toTuple())  # A menu is a window of its own.
    menu.close()
    return Still(still.image.crop((0, 0, still.image.width, corner.y() + menu.height() + 8)))


@scene(
    "table-page",
    "view-rows",
    "spreadsheet",
    "view-evaluation",
    "view-try-it",
    "view-predictions",
    "export",
    "view-simpler-models",
)
def spreadsheet(user: User) -> Pictures:
    window, views = user.window, user.window.views
    window.resize(1280, 600)
    page = open_table(user, PENGUINS)
    yield "table-page", shoot(user, page)
    window.resize(1280, 800)
    accept(user)
    await_starter(user)
    yield "view-rows", shoot_view(user, views.rows)
    train(user)
    yield "view-evaluation", shoot_view(user, views.evaluation, lambda: views.evaluation.answer)
    user.canvas.fit()
    yield "spreadsheet", shoot(user)
    yield "export", with_export_menu(user)
    user.click(views.evaluation.try_simpler)
    yield "view-simpler-models", shoot_view(user, views.evaluation, lambda: views.evaluation.simpler.result)
    yield "view-try-it", shoot_view(user, views.try_it, views.try_it.contributions.isVisible)
    user.session.job_queue.predict(PENGUINS, Path("predictions.csv").absolute(), None, "")
    user.wait(views.predicted.isVisible)
    yield "view-predictions", shoot_view(user, views.predicted)


@scene("view-experiment", "view-runs", "view-compare", "sweep", "view-study", "view-charts")
def tuning(user: User) -> Pictures:
    window, views = user.window, user.window.views
    window.resize(1280, 800)
    user.open_graph(api.new(template="penguins"), "penguins.gradwire")
    window.commands["find_rate"].trigger()
    yield "view-experiment", shoot_view(user, views.experiment, lambda: "verdict" in views.experiment.result)
    for node, change in ((None, {"epochs": 12}), ("dense_1", {"units": 4}), (None, {"learning_rate": 0.03})):
        user.document.configure(node, change)
        train(user)
    turn_to(user, views.runs)
    table = views.runs.table
    user.wait(lambda: table.rowCount() == 3)
    for line in (1, 2):
        spot = table.viewport().mapTo(window, table.visualItemRect(table.item(line, 0)).center())
        user.click(spot, Qt.KeyboardModifier.ControlModifier)
    user.wait(lambda: len(views.compare.chart.curves) == 3)
    yield "view-runs", shoot(user, views.left, height=170)
    yield "view-compare", shoot(user, views.right)
    user.document.vary({"dense_1.units": "4,16", "training.learning_rate": "0.0003,0.001,0.01"})
    window.study_controller.start(SweepDialog(window, user.document).plan()[0])
    user.wait(lambda: not window.study_controller.active)
    user.canvas.fit()
    yield "sweep", shoot(user)
    yield "view-study", shoot(user, views.left, height=300)
    yield "view-charts", shoot(user, views.right)


@scene("messages", "view-confidence")
def messages(user: User) -> Pictures:
    page = user.window.views.try_it
    user.open_graph(api.new(data="sample:reviews", target="opinion"), "reviews.gradwire")
    train(user)
    turn_to(user, page)
    user.wait(lambda: page.fields)
    (field,) = page.fields.values()
    field.clear()
    QTest.keyClicks(field, "The bread was poor, but the music was really wonderful")
    try_it_result(user)
    user.canvas.fit()
    yield "messages", shoot(user)
    evaluation = user.window.views.evaluation
    turn_to(user, evaluation)
    user.wait(lambda: evaluation.answer)
    user.choose(evaluation.views, "Confidence")
    user.document.configure("cross_entropy_1", {"min_confidence": 0.9})
    yield "view-confidence", shoot_view(user, evaluation, lambda: evaluation.answer.charts.task.min_confidence)


@scene("forecast")
def forecast(user: User) -> Pictures:
    page = user.window.views.evaluation
    user.window.resize(1280, 800)
    roles = {"task": "forecast", "target": "sales", "known": "promotion"}
    user.open_graph(api.new(data="sample:demand", settings=roles), "demand.gradwire")
    user.document.configure(None, {"epochs": 3})
    train(user)
    turn_to(user, page)
    user.wait(lambda: page.answer)
    user.canvas.fit()
    yield "forecast", shoot(user)
