"""Weights that a network does not learn itself: another model's, and pretrained ones.

`initial` gathers them for a fresh run, by `matching` a model's layers or reading `pretrained` files, for which
`embeddings` matches rows to tokens. `priors` has what a model knows of its data. `remapping` moves weights after the
data's columns, words or classes have changed, and `resizing` after a layer's size has. Both follow `unit_labels`.
"""
