"""Rewinding is deliberate, and can be undone."""

from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase
from gradwire.nodes.document import graph_text
from support.charts import Mouse
from support.samples import HEAD, chain, same_weights, write_csv

pytestmark = pytest.mark.slow


@pytest.fixture
def edited(running):
    """A paused run, whose first layer was shrunk from 32 units to 5 on the way."""
    user, session = running, running.session
    user.document.configure("dense_1", {"units": 5})
    user.wait(
        lambda: session.state.history.marks and session.state.history.last_step > 2 * session.state.history.marks[0][0]
    )
    user.press("F5")
    user.wait(lambda: session.state.phase is Phase.PAUSED)
    return user


def units(user):
    return user.graph.nodes["dense_1"].settings["units"]


def place_of(user, step):
    return step, user.window.views.curves.chart.spec.y.span[1] / 2


def rewind(user, step):
    page = user.window.views.curves
    user.window.commands["rewind"].trigger()
    Mouse(page.chart).click(place_of(user, step))
    user.wait(lambda: user.session.state.phase is Phase.PAUSED and user.session.state.run)


def last_weights(folder):
    return api.load_model(folder / "checkpoints" / "last.gwmodel").weights


def test_no_click_or_double_click_rewinds_unless_it_was_asked_for(edited):
    user, page, run = edited, edited.window.views.curves, edited.session.state.run
    mouse, place = Mouse(page.chart), place_of(edited, edited.session.state.history.marks[0][0])
    mouse.wheel(place, 2)
    mouse.click(place)
    mouse.double_click(place)
    user.click(page.rewind)
    assert mouse.hover(place)[-2].startswith("Click to rewind to step")
    mouse.drag(place, page.chart.coords.area.center(), Qt.KeyboardModifier.ShiftModifier)
    user.press("Escape")
    mouse.click(page.chart.coords.area.center())
    assert user.session.state.run is run and units(user) == 5 and not page.rewind.isChecked()


def test_undo_brings_back_the_run_with_its_graph_and_leaves_no_branch(edited):
    user, session, page = edited, edited.session, edited.window.views.curves
    first, step = session.state.run.folder, session.state.history.marks[0][0]
    rewind(user, step)
    end, weights = session.state.run.parent[1].last_step, last_weights(first)
    assert (units(user), session.state.history.last_step) == (32, step)
    user.click(page.undo)
    user.wait(lambda: session.state.phase is Phase.ENDED)
    assert (units(user), session.state.history.last_step, session.state.run.folder, session.live_edits.notice) == (
        5,
        end,
        first,
        "",
    )
    assert [path for path in first.parent.glob("[0-9]*") if path > first] == [] and same_weights(
        weights, last_weights(first)
    )

    user.press("Ctrl+Shift+Z")
    user.wait(lambda: session.state.phase is Phase.PAUSED)
    assert (units(user), session.state.history.last_step) == (32, step)
    user.press("Ctrl+Z")
    user.wait(lambda: session.state.phase is Phase.ENDED)
    user.press("Ctrl+F5")
    user.wait(lambda: session.state.history.last_step > end)
    assert session.state.run.folder == first and len(session.state.history.marks) == 1


def test_two_rewinds_are_undone_one_by_one_also_after_the_first_save(edited):
    user, session = edited, edited.session
    step = session.state.history.marks[0][0]
    rewind(user, step)
    end = session.state.run.parent[1].last_step
    rewind(user, 1)
    assert session.state.history.last_step == 0
    user.answering(lambda: user.press("Ctrl+S"), Path("mine").absolute())
    user.wait(lambda: not session.mover.pending)
    user.press("Ctrl+Z")
    user.wait(lambda: session.state.phase is Phase.PAUSED)
    assert session.state.history.last_step == step
    user.press("Ctrl+Z")
    user.wait(lambda: session.state.phase is Phase.ENDED)
    assert (units(user), session.state.history.last_step, session.state.run.folder.parent.name) == (5, end, "mine.runs")


def test_a_branch_that_has_trained_is_kept_and_comes_back_with_redo(edited):
    user, session = edited, edited.session
    first, step = session.state.run.folder, session.state.history.marks[0][0]
    rewind(user, step)
    branch = session.state.run.folder
    user.press("F5")
    user.wait(lambda: session.state.history.last_step > step + 50)
    for keys, folder, width in (("Ctrl+Z", first, 5), ("Ctrl+Shift+Z", branch, 32)):
        user.press(keys)
        user.wait(lambda: session.state.phase is Phase.ENDED)
        assert (session.state.run.folder, units(user), session.live_edits.notice) == (folder, width, "")
    assert last_weights(branch)["dense_1/weight"].shape == (2, 32)


def test_a_rewind_that_changes_no_setting_leaves_the_graph_saved(running):
    user, session = running, running.session
    user.press("F5")
    user.wait(lambda: session.state.phase is Phase.PAUSED)
    user.answering(lambda: user.press("Ctrl+S"), Path("mine").absolute())
    user.wait(lambda: not session.mover.pending)
    rewind(user, 1)
    assert not user.window.isWindowModified()
    user.press("Ctrl+Z")
    user.wait(lambda: session.state.phase is Phase.ENDED)
    assert not user.window.isWindowModified()
    user.document.configure("dense_1", {"units": 5})
    assert user.window.isWindowModified()


def test_undo_leaves_a_later_run_training(edited):
    user, session = edited, edited.session
    rewind(user, session.state.history.marks[0][0])
    user.press("Ctrl+R")
    user.wait(lambda: session.state.progress)
    run = session.state.run
    user.press("Ctrl+Z")
    user.wait(lambda: session.state.history.marks)
    assert session.state.run is run and session.state.phase is Phase.RUNNING and units(user) == 5


def test_a_rewind_that_cannot_start_leaves_the_run_and_the_graph_as_they_were(user):
    rows = [(row, row % 7, "ab"[row % 2]) for row in range(200)]
    paths = [write_csv(name, "x,z,y", part) for name, part in (("first.csv", rows[:100]), ("second.csv", rows))]
    user.open_graph(chain(("table", {"path": paths[0], "target": "y"}), HEAD, epochs=100_000))
    session = user.session
    user.press("F5")
    user.wait(lambda: session.state.progress)
    user.document.configure("table_1", {"path": str(Path(paths[1]).absolute())})
    user.wait(
        lambda: session.state.history.marks and session.state.history.last_step > session.state.history.marks[0][0]
    )
    user.press("Shift+F5")
    user.wait(lambda: session.state.result)
    folder, steps, history = session.state.run.folder, session.state.history.last_step, user.document.history
    before = graph_text(user.graph), history.index()
    Path(paths[0]).write_text("x,z,y\n" + "1,2,a\n2,1,b\n3,3,a\n" * 9)
    user.window.views.curves.rewinder.rewind(0)
    user.wait(lambda: session.state.result)
    assert (session.state.run.folder, session.state.history.last_step) == (
        folder,
        steps,
    ) and "data has changed" in user.message
    assert (graph_text(user.graph), history.index()) == before
