"""A teacher's first network for the digits: from an empty canvas to a run that is edited, with the mouse alone."""

import pytest
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication

from gradwire.app.editor.state.run_state import Phase
from support.canvas import chain_of, overlaps
from support.views import predicted_class, try_it_result
from support.window_tasks import draw_a_seven, pick

pytestmark = pytest.mark.slow


class KeyCounter(QObject):
    def __init__(self):
        super().__init__()
        self.presses = 0

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.KeyPress:
            self.presses += 1
        return False


def assert_sound_and_in_view(user):
    assert user.document.analysis.problems == [] and overlaps(user.graph) == []
    assert user.canvas.in_view.holds(user.scene.extent)


def layers(user):
    """The activation and the width of each Dense, in running order."""
    analysis = user.document.analysis
    dense = [analysis.nodes[name] for name in chain_of(user.graph) if name.startswith("dense")]
    return [(node.settings.activation, *node.outputs["output"].shape) for node in dense]


def build_by_dragging(user):
    user.click(user.window.welcome.empty)
    for place, title in enumerate(("Digits", "Dense", "Dense", "Cross-entropy")):
        user.drop(title, 100 + 200 * place, 150)
    user.wait(lambda: user.scene.nodes["images_1"].card.shape == "8×8×1")
    user.drag(user.output("images_1", "images"), user.node("dense_1"))
    user.drag(user.output("dense_1"), user.node("dense_2"))
    user.drag(user.output("dense_2"), user.node("cross_entropy_1"))
    assert layers(user) == [("relu", 64), ("none", 10)]
    assert_sound_and_in_view(user)


def edit_while_it_runs(user, gesture):
    session = user.session
    run, edits = session.state.run, session.state.edits
    gesture()
    user.wait(lambda: session.state.edits > edits)
    settled = session.state.history.last_step + 200
    user.wait(lambda: session.state.history.last_step > settled and session.state.validation["accuracy"] > 0.95)
    assert session.state.run is run and session.state.phase is Phase.RUNNING and session.state.edits == edits + 1
    assert_sound_and_in_view(user)


def widen_on_the_card(user):
    user.click(user.card_setting("dense_1"))
    user.click_choice("128")


def test_a_first_network_needs_no_key(user):
    window, keys = user.window, KeyCounter()
    window.resize(1280, 720)
    QApplication.instance().installEventFilter(keys)
    build_by_dragging(user)
    user.train()
    assert user.session.state.validation["accuracy"] > 0.95

    pick(user, window.toolbar.speed, "Train until I stop it")
    user.wait(lambda: user.session.state.phase is Phase.RUNNING and user.session.state.validation)
    edit_while_it_runs(user, lambda: widen_on_the_card(user))
    edit_while_it_runs(user, lambda: user.drag(user.in_palette("Dense"), user.on_wire("cross_entropy_1", "prediction")))
    assert layers(user) == [("relu", 128), ("relu", 64), ("none", 10)]
    user.click(window.toolbar.stop)
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    QApplication.instance().removeEventFilter(keys)
    assert keys.presses == 0

    user.answering(lambda: user.press("Ctrl+S"), "lesson")
    user.press("Ctrl+N")
    user.answering(lambda: user.press("Ctrl+O"), "lesson.gradwire")
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert sum(draw_a_seven(user).values()) == pytest.approx(1)
    assert user.session.state.activations.step == user.session.state.result["best_step"]

    # Those weights depend on the steps at which the edits and Stop came. A whole run's do not.
    user.document.configure(None, {"epochs": 20})
    user.train()
    user.open_tab(window.views.left, "Try it")
    user.wait(lambda: user.session.state.activations.step == user.session.state.result["best_step"])
    assert predicted_class(try_it_result(user)) == "7"

    # The file remembers which settings were automatic.
    user.click(user.node("dense_3"))
    user.press("Delete")
    assert layers(user) == [("relu", 128), ("none", 10)]
