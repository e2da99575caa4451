import errno
import os
from pathlib import Path

import pytest

from gradwire.engine.errors import GradwireError
from gradwire.nodes.files import write_atomically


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


@pytest.mark.parametrize(("path", "words"), [("absent/file", "existing folder"), (".", "is a folder")])
def test_a_place_that_cannot_be_written_is_named(path, words):
    with pytest.raises(GradwireError, match=words):
        write_atomically(Path(path), b"")
