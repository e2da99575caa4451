"""The cache of compiled CPU kernels on disk."""

import subprocess
import sys

from gradwire.engine.backends.cpu.jit import cache_folder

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
    assert cache_folder(tmp_path / "file" / "kernels") is None
