"""Help with labelling images, apart from the window.

`features` runs a model over all images, and `suggestions` finds likely labels and wrong ones from the result,
with the `classifiers`. `label_places` decides where a graph's file of labels lies.
"""
