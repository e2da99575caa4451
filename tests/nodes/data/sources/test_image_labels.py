"""Labels that are not folders: in the files' names, in a table in each part, or by ids without the files' ending."""

from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.jobs.model import open_subject
from gradwire.nodes.data import describe, prepare, read_samples
from gradwire.nodes.library.sources import Images
from gradwire.nodes.lowering import source_of
from gradwire.nodes.runtime.images.folders import find_sets
from support.samples import write_csv, write_image

RANDOM = np.random.default_rng(0)


def write(names):
    for name in names:
        write_image(f"set/{name}", RANDOM.integers(0, 255, (8, 8, 3), np.uint8))


def numbered(*patterns, count=3):
    return [pattern.format(number) for pattern in patterns for number in range(count)]


@pytest.mark.parametrize(
    ("patterns", "classes"),
    [
        (["cat.{}.jpg", "dog.{}.jpg"], ["cat", "dog"]),
        (["Bengal_{}.jpg", "great_dane_{}.jpg", "great_tit_{}.jpg"], ["Bengal", "great_dane", "great_tit"]),
        (["red fox ({}).png", "Bär ({}).png"], ["red fox", "Bär"]),
        (["cafe\u0301_{}.png", "बिल्ली_{}.png"], ["café", "बिल्ली"]),
        (["cloudy{}.jpg", "rain{}.jpg"], ["cloudy", "rain"]),
        (["IMG_00{}_ripe.jpg", "IMG_01{}_raw.jpg"], ["ripe", "raw"]),
        (["all/猫-3f{}a.jpg", "all/犬-9c{}b.jpg"], ["猫", "犬"]),
        (["train_{}.jpg", "car_{}.jpg"], ["train", "car"]),
        (["IMG_{}.jpg", "DSC0{}.jpg", "PXL_2024_{}.jpg", "Screenshot 2024-01-0{} at 1.png"], None),
        (["train_{}.jpg", "test_{}.jpg"], None),
        (["PXL_20240325_14300012{}.MP.jpg", "PXL_20240325_15300012{}.PORTRAIT.jpg"], None),
        (["PXL_20240325_14300012{}.NIGHT.jpg", "PXL_20240325_15300012{}.LONG_EXPOSURE-01.COVER.jpg"], None),
        (["IMG_20240325_14300{}_BOKEH.jpg", "IMG_20240325_15300{}_MP.jpg"], None),
        (["PXL_20240325_14300012{}.MP_ripe.jpg", "PXL_20240325_15300012{}.NIGHT_raw.jpg"], ["ripe", "raw"]),
        (["20240325_14300{}_OK.jpg", "20240325_15300{}_NG.jpg"], ["OK", "NG"]),
        (["portrait_{}.jpg", "night_{}.jpg"], ["portrait", "night"]),
        (["moth_{}.jpg"], None),
        (["beach_{}.jpg", "party_{}.jpg", "IMG_{}.jpg"], None),
        (["A0{}.tif", "B0{}.tif"], None),
    ],
)
def test_labels_in_names(patterns, classes):
    labels = find_sets(Path("set"), numbered(*patterns))["training"].labels
    assert labels == (classes and np.repeat(classes, 3).tolist())


SHUFFLED = np.random.default_rng(0).integers(0, 3, 60).tolist()


