"""The files that a graph names.

`references` lists them, `overwrite_check` keeps any output from replacing one, and `folder_names` keeps the user's
folders out of the files that are handed on. `data_copies` gives data in memory a file for the graph to name.
"""
