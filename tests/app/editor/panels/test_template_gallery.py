"""The welcome page's groups of templates, and their pictures."""

from itertools import combinations

import pytest
from PySide6.QtWidgets import QApplication

from gradwire import resources
from gradwire.app.authoring.graphs import template_names
from gradwire.app.authoring.template_gallery import GALLERY, TemplatePreview
from gradwire.app.editor.panels.template_tiles import TemplateTile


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
