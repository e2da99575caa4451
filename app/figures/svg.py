"""A drawing as SVG, in the plain elements that every editor and converter reads."""

from __future__ import annotations

from html import escape

from .drawing import DASH, WHITE, Drawing, Point, Shape, Text
from .text_metrics import FAMILIES, single_line


def _number(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def _point(point: Point) -> str:
    return f"{_number(point[0])},{_number(point[1])}"


def _shape(shape: Shape) -> str:
    steps = "".join(("L" if len(step) == 1 else "C") + " ".join(map(_point, step)) for step in shape.steps)
    stroke = f' stroke="{shape.stroke}" stroke-width="{shape.weight:g}"' if shape.stroke else ""
    dash = f' stroke-dasharray="{DASH[0]:g} {DASH[1]:g}"' if shape.dashed else ""
    end = "Z" if shape.closed else ""
    return f'<path d="M{_point(shape.start)}{steps}{end}" fill="{shape.fill or "none"}"{stroke}{dash}/>'


def _text(text: Text) -> str:
    style = ' font-weight="bold"' if text.bold else ""
    if text.italic:
        style += ' font-style="italic"'
    if text.anchor != "start":
        style += f' text-anchor="{text.anchor}"'
    place = f'x="{_number(text.x)}" y="{_number(text.y)}"'
    return f'<text {place} font-size="{text.size:g}" fill="{text.color}"{style}>{escape(text.text)}</text>'


def svg_of(drawing: Drawing, title: str, *, inline: bool = False) -> str:
    """Return a drawing as an SVG file or, if `inline`, as an element for an HTML page."""
    width, height = _number(drawing.width), _number(drawing.height)
    families = ", ".join(f"'{name}'" if " " in name else name for name in FAMILIES)
    start = "<svg" if inline else '<?xml version="1.0" encoding="UTF-8"?>\n<svg xmlns="http://www.w3.org/2000/svg"'
    lines = [
        f'{start} width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" '
        f'font-family="{families}, sans-serif" stroke-linejoin="round">',
        f"<title>{escape(single_line(title))}</title>",
        f'<rect width="{width}" height="{height}" fill="{WHITE}"/>',
        *(_shape(mark) if isinstance(mark, Shape) else _text(mark) for mark in drawing.marks),
    ]
    return "\n".join([*lines, "</svg>\n"])
