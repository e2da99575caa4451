"""How colours look to people with and without colour blindness."""

import numpy as np

# Machado, Oliveira and Fernandes (2009) at full severity, on linear RGB.
EYES = {
    "usual": np.eye(3),
    "protanopia": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deuteranopia": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.01182, 0.04294, 0.968881]],
    "tritanopia": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.3039]],
}
# Ottosson's Oklab.
CONES = [[0.41222147, 0.53633254, 0.05144599], [0.2119035, 0.68069955, 0.10739696], [0.08830246, 0.28171884, 0.6299787]]
OPPONENTS = [
    [0.21045426, 0.79361779, -0.00407205],
    [1.9779985, -2.42859221, 0.45059371],
    [0.02590404, 0.78277177, -0.80867577],
]


def linear(rgb):
    shares = np.asarray(rgb) / 255
    return np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)


def seen(rgb, eye):
    """In Oklab times 100, where a distance of 2 is just noticed."""
    light = (linear(rgb) @ np.transpose(EYES[eye])).clip(0, 1)
    return 100 * np.cbrt(light @ np.transpose(CONES)) @ np.transpose(OPPONENTS)


def least_distance(colors, eye):
    points = seen(colors, eye)
    return np.linalg.norm(points[:, None] - points, axis=2)[np.triu_indices(len(points), 1)].min()


def contrast(one, other):
    """As WCAG 2 defines it."""
    levels = [linear(rgb) @ (0.2126, 0.7152, 0.0722) + 0.05 for rgb in (one, other)]
    return np.maximum(*levels) / np.minimum(*levels)
