"""Writing small pieces of Markdown, for the generated parts of the manual."""

import re
from collections.abc import Iterable, Sequence

_TABLE_FROM = 3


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


def definitions(heading: str, rows: Iterable[tuple[str, str]]) -> str:
    """Return terms with their meanings as a table or, if they are too few to need its heading, as a list."""
    listed = list(rows)
    if len(listed) >= _TABLE_FROM:
        return table((heading, "Meaning"), listed)
    return "\n".join(f"- {term}: {meaning}" for term, meaning in listed)


def fenced(language: str, text: str) -> str:
    """Return a block of code."""
    return f"```{language}\n{text}\n```"
