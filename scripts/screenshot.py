"""Write the manual's pictures of the real window, or only those that the arguments name."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QApplication

from gradwire import resources
from gradwire.app.editor.shell.window import MainWindow
from gradwire.app.editor.widgets.theme import apply_theme

DOCS = Path(__file__).parents[1] / "docs"


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The run did not get far enough.")
        QApplication.processEvents()
        time.sleep(0.01)


def table_page(window: MainWindow) -> QPixmap:
    window.resize(1280, 600)
    window.show()
    window.files.open_path(resources.SAMPLES / "penguins.csv")
    wait_until(lambda: window.table_page.setup.survey.report)
    QApplication.processEvents()
    return window.table_page.grab()


def editor(window: MainWindow) -> QPixmap:
    window.resize(1680, 1000)
    window.show()
    window.files.new("fashion-cnn")
    window.document.select(["conv2d_1"])
    window.session.watch.step_sample(7)
    window.toolbar.train.click()
    wait_until(lambda: window.session.state.history.last_step > 290)
    return window.grab()


def gallery(window: MainWindow) -> QPixmap:
    sys.path.insert(0, str(DOCS.parent / "tests"))
    folder, shown = import_module("support.photos").write_fruit(Path(os.environ["GRADWIRE_HOME"], "fruit"), 240, 256)
    page = window.gallery
    window.resize(1180, 560)
    window.show()
    window.files.open_path(folder)
    wait_until(lambda: page.labels.images)
    page.labels.assign(dict(enumerate(list(shown.values())[:12])))
    page.train_box.train.click()
    wait_until(lambda: page.grid.shelf.suggestions)
    page.labels.assign({row: shown[page.labels.images.keys[row]] for row in page.grid.shelf.rows[:3]})
    page.grid.select_rows(page.grid.shelf.rows[3:6])
    wait_until(lambda: page.grid.thumbnails.get(page.grid.shelf.rows[0]) and not page.grid.thumbnails.is_busy)
    return page.grab()


PICTURES = {"editor": editor, "gallery": gallery, "table-page": table_page}


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    apply_theme(application)
    for name in sys.argv[1:] or PICTURES:
        window = MainWindow()
        PICTURES[name](window).save(str(DOCS / f"{name}.png"))
        window.close_unasked()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["GRADWIRE_HOME"] = home
        main()
