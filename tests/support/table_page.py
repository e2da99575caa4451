"""What a user does on the page that sets a table up."""

from pathlib import Path

from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from support.user import LEFT, PLAIN


def read(user):
    """The page, once it shows what the last choice has led to."""
    page = user.window.table_page
    user.wait(lambda: page.isVisible() and not page.setup.is_reading)
    QApplication.processEvents()
    return page


def open_table(user, path):
    user.drop_file(Path(path).absolute())
    user.wait(lambda: user.window.table_page.setup.path == Path(path).absolute())
    return read(user)


def reopen(user):
    user.show_tab(2)
    user.click(user.window.data_panel.table)
    return read(user)


def accept(user):
    user.press("Return")
    setup = user.window.table_page.setup
    user.wait(lambda: not setup.is_reading)
    assert user.window.shows_graph, setup.survey.error
    user.settle()


def find(user, name):
    """Bring a column into view, and return its place."""
    page = user.window.table_page
    user.press("Ctrl+F")
    user.press("Ctrl+A")
    user.say(name)
    assert [column.info.name for column in page.grid.selected] == [name]
    return next(iter(page.grid.header.selected))


def click_header(user, place, modifier=PLAIN):
    header = user.window.table_page.grid.header
    user.click(header.viewport().mapTo(user.window, QPoint(header.sectionViewportPosition(place) + 40, 16)), modifier)


def set_column(user, name, what, choice):
    """Choose a "role" or a "type" from the menu in a column's header."""
    grid = user.window.table_page.grid
    spot = grid.header.buttons(find(user, name))[what].center().toPoint()
    user.click(grid.header.viewport().mapTo(user.window, spot))
    action = next(action for action in grid.menu.actions() if action.text().split("\t")[0] == choice)
    assert grid.menu.isVisible()
    QTest.mouseClick(grid.menu, LEFT, PLAIN, grid.menu.actionGeometry(action).center())
    return read(user)


def roles(page):
    return {column.info.name: page.setup.role_of(column.info.name) for column in page.setup.survey.columns}


def cells(page, row):
    model = page.grid.model()
    return [model.index(row, column).data() for column in range(model.columnCount())]


def notices(page):
    """The texts, by the columns that they are about."""
    return {names: " ".join(notice.text for notice in found) for names, found in page.notices.groups.items()}
