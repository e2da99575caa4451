"""Going on with a run after a save, a crash or a change from outside, and what the window says of it."""

import shutil
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.runs.run_folder import RunFolder
from support.samples import HEAD, PENGUINS, chain

pytestmark = pytest.mark.slow


def trained(user, **training):
    user.open_graph(chain(PENGUINS, ("dense", {"units": 8}), HEAD, **{"epochs": 2} | training))
    user.train()
    return user.session.state.run.folder


def resume(user):
    user.click(user.window.toolbar.resume)
    user.wait(lambda: user.session.state.result)


def units(user):
    """On the canvas, and in the run."""
    weights = api.load_model(user.session.state.run.folder / "checkpoints/last.gwmodel").weights
    return user.graph.nodes["dense_1"].settings["units"], weights["dense_1/weight"].shape[1]


def reopen_as_cut_short(user, folder):
    RunFolder(folder).update({"state": "stopped"})
    user.window.files.load(Path("mine.gradwire"))
    user.settle()


def test_edits_that_were_saved_go_along_in_a_reopened_graph(user):
    folder = trained(user)
    user.document.configure("dense_1", {"units": 77})
    user.press("Ctrl+S")
    reopen_as_cut_short(user, folder)
    resume(user)
    assert units(user) == (77, 77) and user.session.state.run.folder == folder and not user.session.live_edits.notice


def test_edits_that_only_the_run_kept_come_back_to_a_reopened_graph(user):
    folder = trained(user)
    user.document.configure("dense_1", {"units": 77})
    resume(user)
    reopen_as_cut_short(user, folder)
    resume(user)
    assert units(user) == (77, 77) and "the canvas now shows its graph" in user.message


def test_resume_notices_what_happened_to_the_run_outside(user):
    folder = trained(user)
    api.train("mine.gradwire", resume="1", epochs=3, settings={"dense_1.units": 64})
    resume(user)
    assert units(user) == (64, 64) and user.session.state.result["steps"] == 30
    api.train("mine.gradwire", resume="1", epochs=7, settings={"dense_1.units": 9})
    user.document.configure("dense_1", {"units": 5})
    resume(user)
    assert units(user) == (5, 5) and "dense_1 units 9 → 5" in user.message
    shutil.rmtree(folder)
    assert api.train("mine.gradwire")["run"] == str(folder)
    user.click(user.window.toolbar.resume)
    assert "Run 1 has been deleted" in user.message and user.session.state.phase is Phase.ENDED


def test_a_run_follows_the_first_save_and_trains_on(running):
    user, before = running, running.session.state.run.folder
    user.answering(lambda: user.press("Ctrl+S"), "first")
    user.wait(lambda: user.session.state.run.folder != before)
    step = user.session.state.history.last_step
    user.wait(lambda: user.session.state.history.last_step > step)
    assert [run["state"] for run in api.runs("first.gradwire")["runs"]] == ["running"] and not before.exists()
    user.click(user.window.toolbar.stop)
    user.wait(lambda: user.session.state.result)
    assert len(RunFolder(Path("first.runs/0001")).history().training["loss"]) == user.session.state.result["steps"]


def test_early_stopping_is_told_and_can_be_gone_on_from(user):
    trained(user, epochs=500, patience=2, learning_rate=0.3)
    steps = user.session.state.result["steps"]
    assert user.window.toolbar.status.text() == f"Stopped early after {steps} steps"
    resume(user)
    assert user.session.state.result["steps"] > steps


def test_resume_continues_after_the_worker_is_killed(running):
    user, folder = running, running.session.state.run.folder
    user.session.worker.start().process.kill()
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert "Resume continues from the last checkpoint" in user.window.banners.shown["run"].message.text()
    assert user.window.toolbar.resume.text() == "Resume"
    user.click(user.window.toolbar.resume)
    user.wait(lambda: user.session.state.progress)
    assert (
        user.session.state.run.folder == folder and not user.session.live_edits.notice and not user.window.banners.shown
    )


def test_a_rewound_run_takes_edits_with_live_editing_off_and_drops_its_old_score(user):
    trained(user, epochs=4)
    session = user.session
    session.live_edits.set_enabled(False)
    session.options.set_speed("1 step a second")
    user.window.views.curves.rewinder.rewind(0)
    user.wait(lambda: session.state.phase is Phase.PAUSED)
    assert "%" in user.window.toolbar.figure.text()
    user.document.configure("dense_1", {"units": 5})
    user.wait(lambda: session.state.edits == 1)
    assert user.window.toolbar.figure.text() == "–"
    user.click(user.window.toolbar.train)
    user.document.configure("dense_1", {"units": 6})
    user.settle()
    assert "Stop and then Resume" in session.live_edits.notice


def test_the_toolbar_fits_a_small_screen_and_the_runs_keep_room_for_names(user):
    trained(user)
    views, table = user.window.views, user.window.views.runs.table
    user.session.options.set_speed("1,000 steps a second")
    views.left.show_page(views.runs)
    for size in ((1500, 920), (1280, 720)):
        user.window.resize(*size)
        user.settle()
        assert user.window.toolbar.minimumSizeHint().width() <= 1200
        assert table.columnWidth(1) >= 90 and not table.horizontalScrollBar().maximum()
    table.item(0, 1).setText("7")
    assert "cannot be a name" in user.message and table.item(0, 1).text() == ""
