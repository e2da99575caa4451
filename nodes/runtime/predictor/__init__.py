"""The exported NumPy predictor.

`command` is its command line, and `model` loads and runs it. `readers` serves a `request` from a file, or from the
rows, images or arrays that a program has in memory. `kernels` runs the ops of its `network.py`.
"""
