"""Finding data files.

`listing` walks a folder, `part_names` tells training from test data by name, and `stamps` notices changes.
"""
