"""Labelling in the gallery with the mouse and the keys, and where the labels are kept."""

import threading
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QMessageBox

from gradwire.app import api
from gradwire.app.editor.charts.colors import resolve_color
from gradwire.app.editor.views.gallery import thumbnails
from gradwire.app.editor.views.gallery.shelves import Tab
from gradwire.app.labelling.suggestions import Suggestion, Suggestions
from gradwire.nodes.data.labelling.label_file import LabelFile
from gradwire.nodes.storage import paths
from support.gallery import await_gallery, class_row, on_disk, open_gallery, open_tab, shown, tile, type_label
from support.own_data import await_starter
from support.photos import write_fruit
from support.samples import write_csv, write_image, write_photos, write_shapes

pytestmark = pytest.mark.slow

SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


def numbered(labels):
    return {int(name[4:8]) - 1: label for name, label in labels.items()}


@pytest.fixture
def gallery(user):
    return open_gallery(user, write_fruit(count=12)[0])


def save_as(user, name):
    user.answering(lambda: user.window.files.save_as(), Path(name).absolute())


def test_a_selection_is_labelled_by_key_or_click_with_undo(user, gallery):
    type_label(user, "ripe plum")
    user.click(tile(user, 3), SHIFT)
    type_label(user, "lemon")
    user.press("1")
    user.click(tile(user, 8))
    user.click(tile(user, 10), CONTROL)
    user.click(class_row(user, "lemon"))
    type_label(user, "LEMON")
    given = {0: "ripe plum", 4: "ripe plum"} | dict.fromkeys([1, 2, 3, 8, 10, 11], "lemon")
    assert numbered(on_disk(user)) == given and gallery.labels.classes == ["ripe plum", "lemon"]
    assert gallery.summary.text().startswith("8 of 12 labelled")

    user.press("Home")
    type_label(user, "lemno")
    user.press("Ctrl+Z")
    assert gallery.classes.shown == ["ripe plum", "lemon"]

    user.press("Ctrl+A")
    user.press("Delete")
    assert on_disk(user) == {}
    user.press("Ctrl+Z")
    assert numbered(on_disk(user)) == given and gallery.grid.selected_rows == sorted(given)
    for _ in range(2):
        user.click(gallery.undo)
    user.press("Ctrl+Y")
    assert numbered(on_disk(user)).keys() == given.keys() - {11}

    open_tab(user, Tab.UNLABELLED)
    before = shown(user)
    user.drag(tile(user, 0), tile(user, 1))
    user.press("2")
    assert shown(user) == before and len(before) == 5 and len(on_disk(user)) == 9
    user.press("Escape")
    await_starter(user)
    assert user.window.shows_graph and not user.document.analysis.errors and user.document.analysis.losses


def test_labels_outlast_a_discarded_graph_and_follow_each_save(user, gallery):
    type_label(user, "plum")
    type_label(user, "lemon")
    draft, labels = gallery.labels.path, on_disk(user)
    assert draft.parent == paths.labels()
    user.answering(user.window.files.new, QMessageBox.StandardButton.Discard)
    open_gallery(user, Path("fruit").absolute())
    assert on_disk(user) == labels and gallery.labels.of_rows[:3] == ["plum", "lemon", ""]

    user.answering(lambda: user.press("Ctrl+S"), Path("fruit.gradwire").absolute())
    assert gallery.labels.path == Path("fruit.labels.csv").absolute() and not draft.exists()
    assert '"fruit.labels.csv"' in Path("fruit.gradwire").read_text("utf-8") and user.document.history.isClean()
    Path("later").mkdir()
    Path("later/two.fruit.labels.csv").write_text("someone else's", "utf-8")
    save_as(user, "later/two.gradwire")
    user.click(tile(user, 5))
    user.press("1")
    assert gallery.labels.path.name == "two.fruit.2.labels.csv" and len(on_disk(user)) == 3
    assert Path("later/two.fruit.labels.csv").read_text("utf-8") == "someone else's"
    assert Path("fruit.labels.csv").read_text("utf-8") == "image,label\nIMG_0001.jpg,plum\nIMG_0002.jpg,lemon\n"
    user.document.history.undo()
    user.document.history.redo()
    assert len(on_disk(user)) == 3


