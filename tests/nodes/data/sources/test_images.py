"""Images as a source: folders, masks, arrays, odd files and the cache."""

import io
import os
import shutil
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gradwire.app import api
from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import describe, prepare
from gradwire.nodes.library.sources import Images
from gradwire.nodes.runtime.images import decoding
from gradwire.nodes.runtime.images.decoding import Form, decode
from gradwire.nodes.runtime.progress import Cancelled, listening
from gradwire.nodes.storage import paths
from support.samples import everything, write_csv, write_image, write_photos, write_shapes

RANDOM = np.random.default_rng(0)
WIDE = np.arange(4 * 8 * 3, dtype=np.uint8).reshape(4, 8, 3)


def source(path="photos", **settings):
    return Images(path=str(Path(path).absolute()), **settings).source()


def files(*patterns, count=3):
    for name in (pattern.format(number) for pattern in patterns for number in range(count)):
        write_image(f"photos/{name}", RANDOM.integers(0, 2, (4, 4), np.uint8))


@pytest.mark.parametrize(
    ("patterns", "rows", "classes"),
    [
        (["a/{}.png", "b/old/{}.PNG"], [5, 1], "ab"),
        (["wrap/wrap/a/{}.png", "wrap/wrap/b/{}.bmp"], [5, 1], "ab"),
        (["car/{}.png", "train/{}.png"], [5, 1], ["car", "train"]),
        (["mask/{}.png", "no mask/{}.png"], [5, 1], ["mask", "no mask"]),
        (["Train/a/{}.png", "Train/b/{}.png", "valid/a/{}.png", "test/b/{}.png"], [6, 3, 3], "ab"),
        (["x_train/x_train/a/{}.png", "x_train/x_train/b/{}.png", "x_test/x_test/a/{}.png"], [5, 1, 3], "ab"),
        (["train/a/{}.png", "train/b/{}.png", "test/{}.png"], [5, 1], "ab"),
        (["images/{}.png", "masks/{}_mask.png"], [2, 1], "01"),
        (["train/a/{}.png", "train/b/{}.png", "eval/a/{}.png"], [5, 1, 3], "ab"),
        (["train/a/{}.png", "train/b/{}.png", "eval/a/{}.png", "test/a/{}.png"], [6, 3, 3], "ab"),
        (["train/{}.png", "train_masks/{}_mask.gif"], [2, 1], "01"),
        (["JPEGImages/img_{}.png", "SegmentationClass/mask_{}.png"], [2, 1], "01"),
        (["{}.png", "{}_mask.png"], [2, 1], "01"),
        ([f"{part}/{kind}/{{}}.png" for part in ("train", "val") for kind in ("images", "labels")], [3, 3], "01"),
        ([f"{kind}/{part}/{{}}.png" for part in ("train", "test") for kind in ("images", "masks")], [2, 1, 3], "01"),
        ([f"{part}_{kind}/{{}}.png" for part in ("train", "val") for kind in ("images", "masks")], [3, 3], "01"),
    ],
)
def test_layouts(patterns, rows, classes):
    files(*patterns)
    report = describe(source())
    assert (report.error, list(report.rows.values())) == ("", rows)
    assert report.schema.targets[0].labels.classes == tuple(classes)


def test_a_class_of_photos_may_be_called_mask():
    for name in (f"photos/{kind}/{number}.png" for kind in ("mask", "face") for number in range(3)):
        write_image(name, RANDOM.integers(0, 255, (9, 9), np.uint8))
    assert describe(source()).schema.targets[0].labels.classes == ("face", "mask")


def test_ids_find_the_images_of_their_own_part():
    files("train_images/id{}.png", "test_images/id{}.png", count=30)
    for part in ("train", "test"):
        write_csv(f"photos/{part}.csv", "id,label", [(f"id{row}", "ab"[row % 2]) for row in range(30)])
    assert api.check(graph := api.new(data="photos"))["problems"] == []
    assert graph.nodes["table_1"].settings["types"] == {"id": "image"}


