"""Labelling the graph's images.

`labels` has the images and their labels, `suggester` keeps a model's suggestions up to date, and `training` starts a
run on the labels.
"""
