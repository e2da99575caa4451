"""The bundle for macOS, as far as another system can judge it. A script stands in for Launch Services."""

import plistlib
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from gradwire.app.desktop import macos
from gradwire.engine.errors import GradwireError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it runs shell scripts")


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n", encoding="utf-8")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    (home := tmp_path / "Zoé's home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr(macos, "LSREGISTER", script(tmp_path / "lsregister", 'echo "$@" >> registered'))
    monkeypatch.setattr(sys, "executable", script(home / "python $1", "printf '%s\\n' \"$@\""))
    return home / "Applications" / "Gradwire.app"


@pytest.mark.slow
def test_the_bundle_starts_python_has_the_icon_claims_our_files_and_goes_again(bundle):
    assert macos.add().entry == bundle
    info = plistlib.loads((bundle / "Contents" / "Info.plist").read_bytes())
    started = subprocess.run([bundle / "Contents" / "MacOS" / info["CFBundleExecutable"]], capture_output=True)
    assert started.stdout.split() == [b"-P", b"-m", b"gradwire.app.desktop.start"]
    with Image.open(bundle / "Contents" / "Resources" / info["CFBundleIconFile"]) as icon:
        assert (icon.format, icon.size) == ("ICNS", (1024, 1024))
        assert icon.getpixel((0, 0))[3] == 0 and icon.getpixel((256, 304)) == (0x4F, 0x9D, 0xFB, 255)
    suffixes = {
        kind["UTTypeIdentifier"]: kind["UTTypeTagSpecification"]["public.filename-extension"]
        for kind in info["UTExportedTypeDeclarations"]
    }
    opened = [suffixes[name] for kind in info["CFBundleDocumentTypes"] for name in kind["LSItemContentTypes"]]
    assert opened == [["gradwire"], ["gwmodel"], ["gwpack"]]
    assert macos.remove().entry == bundle and not bundle.exists()
    assert Path("registered").read_text(encoding="utf-8").splitlines() == [f"-f {bundle}", f"-u {bundle}"]


def test_another_program_of_that_name_is_neither_replaced_nor_removed(bundle):
    (info := bundle / "Contents" / "Info.plist").parent.mkdir(parents=True)
    info.write_bytes(theirs := plistlib.dumps({"CFBundleIdentifier": "com.example.other"}))
    with pytest.raises(GradwireError, match="Move it away"):
        macos.add()
    assert macos.remove().entry is None
    assert info.read_bytes() == theirs