def test_clutter_is_passed_over_and_broken_files_are_listed():
    files("a/{}.png", "b/{}.tiff")
    for name, content in {".DS_Store": b"x", "a/Thumbs.db": b"x", "a/empty.jpg": b"", "b/notes.txt": b"x"}.items():
        Path("photos", name).write_bytes(content)
    Path("photos/b/cut.png").write_bytes(
        Path(write_image("x.png", RANDOM.integers(0, 255, (50, 50), np.uint8))).read_bytes()[:900]
    )
    Path("photos/a/again").symlink_to("..")
    found = api.data("photos")
    assert found["rows"] == 6
    assert {entry["where"]: entry["why"].split(" (")[0].split(",")[0] for entry in found["skipped"]} == {
        "a/empty.jpg": "it is empty",
        "b/cut.png": "it is damaged",
        "b/notes.txt": "it is a .txt file",
    }


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["a/1.dcm", "b/2.dcm"], r"DICOM \(.dcm\)"),
        (["a/1.png", "b/2.png"], "No image in .* can be read"),
        ([], "no files"),
    ],
)
def test_a_folder_that_cannot_be_read_gets_its_cause(names, words):
    Path("photos").mkdir()
    for name in names:
        Path("photos", name).parent.mkdir()
        Path("photos", name).write_text("x")
    with pytest.raises(GradwireError, match=words):
        api.new(data="photos")


def test_exif_turns_an_image_upright():
    exif = Image.Exif()
    exif[274] = 6
    write_image("turned.png", np.rot90(WIDE).copy(), exif=exif)
    assert np.array_equal(decode(Path("turned.png"), Form((4, 8, 3), "crop")), WIDE)


@pytest.mark.parametrize(
    ("mode", "value", "expected"),
    [
        ("L", 90, [90] * 3),
        ("1", 1, [255] * 3),
        ("P", (200, 0, 50), [200, 0, 50]),
        ("RGBA", (0, 0, 0, 0), [255] * 3),
        ("LA", (0, 128), [127] * 3),
        ("CMYK", (255, 0, 0, 0), [0, 255, 255]),
        ("I;16", 128 * 257, [128] * 3),
        ("F", 0.2, [51] * 3),
    ],
)
def test_every_mode_gives_its_colour(mode, value, expected):
    Image.new(mode, (5, 5), value).save("x.tiff")
    assert decode(Path("x.tiff"), Form((2, 2, 3), "crop"))[0, 0].tolist() == expected


def test_crop_pad_and_stretch():
    path = Path(write_image("wide.png", WIDE))
    assert np.array_equal(decode(path, Form((4, 4, 3), "crop")), WIDE[:, 2:6])
    assert np.array_equal(decode(path, Form((8, 8, 3), "pad")), np.pad(WIDE, ((2, 2), (0, 0), (0, 0))))
    assert np.array_equal(decode(path, Form((8, 8, 3), "stretch"))[[0, -1]], WIDE[[0, -1]])


def test_sixteen_bits_keep_their_depth():
    for number in range(12):
        write_image(f"photos/{'ab'[number % 2]}/{number}.png", np.full((4, 4), 1000 + number, np.uint16))
    assert len(np.unique(everything(prepare(source()).train)["images"])) == 10


def test_real_odd_images(shared_data):
    folder, form = shared_data / "odd-images", Form((32, 48, 3), "crop")
    assert (found := api.data(folder))["rows"] == 24
    assert found["skipped"] == []
    upright, *turned = (decode(folder / f"Landscape_{way}.jpg", form).astype(int) for way in (1, 3, 6, 8))
    assert max(np.abs(upright - other).mean() for other in turned) < 2
    cmyk, rgb = (decode(folder / f"pil_sample_{kind}.jpg", form).astype(int) for kind in ("cmyk", "rgb"))
    assert np.abs(cmyk - rgb).mean() < 30


@pytest.fixture
def decoded(monkeypatch):
    names = []
    monkeypatch.setattr(decoding, "decode", lambda path, form: names.append(path.name) or decode(path, form))
    return names


def test_each_file_is_decoded_once_and_again_when_it_changes(decoded):
    before = prepare(source(write_photos())).fingerprint
    assert len(decoded) == 24
    prepare(source(split_seed=1))
    assert prepare(source()).fingerprint == before
    write_image("photos/red/3.png", WIDE)
    write_image("photos/red/new.png", WIDE[::-1])
    assert prepare(source()).fingerprint != before
    assert sorted(decoded[24:]) == ["3.png", "new.png"]


