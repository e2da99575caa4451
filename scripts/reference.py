"""Renew the generated part of the manual's pages on nodes, commands and the Python API.

Each page has one generated part, between two comments. What lies outside it is written in the page itself.
"""

from pathlib import Path

from reference_pages import commands, nodes, python

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
PAGES = {"nodes.md": nodes.parts, "commands.md": commands.parts, "python.md": python.parts}
START = "<!-- scripts/reference.py writes what follows, from the source code. -->"
END = "<!-- The generated part ends here. -->"


def renewed(name: str) -> str:
    before, _, rest = (FOLDER / name).read_text(encoding="utf-8").partition(START)
    _, _, after = rest.partition(END)
    return before + "\n\n".join([START, *filter(None, PAGES[name]()), END]) + after


if __name__ == "__main__":
    for name in PAGES:
        (FOLDER / name).write_text(renewed(name), encoding="utf-8", newline="\n")
