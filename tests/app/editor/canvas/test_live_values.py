"""What the cards show of a run."""

import pytest

from support.own_data import drop
from support.samples import write_reviews
from support.views import train_and_evaluate

pytestmark = pytest.mark.slow


def test_text_shows_on_the_canvas_without_its_padding(user):
    drop(user, write_reviews())
    user.document.configure("table_1", {"tokens": "words"})
    user.wait(lambda: not user.document.analysis.waiting)
    train_and_evaluate(user, 1)
    text, embedded = (user.scene.nodes[name].picture for name in ("table_1", "embedding_1"))
    assert {"Great", "awful!"} & set(text.names)
    assert len(embedded.values) == len(text.names)
