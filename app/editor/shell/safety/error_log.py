"""Errors that nobody expected, on any thread: each is logged, and shown in the front window."""

from __future__ import annotations

import logging
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from types import TracebackType

from PySide6.QtCore import QObject, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices

from .....nodes.runtime.wording import one_line
from .....nodes.storage import paths
from ...widgets.banners import Banners

LOG_BYTES = 500_000
"""At this size the log is rotated, and replaces the one backup."""
_LONGEST_ENTRY = 20_000
_QUIET_SECONDS = 5
"""An error in painting comes with every frame. It is told again only after it has stayed away for so long."""


class _TruncatingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text, half = super().format(record), _LONGEST_ENTRY // 2
        return text if len(text) <= _LONGEST_ENTRY else f"{text[:half]}\n…\n{text[-half:]}"


class _LogHandler(RotatingFileHandler):
    def __init__(self, on_error: Callable[[str, bool], None]) -> None:
        """`on_error` gets an error's text, and whether it could be written."""
        super().__init__(paths.log(), "a", LOG_BYTES, 1, "utf-8", delay=True, errors="backslashreplace")
        self.setFormatter(_TruncatingFormatter("%(asctime)s %(threadName)s: %(message)s"))
        self._on_error, self._written = on_error, False
        self._seen: dict[object, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        kind, error, trace = record.exc_info or (None, None, None)
        places = tuple((frame.f_code, line) for frame, line in traceback.walk_tb(trace))
        key, now = (kind, places, record.msg if kind else record.getMessage()), time.monotonic()
        self._seen = {one: then for one, then in self._seen.items() if now - then < _QUIET_SECONDS}
        is_repeat, self._seen[key] = key in self._seen, now
        if is_repeat:
            return
        self._written = True
        with suppress(OSError):
            paths.log().parent.mkdir(parents=True, exist_ok=True)
        super().emit(record)
        with suppress(OSError, ValueError):
            print(self.format(record), file=sys.stderr)
        if error and record.levelno >= logging.ERROR:
            summary = traceback.format_exception_only(error)[0]
            self._on_error(one_line(summary)[:200].rstrip("."), self._written)

    def handleError(self, record: logging.LogRecord) -> None:
        self._written = False


class _ErrorNotifier(QObject):
    happened = Signal(str, bool)

    def __init__(self, show: Callable[[str, bool], None]) -> None:
        super().__init__()
        self._show = show
        self.happened.connect(self._deliver, Qt.ConnectionType.QueuedConnection)  # Not amid the paint that failed.

    def _deliver(self, error: str, logged: bool) -> None:
        self._show(error, logged)


def post_error(banners: Banners, error: str, save_as: Callable[[], object], *, logged: bool) -> None:
    """Show an unexpected error on a banner that offers to save the graph and, if it was `logged`, to open the log."""
    answers: dict[str, Callable[[], object]] = {"Save as…": save_as}
    if logged:
        answers["Open the log"] = lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(paths.log()))
    details = f"The details are in {paths.log()}." if logged else f"The log {paths.log()} cannot be written."
    text = f"An unexpected error occurred ({error}). Save your graph, and restart if anything looks wrong. {details}"
    banners.post("fault", text, answers, role="error")


@contextmanager
def catching(show: Callable[[str, bool], None]) -> Iterator[None]:
    """Log every uncaught error, and call `show` on the UI thread with its text and whether it could be logged."""
    notifier, logger = _ErrorNotifier(show), logging.getLogger(__name__.partition(".")[0])
    log, hooks = _LogHandler(notifier.happened.emit), (sys.excepthook, threading.excepthook)

    def on_error(kind: type[BaseException], error: BaseException | None, trace: TracebackType | None) -> None:
        if error and not isinstance(error, SystemExit):
            logger.error("Unexpected error", exc_info=(kind, error, trace))

    logger.addHandler(log)
    sys.excepthook = on_error
    threading.excepthook = lambda given: on_error(given.exc_type, given.exc_value, given.exc_traceback)
    try:
        yield
    finally:
        sys.excepthook, threading.excepthook = hooks
        logger.removeHandler(log)
        log.close()
