"""Open a folder of 50,000 unlabelled photos in the gallery, scroll through it, and label it.

The window is offscreen, at 1600×900, and gets real wheel and key events. A frame is one event with the painting that
it causes, while the thumbnails are being decoded. The photos are links to 200 JPEG files of the chosen size.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from processes import machine, print_head, print_row

FRAMES, DISTINCT = 300, 200


def write_photos(folder: Path, count: int, width: int) -> None:
    folder.mkdir()
    random = np.random.default_rng(0)
    for number in range(count):
        file = folder / f"IMG_{number:05}.jpg"
        if number < DISTINCT:
            blots = Image.fromarray(random.integers(0, 255, (24, 32, 3), np.uint8))
            blots.resize((width, width * 3 // 4), Image.Resampling.BILINEAR).save(file, quality=90)
        else:
            os.link(folder / f"IMG_{number % DISTINCT:05}.jpg", file)


def wait(condition: Callable[[], object]) -> None:
    from PySide6.QtWidgets import QApplication

    while not condition():
        QApplication.processEvents()
        time.sleep(0.002)


def measure(title: str, work: Callable[[], object], count: int = 1) -> None:
    """Do some work once a sixtieth of a second, and print how long it held the window."""
    from PySide6.QtWidgets import QApplication

    times = []
    for _ in range(count):
        began = time.perf_counter()
        work()
        QApplication.processEvents()
        times.append(1000 * (time.perf_counter() - began))
        time.sleep(max(0, 1 / 60 - times[-1] / 1000))
    print_row(title, *(f"{one:,.1f} ms" for one in np.percentile(times, [50, 99, 100])))


def use_gallery(folder: Path) -> None:
    from PySide6.QtCore import QPoint, QPointF, Qt
    from PySide6.QtGui import QKeySequence, QWheelEvent
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from gradwire.app.editor.shell.window import MainWindow
    from gradwire.app.editor.widgets.theme import apply_theme

    apply_theme(application := QApplication([]))
    window, random = MainWindow(), np.random.default_rng(0)
    window.resize(1600, 900)
    window.show()
    wait(lambda: window.session.worker.alive and window.isActiveWindow())
    time.sleep(5)  # The worker process is starting.
    gallery, grid = window.gallery, window.gallery.grid
    bar = grid.verticalScrollBar()

    def fill() -> None:
        wait(
            lambda: grid.shelf.rows and all(grid.thumbnails.get(grid.shelf.rows[one]) for one in grid.places_in_view())
        )

    def wheel() -> None:
        spot, none = QPointF(300, 300), Qt.KeyboardModifier.NoModifier
        button, phase = Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(spot, spot, QPoint(), QPoint(0, -40), button, none, phase, False)
        application.sendEvent(grid.viewport(), event)

    def jump() -> None:
        bar.setValue(int(random.integers(bar.maximum())))

    def press(*keys: str) -> None:
        for key in keys:
            QTest.keySequence(window.windowHandle(), QKeySequence(key))

    print_head(f"{len(list(folder.iterdir())):,} photos", "Median", "99th percentile", "Longest")
    measure("Drop the folder, to the first full screen", lambda: (window.files.open_dropped([folder]), fill()))
    wait(lambda: not window.document.background.pending)
    measure("Wheel at 2,400 pixels a second, a frame", wheel, FRAMES)
    measure("Drag the scroll bar, a frame", jump, FRAMES)
    measure("Jump, to a full screen", lambda: (jump(), fill()), 10)
    measure("Select all", lambda: press("Ctrl+A"))
    measure("Label all, saved", lambda: press("A", "Return"))
    press("Home")
    gallery.labels.add_class("b")
    window.document.stop()
    measure("Label one of those anew, saved", lambda: press("2"), 100)
    measure("Undo that, saved", lambda: press("Ctrl+Z"), 100)
    window.close_unasked()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=50_000)
    parser.add_argument("--width", type=int, default=1600)
    arguments = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    print(machine(os.cpu_count() or 1, "cpu", ["PySide6-Essentials", "pillow"]))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GRADWIRE_HOME"] = scratch
        write_photos(Path(scratch, "photos"), arguments.photos, arguments.width)
        use_gallery(Path(scratch, "photos"))


if __name__ == "__main__":
    main()
