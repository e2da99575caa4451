"""The window while fashion-cnn trains: how quickly it starts and takes an edit, how responsive it stays, and what it
costs in speed. With --memory, it also watches the memory of window and worker over ten minutes (on Linux).
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.editor.plots.curve_chart import CurveChart, RunCurve
from gradwire.app.editor.shell.application import GarbageCollector
from gradwire.app.editor.shell.window import MainWindow
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.editor.widgets.theme import apply_theme
from gradwire.app.jobs.train import Observer
from gradwire.app.runs.history import History
from gradwire.engine.training import Event, Stepped

ROUNDS = 5
TICK_MILLISECONDS = 10
EDITS = (
    (None, "learning_rate", 0.001),
    (None, "batch_size", 48),
    (None, "optimizer", "adamw"),
    ("dense_1", "units", 192),
    ("conv2d_2", "filters", 96),
    ("conv2d_1", "frozen", True),
    ("dense_1", "bypass", True),
)


def wait(window: MainWindow, condition: Callable[[], object]) -> list[float]:
    """Run the event loop until then. Gives the times at which a timer ticked."""
    ticks: list[float] = []

    def tick() -> None:
        ticks.append(time.perf_counter())
        if condition() or window.session.state.error:
            QApplication.exit()

    timer = QTimer(interval=TICK_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    QApplication.exec()
    timer.stop()
    if window.session.state.error:
        raise RuntimeError(window.session.state.error)
    return ticks


def spread(values: list[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}}–{max(values):{form}})"


class Stopwatch(Observer):
    def __init__(self) -> None:
        self.times: list[tuple[int, float]] = []

    def event(self, event: Event) -> None:
        if isinstance(event, Stepped):
            self.times.append((event.step, time.perf_counter()))


def open_window(path: Path) -> MainWindow:
    window = MainWindow()
    window.resize(1600, 900)
    window.files.load(path)
    window.session.options.set_speed("Full speed")
    window.show()
    due = time.perf_counter() + 4  # As long as a user takes to reach for Train. The worker starts meanwhile.
    wait(window, lambda: time.perf_counter() > due)
    return window


def whole_runs(path: Path) -> None:
    """Each in a new window. Both sides are timed by the clock, from the end of the first step to that of the last."""
    starts, shares, delays = [], [], []
    for _ in range(ROUNDS + 1):
        window = open_window(path)
        session, began = window.session, time.perf_counter()
        session.controller.restart()
        starts.append(
            wait(window, lambda: window.views.curves.chart.traces and session.state.history.last_step)[-1] - began
        )
        first = session.state.history.last_step
        ticks = wait(window, lambda: session.state.history.last_step == session.state.plan.total_steps)
        wait(window, lambda: session.state.phase is Phase.ENDED)
        window.close_unasked()
        api.train(path, _observer=(alone := Stopwatch()))
        (one, start), (last, end) = alone.times[0], alone.times[-1]
        shares.append((last - first) / (ticks[-1] - ticks[0]) / ((last - one) / (end - start)))
        delays.append(np.diff(ticks) * 1000 - TICK_MILLISECONDS)
    late = np.concatenate(delays[1:])  # The first round fills the cache of kernels.
    print(f"Train to first point: {spread(starts[1:], '.2f')} s")
    print(f"Speed in the window: {spread(shares[1:], '.0%')} of the command line's")
    print(f"Event loop's delay: {np.percentile(late, 99):.0f} ms at the 99th percentile, {late.max():.0f} ms at most")


def edits(window: MainWindow) -> None:
    session, document, seconds = window.session, window.document, {name: [] for _, name, _ in EDITS}
    document.configure(None, {"epochs": 1000})
    session.controller.restart()
    for _ in range(3):
        for node, name, value in EDITS:
            for change in (lambda: document.configure(node, {name: value}), document.history.undo):
                later = session.state.history.last_step + 20
                wait(window, lambda: session.state.history.last_step > later)
                began, marks, count = time.perf_counter(), session.state.history.marks, len(session.state.history.marks)
                change()
                shown = wait(window, lambda: marks[count:] and session.state.history.last_step > marks[count][0])
                seconds[name].append(shown[-1] - began)
    print("From an edit to the first loss after it:")
    for name, found in seconds.items():
        print(f"  {name}: {spread(found, '.2f')} s")


def memory(window: MainWindow) -> None:
    def megabytes(process: int) -> float:
        return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    window.session.controller.restart()
    for minute in range(1, 11):
        due = time.perf_counter() + 60
        wait(window, lambda: time.perf_counter() > due)
        kept = sum(file.stat().st_size for file in window.session.state.run.folder.glob("checkpoints/*")) / 1e6
        own, worker = megabytes(os.getpid()), megabytes(window.session.worker.client.process.pid)
        print(f"Minute {minute}: window {own:.0f} MB, worker {worker:.0f} MB, checkpoints {kept:.0f} MB", flush=True)


def panning() -> None:
    history, plot, steps = History(), CurveChart(), np.arange(1, 1_000_001)
    history.take({"step": len(steps), "losses": np.random.default_rng(0).lognormal(0, 0.3, len(steps)) / steps**0.3})
    plot.curves = [RunCurve("training", history, history.training["loss"], "accent", noisy=True)]
    plot.resize(900, 300)
    plot.show()
    QApplication.processEvents()
    handle, frames = plot.windowHandle(), []
    QTest.wheelEvent(handle, QPointF(60, 290), QPoint(0, 57))  # Over the x axis, which zooms that alone.
    QTest.mousePress(handle, Qt.MouseButton.LeftButton, pos=QPoint(800, 150))
    for pixels in range(1, 91):
        began = time.perf_counter()
        QTest.mouseMove(handle, QPoint(800 - pixels, 150))
        QApplication.processEvents()
        frames.append(1000 * (time.perf_counter() - began))
    first, last = plot.coords.x_span
    assert first > 90_000 and last - first > 900_000
    print(f"Panning a million steps, 900,000 in view: {spread(frames, '.0f')} ms a frame")
    plot.close()


def main(path: Path) -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    apply_theme(application)
    collector = GarbageCollector()
    api.new(path, template="fashion-cnn")
    whole_runs(path)
    edits(window := open_window(path))
    if "--memory" in sys.argv:
        memory(window)
    window.document.history.setClean()
    window.close_unasked()
    panning()
    collector.deleteLater()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "fashion-cnn.gradwire"))
