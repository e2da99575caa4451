"""Running a copy of the source to which something has been added."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from gradwire import nodes


def source_with(folder, additions):
    """Copy the source, and append to its files. The NumPy export copies files, so patching objects proves little."""
    assert len(additions) <= 5
    ours, root = Path(nodes.__file__).parents[1], folder / "gradwire"
    for package in ("app", "nodes", "engine", "resources"):
        shutil.copytree(ours / package, root / package, ignore=shutil.ignore_patterns("samples", "previews"))
    for name, addition in additions.items():
        with (root / name).open("a", encoding="utf-8") as file:
            file.write(addition)


def run_python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, encoding="utf-8", check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