def test_a_saved_graph_names_its_labels_at_once_and_they_override_folders(user):
    write_photos(count=4)
    user.open_graph(api.new(data="photos"))
    user.press("Ctrl+Shift+L")
    gallery = await_gallery(user)
    assert gallery.labels.classes == ["blue", "red"]
    user.press("2")
    user.press("Delete")
    assert list(on_disk(user).values()) == ["red", ""] and gallery.labels.path.name == "mine.photos.labels.csv"
    report = api.data("photos", settings=api.load_graph("mine.gradwire").nodes["images_1"].settings, head=1)
    assert report["rows"] == 7 and report["head"][0][1] == "red"


def test_what_another_program_has_written_is_kept_and_a_failed_save_changes_nothing(user, gallery):
    type_label(user, "plum")
    with gallery.labels.path.open("a", encoding="utf-8") as file:
        file.write("IMG_0009.jpg,fig\n")
    user.press("1")
    assert numbered(on_disk(user)) == {0: "plum", 1: "plum", 8: "fig"} and gallery.labels.of_rows[8] == "fig"
    gallery.labels.path.unlink()
    gallery.labels.path.mkdir()
    user.press("1")
    assert (
        "labels are unchanged" in gallery.toast.text()
        and not gallery.labels.of_rows[2]
        and gallery.grid.selected_rows == [2]
    )
    gallery.labels.path.rmdir()
    user.press("1")
    assert len(on_disk(user)) == 4


def test_a_label_may_begin_with_a_sign_and_a_digit_is_its_own_key(user, gallery):
    for text in ("0", "1", "+ve", "-ve"):
        type_label(user, text)
    for key in ("1", "0", "3", "Ctrl+1"):
        user.press(key)
    assert list(on_disk(user).values()) == ["0", "1", "+ve", "-ve", "1", "0", "-ve"]


def test_the_graph_is_saved_under_another_name_from_the_gallery(user, gallery):
    type_label(user, "plum")
    user.answering(lambda: user.click(gallery.save), Path("one.gradwire").absolute())
    user.answering(lambda: user.press("Ctrl+Shift+S"), Path("two.gradwire").absolute())
    assert gallery.labels.path.name == "two.fruit.labels.csv" and numbered(on_disk(user)) == {0: "plum"}
    assert user.window.windowTitle().startswith("two")


def test_a_window_that_is_returned_to_follows_what_another_has_done_to_the_file(user, gallery):
    type_label(user, "plum")
    draft = gallery.labels.path
    draft.write_text("image,label\nIMG_0001.jpg,fig\nIMG_0002.jpg,fig\n", "utf-8")
    QApplication.sendEvent(user.window, QEvent(QEvent.Type.WindowActivate))
    assert gallery.labels.of_rows[:2] == ["fig", "fig"]
    draft.unlink()  # As when the other window's graph is saved.
    QApplication.sendEvent(user.window, QEvent(QEvent.Type.WindowActivate))
    assert numbered(on_disk(user)) == {0: "fig", 1: "fig"}
    draft.write_text("image,label\nIMG_0002.jpg,lemon\n", "utf-8")
    type_label(user, "fig")  # The gallery shows that label already, but the file does not have it.
    assert numbered(on_disk(user)) == {1: "fig"}


def test_the_menu_saves_the_graph_from_the_gallery(user, gallery):
    type_label(user, "plum")
    for command, name in (("save", "one.gradwire"), ("save_as", "two.gradwire")):
        assert user.window.commands[command].isEnabled()
        user.answering(user.window.commands[command].trigger, Path(name).absolute())
        assert Path(name).exists() and gallery.isVisible()
    user.window.show_templates()
    assert not user.window.commands["save"].isEnabled()


