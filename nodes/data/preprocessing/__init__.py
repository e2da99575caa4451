"""Fitting preprocessing to training rows.

`fitting` fits each kind of step, `outliers` finds the values to leave out of that, and `extending` grows the steps that
trained weights know. The runtime applies them.
"""
