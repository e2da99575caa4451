"""The `.gwpack` file: a zip with a graph and, if chosen, its data and weights.

`packing` writes one and `unpacking` opens it, both by the rules in `archive`. `tables`, `table_files` and `images` copy
only the data that the graph reads.
"""
