"""How responsive the window stays while fashion-cnn trains, and what the window costs in training speed."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.editor.application import Collector
from gradwire.app.editor.theme import apply_theme
from gradwire.app.editor.trainer import Phase
from gradwire.app.editor.window import Window

ROUNDS = 3
TICK_MILLISECONDS = 10


def train_in_window(window: Window) -> tuple[float, list[float]]:
    """The run's seconds from first step to last, and by how many milliseconds each tick of a timer was late."""
    ticks: list[float] = []

    def tick() -> None:
        if window.trainer.phase is Phase.RUNNING:
            ticks.append(time.perf_counter())
        elif window.trainer.phase is Phase.ENDED:
            QApplication.exit()

    timer = QTimer(interval=TICK_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    window.trainer.restart()
    QApplication.exec()
    timer.stop()
    if window.trainer.trouble:
        raise RuntimeError(window.trainer.trouble)
    return ticks[-1] - ticks[0], (np.diff(ticks) * 1000 - TICK_MILLISECONDS).tolist()


def main(path: Path) -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    apply_theme(application)
    collector = Collector()
    api.new(path, template="fashion-cnn")
    window = Window()
    window.resize(1600, 900)
    window.files.load(path)
    window.trainer.set_slow(False)
    window.show()
    shares, delays = [], []
    for _ in range(ROUNDS):
        seconds, late = train_in_window(window)
        shares.append(api.train(path)["seconds"] / seconds)
        delays += late
    window.close()
    collector.deleteLater()
    print(
        "Speed in the window: "
        f"{statistics.median(shares):.0%} of the command line's ({min(shares):.0%}–{max(shares):.0%})"
    )
    print(
        f"Event loop's delay: {np.percentile(delays, 99):.0f} ms at the 99th percentile, {max(delays):.0f} ms at most"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "fashion-cnn.gradwire"))