@pytest.mark.parametrize(
    ("pattern", "pairs", "is_sure"),
    [
        ("{}_{:04}.png", [(digit, count) for digit in range(10) for count in range(30)], True),
        ("{1:04}_{0}.png", [(label, count) for count, label in enumerate(SHUFFLED)], True),
        ("img{1}_class{0}.png", [(label, count) for label in (3, 17) for count in range(3)], True),
        ("{}_{:04}.png", [(camera, frame) for camera in range(2) for frame in range(30)], False),
        ("{}_{:04}.png", [(frame // 20, frame) for frame in range(60)], False),
        ("{1:04}_{0}.png", [(count % 3, count) for count in range(60)], False),
        ("{1}_{0}.png", [(view, item) for view in range(10) for item in range(30)], False),
        ("{}_{}.png", [(row, column) for row in range(10) for column in range(10)], False),
    ],
    ids=["digits", "shuffled", "named", "cameras", "videos", "in turn", "views", "tiles"],
)
def test_a_number_in_a_name_is_a_label_only_if_it_can_be_nothing_else(pattern, pairs, is_sure):
    names = [pattern.format(*pair) for pair in pairs]
    found = find_sets(Path("set"), names)["training"]
    if is_sure:
        assert dict(zip(found.names, found.labels, strict=True)) == {
            pattern.format(*pair): str(pair[0]) for pair in pairs
        }
    else:
        assert found.labels is None


def test_numbers_label_a_small_test_part_as_in_training_and_doubtful_ones_are_named():
    write([*(f"train/{count}_{label}.png" for count, label in enumerate(SHUFFLED)), "test/1_2.png", "test/2_0.png"])
    assert prepare(source_of(api.new(data="set"))).test.classes("target").tolist() == [2, 0]
    write(numbered("more/0_{}.png", "more/1_{}.png", count=5))
    with pytest.raises(api.GradwireError, match="may be a class or may only count"):
        api.new(data="set/more")


def test_folders_count_before_names():
    assert set(find_sets(Path("set"), numbered("a/cat.{}.jpg", "b/dog.{}.jpg"))["training"].labels) == {"a", "b"}


def test_names_label_each_part_and_new_images():
    write(numbered("train/cat.{}.png", "train/dog.{}.png", "test/cat.{}.png", "more/dog.{}.png"))
    data = prepare(source_of(api.new(data="set")))
    assert (len(data.train) + len(data.validation), len(data.test)) == (6, 3)
    assert any("taken from the file names: cat, dog" in notice for notice in data.notices)
    assert read_samples(Path("set/more").absolute(), data.schema).samples.classes("target").tolist() == [1] * 3


def test_a_table_counts_before_names():
    write(names := numbered("cat.{}.png", "dog.{}.png"))
    write_csv("set/labels.csv", "file,mood", zip(names, ["calm", "wild"] * 3, strict=True))
    assert describe(source_of(api.new(data="set"))).schema.targets[0].labels.classes == ("calm", "wild")


def write_parts(folder=""):
    for part, count in (("train", 8), ("valid", 4), ("test", 2)):
        write(numbered(f"{part}/{folder}{{}}.png", count=count))
        write_csv(f"set/{part}/metadata.csv", "file_name,label", [(f"{n}.png", "ab"[n % 2]) for n in range(count)])


@pytest.mark.parametrize("folder", ["", "images/"])
def test_a_table_in_each_part(folder):
    write_parts(folder)
    report = describe(source_of(api.new(data="set")))
    assert report.rows == {"training": 8, "validation": 4, "test": 2}
    assert report.schema.inputs[0].shape == (8, 8, 3)


def test_a_bundle_keeps_each_table_in_its_part():
    write_parts()
    graph = api.new(data="set")
    before = prepare(source_of(graph)).fingerprint
    api.export(graph, "bundle", "set.gwpack")
    Path("set").rename("gone")
    assert prepare(source_of(open_subject("set.gwpack")[0])).fingerprint == before


@pytest.mark.parametrize("data", ["set", "set/labels.csv"])
@pytest.mark.parametrize(
    ("header", "name", "cell"),
    [("id,kind", "k{}f", "k{}f"), ("kind,id", "00{}7", "00{}7"), ("photo,kind", "k{}", "all/k{}")],
)
def test_a_few_ids_without_the_ending_name_images(data, header, name, cell):
    write(numbered(f"all/{name}.jpg", count=6))
    rows = [(cell.format(number), "ab"[number % 2]) for number in range(6)]
    write_csv("set/labels.csv", header, [row[::-1] if header.startswith("kind") else row for row in rows])
    schema = describe(source_of(api.new(data=data))).schema
    assert ([field.port for field in schema.inputs], schema.targets[0].column) == (["images"], "kind")


def test_counts_that_happen_to_be_names_of_images_stay_numbers():
    write(numbered("all/{}.jpg", count=4))
    write_csv("set/rows.csv", "rooms,kind", [(number % 3, "ab"[number % 2]) for number in range(12)])
    assert describe(source_of(api.new(data="set/rows.csv"))).schema.images is None


@pytest.mark.parametrize(
    ("pattern", "others"), [("{}/{{}}.png", ()), ("{}_{{}}.png", ()), ("{}|tall/{{}}.png", ("tall",))]
)
def test_classes_that_differ_in_case_on_purpose_stay_apart(pattern, others):
    Path("probe").touch()
    if Path("PROBE").exists():
        pytest.skip("The file system ignores case.")
    write(numbered(*(pattern.format(genotype) for genotype in ("AA", "Aa", "aa")), count=5))
    data = prepare(Images(path=str(Path("set").absolute())).source())
    assert data.schema.targets[0].first.classes == ("AA", "Aa", "aa", *others)
