"""Turning a file that a model is given into samples, with a warning on each doubtful row.

`tables`, `series` and `files` each give the `NewRows` of `rows`. Each input kind whose samples are files has a reader
in a module of its own name, such as `images`. `cell_checks` finds the doubts, and `screening` decides which rows can be
used. `unnamed_columns` feeds an imported network.
"""
