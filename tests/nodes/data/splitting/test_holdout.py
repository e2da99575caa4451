"""Which rows are held back: copies, groups, times and folds."""

import numpy as np
import pytest

from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import prepare
from gradwire.nodes.library.sources import TableNode
from support.changing_data import write_rows


@pytest.fixture
def random():
    return np.random.default_rng(0)


def table(rows, **settings):
    return prepare(TableNode(path=write_rows("d.csv", rows), target="y", **settings).source())


def everything(samples, port="features"):
    return samples.take(np.arange(len(samples)))[port]


def lines(samples):
    return {int(samples.card(row).name.split()[1]) - 2 for row in range(len(samples))}


def numbers(random, count=200):
    return [{"x": round(random.normal(50, 10), 4), "y": round(random.normal(), 4)} for _ in range(count)]


@pytest.mark.parametrize("settings", [{}, {"folds": 4, "fold": 2}, {"folds": 4, "fold_role": "test"}])
def test_copies_stay_on_one_side(random, settings):
    data = table(numbers(random) * 2, **settings)
    parts = [{line % 200 for line in lines(part)} for part in data.by_name.values()]
    assert sum(map(len, parts)) == 200 and sum(map(len, data.by_name.values())) == 400


@pytest.mark.parametrize("settings", [{"group": "who"}, {"time": "when", "ignore": ["when", "who"]}])
def test_a_copy_in_another_group_or_at_a_later_time_is_not_scored(random, settings):
    rows = numbers(random)
    rows = [row | {"who": f"p{place // 5}", "when": place} for place, row in enumerate(rows + rows[:100:10])]
    data = table(rows, **({"ignore": ["when"]} | settings))
    training, validation = ({rows[line]["x"] for line in lines(part)} for part in (data.train, data.validation))
    assert not training & validation


def test_natural_repeats_are_split_like_any_rows(random):
    rows = [
        {"a": random.choice([*"pqr"]), "b": random.choice([*"stuv"]), "y": random.choice([*"mn"])} for _ in range(300)
    ]
    data = table(rows)
    assert len(data.validation) == 60 and len(np.unique(everything(data.train), axis=0)) == 12
    together = table(rows, duplicates="together")
    assert len(np.unique(everything(together.train), axis=0)) < 12


def test_as_the_test_part_each_row_is_scored_once_and_chooses_no_epoch(random):
    rows, scored = numbers(random, 100), []
    for fold in range(1, 6):
        data = table(rows, folds=5, fold=fold, fold_role="test")
        assert not lines(data.test) & (lines(data.train) | lines(data.validation)) and len(data.validation) == 16
        scored += lines(data.test)
    assert sorted(scored) == list(range(100))


def test_folds_roll_forward_in_time(random):
    rows = [row | {"t": place} for place, row in enumerate(numbers(random, 100))]
    data = table(rows, time="t", folds=4, fold=2, fold_role="test")
    assert [(min(lines(part)), max(lines(part))) for part in data.by_name.values()] == [(0, 31), (32, 39), (40, 59)]
    with pytest.raises(GradwireError, match="folds cannot be used"):
        table(rows, time="t", folds=4)
