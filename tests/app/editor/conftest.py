"""Fixtures that give a test a real window, with preferences of its own."""

import gc
import threading

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QWidget

from gradwire.app.editor.charts import Chart
from gradwire.app.editor.shell.window import MainWindow
from gradwire.app.editor.state.document import Document
from gradwire.app.editor.widgets.layouts import column
from gradwire.app.editor.widgets.theme import apply_theme, unstyled
from gradwire.nodes.storage import paths
from support.user import User


@pytest.fixture(scope="session")
def themed(qapp):
    qapp.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    apply_theme(qapp)


@pytest.fixture(autouse=True)
def own_preferences(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("preferences") / "preferences.ini"
    monkeypatch.setattr(paths, "preferences", lambda: path)
    return path


@pytest.fixture(autouse=True)
def cold_start(request, monkeypatch):
    """Starting a worker takes a second, so only a test that trains gets one."""
    if not request.node.get_closest_marker("warm"):
        monkeypatch.setattr(MainWindow, "_warm_up", lambda window: None)


@pytest.fixture
def user(themed, qtbot):
    """A window on its first page. The test fails if it leaves a thread, a process or a window behind."""
    threads = set(threading.enumerate())
    gc.disable()  # As in the product, garbage is collected on the UI thread alone.
    with unstyled(QApplication.instance()):
        window = MainWindow()
    window.resize(1500, 900)
    with qtbot.waitActive(window):
        window.show()
    user = User(window)
    yield user
    worker, host = window.session.worker.client, window.study_controller._child
    window.close_unasked()
    user.wait(lambda: all(one in threads or one.name == "kernels" for one in threading.enumerate()), seconds=20)
    assert worker is None or worker.process.poll() is not None
    assert host is None or host.process.poll() is not None
    left = [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]
    assert [(widget.metaObject().className(), widget.children()) for widget in left] == []
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.enable()


@pytest.fixture
def running(spirals):
    spirals.document.configure(None, {"epochs": 100_000})
    spirals.click(spirals.window.toolbar.train)
    spirals.wait(lambda: spirals.session.state.history.last_step > 50)
    return spirals


@pytest.fixture
def spirals(user):
    user.click(user.window.welcome.tiles["spirals"])
    user.settle()
    return user


@pytest.fixture
def show(themed, qtbot):
    """Gives a function that shows a chart, or a spec in a new one, in a window that has a document."""
    windows = []

    def show(source, width=600, height=300):
        chart = source if isinstance(source, Chart) else Chart()
        if chart is not source:
            chart.set_source(source)
        windows.append(window := QWidget())
        qtbot.addWidget(window)
        window.document = Document(window)
        column(window, chart)
        window.resize(width, height)
        with qtbot.waitActive(window):
            window.show()
        QApplication.processEvents()
        return chart

    yield show
    for window in windows:
        window.document.stop()
