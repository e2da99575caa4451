"""Sweeps and ablations in the window."""
