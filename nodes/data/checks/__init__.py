"""Warnings about data that trains without error, and yet misleads.

`notices` words them. `leakage` finds the columns that give a target away, with the help of `dependence`,
`placeholders`, `screening` and `column_names`. `sentinels` finds the numbers that stand for blanks.
"""
