"""A cache's file that a kill or a power cut has cut short never spoils a later start."""

import shutil
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.engine.backends.cpu.kernel_cache import cached
from gradwire.nodes.data.readers.image_cache import decode_all
from gradwire.nodes.runtime.images.decoding import Form
from gradwire.nodes.storage import paths
from support.samples import same_weights, write_photos

pytestmark = pytest.mark.parametrize("share", [0, 0.5, 0.99])


def cut(file, share):
    content = file.read_bytes()
    file.unlink()  # It may be mapped into memory.
    file.write_bytes(content[: int(len(content) * share)])


@pytest.fixture(autouse=True)
def own_home(monkeypatch):
    monkeypatch.setenv("GRADWIRE_HOME", "home")


def test_a_kernel_is_compiled_again(share):
    root, code = Path("kernels"), bytes(range(200))
    assert cached(root, "one", lambda: code) == cached(root, "one", pytest.fail) == code
    (file,) = root.rglob("*.code")
    cut(file, share)
    assert cached(root, "one", lambda: code) == cached(root, "one", pytest.fail) == code


@pytest.mark.parametrize("pattern", ["*.json", "*.pixels"])
def test_images_are_decoded_again(share, pattern):
    files = sorted(Path(write_photos(count=3, side=8)).rglob("*.png"))

    def pixels():
        stack, faults = decode_all(files, list(map(str, files)), Form((8, 8, 3), "crop"), "photos")
        return stack.pixels.tobytes(), faults

    before = pixels()
    (file,) = paths.image_cache().glob(pattern)
    cut(file, share)
    assert pixels() == before and len(list(paths.image_cache().iterdir())) == 2


def test_a_bundle_is_unpacked_again(share):
    shutil.copy(Path(__file__).parents[2] / "released/format-1/blocks.gwpack", ".")
    before, problems = api.load_model("blocks.gwpack").weights, api.check("blocks.gwpack")["problems"]
    assert [problem for problem in problems if "has no activation" not in problem["message"]] == []
    for file in [file for file in paths.bundles().rglob("*") if file.is_file()]:
        cut(file, share)
    assert same_weights(api.load_model("blocks.gwpack").weights, before)
    assert api.check("blocks.gwpack")["problems"] == problems
