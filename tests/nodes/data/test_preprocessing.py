"""What a new graph's preprocessing keeps of blanks, outliers, many categories and wide photos."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gradwire.nodes.data import prepare, read_samples
from gradwire.nodes.library.sources import Images, Series, TableNode
from support.changing_data import write_rows


@pytest.fixture
def random():
    return np.random.default_rng(0)


def table(rows, **settings):
    return prepare(TableNode(path=write_rows("d.csv", rows), target="y", **settings).source())


def everything(samples, port="features"):
    return samples.take(np.arange(len(samples)))[port]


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
    assert any("mistyped, and is treated as missing (line 9)" in notice for notice in series.notices)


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


@pytest.mark.parametrize(
    ("levels", "are_classes"),
    [([0, 1], True), ([2, 4], True), ([0, 1, 2], True), ([3, 4, 5, 6], False), ([0, 1000, 2000], False)],
)
def test_whole_numbers_are_classes_only_where_they_look_like_codes(random, levels, are_classes):
    rows = [row | {"y": random.choice(levels)} for row in numbers(random, 60)]
    assert bool(table(rows).schema.targets[0].labels) == are_classes
