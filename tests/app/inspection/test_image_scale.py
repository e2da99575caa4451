"""An autoencoder's output is drawn on the scale of its input."""

import pytest

from gradwire.app import api
from gradwire.app.inspection.watcher import Watch, Watcher
from support.outcomes import untrained


@pytest.mark.parametrize("template", ["vae", "autoencoder"])
def test_a_faint_reconstruction_is_not_stretched(template):
    seen = Watcher(*untrained(api.new(template=template))).look(Watch(pages=frozenset({"try"})))
    black, white = seen.given.black_and_white
    assert seen.prediction.black_and_white == (black, white)
    assert black <= seen.given.values.min() < seen.given.values.max() <= white
    assert sum(picture.black_and_white == (black, white) for picture in seen.thumbnails.values()) >= 2
