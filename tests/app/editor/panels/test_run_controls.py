"""Which of Train, Resume and Restart the toolbar offers, and what each does with the weights."""

import pytest

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase

TRAIN, RESTART = ("Train", "new weights"), ("Restart", "new weights")
RESUME, PAUSE = ("Resume", "same weights"), ("Pause", "")


def offered(user):
    """The two buttons, of which the first must be the only one that stands out."""
    toolbar = user.window.toolbar
    shown = [button for button in (toolbar.train, toolbar.resume, toolbar.restart) if button.isVisible()]
    assert [button.property("role") for button in shown] == ["primary", ""]
    return [(button.text(), button.caption) for button in shown if button.isEnabled()]


def press_to_end(user, key):
    with user.before_the_worker_answers():
        user.press(key)
        assert user.session.state.active
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    return user.session.state.run.folder.name, user.session.state.history.last_step


def test_an_untrained_graph_offers_train_alone(spirals):
    assert offered(spirals) == [TRAIN] and not spirals.window.toolbar.stop.isEnabled()
    assert "(F5)" in spirals.window.toolbar.train.toolTip()


@pytest.mark.slow
def test_the_main_button_follows_the_run(running):
    user, toolbar, session = running, running.window.toolbar, running.session
    place = toolbar.train.geometry()
    assert offered(user) == [PAUSE, RESTART]
    user.wait(lambda: session.state.validation)
    assert toolbar.interval.text() == "200 rows"
    user.press("F5")
    assert offered(user) == [RESUME, RESTART]
    user.press("Ctrl+F5")
    assert session.state.phase is Phase.RUNNING
    user.click(toolbar.stop)
    user.wait(lambda: session.state.result)
    assert offered(user) == [RESUME, RESTART] and toolbar.resume.geometry() == place

    folder, steps = session.state.run.folder, session.state.result["steps"]
    user.click(toolbar.step)
    user.wait(lambda: session.state.phase is Phase.PAUSED and session.state.progress)
    user.click(toolbar.stop)
    user.wait(lambda: session.state.result)
    assert (session.state.run.folder, session.state.result["steps"]) == (folder, steps + 1)


@pytest.mark.slow
def test_f5_resumes_a_graph_as_it_was_and_trains_a_changed_one_anew(spirals):
    user = spirals
    user.session.options.set_speed("Full speed")
    user.document.configure(None, {"epochs": 2})
    first, steps = press_to_end(user, "F5")
    assert offered(user) == [RESUME, RESTART]
    assert press_to_end(user, "F5") == (first, 2 * steps)
    user.document.configure("dense_1", {"units": 5})
    assert offered(user) == [TRAIN, RESUME]
    user.press("Ctrl+Z")
    assert offered(user) == [RESUME, RESTART]
    user.press("Ctrl+Y")
    second, length = press_to_end(user, "F5")
    assert second != first and length == 2 * steps
    assert press_to_end(user, "Ctrl+R")[0] not in (first, second)


@pytest.mark.slow
def test_stored_weights_are_resumed_and_a_models_also_after_a_change(user, tmp_path):
    api.new("mine.gradwire", template="spirals")
    api.train("mine.gradwire", output="mine.gwmodel")
    for name, after_change in (("mine.gradwire", [TRAIN, RESUME]), ("mine.gwmodel", [RESUME, RESTART])):
        user.document.history.setClean()
        user.window.files.load(tmp_path / name)
        user.wait(lambda: user.session.state.stored)
        user.settle()
        assert offered(user) == [RESUME, RESTART]
        user.document.configure("dense_1", {"units": 5})
        assert offered(user) == after_change


@pytest.mark.slow
def test_a_run_that_diverged_is_not_the_one_to_resume(spirals):
    spirals.document.configure(None, {"optimizer": "sgd", "learning_rate": 1e6})
    spirals.train()
    assert spirals.session.state.result["state"] == "diverged" and offered(spirals)[0] == TRAIN
