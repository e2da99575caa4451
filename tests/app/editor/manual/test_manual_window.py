"""The manual's window, and F1, with the mouse and the keyboard."""

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QCursor, QKeySequence, QTextDocument
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gradwire.app.editor.widgets.theme import choose_theme, color
from gradwire.nodes.declaration import setting
from gradwire.nodes.library import REGISTRY
from support.user import LEFT, PLAIN

pytestmark = pytest.mark.slow


def ask(user, keys="F1"):
    user.press(keys)
    window = user.window.window_manager.manual_window
    user.wait(window.isActiveWindow, seconds=10)
    return window


def address(window):
    return window.reader.source().toString().removeprefix("manual:/")


def top_line(window):
    reader = window.reader
    return reader.cursorForPosition(QPoint(40, 20)).block().text()


def press(window, keys):
    QTest.keySequence(window.windowHandle(), QKeySequence(keys))
    QApplication.processEvents()


def click(window, widget, point):
    QTest.mouseClick(window.windowHandle(), LEFT, PLAIN, widget.mapTo(window, point))
    QApplication.processEvents()


def point_at(user, point):
    QCursor.setPos(user.window.mapToGlobal(point))
    QApplication.processEvents()


def help_on(user):
    """Press F1, and close the manual again with Escape."""
    window = ask(user)
    found = address(window), top_line(window)
    press(window, "Escape")
    assert not window.isVisible()
    user.window.activateWindow()
    user.wait(user.window.isActiveWindow)
    return found


def test_f1_opens_the_entry_of_the_node_that_the_user_is_at(spirals):
    user = spirals
    assert help_on(user)[0] == "reference/editor.md"
    user.click(user.node("dense_1"))
    assert help_on(user) == ("reference/nodes.md#node-dense", "Dense (dense)")
    point_at(user, user.node("cross_entropy_1"))
    assert help_on(user) == ("reference/nodes.md#node-cross_entropy", "Cross-entropy (cross_entropy)")
    user.click(user.window.node_panel.form.fields["units"].editor)
    assert help_on(user)[1] == "Dense (dense)"
    point_at(user, user.in_palette("Dropout"))
    assert help_on(user)[1] == "Dropout (dropout)"
    user.click(user.window.palette_panel.search)
    user.type("lstm")
    assert help_on(user)[1] == "LSTM (lstm)"
    user.click(user.node("dense_1"))
    user.press("Ctrl+G")
    assert help_on(user)[0] == "reference/blocks.md"


def test_f1_opens_the_section_of_a_view_or_a_page(spirals):
    user, window = spirals, spirals.window
    user.open_tab(window.views.right, "Weights")
    point_at(user, window.views.right.mapTo(window, QPoint(60, 60)))
    assert help_on(user) == ("reference/views.md#weights", "Weights")
    window.navigator.focus_part("canvas")
    user.show_tab(1)
    user.click(window.training_panel.form.fields["epochs"].editor)
    assert help_on(user)[1] == "Training settings"
    user.press("Ctrl+Shift+N")
    assert help_on(user)[0] == "index.md"
    manual = window.window_manager.manual_window.manual
    for path, _, anchor in (one.partition("#") for one in window.help_topics.addresses.values()):
        assert not anchor or anchor in manual.page(path).anchors


def test_a_plug_ins_node_gets_a_page_from_its_class(user):
    class Theirs(REGISTRY["dropout"]):
        """Drops <b>some</b> *values* ![a](b.png)."""

        name, title = "theirs", "Their <i>node"
        share: float = setting(0.5, "How many | how few.")

    user.window.window_manager.show_manual(Theirs)
    text = user.window.window_manager.manual_window.reader.toPlainText()
    assert text.startswith("Their <i>node (theirs)\nDrops <b>some</b> *values* ![a](b.png).")
    assert "share=0.5" in text and "How many | how few." in text


def test_searching_following_links_and_going_back(user):
    window = ask(user, "Shift+F1")
    reader = window.reader
    assert address(window) == "index.md" and window.search.hasFocus() and not window.back.isEnabled()
    QTest.keyClicks(window.search, "why is my loss NaN?")
    press(window, "Return")
    assert window.results.isVisible() and top_line(window) == "Why is my loss NaN?"
    assert {one.cursor.selectedText().lower() for one in reader.extraSelections()} == {"loss", "nan"}
    answer = address(window)
    press(window, "Down")
    assert address(window) == window.results.hits[1].address != answer
    click(window, window.back, QPoint(8, 8))
    assert top_line(window) == "Why is my loss NaN?"
    click(window, window.results.viewport(), window.results.visualItemRect(window.results.item(2)).center())
    assert address(window) == window.results.hits[2].address

    press(window, "Ctrl+F")
    QTest.keyClicks(window.search, "loss qqqq")
    user.wait(window.unknown.isVisible, seconds=10)
    assert window.unknown.text() == "Not in the manual: qqqq"
    press(window, "Ctrl+F")
    QTest.keyClicks(window.search, "qqqq")
    user.wait(window.nothing.isVisible, seconds=10)
    press(window, "Escape")
    contents = window.contents
    contents.scrollToTop()
    click(window, contents.viewport(), contents.visualItemRect(contents.pages["index.md"]).center())
    assert address(window) == "index.md" and not reader.extraSelections() and not window.unknown.isVisible()
    spots = (QPoint(x, y) for y in range(0, reader.height(), 8) for x in range(0, reader.viewport().width(), 20))
    link = next(spot for spot in spots if reader.anchorAt(spot).endswith(".md"))
    target = reader.anchorAt(link)
    click(window, reader.viewport(), link)
    assert reader.source().toString() == target and contents.currentItem() is contents.pages[reader.path]
    QTest.mouseClick(window.windowHandle(), Qt.MouseButton.BackButton, PLAIN, reader.mapTo(window, QPoint(99, 99)))
    assert address(window) == "index.md"
    click(window, window.forward, QPoint(8, 8))
    assert reader.source().toString() == target and "<h1" not in reader.toPlainText()


def test_pictures_fit_the_window_and_pages_follow_the_theme(user):
    window = ask(user, "Shift+F1")
    reader = window.reader
    reader.open("guides/spreadsheet.md")
    url = QUrl(f"manual:/{window.manual.page(reader.path).pictures[0]}")

    def picture_fills_the_text():
        picture = reader.document().resource(QTextDocument.ResourceType.ImageResource, url)
        return 0 < reader.viewport().width() - picture.width() < 60 and not reader.horizontalScrollBar().maximum()

    for width in (1200, 700):
        window.resize(width, 600)
        user.wait(picture_fills_the_text, seconds=10)
    try:
        for theme in ("light", "dark"):
            choose_theme(theme)
            QApplication.processEvents()
            assert reader.document().find("Gradwire").charFormat().foreground().color() == color("text")
    finally:
        choose_theme("system")


def test_the_manual_is_shared_and_closes_with_the_last_window(user):
    window, other = ask(user), user.window.open_another()
    other.show_help()
    assert other.window_manager.manual_window is window
    other.close_unasked()
    assert window.isVisible()
    user.window.close_unasked()
    assert not window.isVisible()
