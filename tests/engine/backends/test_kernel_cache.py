"""The cache of compiled CPU kernels on disk."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gradwire.engine.backends.cpu import kernel_cache, processor
from gradwire.engine.backends.cpu.kernel_cache import cached, prune

DAY = 24 * 3600
SELF_TEST = """
import sys, pathlib
from gradwire.engine.backends import available_memory, available_threads, open_backend
from gradwire.engine.checks import CASES, self_test
print(self_test(open_backend("cpu", kernel_cache=pathlib.Path(sys.argv[1])), CASES[:1]))
"""


def test_a_damaged_kernel_cache_is_survived(tmp_path):
    def run():
        return subprocess.run([sys.executable, "-c", SELF_TEST, tmp_path], capture_output=True, text=True).stdout

    assert run() == "{}\n"
    indices = list(tmp_path.rglob("*.code"))
    assert indices
    for index in indices:
        index.write_bytes(index.read_bytes()[:-40])
    assert run() == "{}\n"


def test_an_unusable_cache_folder_means_no_cache(tmp_path):
    (tmp_path / "file").touch()
    assert cached(tmp_path / "file" / "kernels", "one", lambda: b"code") == b"code"


def stored(root, name, days=0, size=100):
    cached(root, name, lambda: bytes(size))
    (file,) = root.rglob(f"{name}.code")
    os.utime(file, (time.time() - days * DAY,) * 2)
    return file


def kept(root):
    return {file.stem for file in root.rglob("*.code")}


def test_a_file_under_another_name_is_not_trusted(tmp_path):
    shutil.copy(stored(tmp_path, "one"), stored(tmp_path, "other"))
    assert cached(tmp_path, "other", lambda: b"its own") == b"its own"


@pytest.mark.parametrize(
    ("fact", "other"), [("TRIPLE", "x86_64-unknown-freebsd"), ("NAME", "other"), ("FEATURES", ["+other"])]
)
def test_another_platform_has_its_own_files_and_does_not_trust_ours(tmp_path, monkeypatch, fact, other):
    ours = stored(tmp_path, "one")
    monkeypatch.setattr(processor, fact, other)
    monkeypatch.setattr(kernel_cache, "_version", kernel_cache._version.__wrapped__)
    assert cached(tmp_path, "one", lambda: b"theirs") == b"theirs"
    (theirs,) = set(tmp_path.rglob("*.code")) - {ours}
    shutil.copy(ours, theirs)
    assert cached(tmp_path, "one", lambda: b"theirs") == b"theirs"


def test_kernels_expire_unless_they_are_used(tmp_path):
    for name, days in {"recent": 29, "unused": 31, "used": 31}.items():
        stored(tmp_path, name, days)
    cached(tmp_path, "used", pytest.fail)
    prune(tmp_path)
    assert kept(tmp_path) == {"recent", "used"}


def test_the_least_recently_used_go_when_the_cache_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "MAX_BYTES", 2500)
    for name, days in {"a": 2, "b": 4, "c": 1, "d": 3}.items():
        stored(tmp_path, name, days, size=1000)
    prune(tmp_path)
    assert kept(tmp_path) == {"a", "c"}


def test_a_new_kernel_clears_out_old_versions_and_nothing_else(tmp_path):
    names = "0123456789abcdef/old.code", "0123456789abcdef/old.12.draft", "notes/mine.code", "fedcba9876543210/mine.txt"
    for file in (tmp_path / name for name in names):
        file.parent.mkdir(exist_ok=True)
        file.touch()
        os.utime(file, (time.time() - 40 * DAY,) * 2)
    stored(tmp_path, "new")
    assert not (tmp_path / "0123456789abcdef").exists()
    assert kept(tmp_path) == {"new", "mine"} and (tmp_path / names[-1]).exists()


def test_clearing_never_harms_those_who_use_the_cache_meanwhile(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "MAX_BYTES", 0)

    def use_and_clear(turn):
        name = f"kernel{turn % 3}"
        code = cached(tmp_path, name, name.encode)
        prune(tmp_path)
        return code == name.encode()

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(use_and_clear, range(60)))
    prune(tmp_path)
    assert kept(tmp_path) == set()
    assert cached(tmp_path, "one", lambda: b"code") == cached(tmp_path, "one", pytest.fail)
