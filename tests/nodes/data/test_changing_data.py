"""Data that has been read stays as it was when its files change, and is read anew the next time."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from gradwire.app import api
from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import prepare
from gradwire.nodes.data.readers import array_copies, image_cache
from gradwire.nodes.lowering import source_of
from gradwire.nodes.runtime.files import stamps
from gradwire.nodes.runtime.images import decoding
from gradwire.nodes.runtime.images.decoding import Form
from gradwire.nodes.storage import paths, size_checks
from support.samples import write_csv

IMAGES = np.random.default_rng(0).integers(0, 255, (200, 8, 8), np.uint8)


@pytest.fixture(autouse=True)
def own_home(monkeypatch):
    monkeypatch.setenv("GRADWIRE_HOME", "home")


@pytest.fixture
def large_arrays(monkeypatch):
    monkeypatch.setattr(array_copies, "_MAX_IN_MEMORY", 1000)
    np.save("x.npy", IMAGES)


@pytest.fixture(params=["with a time of change", "as on Windows"])
def file_system(request, monkeypatch):
    if request.param == "as on Windows":
        monkeypatch.setattr(stamps, "_records_changes", lambda status: False)


def pixels_of(data):
    return data.train.take(np.arange(len(data.train)))["images"]


@pytest.mark.parametrize("max_in_memory", [10**6, 1000])
@pytest.mark.parametrize("count", [200, 40])
def test_arrays_that_were_read_outlast_their_file(monkeypatch, max_in_memory, count):
    monkeypatch.setattr(array_copies, "_MAX_IN_MEMORY", max_in_memory)
    np.save("x.npy", IMAGES)
    np.save("y.npy", np.arange(200) % 2)
    source = source_of(api.new(data="x.npy"))
    data = prepare(source)
    before = pixels_of(data)
    np.save("x.npy", 255 - IMAGES[:count])
    np.save("y.npy", np.arange(count) % 2)
    assert prepare(source).fingerprint != data.fingerprint
    np.testing.assert_array_equal(pixels_of(data), before)


@pytest.mark.slow
@pytest.mark.parametrize("max_in_memory", [10**6, 1000])
def test_a_users_arrays_are_not_held_open_which_would_lock_them_on_windows(monkeypatch, max_in_memory):
    monkeypatch.setattr(array_copies, "_MAX_IN_MEMORY", max_in_memory)
    np.save("x.npy", IMAGES)
    np.save("y.npy", np.arange(200) % 2)
    graph = api.new(data="x.npy")
    data = prepare(source_of(graph))
    api.train(graph, "m.gwmodel", epochs=1, device="numpy")
    predicted = api.load_model("m.gwmodel").predict("x.npy")
    for name in ("x.npy", "y.npy", "m.gwmodel"):
        np.save("other.npy", IMAGES[:1])
        Path("other.npy").replace(name)
        Path(name).unlink()
    assert pixels_of(data).any() and {len(column) for column in predicted.values()} == {200}


def test_a_large_array_is_copied_once_and_its_old_copy_goes(large_arrays):
    assert isinstance(array_copies.read_npy(Path("x.npy")), np.memmap)
    (first,) = paths.image_cache().iterdir()
    inode = first.stat().st_ino
    array_copies.read_npy(Path("x.npy"))
    assert first.stat().st_ino == inode
    np.save("x.npy", IMAGES[:100])
    np.testing.assert_array_equal(array_copies.read_npy(Path("x.npy")), IMAGES[:100])
    assert len(list(paths.image_cache().iterdir())) == 1


def test_an_array_that_changes_while_it_is_read_is_refused(large_arrays, monkeypatch):
    monkeypatch.setattr(array_copies, "report_progress", lambda *_: os.truncate("x.npy", 500))
    with pytest.raises(GradwireError, match="changed while it was being read"):
        array_copies.read_npy(Path("x.npy"))
    assert list(paths.image_cache().iterdir()) == []


def test_with_no_room_for_a_copy_an_array_goes_into_memory_if_it_fits(large_arrays, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=0))
    assert not isinstance(array_copies.read_npy(Path("x.npy")), np.memmap)
    np.save("x.npy", np.zeros((100, 256, 256), np.uint8))
    monkeypatch.setattr(size_checks, "available_memory", lambda: 10**6)
    with pytest.raises(GradwireError, match="set GRADWIRE_HOME"):
        array_copies.read_npy(Path("x.npy"))


def write_grey(path, level):
    path.parent.mkdir(exist_ok=True)
    Image.new("L", (8, 8), level).save(path)
    os.utime(path, (1e9, 1e9))


def test_only_a_replaced_image_is_decoded_anew_even_with_its_old_size_and_time(file_system, monkeypatch):
    files = [Path("set", f"{number}.bmp") for number in range(3)]
    decoded, decode = [], decoding.decode
    monkeypatch.setattr(decoding, "decode", lambda file, form: decoded.append(file) or decode(file, form))

    def levels():
        decoded.clear()
        stack, _ = image_cache.decode_all(files, list(map(str, files)), Form((8, 8, 1), "crop"), "set")
        return stack.pixels[:, 0, 0, 0].tolist()

    for file in files:
        write_grey(file, 10)
        write_grey(Path("other", file.name), 30)
    assert levels() == levels() == [10, 10, 10] and decoded == []
    write_grey(files[1], 20)
    assert levels() == [10, 20, 10] and decoded == [files[1]]
    Path("set").rename("old")
    Path("other").rename("set")
    assert levels() == [30, 30, 30]


def test_a_table_is_prepared_anew_even_with_its_old_size_and_time(file_system):
    def write(first):
        write_csv("rows.csv", "x,label", [((first + row) % 7, "ab"[row % 2]) for row in range(40)])
        os.utime("rows.csv", (1e9, 1e9))

    write(0)
    source = source_of(api.new(data="rows.csv", settings={"target": "label"}))
    before = prepare(source)
    assert prepare(source) is before
    write(3)
    assert prepare(source).fingerprint != before.fingerprint
