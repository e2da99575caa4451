"""A lesson on a projector, from a linear model to a bundle that the class takes home."""

import shutil
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage

from gradwire.app.editor.state.run_state import Phase
from support.charts import Mouse, press_save
from support.user import User
from support.window_tasks import click_nothing, draw_a_seven, export, pick

pytestmark = pytest.mark.slow

PAD = QSize(160, 160)


def accuracy(user):
    return (user.session.state.validation or {}).get("accuracy", 0)


def turns_of_the_boundary(user):
    """How often the predicted class changes along the middle row of the picture that is in view."""
    page, step = user.window.views.activations, user.session.state.history.last_step
    user.wait(lambda: page.chart.picture and user.session.state.activations.step >= step)
    assert page.isVisible() and page.chart.picture.kind == "boundary"
    classes = page.chart.picture.values.argmax(axis=2)
    return np.count_nonzero(np.diff(classes[len(classes) // 2]))


def drop_before_the_last_layer(user, title):
    edits = user.session.state.edits
    user.drag(user.in_palette(title), user.on_wire("dense_3"))
    user.wait(lambda: user.session.state.edits > edits)


def watch_a_linear_model_fail(user):
    user.click(user.window.welcome.tiles["spirals"])
    user.settle()
    user.click(user.node("dense_1"))
    user.click(user.node("dense_2"), Qt.KeyboardModifier.ShiftModifier)
    user.press("Delete")
    assert user.document.analysis.parameters == 6
    pick(user, user.window.toolbar.speed, "Train until I stop it")
    user.wait(lambda: user.session.state.phase is Phase.RUNNING)
    assert 0.5 < user.accuracy_by(300) < 0.75
    assert turns_of_the_boundary(user) <= 1


def mend_it_while_it_runs(user):
    run = user.session.state.run
    drop_before_the_last_layer(user, "Dense")
    assert [said for _, said in user.session.state.history.marks] == ["inserted dense_1"]
    user.wait(lambda: accuracy(user) > 0.96)
    assert turns_of_the_boundary(user) >= 3
    assert user.session.state.run is run and user.session.state.phase is Phase.RUNNING
    # A change of rate writes no checkpoint, so one must come while all is still well.
    learned, rewinder = user.session.state.history.last_step, user.window.views.curves.rewinder

    def good_steps():
        steps = (one.step for one in rewinder.checkpoints())
        return [step for step in steps if step >= learned and user.accuracy_by(step) > 0.96]

    user.wait(good_steps)
    return good_steps()[-1]


def diverge_and_rewind(user, good_step):
    session, plot, loss = user.session, user.window.views.curves.chart, user.session.state.validation["loss"]
    for _ in range(12):
        user.press("Ctrl+]")
    assert user.graph.training["learning_rate"] == 1
    user.wait(lambda: accuracy(user) < 0.7 and session.state.validation["loss"] > 3 * loss)
    user.press("F5")
    spoilt = session.state.run.folder
    user.click(user.window.views.curves.rewind)
    Mouse(plot).click((good_step, plot.spec.y.span[1] / 2))
    user.wait(lambda: session.state.run and session.state.run.folder != spoilt and session.state.validation)
    assert session.state.phase is Phase.PAUSED and user.graph.training["learning_rate"] == 0.01
    assert accuracy(user) > 0.9 and turns_of_the_boundary(user) >= 3


def short_run(user):
    user.press("Ctrl+R")
    user.wait(lambda: user.session.state.history.last_step >= 200)
    user.click(user.window.toolbar.stop)
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    return user.session.state.run.folder


def compare_with_and_without_dropout(user):
    views = user.window.views
    drop_before_the_last_layer(user, "Dropout")
    with_it = short_run(user)
    user.click(user.node("dropout_1"))
    user.press("M")
    without = short_run(user)
    user.open_tab(views.left, "Runs")
    table = views.runs.table
    for line, modifier in enumerate((Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier)):
        user.click(table.viewport().mapTo(user.window, table.visualItemRect(table.item(line, 0)).center()), modifier)
    assert views.runs.selected == [with_it, without]
    user.wait(lambda: len(views.compare.chart.curves) == 2)
    _, difference = views.compare.differences.toPlainText().splitlines()
    assert "dropout_1" in difference and "bypass" in difference
    first, second = (curve.history.training["loss"].values[100:200].mean() for curve in views.compare.chart.curves)
    assert first > second
    user.open_tab(views.left, "Curves")


def read_a_seven(user):
    window = user.window
    user.press("Ctrl+Shift+N")
    user.answering(lambda: user.click(window.welcome.tiles["digits"]), "Discard")
    user.settle()
    user.click(window.toolbar.train)
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert accuracy(user) > 0.97
    user.click(user.node("conv2d_2"))
    page = window.views.activations
    user.wait(lambda: page.caption.text().startswith("conv2d_2"))
    before, height = page.chart.picture.values, page.chart.height()
    user.press("Shift+F11")
    window.views.try_it.pad.setFixedSize(PAD)
    chances = draw_a_seven(user)
    assert (
        max(chances, key=chances.get) == "7"
        and user.session.state.activations.step == user.session.state.result["best_step"]
    )
    assert page.caption.text() == "conv2d_2 · your sample" and page.chart.height() > 1.5 * height
    assert page.chart.picture.values.shape == (8, 8, 32) and not np.allclose(page.chart.picture.values, before)
    return chances


def save_figures(user):
    user.answering(lambda: pick(user, user.window.views.right.save, "Save as PNG"), press_save, "maps")
    picture = QImage("maps.png")
    assert len({picture.pixel(x, picture.height() // 2) for x in range(picture.width())}) > 10
    export(user, "Figure (SVG)", "network")
    texts = " ".join(ET.parse("network.svg").getroot().itertext())
    assert "Conv 2D" in texts and "8×8×32" in texts


def open_the_bundle_elsewhere(user, monkeypatch):
    """In a new window, whose worker has another home and another working folder."""
    Path("pupil").mkdir()
    bundle = Path(shutil.move("digits.gwpack", "pupil")).absolute()
    monkeypatch.setenv("GRADWIRE_HOME", str(bundle.parent / "home"))
    monkeypatch.chdir(bundle.parent)
    pupil = User(user.window.open_another())
    pupil.window.resize(user.window.size())
    pupil.wait(pupil.window.isActiveWindow)
    pupil.drop_file(bundle)
    pupil.wait(lambda: pupil.session.state.phase is Phase.ENDED)
    assert pupil.session.state.stored.model == bundle and pupil.session.state.stored.has_data
    return pupil


def test_a_lesson(user, monkeypatch):
    user.window.resize(1280, 720)
    watch_a_linear_model_fail(user)
    good_step = mend_it_while_it_runs(user)
    click_nothing(user)
    diverge_and_rewind(user, good_step)
    compare_with_and_without_dropout(user)
    chances = read_a_seven(user)
    save_figures(user)
    export(user, "Bundle", "Graph, data and weights", "digits")
    assert user.window.size().toTuple() == (1280, 720)

    pupil = open_the_bundle_elsewhere(user, monkeypatch)
    try:
        assert accuracy(pupil) == accuracy(user)
        assert pupil.session.state.validation["loss"] == pytest.approx(user.session.state.validation["loss"], rel=1e-5)
        theirs = pupil.window.views
        assert theirs.left.page is theirs.try_it
        pupil.press("Shift+F11")
        theirs.try_it.pad.setFixedSize(PAD)  # A pad of the same size gets the same strokes.
        assert draw_a_seven(pupil) == pytest.approx(chances, abs=1e-4)
    finally:
        pupil.window.close_unasked()
