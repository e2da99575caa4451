import pytest
from PySide6.QtWidgets import QApplication, QWidget

from gradwire.app.editor.charts import Chart
from gradwire.app.editor.state.document import Document
from gradwire.app.editor.widgets.layouts import column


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
