"""Made-up photos of fruit on a table, which nobody has sorted."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_SKINS = {"apple": (200, 40, 36), "lemon": (240, 208, 48), "plum": (88, 48, 128)}
_PROPORTIONS = {"apple": 1.0, "lemon": 1.35, "plum": 0.85}


def draw_fruit(kind, random, width):
    wall, table = (
        random.integers(175, 225) + random.integers(-12, 12, 3),
        random.integers(-25, 25) + np.r_[150, 125, 100],
    )
    photo = Image.new("RGB", (256, 192), tuple(wall))
    pen = ImageDraw.Draw(photo)
    pen.rectangle((0, random.integers(60, 100), 256, 192), tuple(table))
    x, y, high = random.integers(90, 166), random.integers(92, 120), random.integers(38, 54)
    wide, skin = high * _PROPORTIONS[kind], np.add(_SKINS[kind], random.integers(-14, 14, 3))
    pen.ellipse((x - wide, y + 0.7 * high, x + wide + 14, y + 1.15 * high), tuple(table - 40))
    for light in np.linspace(0, 0.95, 24):
        left, top, share = x - 0.35 * wide * light, y - 0.4 * high * light, 1 - light
        shade = (skin * (0.75 + 0.3 * light) + 90 * light**5).clip(0, 255).astype(int)
        pen.ellipse((left - wide * share, top - high * share, left + wide * share, top + high * share), tuple(shade))
    if kind != "lemon":
        pen.line((x, y - high + 6, x + 5, y - high - 12), (70, 48, 24), 4)
    return photo.filter(ImageFilter.GaussianBlur(0.8)).resize((width, width * 3 // 4), Image.Resampling.LANCZOS)


def write_fruit(folder="fruit", count=60, width=48):
    """Return the folder, and what each photo shows by its name."""
    random, shown = np.random.default_rng(0), {}
    Path(folder).mkdir(parents=True)
    for number in range(count):
        name, kind = f"IMG_{number + 1:04}.jpg", str(random.choice(list(_SKINS)))
        draw_fruit(kind, random, width).save(Path(folder, name), quality=92)
        shown[name] = kind
    return Path(folder).absolute(), shown
