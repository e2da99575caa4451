"""How many of 30 swapped labels the gallery lists among its first 60 that are probably wrong.

Each trial copies a data set that has `train/CLASS/`, and moves 30 training photos to other classes. It then takes a
user's steps in an offscreen window: it opens the folder, opens the gallery, presses Train, and reads the tab.
The method was chosen on other sets of swaps than the default seeds give.
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from processes import machine, print_head, print_row

SWAPS, LOOKED_AT = 30, 60


def swap_labels(root: Path, seed: int) -> set[str]:
    """Move some training photos to another class's folder, and return their new names."""
    random, swapped = np.random.default_rng(seed), set()
    files, classes = sorted(root.glob("train/*/*")), sorted(root.glob("train/*"))
    for place in random.choice(len(files), SWAPS, replace=False).tolist():
        others = [folder for folder in classes if folder != files[place].parent]
        moved = files[place].rename(others[random.integers(len(others))] / files[place].name)
        swapped.add(moved.relative_to(root).as_posix())
    return swapped


def wait(condition: Callable[[], object]) -> None:
    from PySide6.QtWidgets import QApplication

    while not condition():
        QApplication.processEvents()
        time.sleep(0.05)


def listed_as_wrong(root: Path) -> tuple[list[str], float]:
    """Return the photos on the tab in their order, and the network's validation accuracy."""
    from gradwire.app.editor.shell.window import MainWindow
    from gradwire.app.editor.views.gallery.shelves import Tab

    window = MainWindow()
    try:
        window.show()
        window.files.open_dropped([root])
        wait(lambda: window.document.graph.nodes and not window.document.analysis.waiting)
        window.commands["label"].trigger()
        gallery, state = window.gallery, window.session.state
        wait(lambda: gallery.labels.images)
        gallery.train_box.train.click()
        wait(lambda: gallery.tab is Tab.WRONG or gallery.suggester.error or state.error)
        if gallery.tab is not Tab.WRONG or not state.validation:
            raise SystemExit(gallery.suggester.error or state.error)
        return [gallery.labels.images.keys[row] for row in gallery.grid.shelf.rows], state.validation["accuracy"]
    finally:
        window.close_unasked()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Such as a sample of EuroSAT.")
    parser.add_argument("--seeds", type=int, nargs="+", default=[201, 202, 203, 204, 205])
    arguments = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtWidgets import QApplication

    application = QApplication([])
    print(machine(os.cpu_count() or 1, "cpu", []))
    print_head(
        "By seed", "Accuracy", "Listed", f"Swapped among the first {SWAPS}", f"Among the first {LOOKED_AT}", "Of all"
    )
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GRADWIRE_HOME"] = scratch
        for seed in arguments.seeds:
            root = Path(
                shutil.copytree(arguments.data, Path(scratch, str(seed), "photos"), copy_function=shutil.copyfile)
            )
            for folder in (root, *root.glob("**/")):
                folder.chmod(0o755)
            swapped = swap_labels(root, seed)
            listed, accuracy = listed_as_wrong(root)
            found = (len(swapped.intersection(listed[:count])) for count in (SWAPS, LOOKED_AT, len(listed)))
            print_row(str(seed), f"{accuracy:.1%}", str(len(listed)), *map(str, found))
    application.quit()


if __name__ == "__main__":
    main()
