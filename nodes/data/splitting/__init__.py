"""Splitting data into training, validation and test `parts`.

`holdout` chooses the rows with the methods in `splits`, and keeps out those that `row_identity` or `slot_identity`
recognises as learned. `split_search` finds them for a model of format 1. `duplicates` groups the copies
among rows that are scored.
"""
