"""Things that a user of the window does in several steps."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest


def pick(user, opener, text):
    """From a button's menu."""
    menu, window = opener.menu(), user.window
    (action,) = (one for one in menu.actions() if one.text().replace("&", "").startswith(text))
    # The button would wait in an event loop of its own until the menu closes.
    menu.popup(opener.mapToGlobal(opener.rect().bottomLeft()))
    user.wait(menu.isVisible)
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
    window.activateWindow()
    user.wait(window.isActiveWindow)


def command(user, text):
    user.press("F3")
    user.say(text)
    user.settle()


def export(user, title, *answers):
    """Gives the notice that tells of it."""
    user.canvas.toast.hide()
    user.answering(lambda: pick(user, user.button("Export"), title), *answers)
    user.wait(lambda: "Wrote" in user.message, seconds=300)
    return user.message


def click_nothing(user):
    """In the margin above the graph, where no message stands either."""
    user.click(user.at(user.canvas.width() // 2, 3))
    assert not user.document.selected


def draw_a_seven(user):
    """Gives the chance of each class."""
    window, session = user.window, user.session
    user.open_tab(window.views.left, "Try it")
    pad = window.views.try_it.pad
    user.wait(pad.isVisible)
    user.settle()
    for stroke in (((0.25, 0.2), (0.75, 0.2)), ((0.75, 0.2), (0.4, 0.85))):
        corner, side = pad.sheet.topLeft(), pad.sheet.width()
        user.drag(*(pad.mapTo(window, (corner + QPointF(*point) * side).toPoint()) for point in stroke))
    assert len(session.watch.request.attempt.strokes) == 2
    user.wait(
        lambda: (
            session.state.activations.prediction and session.state.activations.attempt == session.watch.request.attempt
        )
    )
    shown = window.views.try_it.prediction.picture
    return dict(zip(shown.names, shown.values.tolist(), strict=True))
