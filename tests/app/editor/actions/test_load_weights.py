"""Pretrained networks and other models' weights, from the window."""

from pathlib import Path

from gradwire.app import api
from gradwire.app.export.request import ExportRequest
from support.samples import write_photos


def test_the_starter_for_photos_offers_a_pretrained_network(user):
    user.drop_file(Path(write_photos()).absolute())
    offer = user.window.data_panel.pretrained
    user.wait(offer.isVisible)
    assert "47 MB" in user.window.data_panel.offer.text() and "47 MB" in user.message
    user.click(offer)
    user.wait(lambda: "resnet" in user.graph.nodes)
    user.settle()
    assert not offer.isVisible() and user.document.analysis.problems == [] and len(user.graph.training["stages"]) == 2
    user.click(user.window.data_panel.starter)
    user.wait(lambda: "resnet" not in user.graph.nodes)
    user.settle()
    assert user.document.analysis.problems == []


def test_weights_are_loaded_from_the_menu_after_a_report(spirals):
    ExportRequest(api.new(template="spirals"), None, "").model.save(path := Path("other.gwmodel").absolute())

    def load():
        spirals.window.commands["load_weights"].trigger()
        spirals.wait(lambda: "start_from" in spirals.graph.training, seconds=20)

    (report,) = spirals.answering(load, path, "Start from these weights")
    assert report.startswith("other.gwmodel has weights for") and spirals.graph.training["start_from"] == str(path)
    spirals.document.history.undo()
    assert "start_from" not in spirals.graph.training
