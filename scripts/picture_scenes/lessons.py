"""The scenes of a first network, and of one that is edited while it learns."""

from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from gradwire.app import api
from support.user import User
from support.window_tasks import draw_a_seven

from .camera import Pictures, scene, shoot
from .recording import Film
from .tables import train


@scene("first-network")
def first_network(user: User) -> Pictures:
    user.click(user.window.welcome.empty)
    for place, title in enumerate(("Digits", "Dense", "Dense", "Cross-entropy")):
        user.drop(title, 100 + 200 * place, 150)
    user.wait(lambda: user.scene.nodes["images_1"].card.shape == "8×8×1")
    user.drag(user.output("images_1", "images"), user.node("dense_1"))
    user.drag(user.output("dense_1"), user.node("dense_2"))
    user.drag(user.output("dense_2"), user.node("cross_entropy_1"))
    train(user)
    user.document.select(["dense_1"])
    draw_a_seven(user)
    user.canvas.fit()
    yield "first-network", shoot(user)


def type_a_layer(user: User, film: Film, text: str) -> None:
    canvas = user.canvas
    QTest.mouseMove(user.window.windowHandle(), canvas.mapTo(user.window, canvas.rect().center() + QPoint(-150, 60)))
    user.press("Tab")
    for start in range(0, len(text), 5):
        user.type(text[start : start + 5])
        film.record(1)
    film.record(1)
    user.press("Return")
    canvas.fit()


@scene("live-editing", "lesson")
def lesson(user: User) -> Pictures:
    window, state = user.window, user.session.state
    window.resize(1280, 700)
    builder = api.GraphBuilder(epochs=2000, batch_size=32, learning_rate=0.01)
    data = builder.add("toy", pattern="spirals")
    builder.add("cross_entropy", builder.add("dense", data, units="target"), data["target"])
    user.document.open(builder.graph, name="spirals")
    window.navigator.show_view("Curves")
    user.settle()
    window.commands["tidy"].trigger()
    user.session.options.set_speed("100 steps a second")
    window.toolbar.train.click()
    user.wait(lambda: state.history.last_step > 40)
    film = Film(user)
    film.record(5)
    user.document.select(wire=user.graph.incoming["dense_1"]["input"])
    for _ in range(2):
        type_a_layer(user, film, "dense 32 relu")
        film.record(1)
    user.document.select()
    film.record_until(lambda: (state.validation or {}).get("accuracy", 0) > 0.98)
    film.record(4)
    yield "lesson", shoot(user)
    yield "live-editing", film
