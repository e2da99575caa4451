"""Starting Qt."""

from __future__ import annotations

import gc
import signal
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer

from ....nodes.document.file_format import DATA_SUFFIXES
from ...process import STOP_SIGNAL
from ..display import start_qt
from ..widgets.theme import apply_theme, unstyled
from ..widgets.timers import repeating_timer
from .safety.error_log import catching
from .window import MainWindow
from .window_manager import WindowManager


class GarbageCollector(QObject):
    """Collects garbage on the UI thread. Left to itself, Python may do it on another and destroy Qt objects there."""

    def __init__(self) -> None:
        super().__init__()
        gc.disable()
        self._timer = repeating_timer(self, self._collect, 500)
        self._timer.start()

    def _collect(self) -> None:
        for generation in (2, 1, 0):
            if gc.get_count()[generation] > gc.get_threshold()[generation]:
                gc.collect(generation)
                return


def _open_from_desktop(window_manager: WindowManager[MainWindow], path: Path) -> None:
    if window := window_manager.front:
        window.files.open_path(path, beside=True)


def run(path: Path | None, from_desktop: Sequence[Path]) -> int:
    """Start Qt, show a window on a file or on the welcome page, and return the exit status once the last one closes."""
    application = start_qt()
    apply_theme(application)
    collector = GarbageCollector()
    window_manager = WindowManager[MainWindow]()
    with unstyled(application):
        window = MainWindow(window_manager)
    window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    application.file_wanted.connect(partial(_open_from_desktop, window_manager), Qt.ConnectionType.QueuedConnection)

    try:
        if path and path.suffix.lower() in DATA_SUFFIXES and path.is_file():
            QTimer.singleShot(0, window, partial(window.files.open_path, path.absolute()))
        elif path:
            window.files.load(path)
        for file in from_desktop:
            application.file_wanted.emit(file)
        signal.signal(signal.SIGINT, lambda *_: window_manager.quit())
        signal.signal(STOP_SIGNAL, lambda *_: application.exit(1))
        window.show()
        if window_manager.preferences.error:
            window.document.refused.emit(window_manager.preferences.error)
        gc.freeze()
        with catching(window_manager.show_error):
            QTimer.singleShot(0, window, window.recovery_offer.offer)
            return application.exec()
    finally:
        for each in list(window_manager.windows):
            each.autosave.leave_copy()
            each.shut_down()
        collector.deleteLater()
