"""Starting the editor anew within a test, and letting its layout settle."""

from contextlib import contextmanager

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from gradwire.app.editor.shell.window import MainWindow
from support.user import User


def rest():
    for _ in range(4):
        QApplication.processEvents()


@contextmanager
def next_start():
    window = MainWindow()
    window.show()
    try:
        yield User(window)
    finally:
        window.close_unasked()
        window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
