"""A file of labels: what it holds, and how it overrides the labels that images come with."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.authoring.graphs import with_settings
from gradwire.app.models.loading import read_model
from gradwire.app.models.weights.priors import prior_of
from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import describe, prepare
from gradwire.nodes.data.labelling.label_file import LabelFile, image_key
from gradwire.nodes.data.labelling.suggested import validation_share
from gradwire.nodes.library.sources import Images
from gradwire.nodes.runtime.images.discovery import holds_images
from support.samples import write_image


def write_loose(folder="loose", count=20):
    """The even ones are red, and the odd ones blue."""
    random, labels = np.random.default_rng(len(folder)), {}
    for number in range(count):
        pixels = random.integers(0, 100, (8, 8, 3), np.uint8)
        pixels[..., 2 * (number % 2)] += 150
        write_image(f"{folder}/{number:02}.png", pixels)
        labels[f"{number:02}.png"] = ("red", "blue")[number % 2]
    return labels


def write_labels(labels, path="labels.csv", suggested=()):
    file = LabelFile()
    file.update(labels, suggested=set(suggested))
    file.write(Path(path))


def first(labels, count):
    return dict(list(labels.items())[:count])


def source(path="loose", **settings):
    return Images.parse({"path": str(Path(path).absolute()), "labels_path": "labels.csv", **settings}).source()


def labels_in(samples):
    columns = samples.columns()
    return {columns["image"].name(row): label for row, label in enumerate(columns["label"].tolist())}


def test_any_name_and_label_comes_back_and_none_is_a_formula():
    names = ["=cmd.jpg", "a,b.jpg", "'quoted.jpg", "cafe\u0301.jpg", "old\udce9.jpg", "-1.png"]
    labels = dict(zip(map(image_key, names), ["@home", 'say "hi"', "NA", "猫", "", "-1"], strict=True))
    write_labels(labels)
    assert LabelFile.read(Path("labels.csv")).labels == labels
    assert Path("labels.csv").read_text("utf-8-sig").splitlines()[:2] == ["image,label", "'=cmd.jpg,'@home"]


def test_text_that_looks_escaped_keeps_its_own_apostrophe():
    labels = {"=x.png": "'-a", "'=x.png": "-a", "''=x.png": "'-1"}
    write_labels(labels)
    assert LabelFile.read(Path("labels.csv")).labels == labels


def test_kept_labels_are_marked_after_the_users_own_columns():
    path = Path("labels.csv")
    path.write_text("image,label,note\n1.png,cat,dark,stray\n2.png,dog\n", "utf-8")
    file = LabelFile.read(path)
    file.write(path)
    file.update({"2.png": "dog"}, kept={"2.png"})
    file.write(path)
    assert path.read_text("utf-8") == "image,label,note,,kept\n1.png,cat,dark,stray,\n2.png,dog,,,yes\n"
    file = LabelFile.read(path)
    assert file.is_kept("2.png") and not file.is_kept("1.png")
    file.update({"2.png": "fox"})
    assert not file.is_kept("2.png")


def test_a_file_that_a_spreadsheet_has_saved_keeps_its_further_columns():
    Path("labels.csv").write_bytes(
        "\ufeffImage;Label;note\r\nsub\\1.png; cat ;blurred\r\n;;\r\n2.png;dog;\r\n".encode()
    )
    file = LabelFile.read(Path("labels.csv"))
    assert file.labels == {"sub/1.png": "cat", "2.png": "dog"}
    file.update({"sub/1.png": "fox", "2.png": None})
    file.write(Path("labels.csv"))
    assert Path("labels.csv").read_text("utf-8") == "image,label,note\nsub/1.png,fox,blurred\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_spreadsheet_may_have_changed_the_encoding(encoding):
    Path("labels.csv").write_text("image\tlabel\nété.png\tcafé crème\n", encoding)
    assert LabelFile.read(Path("labels.csv")).labels == {"été.png": "café crème"}


def test_a_missing_or_foreign_file_is_an_error():
    write_loose()
    assert "labels.csv does not exist" in describe(source()).error
    Path("labels.csv").write_text("a,b\n1,2\n", "utf-8")
    assert 'headed "image" and "label"' in describe(source()).error


def test_unlabelled_photos_are_left_out_and_a_new_label_is_noticed():
    labels = write_loose()
    write_labels(first(labels, 8) | {"gone.png": "red"})
    data = prepare(source())
    assert labels_in(data.train) | labels_in(data.validation) == first(labels, 8)
    assert "Training leaves out 12 images with no label yet." in data.notices
    assert any("1 image that loose does not have: gone.png" in notice for notice in data.notices)
    write_labels(first(labels, 9))
    assert sum(describe(source()).rows.values()) == 9


def test_the_file_overrides_folders_in_every_part():
    for folder in ("train/a", "train/b", "train/unlabelled", "val/a", "val/b", "test/a", "test/b/more"):
        write_loose(f"parts/{folder}", 3)
        for file in Path("parts", folder).iterdir():
            write_image(file, np.random.default_rng(list(str(file).encode())).integers(0, 255, (8, 8, 3), np.uint8))
    given = {"train/a/00.png": "b", "train/b/00.png": "", "train/unlabelled/01.png": "a"}
    write_labels(given | {"val/a/01.png": "b", "test/a/02.png": "b", "test/a/00.png": ""})
    data = prepare(source("parts"))
    training, test = labels_in(data.train), labels_in(data.test)
    assert len(training) == 6 and (training["train/a/00.png"], training["train/unlabelled/01.png"]) == ("b", "a")
    assert labels_in(data.validation)["val/a/01.png"] == "b"
    assert test["test/a/02.png"] == "b" and len(test) == 5


def test_parts_with_no_labels_yet_do_not_stop_training():
    labels = write_loose("parts/train")
    write_loose("parts/val", 2)
    write_loose("parts/test", 2)
    write_labels({f"train/{name}": label for name, label in labels.items()})
    assert describe(source("parts")).rows == {"training": 18, "validation": 2}


def test_images_in_an_array_are_labelled_by_their_place():
    np.save("x.npy", np.random.default_rng(0).integers(0, 255, (30, 8, 8), np.uint8))
    write_labels({str(place): "ab"[place % 2] for place in range(10, 30)})
    data = prepare(source("x.npy"))
    assert labels_in(data.train) | labels_in(data.validation) == LabelFile.read(Path("labels.csv")).labels


def test_accepted_suggestions_are_marked_in_a_column_that_a_spreadsheet_may_respell():
    write_labels({"1.png": "cat", "2.png": "dog"}, suggested=["2.png"])
    path = Path("labels.csv")
    assert path.read_text("utf-8") == "image,label,suggested\n1.png,cat,\n2.png,dog,yes\n"
    path.write_text("Image;Label;Suggested\n1.png;cat\n2.png;dog;Yes\n3.png;;yes\n", "utf-8")
    file = LabelFile.read(path)
    assert file.suggested == {"2.png"}
    file.update({"2.png": "dog"}, kept={"2.png"})
    file.write(path)
    assert not file.suggested and not LabelFile.read(path).suggested


def test_accepted_suggestions_and_their_copies_are_trained_on_and_never_held_back():
    labels = write_loose(count=40)
    by_hand = first(labels, 12)
    write_labels(by_hand)
    held = labels_in(prepare(source(validation=0.4)).validation)
    write_labels(labels, suggested=labels.keys() - by_hand)
    data = prepare(source(validation=0.4))
    assert held.keys() < labels_in(data.validation).keys() < by_hand.keys()
    assert labels_in(data.train) | labels_in(data.validation) == labels and len(data.train) == 34
    assert any("28 accepted suggestions" in one and "only 6 images" in one and "by hand" in one for one in data.notices)

    shutil.copy("loose/00.png", "loose/38.png")
    for role in ("validation", "test"):
        folds = [prepare(source(folds=3, fold=fold, fold_role=role)) for fold in (1, 2, 3)]
        assert sorted(name for data in folds for name in labels_in(data.by_name[role])) == list(by_hand)[1:]
        assert all(labels_in(data.validation).keys() <= by_hand.keys() for data in folds)


@pytest.mark.parametrize(("by_hand", "suggested", "held"), [(40, 0, 4), (40, 2, 6), (40, 30, 20)])
def test_accepted_suggestions_free_up_to_half_of_a_few_labels_for_validation(by_hand, suggested, held):
    labels = write_loose(count=by_hand + suggested)
    write_labels(labels, suggested=list(labels)[by_hand:])
    assert len(prepare(source()).validation) == held


def test_many_labels_of_the_users_own_are_split_by_the_share_that_is_set():
    assert [validation_share(0.1, count, 5000) * count for count in (200, 1000)] == [50, 100]
    assert validation_share(0.7, 20, 5000) == 0.7


@pytest.mark.parametrize(("count", "settings"), [(0, {}), (2, {}), (0, {"folds": 3}), (4, {"folds": 5})])
def test_too_few_labels_by_hand_are_an_error_with_the_remedy(count, settings):
    labels = write_loose()
    write_labels(labels, suggested=list(labels)[count:])
    error = describe(source(**settings)).error
    assert f"With {count} images labelled by hand" in error and "Label more images by hand" in error


def test_accepted_suggestions_are_not_scored_in_parts_of_their_own():
    labels = {}
    for part, count in (("train", 20), ("val", 4), ("test", 4)):
        labels |= {f"{part}/{name}": label for name, label in write_loose(f"parts/{part}", count).items()}
    write_labels(labels, suggested=["val/00.png", "test/01.png", *first(labels, 20)])
    data = prepare(source("parts"))
    assert len(data.train) == 20 and list(labels_in(data.validation)) == ["val/01.png", "val/02.png", "val/03.png"]
    assert list(labels_in(data.test)) == ["test/00.png", "test/02.png", "test/03.png"]
    assert "The scores leave out 1 accepted suggestion in the test set of parts." in data.notices

    write_labels(labels, suggested=list(labels)[20:])
    report = describe(source("parts"))
    assert report.rows == {"training": 18, "validation": 2}
    assert any(notice.startswith("Every label in the test set") for notice in report.notices)


@pytest.mark.slow
@pytest.mark.parametrize("data", ["loose", "x.npy"])
def test_training_on_and_evaluating_score_no_accepted_suggestion(data):
    labels = write_loose(count=40)
    if data == "x.npy":
        np.save(data, np.random.default_rng(0).integers(0, 255, (40, 8, 8), np.uint8))
        labels = {str(place): label for place, label in enumerate(labels.values())}
    write_labels(first(labels, 10))
    api.new("mine.gradwire", data=data, settings={"labels_path": "labels.csv", "validation": 0.4})
    api.train("mine.gradwire", "1.gwmodel", epochs=1)
    held, prior = (
        labels_in(prepare(source(data, validation=0.4)).validation),
        prior_of(read_model(Path("1.gwmodel")), "model"),
    )
    write_labels(labels, suggested=list(labels)[10:])
    continued = prepare(source(data, validation=0.4), prior=prior)
    assert labels_in(continued.validation) == held and len(continued.train) == 36 and not continued.split_notice
    result = api.evaluate("1.gwmodel", data)
    assert (result["rows"], result["unscored"]) == (10, 30)

    write_labels(labels, suggested=[*held, *list(labels)[10:]])
    with pytest.raises(GradwireError, match="Label new images by hand"):
        prepare(source(data, validation=0.4), prior=prior)
    write_labels(labels, suggested=labels)
    with pytest.raises(GradwireError, match="is an accepted suggestion, so none is scored"):
        api.evaluate("1.gwmodel", data)


def test_labels_do_not_follow_the_graph_to_other_photos():
    write_labels(write_loose())
    write_loose("others")
    shutil.copytree("loose", "copy/loose")
    graph = api.new(data="loose", settings={"labels_path": "labels.csv"})

    def keeps_labels(path):
        return bool(with_settings(graph, {"data.path": path}).nodes["images_1"].settings["labels_path"])

    assert keeps_labels("copy/loose") and not keeps_labels("others")
    Path("loose").rename("renamed")
    assert keeps_labels("renamed")


def test_labels_beside_a_graph_among_the_photos_are_no_data():
    write_labels(write_loose(), "loose/mine.labels.csv")
    Path("loose/mine.gradwire").touch()
    assert holds_images(Path("loose"))
    assert describe(source(labels_path="loose/mine.labels.csv")).preview.skipped == []


@pytest.mark.slow
def test_training_on_with_more_labels_validates_on_no_learned_photo():
    labels = write_loose(count=60)
    write_labels(first(labels, 20))
    api.new("mine.gradwire", data="loose", settings={"labels_path": "labels.csv", "validation": 0.4})
    api.train("mine.gradwire", "1.gwmodel", epochs=1)
    learned = set(labels_in(prepare(source(validation=0.4)).train))
    # The first labels are taken away for a round, and come back as the other class.
    write_labels({name: label for name, label in first(labels, 40).items() if name not in learned})
    api.train("1.gwmodel", "2.gwmodel", epochs=1)
    write_labels(labels | {name: "red" if labels[name] == "blue" else "blue" for name in learned})
    data = prepare(source(validation=0.4), prior=prior_of(read_model(Path("2.gwmodel")), "model"))
    assert len(data.train) + len(data.validation) == 60 and len(data.validation) > 15
    assert learned <= labels_in(data.train).keys()
    assert learned & labels_in(prepare(source(validation=0.4)).validation).keys()  # As a new split would have it.
    assert api.evaluate("2.gwmodel", "loose")["rows"] == 60


@pytest.mark.slow
def test_a_bundle_carries_the_labels_and_no_output_replaces_them():
    write_labels(first(write_loose(), 12))
    api.new("mine.gradwire", data="loose", settings={"labels_path": "labels.csv"})
    api.export("mine.gradwire", to="bundle", output="mine.gwpack", untrained=True)
    with pytest.raises(GradwireError, match="data that the network reads"):
        api.save_graph(api.load_graph("mine.gradwire"), "labels.csv")
    shutil.rmtree("loose")
    Path("labels.csv").unlink()
    assert api.train("mine.gwpack", epochs=1)["state"] == "finished"
