"""From a folder of photos, by way of a pretrained network and a closed window, to an ONNX file."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from gradwire.app.editor.panels.data_overview import ClassCounts, Thumbnails
from gradwire.app.editor.shell.window import MainWindow
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.runs.run_folder import RunFolder
from gradwire.nodes.exchange.onnx_session import open_session
from support.own_data import await_starter, drop, evaluation, predicted, set_epochs, set_setting, write_lands
from support.pretrained import write_resnet
from support.samples import written
from support.user import User
from support.window_tasks import export, pick

pytestmark = pytest.mark.slow


@pytest.fixture(params=["made up", "eurosat"])
def photos(request, own_hub, published, monkeypatch):
    """The folder, and the ResNet's settings. The real photos get the published weights."""
    if request.param == "made up":
        return write_lands(), {
            "width": 8,
            "enlarge_to": 0,
            "pretrained": str(Path(write_resnet("w.safetensors")).absolute()),
        }
    folder = request.getfixturevalue("shared_data") / "eurosat"
    for name in ("HF_HUB_OFFLINE", "HF_HUB_CACHE"):
        monkeypatch.setenv(name, own_hub[name]) if name in own_hub else monkeypatch.delenv(name)
    published("resnet18")
    return folder, {}


@pytest.fixture
def start_again(user):
    """Gives the user of another window, as if the program had been started anew."""
    windows = []

    def start():
        windows.append(window := MainWindow())
        window.resize(1500, 900)
        window.show()
        window.activateWindow()
        user.wait(window.isActiveWindow)
        return User(window)

    yield start
    for window in windows:
        window.close_unasked()
        window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def check_the_data(user, folder):
    drop(user, folder)
    panel, classes = user.window.data_panel, sorted((folder / "train").iterdir())
    counts = panel.findChild(ClassCounts).counts
    assert np.add(counts["training"], counts["validation"]).tolist() == [len(list(one.iterdir())) for one in classes]
    assert counts["test"] == [len(list((folder / "test" / one.name).iterdir())) for one in classes]
    thumbnails = panel.pictures.findChild(Thumbnails).pictures
    original, *changed = panel.augmented.findChild(Thumbnails).pictures[: Thumbnails.COLUMNS]
    assert len(thumbnails) >= 8 and np.array_equal(original, thumbnails[0])
    assert not all(np.array_equal(original, one) for one in changed)


def start_from_a_pretrained_network(user, settings):
    user.click(user.window.data_panel.pretrained)
    await_starter(user)
    for name, value in settings.items():
        set_setting(user, "resnet", name, value)
    set_epochs(user, 15 if settings else 2)
    pick(user, user.window.toolbar.speed, "10 steps a second")
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.history.last_step >= 5, seconds=400)
    # The real photos are aerial views, on which all layers train in one stage.
    assert ("left in this stage" in user.window.toolbar.status.text()) == bool(settings)


def close_reopen_and_resume(user, start_again):
    assert user.session.state.phase is Phase.RUNNING
    user.answering(lambda: user.press("Ctrl+W"), QMessageBox.StandardButton.Save, Path("lands.gradwire").absolute())
    assert not user.window.isVisible()
    (run,) = RunFolder.all_in(Path("lands.runs"))
    step, losses = run.record["steps"], list(run.history().training["loss"].values)
    assert run.state == "stopped" and step >= 5

    user = start_again()
    user.click(user.window.welcome.recent[0])
    user.settle()
    toolbar = user.window.toolbar
    assert toolbar.status.text() == f"Run 1 left off at step {step}"
    assert toolbar.resume.property("role") == "primary" and not toolbar.train.isVisible()
    user.wait(lambda: user.session.state.history.last_step == step)
    pick(user, toolbar.speed, "Full speed")
    user.click(toolbar.resume)
    user.wait(lambda: user.session.state.result, seconds=550)
    assert user.session.state.result["state"] == "finished" and len(RunFolder.all_in(Path("lands.runs"))) == 1
    curve = user.session.state.history.training["loss"]
    assert list(curve.steps) == list(range(1, user.session.state.plan.total_steps + 1))
    assert list(curve.values)[:step] == losses
    return user


def look_into_the_worst_cell(user):
    page, views = evaluation(user), user.window.views
    charts = page.answer.charts
    assert charts.metrics["accuracy"] > 0.8 and page.metrics.verdict == "Beats the baseline on accuracy"
    user.click(page.worst)
    user.wait(lambda: page.answer.request.selection.cell)
    truth, said = cell = page.answer.request.selection.cell
    mistakes = charts.confusion[~np.eye(len(charts.names), dtype=bool)]
    assert truth != said and charts.confusion[cell] == mistakes.max() == len(views.samples.samples)

    samples = views.samples
    user.double_click(samples.viewport().mapTo(user.window, samples.visualItemRect(samples.item(0)).center()))
    user.wait(lambda: views.activations.views.currentText() == "Grad-CAM")
    heat = views.activations.chart.picture
    assert page.isVisible() and views.activations.caption.text().endswith(f": {charts.names[truth]}")
    assert heat.kind == "heat" and heat.values.max() == 1 > heat.values.min()
    assert np.corrcoef(heat.beneath.ravel(), samples.samples[0].card.picture.ravel())[0, 1] > 0.999


def predict_a_folder(user, folder):
    """Of photos that nobody has sorted."""
    Path("unsorted").mkdir()
    files = [file for one in sorted((folder / "test").iterdir()) for file in sorted(one.iterdir())[:5]]
    for file in files:
        Path("unsorted", file.name).write_bytes(file.read_bytes())
    user.answering(lambda: user.press("Ctrl+Shift+P"), Path("unsorted").absolute(), Path("sorted").absolute())
    page, rows = predicted(user), written("sorted.csv")
    assert sorted(row["image"] for row in rows) == sorted(file.name for file in files)
    assert np.mean([row["image"].startswith(f"{row['prediction']}_") for row in rows]) > 0.8
    assert [page.table.model().index(0, place).data() for place in (0, 1)] == [rows[0]["image"], rows[0]["prediction"]]
    return rows


def export_onnx(user, rows):
    export(user, "ONNX", "OpenCV or TensorRT", Path("lands.onnx").absolute())
    session = open_session(Path("lands.onnx"))
    pixels = np.array([np.asarray(Image.open(f"unsorted/{row['image']}")) for row in rows], np.float32)
    (probabilities,) = session.run(None, {"image": pixels.transpose(0, 3, 1, 2)})
    labels = json.loads(session.get_modelmeta().custom_metadata_map["labels"])
    assert [labels[place] for place in probabilities.argmax(1)] == [row["prediction"] for row in rows]
    ours = [[float(cell) for name, cell in row.items() if name.startswith("probability_")] for row in rows]
    np.testing.assert_allclose(probabilities, ours, atol=1e-3)


def test_sorting_photos(photos, user, start_again):
    folder, settings = photos
    check_the_data(user, folder)
    start_from_a_pretrained_network(user, settings)
    user = close_reopen_and_resume(user, start_again)
    look_into_the_worst_cell(user)
    export_onnx(user, predict_a_folder(user, folder))
