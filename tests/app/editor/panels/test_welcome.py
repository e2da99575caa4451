"""The welcome page: its templates with their pictures, and the recent files."""

from itertools import combinations
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication, QMenu

from gradwire import resources
from gradwire.app.authoring.graphs import template_names
from gradwire.app.authoring.template_gallery import GALLERY, TemplatePreview
from gradwire.app.editor.panels.template_tiles import TemplateTile
from support.windows import next_start, rest


def test_each_template_has_one_tile_and_a_small_picture():
    names = sorted(entry.template for entries in GALLERY.values() for entry in entries)
    assert names == sorted(template_names()) == sorted(path.stem for path in resources.PREVIEWS.iterdir())
    assert sum(path.stat().st_size for path in resources.PREVIEWS.iterdir()) < 100_000
    untrained = [name for name in names if TemplatePreview.load(name).kind == "untrained"]
    assert untrained == ["rednet-26", "rednet-50", "transfer"]


def test_a_tile_is_painted_before_its_picture_is_read(themed, qtbot):
    tiles = [TemplateTile(entry) for entries in GALLERY.values() for entry in entries]
    for tile in tiles:
        qtbot.addWidget(tile)
        tile.resize(220, 158)
    first_frames = [tile.grab().toImage() for tile in tiles]
    assert [tile.preview for tile in tiles] == [None] * len(tiles)
    QApplication.processEvents()
    assert all(tile.grab().toImage() != frame for tile, frame in zip(tiles, first_frames, strict=True))


@pytest.mark.parametrize("width", [1000, 1280, 2400])
def test_no_tile_or_title_covers_another(user, width):
    user.window.resize(width, 720)
    QApplication.processEvents()
    content = user.window.welcome.shelf.widget()
    parts = [part.geometry() for part in content.children()]
    assert len(parts) == 1 + len(GALLERY) + len(template_names())
    assert all(map(content.rect().contains, parts))
    assert not any(first.intersects(second) for first, second in combinations(parts, 2))


def test_the_welcome_page_works_by_keyboard_and_lists_recent_files(user):
    window, tiles = user.window, list(user.window.welcome.tiles)
    assert window.welcome.recent == []
    for key in ("Down", "Right", "Up", "Return"):
        user.press(key)
    assert user.document.name == tiles[1]
    for name in ("gone", "R&D [x]"):
        user.answering(lambda: user.press("Ctrl+Shift+S"), name)
    Path("gone.gradwire").unlink()
    user.press("Ctrl+Shift+N")
    user.press("Escape")
    assert window.shows_graph
    (menu,) = [menu for menu in window.findChildren(QMenu) if menu.title() == "Open &recent"]
    for _ in range(2):
        menu.aboutToShow.emit()
    assert [action.text().partition(".")[0] for action in menu.actions()] == ["R&&D [x]", "gone", "", "&Clear the list"]
    window.close()

    with next_start() as again:
        welcome = again.window.welcome
        (text,) = again.answering(lambda: again.click(welcome.recent[1]), "Remove from the list")
        assert "moved or deleted" in text
        (recent,) = welcome.recent
        rest()
        recent.setFocus()
        again.press("Return")
        assert again.document.name == "R&D [x]" and again.window.shows_graph
