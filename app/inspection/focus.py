"""What the user has chosen within a view."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Focus:
    """The pixel, channel, layer and code that the user has chosen within a view."""

    pixel: tuple[float, float] = (0.5, 0.5)
    """Down and across, from 0 to 1."""
    channel: int | None = None
    """The feature map that is enlarged."""
    attention_layer: int | None = None
    """By default, the first within the watched node."""
    code: tuple[tuple[int, float], ...] = ()
    """The entries of an autoencoder's code that have been moved, with their new values."""
    walk_to: int = 1
    """The sample at which a walk through the codes ends."""

    def pixel_in(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """Return the chosen row and column in a map of this shape."""
        return min(int(self.pixel[0] * shape[0]), shape[0] - 1), min(int(self.pixel[1] * shape[1]), shape[1] - 1)