def test_a_damaged_cache_and_a_cancelled_reading_leave_no_trace(monkeypatch):
    monkeypatch.setenv("GRADWIRE_HOME", "home")

    def cancel(stage, share):
        if stage == "Decoding images" and share:
            raise Cancelled

    with listening(cancel), pytest.raises(Cancelled):
        prepare(source(write_photos()))
    assert list(paths.image_cache().iterdir()) == []
    before = prepare(source()).fingerprint
    prepare(source(height=8))
    for file in paths.image_cache().glob("*.pixels"):
        os.truncate(file, 100)
    assert prepare(source()).fingerprint == before


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's limit on private memory")
@pytest.mark.slow
def test_a_set_larger_than_memory_trains():
    for number in range(400):
        write_image(
            f"photos/{number % 2}/{number}.png", np.full((1, 1, 3), (number % 2 * 200, number // 2, 0), np.uint8)
        )
    script = """
import resource
from gradwire.app import api
used = int(next(line for line in open("/proc/self/status") if "VmData" in line).split()[1]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (used + 400 * 768 * 768 * 3 * 6 // 10,) * 2)
builder = api.GraphBuilder(epochs=1, batch_size=2, learning_rate=0.1)
images = builder.add("images", path="photos", height=768)
scores = builder.add("dense", builder.add("global_average_pool", images), units="target")
builder.add("cross_entropy", scores, images["target"])
print(api.train(builder.graph, device="numpy", threads=1)["validation"]["accuracy"])
"""
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | {"GRADWIRE_HOME": "home"}
    )
    shutil.rmtree("home")
    assert run.stdout.strip() == "1.0", run.stderr


def test_coloured_and_blurred_masks():
    assert describe(source(write_shapes("a", colour=(0, 128, 255)))).schema.targets[0].labels.classes == (
        "0",
        "#0080ff",
    )
    for mask in Path(write_shapes("b"), "masks").iterdir():
        Image.open(mask).save(mask.with_suffix(".jpg"))
        mask.unlink()
    assert everything(prepare(source("b")).train)["target"].sum(axis=(1, 2)).tolist() == [36] * 36


IMAGES, LABELS = RANDOM.integers(0, 255, (20, 6, 5, 3), np.uint8), np.arange(20) % 2


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": np.moveaxis(IMAGES, -1, 1), "labels": LABELS[:, None]},
        {"X_train": IMAGES, "y_train": np.eye(2)[LABELS]},
        {"arr_0": IMAGES, "arr_1": LABELS.astype(float)},
        {"data": IMAGES, "target": LABELS.astype("S1")},
    ],
)
def test_arrays_in_any_form_are_the_same_data(arrays):
    np.save("x.npy", IMAGES)
    np.save("y.npy", LABELS)
    np.savez_compressed("all.npz", **arrays)
    assert prepare(source("all.npz")).fingerprint == prepare(source("x.npy")).fingerprint


def test_an_archive_may_have_parts():
    parts = {"train": slice(0, 14), "val": slice(14, 18), "test": slice(12, 20)}
    arrays = {"images": IMAGES, "labels": LABELS}
    np.savez("a.npz", **{f"{part}_{name}": arrays[name][rows] for part, rows in parts.items() for name in arrays})
    report = describe(source("a.npz"))
    assert report.rows == {"training": 14, "validation": 4, "test": 6}
    assert "2 of 8 test rows have the same inputs as a training row, and are not scored." in report.notices


def test_bad_arrays_get_their_cause():
    header = b"{'descr': '<f8', 'fortran_order': False, 'shape': (99999999, 9999, 9999)}\n"
    Path("huge.npy").write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header)
    with zipfile.ZipFile("huge.npz", "w") as archive:
        archive.write("huge.npy")
    np.savez("objects.npz", x=np.array([io.StringIO], object))
    np.savez("flat.npz", x=np.zeros((20, 3)), y=LABELS)
    np.savez("uneven.npz", x=IMAGES, y=LABELS[1:])
    np.savez("unclear.npz", one=IMAGES, two=LABELS)
    causes = {"huge.npy": "truncated", "huge.npz": "truncated", "objects.npz": "Python objects"}
    causes |= {"flat.npz": "does not hold images", "uneven.npz": "each of the 20", "unclear.npz": "one, two"}
    for name, words in causes.items():
        with pytest.raises(GradwireError, match=words):
            api.new(data=name)


def test_a_table_finds_bare_names_below_it_and_lists_what_is_missing():
    files("set/all/{}.png", count=30)
    write_csv("photos/set/labels.csv", "file,label", [(f"{row}.png", "ab"[row % 2]) for row in range(31)])
    graph = api.new(data="photos/set")
    assert graph.nodes["table_1"].settings["types"] == {"file": "image"}
    assert 'line 32: the image "30.png" cannot be used: it does not exist' in api.check(graph)["problems"][0]["message"]
