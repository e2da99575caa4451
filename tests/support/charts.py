"""Real mouse events on a chart, aimed at places in its data."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier


class Mouse:
    """Events go to the chart's top-level window, as the system's do."""

    def __init__(self, chart):
        self.chart = chart

    @property
    def handle(self):
        return self.chart.window().windowHandle()

    def spot(self, place):
        """In the window, for a pair of values or a QPointF in the chart's pixels."""
        QApplication.processEvents()
        pixel = place if isinstance(place, QPointF) else self.chart.coords.pixel(*place)
        return self.chart.mapTo(self.chart.window(), pixel.toPoint())

    def hover(self, place):
        """Returns the lines of the tip."""
        QTest.mouseMove(self.handle, self.spot(place) + QPoint(1, 0))
        QTest.mouseMove(self.handle, self.spot(place))
        QApplication.processEvents()
        return [line.text for line in self.chart.tip.lines]

    def click(self, place, modifier=PLAIN):
        QTest.mouseClick(self.handle, LEFT, modifier, self.spot(place))
        QApplication.processEvents()

    def double_click(self, place):
        QTest.mouseDClick(self.handle, LEFT, PLAIN, self.spot(place))
        QApplication.processEvents()

    def drag(self, start, end, modifier=PLAIN, midway=lambda: None):
        start, end = self.spot(start), self.spot(end)
        QTest.mousePress(self.handle, LEFT, modifier, start)
        for share in (0.2, 0.6, 1.0):
            # QTest.mouseMove would let go of the modifier.
            QTest.mouseEvent(
                QTest.MouseAction.MouseMove,
                self.handle,
                Qt.MouseButton.NoButton,
                modifier,
                start + (end - start) * share,
            )
        midway()
        QTest.mouseRelease(self.handle, LEFT, modifier, end)
        QApplication.processEvents()

    def wheel(self, place, notches):
        """Positive notches zoom in."""
        QTest.wheelEvent(self.handle, QPointF(self.spot(place)), QPoint(0, 120 * notches))
        QApplication.processEvents()

    def click_legend(self, text):
        (entry,) = [entry for entry in self.chart.renderer.legend.entries if entry.text == text]
        self.click(entry.area.center())

    def menu(self, place=None):
        """Open the context menu, and return it."""
        spot = self.spot(place or self.chart.coords.area.center())
        QTest.mouseClick(self.handle, Qt.MouseButton.RightButton, PLAIN, spot)
        return QApplication.activePopupWidget()

    def choose(self, text, place=None):
        """Click the entry of the context menu that starts with this text."""
        choose_in(self.menu(place), text)


def choose_in(menu, text):
    (action,) = [action for action in menu.actions() if action.text().startswith(text)]
    QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(action).center())
    QApplication.processEvents()


def texts_in(chart):
    """All that is written in and around a chart: titles, labels, legend and ticks."""
    plot = chart.renderer
    axes = [axis for axis in (plot.x_axis, plot.y_axis, plot.color_bar.axis) if axis.isVisible()]
    found = [text.text for text in plot.texts.texts] + [entry.text for entry in plot.legend.entries]
    return found + [text for axis in axes for _, text in axis.ticks]


def press_save(dialog):
    """An answer to the dialog that asks for a picture's size."""
    QTest.mouseClick(dialog.save, LEFT)
