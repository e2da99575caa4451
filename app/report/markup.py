"""Writing HTML. A plain string is always escaped, so that users' text stays text wherever it is put."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, TypeAlias

from numpy.typing import NDArray
from PIL import Image

from ..figures.drawing import Drawing
from ..figures.svg import svg_of

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Markup:
    html: str


Content: TypeAlias = "Markup | str | Iterable[Content] | None"


def _html(content: Content) -> str:
    if isinstance(content, Markup):
        return content.html
    if isinstance(content, str):
        return escape(_CONTROLS.sub(" ", content))
    return "".join(map(_html, content or ()))


def tag(name: str, /, *within: Content, kind: str = "", **attributes: str) -> Markup:
    """`kind` is its class."""
    listed = "".join(f' {key}="{_html(value)}"' for key, value in ({"class": kind} | attributes).items() if value)
    return Markup(f"<{name}{listed}>" + ("" if name in ("img", "meta") else f"{_html(within)}</{name}>"))


def section(title: str, *content: Content) -> Markup:
    return tag("section", tag("h2", title), content, id=title.lower().replace(" ", "-"))


def aside(text: str) -> Markup:
    return tag("p", text, kind="aside")


def warning_list(texts: Iterable[Content]) -> Content:
    items = [tag("li", text) for text in texts]
    return tag("ul", items, kind="warnings") if items else None


def table(titles: Sequence[str], rows: Iterable[Sequence[Content]], left: int = 1) -> Markup:
    """The first `left` columns are flush left, and the others hold numbers."""

    def row(cell: str, cells: Sequence[Content]) -> Markup:
        return tag("tr", (tag(cell, one, kind="number" * (place >= left)) for place, one in enumerate(cells)))

    head = tag("thead", row("th", titles)) if titles else None
    return tag("div", tag("table", head, tag("tbody", (row("td", cells) for cells in rows))), kind="wide")


def drawn(drawing: Drawing, title: str) -> Markup:
    return Markup(svg_of(drawing, title, inline=True))


def picture(pixels: NDArray[Any], title: str) -> Markup:
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(file := io.BytesIO(), "PNG")
    return tag("img", src=f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}", alt=title)
