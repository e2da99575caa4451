"""From raw data to written predictions, for a model that has been fitted.

It needs only NumPy, and Pillow for images. The product predicts with it, and the NumPy export copies it whole.

`tables`, `images` and `series` read `columns` from `files`. `schema` is the fitted preprocessing, `schema_matching`
checks columns against it, and `encoding` applies it to make `samples`. `new_rows` does all that for a file that a model
is given, `predictions` decodes and writes the outputs, and `predictor` is what an exported `predict.py` calls.
"""
