"""Write docs/live-editing.gif: the real window, in which layers are typed into a network while it learns."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtCore import QPoint
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.editor.shell.window import MainWindow
from gradwire.app.editor.widgets.theme import apply_theme

FILM = Path(__file__).parents[1] / "docs" / "live-editing.gif"
_FRAME_SECONDS, _MAX_FRAMES = 0.2, 150


class Camera:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self.frames: list[Image.Image] = []

    def film(self, count: int) -> None:
        for _ in range(count):
            due = time.monotonic() + _FRAME_SECONDS
            while time.monotonic() < due:
                QApplication.processEvents()
                time.sleep(0.01)
            self.frames.append(ImageQt.fromqpixmap(self._window.grab()).convert("RGB"))

    def film_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            if len(self.frames) > _MAX_FRAMES:
                raise TimeoutError("The run did not get far enough.")
            self.film(1)

    def save(self) -> None:
        """With one palette for all frames, so that each stores only what has changed."""
        samples = self.frames[:: len(self.frames) // 5]
        sheet = Image.new("RGB", (samples[0].width, samples[0].height * len(samples)))
        for place, frame in enumerate(samples):
            sheet.paste(frame, (0, place * frame.height))
        palette = sheet.quantize(255, Image.Quantize.FASTOCTREE)
        first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(FILM, save_all=True, append_images=others, duration=1000 * _FRAME_SECONDS, loop=0)


def type_a_layer(window: MainWindow, camera: Camera, text: str) -> None:
    QTest.mouseMove(
        window.windowHandle(), window.canvas.mapTo(window, window.canvas.rect().center() + QPoint(-150, 90))
    )
    QTest.keySequence(window.windowHandle(), QKeySequence("Tab"))
    for start in range(0, len(text), 3):
        QTest.keyClicks(QApplication.focusWidget(), text[start : start + 3])
        camera.film(1)
    camera.film(2)
    QTest.keySequence(window.windowHandle(), QKeySequence("Return"))
    window.canvas.fit()


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    apply_theme(application)
    window = MainWindow()
    window.resize(1280, 820)
    window.show()
    builder = api.GraphBuilder(epochs=2000, batch_size=32, learning_rate=0.01)
    data = builder.add("toy", pattern="spirals")
    builder.add("cross_entropy", builder.add("dense", data, units="target"), data["target"])
    window.document.open(builder.graph, name="spirals")
    window.navigator.show_view("Curves")
    QApplication.processEvents()
    window.commands["tidy"].trigger()
    session, camera = window.session, Camera(window)
    session.options.set_speed("100 steps a second")
    window.toolbar.train.click()
    camera.film_until(lambda: session.state.history.last_step)
    camera.frames.clear()
    camera.film(10)
    window.document.select(wire=window.document.graph.incoming["dense_1"]["input"])
    for _ in range(2):
        type_a_layer(window, camera, "dense 32 relu")
        camera.film(3)
    window.document.select()
    camera.film_until(lambda: (session.state.validation or {}).get("accuracy", 0) > 0.98)
    camera.film(14)
    camera.save()
    window.shut_down()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["GRADWIRE_HOME"] = home
        main()
