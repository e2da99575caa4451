"""Pictures as HTML that stands in the page itself."""

from __future__ import annotations

import base64
import io
from typing import Any

from markupsafe import Markup
from numpy.typing import NDArray
from PIL import Image

from ..figures.drawing import Drawing
from ..figures.svg import svg_of


def inline_svg(drawing: Drawing, title: str) -> Markup:
    """Make an `svg` element of a drawing. The SVG writer has escaped its texts."""
    return Markup(svg_of(drawing, title, inline=True))


def inline_image(pixels: NDArray[Any], title: str) -> Markup:
    """Make an `img` element of an array of height × width × channels."""
    file = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(file, "PNG")
    encoded = base64.b64encode(file.getvalue()).decode()
    return Markup('<img src="data:image/png;base64,{}" alt="{}">').format(encoded, title)
