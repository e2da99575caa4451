"""A user of the window, with a mouse and a keyboard. Events go to the top-level window, as the system's do."""

import time
from pathlib import Path

import PySide6
from PySide6.QtCore import QMimeData, QPoint, QPointF, QSignalBlocker, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QPushButton, QScrollArea

from gradwire.app.api import save_graph
from gradwire.app.editor.state.activities import ACTIVITIES
from gradwire.app.editor.state.places import PortAddress
from gradwire.app.editor.state.run_state import Phase

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier


class User:
    def __init__(self, window):
        self.window, self.canvas = window, window.canvas
        self.document, self.session, self.scene = window.document, window.session, window.canvas.scene

    @property
    def graph(self):
        return self.document.graph

    def wait(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"Still waiting. {self.session.state.phase} {self.message}"
            QApplication.processEvents()
            time.sleep(0.005)

    def before_the_worker_answers(self):
        """A context in which no event of the run arrives, for a look at a state that would soon be gone."""
        return QSignalBlocker(self.session.worker._timer)

    def accuracy_by(self, step):
        """The last validation accuracy up to a step, once the run has passed it. It may have got much further."""
        self.wait(lambda: self.session.state.history.last_step > step)
        curve = self.session.state.history.validation["accuracy"]
        return curve.values[curve.steps <= step][-1]

    def settle(self):
        self.wait(lambda: not self.document.analysis.waiting)
        QApplication.processEvents()

    @property
    def message(self):
        return self.canvas.toast.text() if self.canvas.toast.isVisible() else ""

    def at(self, x, y):
        """A point of the canvas's widget."""
        return self.canvas.mapTo(self.window, QPoint(x, y))

    def on_scene(self, point):
        return self.canvas.mapTo(self.window, self.canvas.from_scene(point).toPoint())

    def node(self, name):
        return self.on_scene(self.scene.node_rect(name).topLeft() + QPointF(80, 18))

    def output(self, name, port="output"):
        return self.on_scene(self.scene.port_position(PortAddress(name, port, True)))

    def input(self, name, port="input"):
        return self.on_scene(self.scene.port_position(PortAddress(name, port, False)))

    def click(self, place, modifier=PLAIN):
        if not isinstance(place, QPoint):
            QApplication.processEvents()
            for name in self.window.workbench.rails:
                if self.window.workbench.docks[name].isAncestorOf(place):
                    self.unfold(name)
            assert place.isVisible()
            for page in self.window.findChildren(QScrollArea):
                if page.isAncestorOf(place):
                    page.ensureWidgetVisible(place)
            place = place.mapTo(self.window, QPoint(min(8, place.width() // 2), place.height() // 2))
        QTest.mouseClick(self.window.windowHandle(), LEFT, modifier, place)
        QApplication.processEvents()

    def double_click(self, place):
        QTest.mouseDClick(self.window.windowHandle(), LEFT, PLAIN, place)
        QApplication.processEvents()

    def drag(self, start, end, button=LEFT, midway=lambda: None, modifier=PLAIN):
        handle = self.window.windowHandle()
        QTest.mousePress(handle, button, modifier, start)
        for share in (0.2, 0.6, 1.0):
            QTest.mouseMove(handle, start + (end - start) * share)
        midway()
        QTest.mouseRelease(handle, button, modifier, end)
        QApplication.processEvents()

    def unfold(self, name):
        """Open the palette or the inspector, if it is folded to its rail."""
        if (rail := self.window.workbench.rails[name]).isVisible():
            self.click(rail)

    def in_palette(self, title):
        """The place of a row. If it is folded away, its section is opened with a click first."""
        self.unfold("palette")
        palette = self.window.palette_panel.list
        item = palette.findItems(title, Qt.MatchFlag.MatchFixedString | Qt.MatchFlag.MatchCaseSensitive)[0]
        if item.isHidden():
            heading = next(one for one in map(palette.item, range(palette.row(item), -1, -1)) if not one.isHidden())
            self.click(self.in_palette(heading.text()))
        palette.scrollToItem(item)
        return palette.viewport().mapTo(self.window, palette.visualItemRect(item).center())

    def drop(self, title, x, y):
        self.drag(self.in_palette(title), self.at(x, y))

    def card_setting(self, name):
        return self.on_scene(self.canvas.setting_field(name).center())

    def click_choice(self, title):
        """In the list that is open over the window."""
        rows = self.window.search_popup.list
        item = rows.item([choice.title for choice in self.window.search_popup.choices].index(title))
        rows.scrollToItem(item)
        self.click(rows.viewport().mapTo(self.window, rows.visualItemRect(item).center()))

    def drop_file(self, path):
        content, action = QMimeData(), Qt.DropAction.CopyAction
        content.setUrls([QUrl.fromLocalFile(str(path))])
        spot = self.window.rect().center() - QPoint(0, 100)
        if PySide6.__version_info__[:2] >= (6, 12):  # Before, these events take only whole pixels.
            spot = QPointF(spot)
        for kind in (QDragEnterEvent, QDragMoveEvent, QDropEvent):
            QApplication.sendEvent(self.window.windowHandle(), kind(spot, action, content, LEFT, PLAIN))

    def press(self, keys):
        if not self.window.isActiveWindow():
            self.window.activateWindow()
            self.wait(self.window.isActiveWindow)
        QTest.keySequence(self.window.windowHandle(), QKeySequence(keys))
        QApplication.processEvents()

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    def say(self, text):
        """Into whatever has the focus, such as a search."""
        self.type(text)
        self.press("Return")

    def on_wire(self, target, port="input", share=0.5):
        return self.on_scene(self.scene.wires[self.graph.incoming[target][port]].path.pointAtPercent(share))

    def enter(self, field, text, confirm="Return"):
        self.click(field.editor)
        self.press("Ctrl+A")
        self.press("Backspace")
        self.type(text)
        if confirm:
            self.press(confirm)

    def choose(self, box, text):
        self.click(box)
        view = box.view()
        spot = view.visualRect(view.model().index(box.findText(text), 0)).center()
        QTest.mouseMove(view.viewport(), spot)
        QTest.mouseClick(view.viewport(), LEFT, PLAIN, spot)
        QApplication.processEvents()

    def open_graph(self, graph, path="mine.gradwire"):
        save_graph(graph, path)
        self.document.history.setClean()
        self.window.files.load(Path(path))
        self.settle()

    def train(self):
        """From new weights to the end, at full speed."""
        self.session.options.set_speed("Full speed")
        toolbar = self.window.toolbar
        self.click(toolbar.restart if toolbar.train.isHidden() else toolbar.train)
        self.wait(lambda: self.session.state.phase is Phase.ENDED)

    def button(self, text):
        """The one in view with this text, once it is there."""

        def found():
            return [one for one in self.window.findChildren(QPushButton) if one.text() == text and one.isVisible()]

        self.wait(found)
        return found()[0]

    def open_tab(self, pane, title):
        """By way of its activity, if the present one lacks it."""
        views = self.window.views
        activity = next(one for one in (views.activity, *ACTIVITIES) if title in one.left + one.right)
        if activity is not views.activity:
            self.click(views.bar.buttons[activity])
        index = list(pane.pages).index(title)
        assert pane.tabs.isTabVisible(index), title
        self.show_tab(index, pane.tabs)

    def show_tab(self, index, bar=None):
        if bar is None:
            self.unfold("inspector")
            bar = self.window.inspector.tabBar()
        self.click(bar.mapTo(self.window, bar.tabRect(index).center()))

    def answering(self, action, *answers):
        """Do something that opens dialogs. An answer is a file's name, a message box's button, or a function."""
        waiting, texts, timer = list(answers), [], QTimer(interval=10)

        def answer():
            dialog = QApplication.activeModalWidget()
            if dialog is None or not dialog.isActiveWindow():
                return
            reply = waiting.pop(0) if waiting else None
            if reply is None:
                waiting.append(f"unexpected: {dialog}")
                dialog.reject()
            elif callable(reply):
                reply(dialog)
            elif isinstance(dialog, QFileDialog):
                name = dialog.findChild(QLineEdit, "fileNameEdit")
                name.setText(str(reply))
                QTest.keyClick(name, Qt.Key.Key_Return)
            else:
                texts.append(dialog.text())
                named = {button.text(): button for button in dialog.buttons()}
                QTest.mouseClick(named[reply] if isinstance(reply, str) else dialog.button(reply), LEFT)

        timer.timeout.connect(answer)
        timer.start()
        action()
        timer.stop()
        assert waiting == [], (waiting, texts)
        return texts
