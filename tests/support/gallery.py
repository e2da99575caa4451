"""What a user does in the gallery."""

from pathlib import Path

from gradwire.app.editor.views.gallery.shelves import Tab
from gradwire.nodes.data.labelling.label_file import LabelFile


def await_gallery(user):
    gallery = user.window.gallery
    user.wait(lambda: gallery.isVisible() and not gallery.labels.is_listing)
    return gallery


def open_gallery(user, folder):
    before = user.graph
    user.drop_file(folder)
    user.wait(lambda: user.graph is not before)
    if not user.window.gallery.isVisible():
        user.settle()
        user.click(user.window.data_panel.label)
    return await_gallery(user)


def _middle(user, view, place):
    index = view.model().index(place, 0)
    view.scrollTo(index)
    return view.viewport().mapTo(user.window, view.visualRect(index).center())


def tile(user, place):
    return _middle(user, user.window.gallery.grid, place)


def class_row(user, name):
    classes = user.window.gallery.classes
    return _middle(user, classes.list, classes.shown.index(name))


def type_label(user, text):
    """With no click in the field first."""
    for letter in text:
        user.type(letter)
    user.press("Return")


def open_tab(user, tab):
    user.show_tab(list(Tab).index(tab), user.window.gallery.tabs)


def shown(user):
    gallery = user.window.gallery
    return [gallery.labels.images.keys[row] for row in gallery.grid.shelf.rows]


def on_disk(user):
    """The labels in the file that the graph names."""
    return LabelFile.read(Path(user.document.drawn_data_node.settings["labels_path"])).labels