def test_accepted_suggestions_are_marked_until_their_label_is_given_by_hand(user):
    gallery = open_gallery(user, write_fruit(count=60)[0])
    keys = gallery.labels.images.keys

    def marked():
        return LabelFile.read(gallery.labels.path).suggested

    type_label(user, "plum")
    gallery.suggester.latest = Suggestions(dict.fromkeys(keys[1:], Suggestion("plum", 0.9)), {}, {})
    open_tab(user, Tab.SUGGESTED)
    user.press("Ctrl+A")
    user.press("Return")
    bar = gallery.grid.verticalScrollBar()
    assert bar.value() == 0 < bar.maximum() and not gallery.grid.selected_rows
    assert marked() == set(keys[1:]) and gallery.summary.text().startswith("60 of 60 labelled, 1 by hand")

    user.click(tile(user, 0))
    user.press("1")
    assert marked() == set(keys[2:])
    user.press("Ctrl+Z")
    assert marked() == set(keys[1:])
    user.press("Ctrl+Y")

    open_tab(user, Tab.ALL)
    user.press("Ctrl+A")
    type_label(user, "damson")
    assert marked() == set(keys[2:]) and set(on_disk(user).values()) == {"damson"}
    user.click(tile(user, 2))
    type_label(user, "lemon")
    assert marked() == set(keys[3:])


