"""The Data tab, after a table or a folder of photos is dropped on the window."""

import threading
from pathlib import Path

import numpy as np
import pytest

from gradwire.app.editor.panels.data_overview import Thumbnails
from gradwire.nodes.runtime.images import decoding
from support.own_data import drop
from support.samples import write_photos, write_rare
from support.views import train_and_evaluate

pytestmark = pytest.mark.slow


def test_choosing_the_threshold_is_offered_for_a_rare_class(user):
    drop(user, write_rare())
    assert not user.window.data_panel.threshold.isVisible()
    user.document.configure("cross_entropy_1", {"threshold_for": "fixed"})
    user.click(user.window.data_panel.threshold)
    assert user.graph.nodes["cross_entropy_1"].settings == {"threshold_for": "balanced_accuracy"}


def test_photos_show_with_their_augmentation_and_a_folder_is_predicted(user):
    write_photos("set/train")
    write_photos("set/test", count=2, seed=1)
    drop(user, "set")
    panel = user.window.data_panel
    originals = panel.pictures.findChild(Thumbnails).pictures
    original, *changed = panel.augmented.findChild(Thumbnails).pictures[:4]
    assert np.array_equal(original, originals[0])
    assert not all(np.array_equal(original, other) for other in changed)
    page = train_and_evaluate(user, 1)
    user.choose(page.parts, "test")
    user.wait(lambda: page.answer.charts.rows == 4)
    assert page.answer.samples[0].card.picture.shape == (32, 32, 3)
    user.answering(lambda: user.press("Ctrl+Shift+P"), Path("set/test").absolute(), Path("out").absolute())
    user.wait(lambda: "Wrote 4 rows" in user.message)


def test_reading_shows_progress_and_can_be_cancelled(spirals, monkeypatch):
    user, go_on, decode = spirals, threading.Event(), decoding.decode
    monkeypatch.setattr(decoding, "decode", lambda *given: go_on.wait(20) and decode(*given))
    user.drop_file(Path(write_photos(count=40)).absolute())
    status = user.window.statusBar()
    user.wait(lambda: status.stage.text() == "Decoding images")
    user.click(status.cancel)
    go_on.set()
    user.wait(lambda: not user.document.background.busy_with("starter"))
    assert "toy_1" in user.graph.nodes
    assert not status.loading.isVisible()
