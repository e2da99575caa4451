"""Data that a program hands over in place of a path: data frames, arrays, dicts and lists.

`given` tells it from a path, and parts the features from the targets. `frames` finds its columns, `values` converts
each to Arrow, and `naming` matches them with the columns of a graph or a model. `files` writes the result as the bytes
of a Parquet or NumPy file, so that the readers of files decide all else. `new_rows` reads it for a trained model.
Neither pandas nor Polars is imported: their objects are known by what they can do.
"""