def test_accepted_labels_look_different_from_own_ones_and_can_be_filtered(user, gallery):
    keys, grid = gallery.labels.images.keys, gallery.grid
    type_label(user, "plum")
    assert not gallery.origin.isVisible()
    gallery.labels.assign({1: "plum", 2: "plum"}, suggested=True)
    user.press("End")
    picture = grid.viewport().grab().toImage()
    own, accepted = (
        picture.pixelColor(area.center().x() - grid.side // 2 + 5, area.bottom() - 16)
        for area in (grid.visualRect(grid.model().index(place)) for place in (0, 1))
    )
    assert own.rgb() == resolve_color(0).rgb() != accepted.rgb()
    for expected in (keys[:1], keys[1:3]):
        gallery.origin.setFocus()
        user.press("Down")
        assert shown(user) == expected
    open_tab(user, Tab.UNLABELLED)
    assert shown(user) == keys[3:] and not gallery.origin.isVisible()


def test_wide_photos_fill_their_tiles_and_a_message_leaves_the_footer_free(user):
    for number in range(5):
        write_image(f"wide/{number}.png", np.full((40, 80, 3) if number else (80, 40, 3), 200, np.uint8))
    gallery = open_gallery(user, Path("wide").absolute())
    grid = gallery.grid
    user.wait(lambda: grid.thumbnails.get(0) and grid.thumbnails.get(1))
    assert [grid.thumbnails.get(row).size().toTuple() for row in (0, 1)] == [(32, 64), (128, 64)]
    assert grid.gridSize().height() < 64 + 45
    grid.clearSelection()
    type_label(user, "plum")
    footer = gallery.remove.parentWidget()
    assert gallery.toast.isVisible() and gallery.toast.geometry().bottom() < footer.geometry().top()


def doubt_the_first(user):
    gallery = user.window.gallery
    key, label = gallery.labels.images.keys[0], gallery.labels.of_rows[0]
    gallery.suggester.latest = Suggestions({}, {key: Suggestion("other", 0.9)}, {key: label})
    open_tab(user, Tab.WRONG)


@pytest.mark.parametrize("in_table", [False, True])
def test_keeping_a_label_can_be_undone_and_lasts(user, in_table):
    if in_table:
        folder, truth = write_fruit(count=12)
        graph = api.new(data=write_csv(folder / "labels.csv", "photo,kind", truth.items()), settings={"target": "kind"})
    else:
        write_photos(count=4)
        graph = api.new(data="photos")
    user.open_graph(graph)
    user.press("Ctrl+Shift+L")
    gallery = await_gallery(user)
    before = list(gallery.labels.of_rows)
    doubt_the_first(user)
    for key, count in (("Shift+Return", 0), ("Ctrl+Z", 1), ("Ctrl+Y", 0)):
        user.press(key)
        assert gallery.tabs.tabText(3) == f"Probably wrong  {count}"
    user.press("Escape")
    if not in_table:
        user.window.files.new()
        user.window.files.load(Path("mine.gradwire"))
    user.press("Ctrl+Shift+L")
    await_gallery(user)
    doubt_the_first(user)
    assert gallery.tabs.tabText(3) == "Probably wrong  0" and gallery.labels.of_rows == before


def test_a_few_photos_in_folders_among_many_loose_ones_open_the_gallery(user):
    folder, truth = write_fruit(count=12)
    for place, name in enumerate(list(truth)[:4]):
        (folder / f"day{place % 2}").mkdir(exist_ok=True)
        (folder / name).rename(folder / f"day{place % 2}" / name)
    user.drop_file(folder)
    assert await_gallery(user).labels.counts[""] == 8


def test_labels_given_in_a_bundle_outlast_opening_it_again(user):
    folder, _ = write_fruit(count=6)
    Path("l.csv").write_text("image,label\nIMG_0002.jpg,a\nIMG_0003.jpg,a\nIMG_0004.jpg,b\n", "utf-8")
    api.export(api.new(data=folder, settings={"labels_path": "l.csv"}), "bundle", "b.gwpack", untrained=True)
    for _ in range(2):
        user.window.files.load(Path("b.gwpack"))
        user.press("Ctrl+Shift+L")
        gallery = await_gallery(user)
        user.click(tile(user, gallery.labels.of_rows.index("")))
        user.press("2")
    assert numbered(on_disk(user)) == {0: "b", 1: "a", 2: "a", 3: "b", 4: "b"}


def test_only_thumbnails_near_the_view_are_decoded_and_on_another_thread(user, monkeypatch):
    for number in range(600):
        write_image(f"many/{number:03}.png", np.full((6, 9, 3), number % 250, np.uint8))
    Path("many/599.png").write_bytes(b"damaged")
    decoded, real = {}, thumbnails.thumbnail
    monkeypatch.setattr(
        thumbnails,
        "thumbnail",
        lambda path, side: decoded.update({int(path.stem): threading.current_thread()}) or real(path, side),
    )
    grid = open_gallery(user, Path("many").absolute()).grid
    user.wait(lambda: grid.thumbnails.get(0))
    user.press("End")
    user.wait(lambda: grid.thumbnails.get(599) is not None and not grid.thumbnails.is_busy)
    assert grid.thumbnails.get(599).isNull() and 599 in grid.places_in_view()
    assert grid.viewport().grab().toImage().pixelColor(grid.visualRect(grid.model().index(598)).center()).red() == 98
    assert 300 not in decoded and threading.main_thread() not in decoded.values()


def test_the_tiles_fill_any_width(user, gallery):
    grid = gallery.grid
    for width in range(1170, 1185):
        user.window.resize(width, 700)
        user.wait(lambda width=width: gallery.width() == width)
        grid.doItemsLayout()
        right = max(grid.visualRect(grid.model().index(place)).right() for place in grid.places_in_view())
        assert 0 <= grid.viewport().width() - right < 40 and grid.places_in_view() == range(12)


def test_the_images_of_a_table_are_shown_with_its_labels(user):
    folder, truth = write_fruit(count=12)
    table = write_csv(folder / "labels.csv", "photo,kind", truth.items())
    user.open_graph(api.new(data=table, settings={"target": "kind"}))
    user.press("Ctrl+Shift+L")
    gallery = await_gallery(user)
    user.wait(lambda: gallery.grid.thumbnails.get(0))
    user.press("Delete")
    assert dict(zip(shown(user), gallery.labels.of_rows, strict=True)) == truth
    assert "labels.csv. Correct them there" in gallery.toast.text()


def test_arrays_can_be_labelled_and_masks_only_viewed(user):
    np.save("x.npy", np.random.default_rng(0).random((9, 8, 8), np.float32))
    gallery = open_gallery(user, Path("x.npy").absolute())
    type_label(user, "noise")
    user.wait(lambda: gallery.grid.thumbnails.get(8))
    assert on_disk(user) == {"0": "noise"}
    user.document.history.setClean()
    open_gallery(user, Path(write_shapes()).absolute())
    user.press("A")
    user.press("Delete")
    assert "masks" in gallery.summary.text() and "labels_path" not in user.document.drawn_data_node.settings
