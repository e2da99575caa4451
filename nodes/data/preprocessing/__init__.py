"""Fitting preprocessing to training rows.

`fitting` fits the steps of targets, and `extending` grows the steps that trained weights know. The input kinds, which
fit and extend their own, are in the runtime.
"""
