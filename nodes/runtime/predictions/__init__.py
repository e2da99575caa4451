"""Predictions as a table.

`decoding` turns a network's outputs into columns, `writing` puts them beside their rows in a CSV file, and `mask_files`
saves predicted masks.
"""
