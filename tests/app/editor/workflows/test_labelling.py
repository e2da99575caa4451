"""From a folder of unlabelled photos to a label on each: label a few, train, accept or correct, and find the wrong."""

from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.editor.views.gallery.shelves import Tab
from gradwire.app.models.loading import read_model
from gradwire.app.models.weights.priors import prior_of
from gradwire.nodes.data import prepare
from gradwire.nodes.data.history.learned import learned_samples
from support.gallery import class_row, on_disk, open_gallery, open_tab, shown, tile, type_label
from support.photos import write_fruit

pytestmark = pytest.mark.slow


def contents(folder):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.rglob("*")}, folder.stat().st_mtime_ns


def give(user, label):
    classes = user.window.gallery.labels.classes
    if label in classes:
        user.press(str(classes.index(label) + 1))
    else:
        type_label(user, label)


def label_a_few(user, truth):
    """One of them by mistake. Returns that one."""
    gallery, few = user.window.gallery, shown(user)[:30]
    assert not gallery.train_box.train.isEnabled()
    for name in few[:-1]:
        give(user, truth[name])
    give(user, "lemon" if truth[few[-1]] == "plum" else "plum")
    assert list(on_disk(user)) == few
    return few[-1]


def train_and_settle_the_suggestions(user, truth):
    gallery = user.window.gallery
    user.click(gallery.train_box.train)
    user.wait(lambda: gallery.tab is Tab.SUGGESTED)
    suggestions = list(map(gallery.grid.shelf.suggestion, gallery.grid.shelf.rows))
    sureness = [one.probability for one in suggestions]
    assert len(suggestions) == 60 and sureness == sorted(sureness)
    assert sum(one.label == truth[name] for name, one in zip(shown(user), suggestions, strict=True)) >= 54
    assert len(on_disk(user)) == 30 == sum(user.document.report_of(user.document.data_node).rows.values())

    for place, (name, suggestion) in enumerate(zip(shown(user), suggestions, strict=True)):
        if place == 0 or suggestion.label != truth[name]:
            user.click(tile(user, place))
            user.click(class_row(user, truth[name]))
    user.press("Ctrl+A")
    by_hand = set(on_disk(user))
    user.click(gallery.accept)
    return truth.keys() - by_hand


def correct_the_mistake(user, mistake):
    gallery = user.window.gallery
    user.wait(lambda: not gallery.suggester.is_busy)
    open_tab(user, Tab.WRONG)
    assert shown(user)[0] == mistake
    user.press("Return")
    user.press("Ctrl+A")
    user.press("Shift+Return")
    assert gallery.tabs.tabText(3) == "Probably wrong  0"
    return set(shown(user)[1:])


def save_and_train_on(user, accepted):
    user.answering(lambda: user.click(user.window.gallery.save), Path("fruit.gradwire").absolute())
    user.wait(lambda: not user.session.mover.pending)
    first = read_model(Path("fruit.runs/0001/checkpoints/best.gwmodel"))
    assert first.graph.nodes["images_1"].settings["labels_path"] == str(Path("fruit.labels.csv").absolute())
    user.click(user.window.gallery.done)
    user.settle()
    plan = user.session.state.plan
    user.click(user.window.toolbar.resume)
    user.wait(lambda: user.session.state.phase is Phase.ENDED and user.session.state.plan is not plan)
    assert not user.session.state.error
    second = read_model(user.session.state.run.folder / "checkpoints/best.gwmodel")
    data = prepare(user.document.source_of("images_1"), prior=prior_of(second, "same"))
    assert len(data.train) + len(data.validation) == 90 and not learned_samples(data.validation, first.history).any()
    held = data.validation.columns()["image"]
    assert len(accepted) > 50 and accepted.isdisjoint(map(held.name, range(len(held))))


def test_sorting_unlabelled_photos(user):
    folder, truth = write_fruit(count=90)
    before = contents(folder)
    user.session.options.set_speed("Full speed")
    open_gallery(user, folder)
    mistake = label_a_few(user, truth)
    accepted = train_and_settle_the_suggestions(user, truth)
    kept = correct_the_mistake(user, mistake)
    assert on_disk(user) == truth
    save_and_train_on(user, accepted - kept)
    assert on_disk(user) == truth and contents(folder) == before
    assert api.train("fruit.gradwire", epochs=1)["state"] == "finished"
