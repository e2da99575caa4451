"""Is a network worth it? Simpler models from scikit-learn are fitted to its training rows, and scored beside it.

`training_data` finds a model's training rows again. `rows` and `forecasts` turn them into `examples`, with the help of
`features`, and fit the models of `linear` and `trees`. These modules import scikit-learn, so `comparison` imports them
late. It scores the models and gives the verdict, which `wording` puts into sentences. `results` has the types.
"""
