"""Weights that a network does not learn itself: another model's, and pretrained ones."""
