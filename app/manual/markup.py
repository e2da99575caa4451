"""Writing small pieces of Markdown, for the generated parts of the manual."""

import re
from collections.abc import Iterable, Sequence


def code(names: Iterable[str]) -> str:
    """List names as code, with commas between them."""
    return ", ".join(f"`{name}`" for name in names)


def prose(text: str) -> str:
    """Escape what Markdown would take for markup in a help text. What stands between backticks is code already."""
    pieces = re.split(r"(`[^`]+`)", text)
    pieces[::2] = [re.sub(r"\*|\](?=\()", r"\\\g<0>", piece).replace("<", "&lt;") for piece in pieces[::2]]
    return "".join(pieces)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table, or nothing if there are no rows."""
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    if not lines:
        return ""
    return "\n".join(["| " + " | ".join(headings) + " |", "|---" * len(headings) + "|", *lines])


def fenced(language: str, text: str) -> str:
    """Return a block of code."""
    return f"```{language}\n{text}\n```"
