"""The sources that data nodes describe: `tables`, `images`, `series`, `toys` and `described` inputs.

`files` is the base of those whose samples are files, and `windowed` of those that are cut from long sequences.
`image_list` lists the images of a source for labelling.
"""
