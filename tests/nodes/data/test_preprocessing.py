"""What a new graph's preprocessing keeps of blanks, outliers, many categories and wide photos, and how it splits."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import prepare, read_samples
from gradwire.nodes.library.sources import Images, Series, Table
from support.changing_data import write_rows


@pytest.fixture
def random():
    return np.random.default_rng(0)


def table(rows, **settings):
    return prepare(Table(path=write_rows("d.csv", rows), target="y", **settings).source())


def everything(samples, port="features"):
    return samples.take(np.arange(len(samples)))[port]


def lines(samples):
    return {int(samples.card(row).name.split()[1]) - 2 for row in range(len(samples))}


def numbers(random, count=200):
    return [{"x": round(random.normal(50, 10), 4), "y": round(random.normal(), 4)} for _ in range(count)]


def test_a_blank_is_a_feature_where_training_has_one(random):
    rows = [row | {"day": "2024-01-05", "kind": "a", "full": row["x"]} for row in numbers(random, 40)]
    for row in rows[::2]:
        row |= {"x": "", "day": "", "kind": ""}
    data = table(rows)
    names = data.schema.inputs[0].feature_names
    flags = [place for place, name in enumerate(names) if name.endswith("is blank")]
    assert [names[place] for place in flags] == ["x is blank", "day is blank", "kind is blank"]
    new = read_samples("d.csv", data.schema).samples
    assert everything(new)[:2, flags].tolist() == [[1, 1, 1], [0, 0, 0]]
    assert not any("blank" in name for name in table(rows, blanks="fill").schema.inputs[0].feature_names)


@pytest.mark.parametrize(("count", "typos"), [(30, 1), (2000, 1), (2000, 100)])
def test_a_typo_does_not_wipe_out_a_column(random, count, typos):
    rows = numbers(random, count)
    for row in rows[:typos]:
        row["x"] = 99999999
    data = table(rows)
    assert data.schema.inputs[0].first.scale == pytest.approx(10, rel=0.3)
    assert np.abs(everything(read_samples("d.csv", data.schema).samples)).max() < 5


def test_a_long_tail_is_no_typo(random):
    rows = [{"x": round(x, 4), "y": round(y, 4)} for x, y in random.lognormal(0, 2, (3000, 2))]
    data = table(rows)
    assert len(data.train) + len(data.validation) == 3000
    assert data.schema.inputs[0].first.scale == table(rows, outliers="keep").schema.inputs[0].first.scale


def test_a_mistyped_target_is_left_out_and_named(random):
    rows = numbers(random)
    rows[7]["y"] = 99999999
    data = table(rows)
    assert data.schema.targets[0].first.scale == pytest.approx(1, rel=0.2)
    assert "must be mistyped (line 9)" in data.notices[0]
    timed = write_rows("s.csv", [{"t": place} | row for place, row in enumerate(rows)])
    series = prepare(Series(path=timed, target="y", time="t", past=4, horizon=2).source())
    assert series.schema.targets[0].first.scale == pytest.approx(1, rel=0.2)
    assert any("mistyped counts as blank (line 9)" in notice for notice in series.notices)


def test_every_category_counts_and_a_large_table_is_encoded_batch_by_batch(random, monkeypatch):
    rows = [row | {"shop": f"s{place % 300}"} for place, row in enumerate(numbers(random, 3000))]
    whole = table(rows)
    assert len(whole.schema.step_for("shop").categories) == 300
    monkeypatch.setattr("gradwire.nodes.runtime.samples._LARGE_BYTES", 1000)
    lazy = table(rows, categories=9999)
    assert "features" not in lazy.train._encoded and lazy.fingerprint == whole.fingerprint
    np.testing.assert_array_equal(everything(lazy.train), everything(whole.train))


def test_a_wide_photo_keeps_its_edges():
    for place in range(10):
        pixels = np.full((16, 48), place, np.uint8)
        pixels[:, :3] = 255
        Path("photos", "ab"[place % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(Path("photos", "ab"[place % 2], f"{place}.png"))
    images = everything(prepare(Images(path="photos", height=16, width=16).source()).train, "images")
    assert images[:, :, 0].min() > images[:, :, 8].max() + 2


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
    with pytest.raises(GradwireError, match="has no folds"):
        table(rows, time="t", folds=4)


@pytest.mark.parametrize(
    ("levels", "are_classes"),
    [([0, 1], True), ([2, 4], True), ([0, 1, 2], True), ([3, 4, 5, 6], False), ([0, 1000, 2000], False)],
)
def test_whole_numbers_are_classes_only_where_they_look_like_codes(random, levels, are_classes):
    rows = [row | {"y": random.choice(levels)} for row in numbers(random, 60)]
    assert bool(table(rows).schema.targets[0].labels) == are_classes
