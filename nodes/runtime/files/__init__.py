"""Finding data files.

`listing` walks a folder, `part_names` tells training from test data by name, `class_folders` labels files by their
folders and `name_labels` by the words or the `name_numbers` in their names, and `stamps` notices changes.
"""
