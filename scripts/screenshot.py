"""Write docs/editor.png: the real window, partway through training the template fashion-cnn."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QApplication

from gradwire.app.editor.shell.window import MainWindow
from gradwire.app.editor.widgets.theme import apply_theme

PICTURE = Path(__file__).parents[1] / "docs" / "editor.png"


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The run did not get far enough.")
        QApplication.processEvents()
        time.sleep(0.01)


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    apply_theme(application)
    window = MainWindow()
    window.resize(1680, 1000)
    window.show()
    window.files.new("fashion-cnn")
    window.document.select(["conv2d_1"])
    window.session.watch.step_sample(7)
    window.toolbar.train.click()
    wait_until(lambda: window.session.state.history.last_step > 290)
    window.grab().save(str(PICTURE))
    window.close_unasked()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["GRADWIRE_HOME"] = home
        main()
