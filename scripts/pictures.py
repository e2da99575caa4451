"""Renew the manual's pictures in docs/images from the real window: python scripts/pictures.py [NAME...]

With names, such as `editor view-curves`, only those are renewed.
"""

import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "docs" / "images"


def main(names: list[str]) -> None:
    sys.path.insert(0, str(ROOT / "tests"))  # The scenes work the window as the tests do.
    from picture_scenes import SCENES
    from picture_scenes.camera import new_user, start_qt

    known = [name for scene in SCENES for name in scene.names]
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"There is no picture named {', '.join(unknown)}. The pictures are: {', '.join(sorted(known))}.")
    start_qt()
    for scene in SCENES:
        if wanted := set(scene.names) & set(names or known):
            started = time.monotonic()
            with new_user() as user:
                for name, picture in scene.play(user):
                    if name in wanted:
                        file = picture.save(FOLDER / name)
                        print(f"{time.monotonic() - started:5.1f} s {file.stat().st_size / 1000:5.0f} kB  {file.name}")
                        wanted.remove(name)
                    if not wanted:
                        break
            if wanted:
                sys.exit(f"The scene {scene.play.__name__} did not give {', '.join(wanted)}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        os.environ |= {"GRADWIRE_HOME": home, "QT_QPA_PLATFORM": "offscreen", "HF_HUB_OFFLINE": "1"}
        main(sys.argv[1:])
