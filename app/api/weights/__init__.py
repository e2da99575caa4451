"""Weights that a network does not learn itself: another model's, and pretrained ones."""

from .matching import Match, match
from .starts import Start, start_of

__all__ = ["Match", "Start", "match", "start_of"]
