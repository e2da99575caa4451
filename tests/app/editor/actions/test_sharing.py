from pathlib import Path

from gradwire.app import api
from support.samples import write_houses


def test_a_dropped_bundle_opens_as_a_new_document_that_finds_its_data(user):
    api.export(api.new(data=write_houses(), settings={"target": "price", "ignore": "rent"}), "bundle", "lesson.gwpack")
    Path("houses.csv").unlink()
    user.window.files.take_dropped([Path("lesson.gwpack").absolute()])
    user.settle()
    document = user.window.document
    assert (document.name, document.path) == ("lesson", None)
    assert document.analysis.parameters and not document.analysis.errors


def test_a_figure_is_painted_while_the_window_is_open(spirals):
    api.export(spirals.document.graph, "png", "figure.png")
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")
