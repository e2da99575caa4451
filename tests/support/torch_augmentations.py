"""Augmentations in PyTorch's words, a sample at a time. No two libraries draw the same bits, so they are given ours."""

import math

import numpy as np
import torch
from torch.nn import functional as F

from gradwire.engine.graph import random


def chances(name, count):
    bits = random.bits(np, random.key_for(0, 0), f"node/{name}", count)
    return ((bits // 512 + 0.5) / 2**23).tolist()


def rectangles(count, smallest, largest, aspect):
    """Yield each sample's top, left, height and width, as fractions of the image's sides."""
    drawn = (chances(name, count) for name in ("area", "ratio", "row", "column"))
    for area, ratio, row, column in zip(*drawn, strict=True):
        area = np.interp(area, [0, 1], [smallest, largest])
        ratio = min(aspect, 1 / area) ** (2 * ratio - 1)
        height, width = math.sqrt(area / ratio), math.sqrt(area * ratio)
        yield row * (1 - height), column * (1 - width), height, width


def resized_crop(x, smallest, aspect):
    boxes = rectangles(len(x), smallest, 1, aspect)
    thetas = [
        [[width, 0, 2 * left + width - 1], [0, height, 2 * top + height - 1]] for top, left, height, width in boxes
    ]
    return F.grid_sample(x, F.affine_grid(x.new_tensor(thetas), x.shape, align_corners=True), align_corners=True)


def erasing(x, probability, smallest, largest, aspect):
    result, (rows, columns) = x.clone(), x.shape[2:]
    for place, (top, left, height, width) in enumerate(rectangles(len(x), smallest, largest, aspect)):
        if chances("chance", len(x))[place] < probability:
            down = slice(round(top * rows), round((top + height) * rows))
            result[place, :, down, round(left * columns) : round((left + width) * columns)] = 0
    assert not result.equal(x)
    return result


def mixup(x, alpha):
    """λ comes from Student's t with 2 · alpha degrees of freedom, which is drawn by Bailey's polar method."""
    radius, angle = (x.new_tensor(chances(name, len(x))) for name in ("radius", "angle"))
    t = (2 * alpha * (radius ** (-1 / alpha) - 1)).sqrt() * (math.pi * angle).cos()
    drawn = 0.5 + 0.5 * t / (2 * alpha + t**2).sqrt()
    kept = drawn.maximum(1 - drawn)
    return torch.stack([kept[place] * x[place] + (1 - kept[place]) * x[place - 1] for place in range(len(x))])
