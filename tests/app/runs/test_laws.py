"""Two laws that hold for every kind of data, every change of it, and every way of going on.

At a rate near 0, the old rows keep their predictions. And labels that cannot be learned never score above chance.
The default tests take a spread of the combinations, and the slow ones take all.
"""

import itertools
import math
import zlib

import numpy as np
import pytest

from gradwire.app import api
from support.changing_data import KINDS, WAYS, Series, Trained, changed, last_model

CHANGES = ("added", "new names", "removed", "shuffled", "copied", "share", "seed", "folds")
CASES = [
    pytest.param(kind, change, way, marks=[] if sum(places) % (2 * len(WAYS)) == len(WAYS) else [pytest.mark.slow])
    for places, (kind, change, way) in zip(
        itertools.product(range(len(KINDS)), range(len(CHANGES)), range(len(WAYS))),
        itertools.product(KINDS, CHANGES, WAYS),
        strict=True,
    )
    if kind != "series" or change not in ("seed", "folds")
]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def before_and_after(kind_name, change, way, epochs):
    kind = KINDS[kind_name](np.random.default_rng(zlib.crc32(f"{kind_name} {change} {way}".encode())))
    rows = kind.rows(kind.count)
    old = kind.write("old", rows)
    trained = Trained(kind.graph(old), epochs)
    rows, settings = changed(kind, rows, change)
    return kind, old, trained, settings | {"data.path": kind.write("new", rows)}


def by_name(model, data):
    (predicted,) = model.predict(data, device="numpy").values()
    names = next(iter(model.classes.values()), ["y"])
    return dict(zip(names, np.moveaxis(predicted, -1, 0), strict=True))


@pytest.mark.parametrize(("kind", "change", "way"), CASES)
def test_at_a_rate_near_zero_the_old_rows_keep_their_predictions(kind, change, way):
    _, old, trained, settings = before_and_after(kind, change, way, epochs=3)
    before = by_name(api.load_model("last.gwmodel"), old)
    after = by_name(last_model(trained.go_on(way, settings | {"training.learning_rate": 1e-12})), old)
    grows = change == "new names" and kind != "series"
    assert after.keys() == before.keys() | ({"aardvark"} if grows else set())
    for name, values in before.items():
        # A new class needs some probability to be learned from.
        np.testing.assert_allclose(after[name], values, atol=2e-3 if grows else 1e-5)


@pytest.mark.parametrize(("kind", "change", "way"), CASES)
def test_labels_that_cannot_be_learned_never_score_above_chance(kind, change, way):
    data, old, trained, settings = before_and_after(kind, change, way, epochs=25)
    learned = api.evaluate("last.gwmodel", old, device="numpy")
    scores = trained.go_on(way, settings | {"training.learning_rate": 1e-4})["validation"]
    if isinstance(data, Series):
        assert learned["rmse"] < 0.75, "the network must know its training rows by heart, or nothing could leak"
        assert scores["rmse"] > 0.75
    else:
        assert learned["accuracy"] > 0.8, "the network must know its training rows by heart, or nothing could leak"
        assert scores["accuracy"] < 0.5 + 3.5 * math.sqrt(
            0.25 / (scores["estimate"]["rows"] / (2 if change == "copied" else 1))
        )
