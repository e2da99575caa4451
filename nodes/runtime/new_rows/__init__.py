"""Turning a file that a model is given into samples, with a warning on each doubtful row.

`tables`, `images` and `series` each give the `NewRows` of `rows`. `cell_checks` finds the doubts, and
`screening` decides which rows can be used. `unnamed_columns` feeds an imported network.
"""
