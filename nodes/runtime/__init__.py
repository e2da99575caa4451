"""From raw data to written predictions, for a model that has been fitted.

It needs only NumPy, and Pillow for images. The product predicts with it, and the NumPy export copies it whole.

`tables`, `images` and `series` read `columns` from `files`, with the `parsing` of cells. `schema` is the fitted
preprocessing: `steps` of the input kinds in `inputs`, and `target_steps`. `schema_matching` checks columns against it,
and `encoding` applies it to make `samples`. `new_rows` does all that for a file that a model is given, and collects
`row_warnings`. `notices` are about whole columns. `sample_kinds` holds all that differs between rows and a series'
windows. `tasks` say what the outputs mean, `predictions` writes them, and `predictor` is what an exported `predict.py`
calls. `starter_layers` and `image_starters` describe the layers of starter networks.
"""
