"""The files of pretrained models, as others publish them.

`hub` downloads from Hugging Face, and `model_files` finds a model's files there or in a folder. `tokenizer_files` reads
its tokenizer, and `architectures` the configuration of a text encoder. `word_vectors` reads GloVe and fastText files.
"""
