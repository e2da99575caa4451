"""What the entry runs: the editor on any number of files, with no terminal to tell of a failure."""

from __future__ import annotations

import os
import sys
import traceback
from pathlib import Path

from ...engine.errors import GradwireError
from ..editor import launch
from ..editor.display import show_failure


def main(files: list[str]) -> int:
    """Open the editor, and return its exit status. A file that cannot be opened is reported in the window."""
    paths = [Path(file).absolute() for file in files]
    os.chdir(Path.home())  # File dialogs start here, and a desktop may have started us anywhere.
    try:
        return launch(None, paths)
    except GradwireError as error:  # Qt is unusable, so no dialog can say it.
        print(error, file=sys.stderr)
    except Exception as error:
        traceback.print_exc()
        text = (
            f"The editor could not start ({error}). If you have updated Gradwire, install it again: "
            "in a checkout, run `python3 run.py install`."
        )
        print(text, file=sys.stderr)
        if sys.platform != "win32":  # There, our parent shows what we print.
            show_failure(text)
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
