"""Weights that a network does not learn itself: another model's, and pretrained ones."""

from .loading import load_weights
from .matching import Match, match
from .pretrained import pretrained_source, pretrained_weights
from .starts import Start, missing_files, start_of

__all__ = [
    "Match",
    "Start",
    "load_weights",
    "match",
    "missing_files",
    "pretrained_source",
    "pretrained_weights",
    "start_of",
]
