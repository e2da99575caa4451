"""Writing files whole or not at all."""

import errno
import os
import stat
import time
from contextlib import nullcontext
from pathlib import Path

import pytest

from gradwire.engine.errors import GradwireError
from gradwire.nodes.storage.atomic import remove_file, write_atomically


def test_a_full_disk_leaves_the_old_file_and_no_litter(monkeypatch):
    def no_room(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("file").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", no_room)
    with pytest.raises(GradwireError, match="No space left"):
        write_atomically(Path("file"), b"new")
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"file": b"old"}


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and permissions")
def test_links_and_permissions_are_kept():
    real, link, plain = Path("real"), Path("link"), Path("plain")
    real.touch(0o640)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o640)
    plain.touch()
    write_atomically(Path("fresh"), b"")
    assert Path("fresh").stat().st_mode == plain.stat().st_mode


@pytest.mark.parametrize(("path", "words"), [("absent/file", "existing, writable folder"), (".", "is a folder")])
def test_a_place_that_cannot_be_written_is_named(path, words):
    with pytest.raises(GradwireError, match=words):
        write_atomically(Path(path), b"")


def test_the_content_reaches_the_disk_before_its_name_and_the_name_before_the_return(monkeypatch):
    seen, fsync = [], os.fsync

    def note(descriptor):
        seen.append(("folder" if stat.S_ISDIR(os.fstat(descriptor).st_mode) else "file", Path("file").read_bytes()))
        fsync(descriptor)

    Path("file").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", note)
    write_atomically(Path("file"), b"new")
    assert seen == [("file", b"old"), ("folder", b"new")][: 1 if os.name == "nt" else 2]


@pytest.mark.parametrize(("refusals", "left"), [(3, b"new"), (100, b"old")])
def test_a_file_that_windows_says_is_in_use_is_waited_for_a_while(monkeypatch, refusals, left):
    pauses, replace = [], Path.replace

    def refuse(draft, path):
        if len(pauses) < refusals:
            error = PermissionError(errno.EACCES, "The file is being used by another process")
            error.winerror = 32
            raise error
        return replace(draft, path)

    Path("file").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr(time, "sleep", pauses.append)
    with nullcontext() if left == b"new" else pytest.raises(GradwireError, match="Close the program that has it open"):
        write_atomically(Path("file"), b"new")
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"file": left}


@pytest.mark.parametrize("change", [remove_file, lambda path: write_atomically(path, b"new")])
def test_a_file_that_is_being_read_is_removed_or_replaced_all_the_same(monkeypatch, change):
    (path := Path("file")).write_bytes(b"old")
    with path.open("rb") as reader:
        monkeypatch.setattr(time, "sleep", lambda seconds: reader.close())
        change(path)
        assert reader.closed == (os.name == "nt")
    assert b"old" not in [file.read_bytes() for file in Path().iterdir()]


def test_a_save_clears_abandoned_drafts_and_nothing_else():
    abandoned, export, in_progress = (Path(f".gradwire-{digit * 12}.part") for digit in "0af")
    users = [Path(".gradwire-notes.part"), Path("film.part")]
    export.mkdir()
    for path in (abandoned, export / "model.onnx", in_progress, *users):
        path.touch()
    for path in (abandoned, export, *users):
        os.utime(path, (time.time() - 7200,) * 2)
    write_atomically(Path("file"), b"new")
    assert set(Path().iterdir()) == {in_progress, Path("file"), *users}
