"""Tables and lists are copied and saved whole, on white."""

import xml.etree.ElementTree as ET
from pathlib import Path

from PIL import Image
from PySide6.QtWidgets import QApplication

from gradwire.app.editor.widgets.table_picture import Column, table_drawing


def texts_in(path):
    return [text.text for text in ET.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_a_table_is_saved_beyond_what_is_in_view_in_each_format_and_copied(user):
    user.window.files.new("penguins")
    user.window.navigator.show_view("Rows")
    pane, model = user.window.views.left, user.window.views.rows.table.model()
    user.wait(model.rowCount)
    for suffix in (".png", ".svg", ".pdf"):
        user.answering(pane.format_actions[suffix].trigger, "rows")
    last = [model.index(model.rowCount() - 1, place).data() for place in range(model.columnCount())]
    assert texts_in("rows.svg")[-len(last) :] == last
    with Image.open("rows.png") as picture:
        assert picture.getpixel((0, 0)) == (255, 255, 255) and picture.height > 40 * model.rowCount()
    assert Path("rows.pdf").read_bytes().startswith(b"%PDF")
    user.window.navigator.show_view("Costs")
    pane.save_menu.actions()[0].trigger()
    assert b"Total" in QApplication.clipboard().mimeData().data("image/svg+xml").data()
    QApplication.clipboard().clear()


def test_a_very_long_table_says_where_it_ends_and_keeps_markup_as_text(themed):
    table_drawing("Names", [Column("Name", [f"<b>{row}</b>" for row in range(500)])]).save(Path("names.svg"))
    assert texts_in("names.svg")[-2:] == ["<b>199</b>", "The first 200 of 500 rows"]
