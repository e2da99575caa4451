"""The window at 1280×720, and what a lesson needs of it."""

import pytest

from gradwire.app import api
from gradwire.app.editor.panels.workbench import Mode
from gradwire.app.editor.state.run_controller import Phase
from gradwire.app.editor.views.runs import shortened


@pytest.fixture
def small(user):
    user.window.resize(1280, 720)
    user.click(user.window.welcome.tiles["spirals"])
    user.settle()
    return user


def test_large_views_leave_the_whole_graph_in_view_and_give_the_layout_back(small):
    window, canvas = small.window, small.canvas
    small.click(small.node("dense_1"))
    small.press("M")
    before = window.views.size()
    small.press("Shift+F11")
    small.settle()
    assert window.views.height() > 1.5 * before.height() and not window.inspector.isVisible()
    assert all(canvas.rect().contains(canvas.mapFrom(window, small.node(name))) for name in small.graph.nodes)
    small.press("Ctrl+4")
    small.settle()
    assert window.inspector.isVisible() and window.views.size() == before and window.workbench.mode is Mode.USUAL


def test_the_training_tab_leaves_out_what_the_optimisers_and_the_schedule_do_not_read(spirals):
    spirals.show_tab(1)
    form = spirals.window.training_panel.form

    def shown():
        names = "momentum", "beta2", "epsilon", "rho", "drop_every"
        return [name for name in names if not form.fields[name].isHidden()]

    assert shown() == ["momentum", "beta2", "epsilon"]
    spirals.choose(form.fields["optimizer"].editor, "rmsprop")
    assert shown() == ["epsilon", "rho"]
    spirals.enter(form.fields["rho"], "0.5")
    spirals.choose(form.fields["optimizer"].editor, "sgd")
    assert shown() == ["momentum", "rho"]
    spirals.click(form.resets["rho"])
    spirals.document.configure("dense_1", {"optimizer": "adagrad"})
    spirals.choose(form.fields["schedule"].editor, "plateau")
    assert shown() == ["momentum", "epsilon", "drop_every"]


def test_stages_in_sequence_cannot_train_without_end(user):
    user.open_graph(api.new(template="dbn"))
    user.press("Ctrl+Shift+F5")
    assert "would never end" in user.message
    assert user.controller.phase is Phase.IDLE and user.document.history.isClean()


def test_a_run_with_little_room_for_its_name_is_known_by_its_own_value(themed):
    assert shortened("dense_1 units 64 → 16", 400) == "dense_1 units 64 → 16"
    short = shortened("dense_1 units 64 → 16", 90)
    assert short.startswith("dense") and short.endswith("→ 16") and "64" not in short
