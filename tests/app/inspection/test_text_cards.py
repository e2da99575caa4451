"""The card of a table shows a text as it was written, whatever its tokens are."""

from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import data_node
from gradwire.app.inspection.pictures import data_thumbnail
from gradwire.app.inspection.try_it import UserSample
from gradwire.app.inspection.watcher import Watch, Watcher
from gradwire.app.runs.training_setup import TrainingSetup
from gradwire.nodes.data import describe
from gradwire.nodes.lowering import source_of
from support.samples import write_reviews


@pytest.mark.slow
def test_the_card_shows_the_plain_text_and_activations_shows_the_ngrams():
    path = write_reviews(rows=40)
    graph = api.new(data=path, target="label")
    written = Path(path).read_text()
    assert " ".join(data_thumbnail(describe(source_of(graph))).names) + "," in written

    setup, table = TrainingSetup.of(graph, "numpy"), data_node(graph)
    seen = Watcher(setup, setup.loop().store).look(Watch(table, attempt=UserSample({"review": "Not  GREAT, awful!"})))
    assert seen.thumbnails[table].names == ("Not", "GREAT,", "awful!")
    assert "awful !" in seen.detail.names


def test_the_note_of_a_starter_names_a_sample_in_words():
    assert api.new(data="sample:penguins", target="species").description == "Predicts species from the penguins sample."
